//! One entry of the catalog: an elementwise op, its true function, and what to expect of a kernel.

use std::sync::Arc;

use super::wide::{self, Wide};
use super::{Firsts, Node, cast};
use crate::vector::Arch;
use crate::{Axis, Dtype, Number, WorkingRange};

/// Stands for a finite true value too large for f64, to tell it from a pole.
pub(super) const BEYOND_F64: f64 = 1e300;

/// Where a true value is 0 in f64 for an input this large, it has underflowed or is exact.
const DECAYED_FROM: f64 = 1024.0;

#[derive(Clone)]
pub struct Op {
    pub name: &'static str,
    pub node: Node,
    pub scale: Scale,
    /// The least and the greatest value that the op can give.
    pub range: (f64, f64),
    /// Kinks, poles, zeros and ends of the domain, other than 0. Quick sweeps crowd around them,
    /// and no polynomial is fitted across one.
    pub edges: Vec<f64>,
    pub(crate) truth: Truth,
    /// The true function in many bits. A unary op ignores the second operand, here and in `whole`.
    pub(super) wide: Option<WideFn>,
    /// The true function of integers, which is `None` where ONNX leaves it undefined.
    pub(super) whole: Option<WholeFn>,
    pub(super) masks: bool,
    pub(super) revision: u32,
}

/// The size below which a plain, stable kernel cannot keep relative accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// It can keep it everywhere.
    None,
    One,
    /// 1 + want^2, the slope of the tangent.
    Tangent,
    Divisor,
    /// No rounding is called for, so any error is lost.
    Exact,
}

type Unary = Arc<dyn Fn(f64) -> f64 + Send + Sync>;
type Bulk = Arc<dyn Fn(Arch, u32, &mut [f64]) + Send + Sync>;
type Binary = Arc<dyn Fn(f64, f64) -> f64 + Send + Sync>;
type Row = Arc<dyn Fn(Arch, Firsts<'_>, f64, &mut [f64]) + Send + Sync>;
type WideFn = Arc<dyn Fn(&Wide, &Wide) -> Wide + Send + Sync>;
type WholeFn = Arc<dyn Fn(i128, i128) -> Option<i128> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Truth {
    /// Smooth between its edges.
    Smooth(Unary),
    /// As `Smooth`, and also a function of sin x and cos x.
    Periodic(Unary, Circular),
    /// Cheap enough to compute for every input, in bulk for consecutive f32 values.
    Exact(Unary, Bulk),
    /// Also in bulk, for finite 16-bit operands other than zero.
    Binary(Binary, Row),
}

#[derive(Clone, Copy)]
pub(crate) enum Circular {
    Sin,
    Cos,
    Tan,
}

impl Op {
    pub fn axis(&self) -> Axis {
        if matches!(self.truth, Truth::Binary(..)) { Axis::Plane } else { Axis::Binade }
    }

    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// Whether the op is swept with inputs of `dtype`.
    pub fn supports(&self, dtype: Dtype) -> bool {
        match (self.node.cast_to, dtype) {
            (Some(to), _) => to != dtype,
            (_, Dtype::F32 | Dtype::F16 | Dtype::Bf16) => true,
            (_, Dtype::I32 | Dtype::I64) => self.whole.is_some(),
            (_, Dtype::F64) => {
                self.axis() == Axis::Binade && (self.wide.is_some() || self.scale == Scale::Exact)
            }
        }
    }

    pub fn working_range(&self, dtype: Dtype) -> WorkingRange {
        match self.scale {
            _ if !dtype.is_float() => WorkingRange::up_to(dtype.largest() + 1.0),
            Scale::Exact | Scale::Divisor => WorkingRange::up_to(dtype.largest()),
            _ if self.masks => WorkingRange::with_masks(-dtype.largest()),
            _ => WorkingRange::usual(),
        }
    }

    /// Whether there is one right result for these bit patterns. No plan holds any others.
    pub fn defines(&self, dtype: Dtype, bits: &[u64]) -> bool {
        if !dtype.is_float() {
            return self.whole_truth(dtype, bits).is_some();
        }
        self.node.cast_to.is_none_or(|to| cast::defines(dtype.decode(bits[0]), to))
    }

    #[inline]
    fn in_f64(&self, input: &[f64]) -> f64 {
        match &self.truth {
            Truth::Smooth(f) | Truth::Periodic(f, _) | Truth::Exact(f, _) => f(input[0]),
            Truth::Binary(f, _) => f(input[0], input[1]),
        }
    }

    /// Whether an infinite true value for this input is an overflow, and no pole or limit.
    pub(crate) fn is_ordinary(&self, input: &[f64]) -> bool {
        input.iter().all(|x| x.is_finite() && *x != 0.0 && !self.edges.contains(x))
    }

    /// The true value for one input tuple, with bits to spare for f32 and narrower formats.
    #[inline]
    pub fn truth(&self, input: &[f64]) -> f64 {
        let want = self.in_f64(input);
        if want.abs() > BEYOND_F64 && self.scale != Scale::Exact && self.is_ordinary(input) {
            BEYOND_F64.copysign(want)
        } else {
            want
        }
    }

    /// The true value for an f64 input, as the nearest f64 and what is left over.
    pub fn fine_truth(&self, x: f64) -> (f64, f64) {
        let plain = self.in_f64(&[x]);
        let is_zero = plain == 0.0 && (x == 0.0 || x.abs() > DECAYED_FROM);
        match &self.wide {
            Some(f) if x.is_finite() && plain.is_finite() && !is_zero => {
                wide::split(&f(&wide::of(x), &Wide::ZERO))
            }
            _ => (plain, 0.0),
        }
    }

    /// The one right result for the bit patterns of integers, if there is one.
    pub fn whole_truth(&self, dtype: Dtype, bits: &[u64]) -> Option<Number> {
        let [a, b] = [0, bits.len() - 1].map(|at| i128::from(dtype.int(bits[at])));
        if let Some(to) = self.node.cast_to {
            return cast::from_int(a, to);
        }
        let limit = 1 << dtype.precision();
        // The quotient overflows, and hardware traps on that even where only the rest is wanted.
        let traps = self.scale == Scale::Divisor && (a, b) == (-limit, -1);
        let want = self.whole.as_ref()?(a, b)?;
        ((-limit..limit).contains(&want) && !traps).then_some(Number::Int(want as i64))
    }
}
