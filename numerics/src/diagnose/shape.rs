//! The shape of wrong results, and the kind of fault that it points to.

use serde::{Deserialize, Serialize};

use super::patch::Spot;
use crate::{Axis, Curve, Dtype, Kind, Number};

/// Figures over some of a bin's wrong results, enough to tell the kinds apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// Results looked at.
    pub seen: u64,
    /// Those that equal the result for the input before.
    pub held: u64,
    /// Those above the true value; the rest are below.
    pub above: u64,
    pub least: Number,
    pub most: Number,
    /// The most significant bits that any of them uses.
    pub bits: u32,
}

impl Shape {
    pub fn of(got: f64, want: f64, before: Option<f64>) -> Self {
        let significand = got.to_bits() | 1 << 52;
        Self {
            seen: 1,
            held: (before == Some(got)).into(),
            above: (got > want).into(),
            least: got.into(),
            most: got.into(),
            bits: 53 - significand.trailing_zeros(),
        }
    }

    pub fn merge(self, other: Self) -> Self {
        // Adding zero turns -0 into 0, whose order `min` and `max` leave open.
        Self {
            seen: self.seen.saturating_add(other.seen),
            held: self.held.saturating_add(other.held),
            above: self.above.saturating_add(other.above),
            least: (self.least.get().min(other.least.get()) + 0.0).into(),
            most: (self.most.get().max(other.most.get()) + 0.0).into(),
            bits: self.bits.max(other.bits),
        }
    }

    /// Most results repeat their neighbour, which one or two results cannot show.
    fn holds_still(&self) -> bool {
        self.held >= 2 && self.held >= self.seen / 2
    }

    /// Some results are above the true value, and some below.
    pub(super) fn straddles(&self) -> bool {
        (1..self.seen).contains(&self.above)
    }

    fn is_flat(&self) -> bool {
        self.least == self.most && self.holds_still()
    }
}

/// Names a fault from the shapes in its bins, and gives what else they tell.
pub(super) fn classify(curve: &Curve, spots: &[Spot<'_>]) -> (Kind, Option<String>) {
    let shapes: &[Shape] = &spots.iter().filter_map(|spot| spot.evidence.shape).collect::<Vec<_>>();
    let dtype = curve.dtype;
    // Inputs on the plane have no neighbours, and integer results come in steps anyway.
    let can_show_steps = curve.axis == Axis::Binade && dtype.is_float();
    let Some(whole) = shapes.iter().copied().reduce(Shape::merge) else {
        return (Kind::WrongValue, None);
    };
    if whole.least == whole.most && whole.least.get() == 0.0 {
        (Kind::SilentZero, None)
    } else if whole.is_flat() {
        let level = Number::short(dtype, whole.least.get());
        (Kind::Saturation, Some(format!("The output stays at {level}.")))
    } else if is_narrow(dtype, whole.bits, shapes) {
        let detail =
            format!("Results have {} significant bits of {}.", whole.bits, dtype.precision());
        (Kind::ReducedPrecision, Some(detail))
    } else if can_show_steps && is_staircase(shapes) {
        (Kind::Cancellation, None)
    } else {
        (Kind::WrongValue, None)
    }
}

/// Treads that lie now above the true value and now below: the steps are as high as the error is
/// large. A function that barely moves has treads too, but a wrong formula keeps them on one side.
fn is_staircase(shapes: &[Shape]) -> bool {
    /// Near its onset a staircase is finer than a quick sample, so only some bins show it.
    const ONE_BIN_IN: usize = 4;
    let treads = shapes.iter().copied().filter(Shape::holds_still);
    treads.clone().count() * ONE_BIN_IN >= shapes.len()
        && treads.reduce(Shape::merge).is_some_and(|all| all.straddles())
}

/// A narrow format leaves the same few bits in nearly every bin. Cancellation leaves fewer and
/// fewer.
fn is_narrow(dtype: Dtype, bits: u32, shapes: &[Shape]) -> bool {
    const MIN_BINS: usize = 4;
    const MIN_BITS_MISSING: u32 = 3;
    /// No runtime computes in less than bf16. Fewer bits are those of a small remainder.
    const MIN_BITS: u32 = Dtype::Bf16.precision() as u32;
    let varied = shapes.iter().filter(|shape| shape.least != shape.most);
    let alike = varied.clone().filter(|shape| shape.bits >= bits.saturating_sub(1)).count();
    // Any integer has few bits if it is small. Those of a float's significand are no chance.
    let floats = [Dtype::Bf16, Dtype::F16, Dtype::F32, Dtype::F64];
    (dtype.is_float() || floats.iter().any(|float| float.precision() as u32 == bits))
        && (MIN_BITS..=dtype.precision() as u32 - MIN_BITS_MISSING).contains(&bits)
        && alike >= MIN_BINS
        && alike * 4 >= varied.count() * 3
}
