//! The axes along which a curve is laid out, and their bins.

use serde::{Deserialize, Serialize};

use crate::dtype::{Dtype, pow2};
use crate::{Parameter, Step, Stress};

/// A place on an [`Axis`], which alone gives the number its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bin(pub i32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    /// One input, four bins to a binade.
    Binade,
    /// Two inputs, each in bands of several binades.
    Plane,
    /// The steps of a case on whole tensors. A point's one input is its step's value.
    Parameter(Parameter),
}

/// The values of one input in a bin: from `near`, included, away from zero to `far`, left out.
/// Zero, the infinities and NaN have bins of their own, in which the two are the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub near: f64,
    pub far: f64,
}

pub const BINS_PER_BINADE: i32 = 4;

// On either axis a value has a signed step: 0 for NaN, 1 for zero, then one for each range of
// magnitudes, and last one for infinity.
const ZERO_STEP: i32 = 1;
const FIRST_FINITE_STEP: i32 = 2;
const INFINITE_STEP: i32 = FIRST_FINITE_STEP + 2047 * BINS_PER_BINADE;

/// The exponents at which the plane's bands begin, after one for all that lies below. They are
/// close together where models compute, and break at each format's least normal value and at the
/// end of the working range.
const BANDS: [i32; 19] =
    [-126, -100, -64, -32, -24, -14, -8, -4, -2, 0, 2, 4, 8, 12, 16, 24, 32, 64, 100];
const INFINITE_BAND: i32 = FIRST_FINITE_STEP + BANDS.len() as i32 + 1;

/// A bin of the plane is `first step * PLANE_STRIDE + second step`.
const PLANE_STRIDE: i32 = 100;

impl Axis {
    /// The bin of one input tuple.
    pub fn bin(&self, input: &[f64]) -> Bin {
        let binade = |x: f64| (x.to_bits() >> 50) as i32;
        let band = |x: f64| BANDS.partition_point(|&start| pow2(start) <= x) as i32;
        Bin(match self {
            Self::Binade => step(input[0], INFINITE_STEP, binade),
            Self::Plane => {
                step(input[0], INFINITE_BAND, band) * PLANE_STRIDE
                    + step(input[1], INFINITE_BAND, band)
            }
            Self::Parameter(parameter) => {
                parameter.steps.partition_point(|step| step.value < input[0]) as i32
            }
        })
    }

    /// What a bin covers, one span for each input.
    pub fn spans(&self, bin: Bin) -> Vec<Span> {
        let binade = |index: i32| f64::from_bits((index as u64) << 50);
        let band = |index: i32| match index {
            0 => f64::from_bits(1),
            _ => BANDS.get(index as usize - 1).map_or(f64::INFINITY, |&start| pow2(start)),
        };
        match self {
            Self::Binade => vec![span(bin.0, INFINITE_STEP, binade)],
            Self::Plane => plane_steps(bin).map(|step| span(step, INFINITE_BAND, band)).to_vec(),
            Self::Parameter(parameter) => {
                let value = parameter.step(bin).map_or(f64::NAN, |step| step.value);
                vec![Span { near: value, far: value }]
            }
        }
    }

    /// How many inputs a point on this axis has.
    pub fn arity(&self) -> usize {
        match self {
            Self::Binade | Self::Parameter(_) => 1,
            Self::Plane => 2,
        }
    }

    /// Whether the axis has this bin. A stored curve is checked with it before use.
    pub fn has(&self, bin: Bin) -> bool {
        let within = |step: i32, last: i32| (-last..=last).contains(&step);
        match self {
            Self::Binade => within(bin.0, INFINITE_STEP),
            Self::Parameter(parameter) => parameter.step(bin).is_some(),
            Self::Plane => {
                within(bin.0, (INFINITE_BAND + 1) * PLANE_STRIDE)
                    && plane_steps(bin).iter().all(|&step| within(step, INFINITE_BAND))
            }
        }
    }

    pub fn parameter(&self) -> Option<&Parameter> {
        if let Self::Parameter(parameter) = self { Some(parameter) } else { None }
    }

    pub fn stress(&self) -> Option<Stress> {
        Some(self.parameter()?.stress)
    }

    pub fn step(&self, bin: Bin) -> Option<&Step> {
        self.parameter()?.step(bin)
    }

    /// What either input of the plane is cut into, in order.
    pub fn bands() -> Vec<Span> {
        (-INFINITE_BAND..=INFINITE_BAND).map(|step| Self::Plane.spans(Bin(step))[1]).collect()
    }

    /// Every bin of the plane, in order.
    pub fn plane_bins() -> impl Iterator<Item = Bin> {
        let steps = || -INFINITE_BAND..=INFINITE_BAND;
        steps().flat_map(move |a| steps().map(move |b| Bin(a * PLANE_STRIDE + b)))
    }

