//! True functions in 128 bits, against which f64 kernels are judged.
//!
//! They are called only where the input and the true value are finite.

use std::sync::LazyLock;

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

pub(super) type Wide = FBig<HalfEven, 2>;

/// The tails of Gelu lose 12 of these, and 1 - erf x loses 21.
const BITS: usize = 128;
/// Beyond this, e^-x is nothing to f64, even when multiplied by its largest value.
const NOTHING_FROM: f64 = 2000.0;
/// erfc x comes from the series of erf below this, and from a continued fraction above.
const FRACTION_FROM: f64 = 3.5;

static ROOT_PI: LazyLock<Wide> = LazyLock::new(|| Wide::pi(BITS).sqrt());
static ROOT_TWO: LazyLock<Wide> = LazyLock::new(|| of(2.0).sqrt());

pub(super) fn of(x: f64) -> Wide {
    let exact = Wide::try_from(x).expect("only a NaN has no wide value");
    exact.with_precision(BITS).value()
}

fn near(x: &Wide) -> f64 {
    x.to_f64().value()
}

/// The nearest f64, and what is left over.
pub(super) fn split(x: &Wide) -> (f64, f64) {
    let high = near(x);
    (high, if high.is_finite() { near(&(x - of(high))) } else { 0.0 })
}

fn is_negative(x: &Wide) -> bool {
    *x < Wide::ZERO
}

fn size(x: &Wide) -> Wide {
    if is_negative(x) { -x } else { x.clone() }
}

fn clamp(x: &Wide, low: f64, high: f64) -> Wide {
    x.clone().clamp(of(low), of(high))
}

pub(super) fn exp(x: &Wide) -> Wide {
    clamp(x, -NOTHING_FROM, NOTHING_FROM).exp()
}

pub(super) fn expm1(x: &Wide) -> Wide {
    clamp(x, -NOTHING_FROM, NOTHING_FROM).exp_m1()
}

pub(super) fn tanh(x: &Wide) -> Wide {
    let grown = expm1(&(x + x));
    &grown / (&grown + of(2.0))
}

pub(super) fn pow(a: &Wide, b: &Wide) -> Wide {
    if b.repr().is_int() { a.powi(b.to_int().value()) } else { exp(&(b * a.ln())) }
}

/// erf x = 2 / sqrt(pi) e^(-x^2) sum of x (2 x^2)^n / (1 3 5 ... (2n + 1)), in which nothing cancels
pub(super) fn erf(x: &Wide) -> Wide {
    if near(x).abs() >= FRACTION_FROM {
        return (of(1.0) - erfc(&size(x))) * x.signum();
    }
    let square = x * x;
    let twice = &square + &square;
    let (mut term, mut sum) = (x.clone(), Wide::ZERO);
    for odd in (3_u32..).step_by(2) {
        let next = &sum + &term;
        if next == sum {
            break;
        }
        (sum, term) = (next, term * &twice / odd);
    }
    (&sum + &sum) * exp(&-square) / &*ROOT_PI
}

/// erfc x = e^(-x^2) / sqrt(pi) / (x + (1/2) / (x + (2/2) / (x + (3/2) / (x + ...))))
fn erfc(x: &Wide) -> Wide {
    if near(x) < FRACTION_FROM {
        return of(1.0) - erf(x);
    }
    // The error after n terms is about e^(-2 x sqrt(2n)), until n falls below x^2.
    let terms = (1100.0 / (near(x) * near(x))) as u32 + 24;
    let fraction = (1..=terms).rev().fold(x.clone(), |rest, n| x + of(f64::from(n) / 2.0) / rest);
    exp(&-(x * x)) / (fraction * &*ROOT_PI)
}

pub(super) fn sigmoid(x: &Wide) -> Wide {
    of(1.0) / (of(1.0) + exp(&-x))
}

pub(super) fn softplus(x: &Wide) -> Wide {
    x.clone().max(of(0.0)) + exp(&-size(x)).ln_1p()
}

pub(super) fn softsign(x: &Wide) -> Wide {
    x / (of(1.0) + size(x))
}

pub(super) fn gelu(x: &Wide) -> Wide {
    x * erfc(&(-x / &*ROOT_TWO)) / 2
}

pub(super) fn gelu_tanh(x: &Wide) -> Wide {
    let u = (x + x * x * x * 44_715 / 1_000_000) * &*ROOT_TWO / &*ROOT_PI;
    x * sigmoid(&(&u + &u))
}

pub(super) fn mish(x: &Wide) -> Wide {
    x * tanh(&softplus(x))
}

pub(super) fn swish(x: &Wide, alpha: f64) -> Wide {
    x * sigmoid(&(x * of(alpha)))
}

pub(super) fn elu(x: &Wide, alpha: f64) -> Wide {
    if is_negative(x) { of(alpha) * expm1(x) } else { x.clone() }
}

pub(super) fn celu(x: &Wide, alpha: f64) -> Wide {
    if is_negative(x) { of(alpha) * expm1(&(x / of(alpha))) } else { x.clone() }
}

pub(super) fn leaky_relu(x: &Wide, alpha: &Wide) -> Wide {
    if is_negative(x) { x * alpha } else { x.clone() }
}

pub(super) fn hard_sigmoid(x: &Wide, alpha: f64, beta: f64) -> Wide {
    clamp(&(x * of(alpha) + of(beta)), 0.0, 1.0)
}

pub(super) fn hard_swish(x: &Wide) -> Wide {
    x * clamp(&(x + of(3.0)), 0.0, 6.0) / 6
}

pub(super) fn shrink(x: &Wide, lambda: f64, bias: f64) -> Wide {
    if size(x) > of(lambda) { x - of(bias) * x.signum() } else { of(0.0) }
}
