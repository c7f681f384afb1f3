//! True functions that the correctly rounded library lacks, built from those that it has.
//!
//! Each is arranged so that nothing cancels or overflows on the way, and gives its limit at the
//! infinities. In f64 that leaves over 20 bits to spare when judging f32.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use pxfm::{f_erfc, f_exp, f_expm1, f_log1p, f_tanh};

/// `x * factor`, where a factor that has decayed to zero wins over an infinite `x`.
fn gated(x: f64, factor: f64) -> f64 {
    if factor == 0.0 { factor.copysign(x) } else { x * factor }
}

/// 1 / (1 + e^-x)
pub fn sigmoid(x: f64) -> f64 {
    let small = f_exp(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// ln(1 + e^x)
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + f_log1p(f_exp(-x.abs()))
}

/// x / (1 + |x|)
pub fn softsign(x: f64) -> f64 {
    if x.is_infinite() { x.signum() } else { x / (1.0 + x.abs()) }
}

/// x (1 + erf(x / sqrt 2)) / 2
pub fn gelu(x: f64) -> f64 {
    gated(x, 0.5 * f_erfc(-x * FRAC_1_SQRT_2))
}

/// x (1 + tanh u) / 2 = x sigmoid(2u), where u = sqrt(2 / pi) (x + 0.044715 x^3)
pub fn gelu_tanh(x: f64) -> f64 {
    let u = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * x * x * x);
    gated(x, sigmoid(2.0 * u))
}

/// x tanh(softplus x)
pub fn mish(x: f64) -> f64 {
    gated(x, f_tanh(softplus(x)))
}

/// x sigmoid(alpha x)
pub fn swish(x: f64, alpha: f64) -> f64 {
    gated(x, sigmoid(alpha * x))
}

pub fn elu(x: f64, alpha: f64) -> f64 {
    if x < 0.0 { alpha * f_expm1(x) } else { x }
}

pub fn celu(x: f64, alpha: f64) -> f64 {
    if x < 0.0 { alpha * f_expm1(x / alpha) } else { x }
}

pub fn selu(x: f64, alpha: f64, gamma: f64) -> f64 {
    gamma * elu(x, alpha)
}

#[inline(always)]
pub fn leaky_relu(x: f64, alpha: f64) -> f64 {
    if x < 0.0 { alpha * x } else { x }
}

pub fn hard_sigmoid(x: f64, alpha: f64, beta: f64) -> f64 {
    (alpha * x + beta).clamp(0.0, 1.0)
}

pub fn hard_swish(x: f64) -> f64 {
    gated(x, ((x + 3.0) / 6.0).clamp(0.0, 1.0))
}

#[inline(always)]
pub fn relu(x: f64) -> f64 {
    if x <= 0.0 { 0.0 } else { x }
}

#[inline(always)]
pub fn thresholded_relu(x: f64, alpha: f64) -> f64 {
    if x > alpha { x } else { 0.0 }
}

/// min(high, max(x, low)), and NaN for NaN.
#[inline(always)]
pub fn clip(x: f64, low: f64, high: f64) -> f64 {
    let raised = if x <= low { low } else { x };
    if raised > high { high } else { raised }
}

#[inline(always)]
pub fn shrink(x: f64, lambda: f64, bias: f64) -> f64 {
    if x.abs() > lambda { x - bias * x.signum() } else { 0.0 }
}

#[inline(always)]
pub fn sign(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x.signum() }
}

/// The smaller of two, and NaN if either is.
#[inline(always)]
pub fn minimum(a: f64, b: f64) -> f64 {
    if a < b || a.is_nan() { a } else { b }
}

/// a - b floor(a / b), which has the sign of `b`. `%` is exact.
pub fn remainder(a: f64, b: f64) -> f64 {
    floored(a % b, b)
}

/// The remainder that has the sign of `b`, from the one that has the sign of the dividend.
#[inline(always)]
pub(super) fn floored(truncated: f64, b: f64) -> f64 {
    if truncated == 0.0 {
        truncated.copysign(b)
    } else if (truncated < 0.0) == (b < 0.0) {
        truncated
    } else {
        truncated + b
    }
}
