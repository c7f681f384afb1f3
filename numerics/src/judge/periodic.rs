//! Sin, Cos and Tan of consecutive f32 values, where they turn too fast for a polynomial.
//!
//! The values of a bin are evenly spaced, so the angle-sum formulas give them all from one table.

use crate::catalog::Circular;
use crate::dtype::pow2;
use crate::vector::{Arch, vectorize};

/// The sums are good to about 2^-52 in absolute terms. Below this size, that is no longer a
/// thousandth of an f32 ULP, and the value is computed on its own.
const NEAR_ZERO: f64 = pow2(-17);

/// The sine and cosine of each multiple of one step.
#[derive(Default)]
pub(super) struct Turns {
    step: f64,
    sin: Vec<f64>,
    cos: Vec<f64>,
}

impl Turns {
    /// Fills `want` with the function `of` at `first`, `first + step` and so on.
    pub fn fill(
        &mut self,
        arch: Arch,
        of: Circular,
        (first, step): (f64, f64),
        want: &mut [f64],
        truth: impl Fn(usize) -> f64,
    ) {
        if self.step != step || self.sin.len() < want.len() {
            self.step = step;
            (self.sin, self.cos) = (0..want.len()).map(|k| pxfm::f_sincos(k as f64 * step)).unzip();
        }
        let (sin, cos) = pxfm::f_sincos(first);
        let turned =
            move |(s, c): (&f64, &f64)| (sin.mul_add(*c, cos * s), cos.mul_add(*c, -sin * s));
        let doubtful = vectorize(
            arch,
            #[inline(always)]
            || {
                let angles = self.sin.iter().zip(&self.cos).map(turned);
                match of {
                    Circular::Sin => write(want, angles, |sin, _| sin),
                    Circular::Cos => write(want, angles, |_, cos| cos),
                    Circular::Tan => write(want, angles, |sin, cos| sin / cos),
                }
            },
        );
        if doubtful {
            for (at, want) in want.iter_mut().enumerate().filter(|(_, want)| is_doubtful(**want)) {
                *want = truth(at);
            }
        }
    }
}

#[inline(always)]
fn is_doubtful(value: f64) -> bool {
    (value.abs() < NEAR_ZERO) | (value.abs() > 1.0 / NEAR_ZERO)
}

/// Returns whether any value written is doubtful.
#[inline(always)]
fn write(
    want: &mut [f64],
    angles: impl Iterator<Item = (f64, f64)>,
    f: impl Fn(f64, f64) -> f64,
) -> bool {
    let mut doubtful = 0_u64;
    for (want, (sin, cos)) in want.iter_mut().zip(angles) {
        *want = f(sin, cos);
        doubtful |= u64::from(is_doubtful(*want));
    }
    doubtful != 0
}
