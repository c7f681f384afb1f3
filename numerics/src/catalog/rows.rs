//! True values of binary ops in vectors, for many first operands and one second.
//!
//! Every operand is a finite value of a 16-bit format, and not zero.

use std::f64::consts::LN_2;

use super::functions::floored;
use super::op::BEYOND_F64;
use crate::dtype::pow2;
use crate::vector::{Arch, vectorize};

/// Below this, the integer part of a quotient of 11-bit significands comes out right in f64.
const SAFE_QUOTIENT: f64 = pow2(40);
/// Terms of the series of 2^t, which leave 2^-42 for |t| <= 1/2.
const EXP2_TERMS: usize = 11;

/// First operands of one sign, in order of size, rising or falling.
#[derive(Clone, Copy)]
pub(crate) struct Firsts<'a> {
    pub values: &'a [f64],
    /// Of their magnitudes.
    pub log2: &'a [f64],
}

#[inline(always)]
pub(super) fn each(arch: Arch, from: &[f64], want: &mut [f64], f: impl Fn(f64) -> f64) {
    vectorize(
        arch,
        #[inline(always)]
        move || want.iter_mut().zip(from).for_each(|(want, &x)| *want = f(x)),
    );
}

#[inline(always)]
fn update(arch: Arch, values: &mut [f64], f: impl Fn(f64) -> f64) {
    vectorize(
        arch,
        #[inline(always)]
        move || values.iter_mut().for_each(|value| *value = f(*value)),
    );
}

/// Long division, 40 bits of the quotient at a time. Every step is exact.
pub(super) fn modulo(arch: Arch, a: Firsts<'_>, b: f64, want: &mut [f64]) {
    let largest = a.values[0].abs().max(a.values[want.len() - 1].abs());
    let mut step = b.abs();
    while step * SAFE_QUOTIENT <= largest {
        step *= SAFE_QUOTIENT;
    }
    want.copy_from_slice(a.values);
    while step >= b.abs() {
        update(arch, want, move |rest| (rest / step).trunc().mul_add(-step, rest).copysign(rest));
        step /= SAFE_QUOTIENT;
    }
}

pub(super) fn remainder(arch: Arch, a: Firsts<'_>, b: f64, want: &mut [f64]) {
    modulo(arch, a, b, want);
    update(arch, want, move |truncated| floored(truncated, b));
}

/// a^b = (sign a)^b 2^(b log2 |a|)
pub(super) fn pow(arch: Arch, a: Firsts<'_>, b: f64, want: &mut [f64]) {
    /// Adding this leaves the nearest integer in the low bits, with the exponent's bias.
    const ROUNDER: f64 = 1.5 * pow2(52) + 1023.0;
    /// Exponents are cut off past `BEYOND_F64`, and within the normal numbers.
    const REACH: f64 = 1000.0;
    /// Adding and subtracting this keeps 36 bits of the series, so that exact powers are exact.
    const TRIMMER: f64 = 1.5 * pow2(16);
    const SERIES: [f64; EXP2_TERMS] = {
        let (mut terms, mut n) = ([1.0; EXP2_TERMS], 1);
        while n < EXP2_TERMS {
            terms[n] = terms[n - 1] * LN_2 / n as f64;
            n += 1;
        }
        terms
    };
    let sign = pxfm::f_pow(a.values[0].signum(), b);
    each(
        arch,
        a.log2,
        want,
        #[inline(always)]
        move |log2| {
            let t = (b * log2).clamp(-REACH, REACH);
            let shifted = t + ROUNDER;
            let fraction = t - (shifted - ROUNDER);
            let series =
                SERIES.iter().rev().fold(0.0_f64, |sum, &term| sum.mul_add(fraction, term));
            sign * ((series + TRIMMER - TRIMMER) * f64::from_bits(shifted.to_bits() << 52))
                .min(BEYOND_F64)
        },
    );
}