    /// Whether an input in the bin is NaN or infinite.
    pub fn is_special(&self, bin: Bin) -> bool {
        self.spans(bin).iter().any(|span| !span.near.is_finite())
    }

    /// The sign of the first input: -1 or 1, and 0 for NaN.
    pub fn side(&self, bin: Bin) -> i32 {
        match self {
            Self::Binade => bin.0.signum(),
            Self::Parameter(_) => 1,
            Self::Plane => plane_steps(bin)[0].signum(),
        }
    }

    /// The number of steps between two bins, or `None` if they lie on different sides. Zero and
    /// infinity are next to the least and the largest value that `dtype` has.
    pub fn gap(&self, dtype: Dtype, a: Bin, b: Bin) -> Option<u32> {
        (self.side(a) == self.side(b)).then(|| match self {
            Self::Binade => {
                let [least, largest] = [dtype.ulp(0.0), dtype.largest()].map(|x| self.bin(&[x]).0);
                let step = |bin: Bin| bin.0.abs().clamp(least - 1, largest + 1);
                step(a).abs_diff(step(b))
            }
            Self::Plane => {
                let ([a0, a1], [b0, b1]) = (plane_steps(a), plane_steps(b));
                a0.abs_diff(b0).max(a1.abs_diff(b1))
            }
            Self::Parameter(_) => a.0.abs_diff(b.0),
        })
    }

    /// How many steps a fault may shift and still be the same. Along a quantity, a step has so few
    /// rows that it is luck which of its neighbours has the largest error.
    pub fn reach(&self) -> u32 {
        match self {
            Self::Binade => BINS_PER_BINADE as u32,
            Self::Parameter(parameter) if parameter.stress.is_quantity() => 2,
            Self::Plane | Self::Parameter(_) => 0,
        }
    }

    /// How far a point lies from the origin, which decides what a finding's onset is. The plane is
    /// logarithmic in both inputs, so its origin is (1, 1), among the values that models hold.
    pub fn distance(&self, input: &[f64]) -> f64 {
        match self {
            Self::Binade | Self::Parameter(_) => input[0].abs(),
            // The bits of a float are a piecewise linear logarithm, the same on every machine.
            Self::Plane => {
                input.iter().map(|x| x.abs().to_bits().abs_diff(1_f64.to_bits()) as f64).sum()
            }
        }
    }
}

fn step(value: f64, infinite: i32, index: impl Fn(f64) -> i32) -> i32 {
    let step = match value.abs() {
        magnitude if magnitude.is_nan() => 0,
        0.0 => ZERO_STEP,
        f64::INFINITY => infinite,
        magnitude => FIRST_FINITE_STEP + index(magnitude),
    };
    if value.is_sign_negative() { -step } else { step }
}

fn span(step: i32, infinite: i32, start: impl Fn(i32) -> f64) -> Span {
    let (near, far) = match step.abs() {
        0 => (f64::NAN, f64::NAN),
        ZERO_STEP => (0.0, 0.0),
        size if size >= infinite => (f64::INFINITY, f64::INFINITY),
        size => (start(size - FIRST_FINITE_STEP), start(size - FIRST_FINITE_STEP + 1)),
    };
    let sign = if step < 0 { -1.0 } else { 1.0 };
    Span { near: near.copysign(sign), far: far.copysign(sign) }
}

fn plane_steps(bin: Bin) -> [i32; 2] {
    let first = (bin.0 + PLANE_STRIDE / 2).div_euclid(PLANE_STRIDE);
    [first, bin.0 - first * PLANE_STRIDE]
}

impl Span {
    pub fn contains(self, value: f64) -> bool {
        let same_side = value.is_sign_negative() == self.near.is_sign_negative();
        let within = (self.near.abs()..self.far.abs()).contains(&value.abs());
        (same_side && (within || value == self.near)) || (value.is_nan() && self.near.is_nan())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_lies_in_the_span_of_its_bin() {
        for bits in 0..=0xffff {
            let (x, y) = (Dtype::Bf16.decode(bits), Dtype::F16.decode(bits * 7919 % 0x10000));
            for (axis, input) in [(Axis::Binade, &[x][..]), (Axis::Plane, &[x, y])] {
                let bin = axis.bin(input);
                assert!(axis.has(bin));
                let spans = axis.spans(bin);
                assert!(spans.iter().zip(input).all(|(span, &x)| span.contains(x)), "{input:?}");
            }
        }
    }

    #[test]
    fn a_binade_has_four_bins() {
        let span = Axis::Binade.spans(Axis::Binade.bin(&[-13.0]));
        assert_eq!(span, [Span { near: -12.0, far: -14.0 }]);
    }

    #[test]
    fn a_bin_from_a_damaged_file_is_not_on_the_axis() {
        for axis in [Axis::Binade, Axis::Plane] {
            assert!(!axis.has(Bin(i32::MAX)) && !axis.has(Bin(i32::MIN)));
        }
    }
}
