//! What a plain, stable kernel that accumulates in f32 cannot avoid.

use ulpwatch_numerics::Dtype;

use super::Value;
use super::value::magnitude;
use crate::Element;

/// An element's scaled error is `(|got - want| - allowance) / ulp(max(|want|, scale))`.
#[derive(Clone, Debug, PartialEq)]
pub struct Tolerance {
    /// No rounding is called for, so any error is lost.
    pub exact: bool,
    /// A tiny result is not to be set aside as underflow.
    pub never_tiny: bool,
    /// For each element of the output. Both figures are absolute, finite and not negative.
    pub scale: Vec<f64>,
    pub allowance: Vec<f64>,
}

/// The tolerance of one element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bound {
    pub scale: f64,
    pub allowance: f64,
}

/// The format that a kernel adds in.
#[derive(Clone, Copy)]
pub struct Accumulator(Dtype);

impl Accumulator {
    fn of(element: Element) -> Self {
        Self(if element == Element::F64 { Dtype::F64 } else { Dtype::F32 })
    }

    /// `n` ULPs of `size`.
    pub fn ulps(self, n: usize, size: f64) -> f64 {
        n as f64 * self.0.ulp(size)
    }

    /// For a sum of `n` terms whose magnitudes add up to `total`.
    pub fn sum(self, n: usize, total: f64) -> Bound {
        Bound { scale: total, allowance: self.ulps(n, total) }
    }

    /// For a result that `n` roundings lead to, and no cancellation.
    pub fn relative(self, n: usize, result: f64) -> Bound {
        Bound { scale: 0.0, allowance: self.ulps(n, result) }
    }
}

/// Gives a bound for each element, from the true output.
type Bounds<'a> = Box<dyn FnOnce(&[f64], Accumulator) -> Vec<Bound> + 'a>;

/// How to find an output's tolerance. Nothing is computed until it is asked for.
pub enum Rule<'a> {
    Exact,
    /// One scale for every element, and no allowance.
    Scale(f64),
    Each {
        bounds: Bounds<'a>,
        never_tiny: bool,
    },
}

impl<'a> Rule<'a> {
    pub fn each(bounds: impl FnOnce(&[f64], Accumulator) -> Vec<Bound> + 'a) -> Self {
        Self::Each { bounds: Box::new(bounds), never_tiny: false }
    }

    /// Each element is a sum of `n` terms, and `totals` gives the sums of their magnitudes.
    pub fn sums(n: usize, totals: impl FnOnce() -> Vec<f64> + 'a) -> Self {
        Self::each(move |_, adder| totals().into_iter().map(|total| adder.sum(n, total)).collect())
    }

    pub fn apply(self, output: &Value) -> Tolerance {
        let uniform = |exact, scale| {
            let (scale, allowance) = (vec![scale; output.len()], vec![0.0; output.len()]);
            Tolerance { exact, never_tiny: false, scale, allowance }
        };
        match self {
            Self::Scale(scale) if output.is_float() => uniform(false, scale),
            Self::Each { bounds, never_tiny } if output.is_float() => {
                let bounds = bounds(&output.floats(), Accumulator::of(output.element));
                let finite = |bound: &Bound| (magnitude(bound.scale), magnitude(bound.allowance));
                let (scale, allowance) = bounds.iter().map(finite).unzip();
                Tolerance { exact: false, never_tiny, scale, allowance }
            }
            _ => uniform(true, 0.0),
        }
    }
}

impl Bound {
    pub fn scale(scale: f64) -> Self {
        Self { scale, allowance: 0.0 }
    }
}
