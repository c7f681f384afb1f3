//! The true functions, against CORE-MATH and against values worked out to 200 digits with mpmath.

use core_math as cm;
use ulpwatch_numerics::catalog::{
    self, Attribute, HARD_SIGMOID_ALPHA, LEAKY_RELU_ALPHA, Op, SELU_ALPHA, SELU_GAMMA,
};
use ulpwatch_numerics::plan::Plan;
use ulpwatch_numerics::{Axis, Depth, Dtype};

use crate::kernel::op;

/// Each op by a formula of its own, where there is a stable one to choose.
fn independent(op: &Op, x: f64) -> f64 {
    let node = &op.node;
    let setting = |key: &str, default: f64| match node.attributes.iter().find(|set| set.0 == key) {
        Some((_, Attribute::Float(value))) => *value,
        _ => default,
    };
    let alpha = |default: f64| setting("alpha", default);
    let name = catalog::family(op.name);
    let logistic = |x: f64| 1.0 / (1.0 + cm::exp(-x));
    let softplus = |x: f64| if x > 700.0 { x } else { cm::log1p(cm::exp(x)) };
    let keep = |kept: bool| if kept { x } else { 0.0 };
    match name {
        "Abs" => x.max(-x),
        "Acos" => cm::acos(x),
        "Acosh" => cm::acosh(x),
        "Asin" => cm::asin(x),
        "Asinh" => cm::asinh(x),
        "Atan" => cm::atan(x),
        "Atanh" => cm::atanh(x),
        "Ceil" => -(-x).floor(),
        "Celu" => x.max(0.0) + (alpha(1.0) * cm::expm1(x / alpha(1.0))).min(0.0),
        "Elu" => x.max(0.0) + alpha(1.0) * cm::expm1(x).min(0.0),
        "Clip" => x.max(node.constants[0]).min(node.constants[1]),
        "Cos" => cm::cos(x),
        "Cosh" => cm::cosh(x),
        "Erf" => cm::erf(x),
        "Exp" => cm::exp(x),
        "Expm1" => cm::expm1(x),
        "Floor" => x.div_euclid(1.0),
        "Gelu" => x * cm::erfc(-x / 2_f64.sqrt()) / 2.0,
        "GeluTanh" => {
            x * logistic((8.0 / std::f64::consts::PI).sqrt() * x * (1.0 + 0.044715 * x * x))
        }
        "HardSigmoid" => alpha(HARD_SIGMOID_ALPHA).mul_add(x, setting("beta", 0.5)).clamp(0.0, 1.0),
        "HardSwish" => x * (x + 3.0).clamp(0.0, 6.0) / 6.0,
        "Identity" => x,
        "LeakyRelu" => x.max(0.0) + alpha(LEAKY_RELU_ALPHA) * x.min(0.0),
        "Log" => cm::log(x),
        "Log1p" => cm::log1p(x),
        "Mish" => x * cm::tanh(softplus(x)),
        "Neg" => 0.0 - x,
        "Reciprocal" => cm::pow(x, -1.0),
        "Relu" => keep(x > 0.0),
        "Round" if x.fract().abs() == 0.5 => 2.0 * (x / 2.0).round(),
        "Round" => x.round(),
        "Selu" => {
            setting("gamma", SELU_GAMMA) * (x.max(0.0) + alpha(SELU_ALPHA) * cm::expm1(x).min(0.0))
        }
        "Shrink" if x < -setting("lambd", 0.5) => x + setting("bias", 0.0),
        "Shrink" if x > setting("lambd", 0.5) => x - setting("bias", 0.0),
        "Shrink" => 0.0,
        "Sigmoid" => logistic(x),
        "Sign" => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        "Sin" => cm::sin(x),
        "Sinh" => cm::sinh(x),
        "Softplus" => softplus(x),
        "Softsign" => x.signum() / (1.0 + 1.0 / x.abs()),
        "Sqrt" => cm::pow(x, 0.5),
        "Swish" => x * logistic(alpha(1.0) * x),
        "Tan" => cm::tan(x),
        "Tanh" => cm::tanh(x),
        "ThresholdedRelu" => keep(x > alpha(1.0)),
        _ if node.is_swapped => of_two(name, node.constants[0], x),
        _ => of_two(name, x, node.constants[0]),
    }
}

fn of_two(name: &str, a: f64, b: f64) -> f64 {
    match name {
        "Add" => a.mul_add(1.0, b),
        "Sub" => b.mul_add(-1.0, a),
        "Mul" => a.mul_add(b, 0.0),
        "Div" => a * b.recip(),
        "Pow" => cm::pow(a, b),
        "Min" => a.min(b),
        "Max" => a.max(b),
        "PRelu" => a.max(0.0) + b * a.min(0.0),
        "Mod" => a.abs().rem_euclid(b.abs()) * a.signum(),
        "Remainder" => (a * b.signum()).rem_euclid(b.abs()) * b.signum(),
        _ => panic!("{name} has no independent formula here"),
    }
}

#[test]
fn every_unary_op_agrees_with_core_math() {
    let is_unary = |op: &&Op| op.axis() == Axis::Binade && op.node.cast_to.is_none();
    for op in catalog::ops().iter().filter(is_unary) {
        let spread = (0..u64::from(u32::MAX)).step_by(40_009).map(|bits| Dtype::F32.decode(bits));
        let halves = (0..1 << 16).map(|bits| Dtype::F16.decode(bits));
        for x in spread.chain(halves).filter(|x| x.is_finite()) {
            check(op, &[x], independent(op, x));
        }
    }
}

#[test]
fn every_binary_op_agrees_with_core_math() {
    for op in catalog::ops().iter().filter(|op| op.axis() == Axis::Plane && !op.node.has_scalar) {
        let operands = Plan { op, dtype: Dtype::F32, depth: Depth::Quick }.batch(0).operands();
        let pairs = operands[0].iter().zip(&operands[1]);
        let pairs = pairs.map(|(&a, &b)| [a, b].map(|bits| Dtype::F32.decode(bits)));
        for [a, b] in pairs.filter(|[a, b]| a.is_finite() && b.is_finite()) {
            check(op, &[a, b], of_two(op.name, a, b));
        }
    }
}

fn check(op: &Op, input: &[f64], theirs: f64) {
    let ours = op.truth(input);
    let agrees = (ours - theirs).abs() <= 1e-4 * Dtype::F32.ulp(theirs)
        || (ours.is_nan() && theirs.is_nan())
        || (theirs.abs() >= 1e300 && ours * theirs.signum() >= 1e300);
    assert!(agrees, "{}{input:?} is {ours:e}, and {theirs:e} by CORE-MATH", op.name);
}

#[test]
fn tails_keep_their_digits() {
    for (name, x, want) in [
        ("Gelu", -13.0, -7.952313719414843e-38),
        ("Gelu", 1.0, 0.8413447460685429),
        ("GeluTanh", -10.0, -1.204092348209806e-37),
        ("GeluTanh", 1.0, 0.8411919906082767),
        ("Mish", -90.0, -7.374611361591464e-38),
        ("Softplus", -100.0, 3.720075976020836e-44),
        ("Softplus", 20.0, 20.000000002061153),
        ("Sigmoid", -100.0, 3.720075976020836e-44),
        ("Swish", -100.0, -3.720075976020836e-42),
        ("Elu", -1e-12, -9.999999999995e-13),
    ] {
        let ours = op(name).truth(&[x]);
        assert!((ours / want - 1.0).abs() < 1e-12, "{name}({x}) is {ours:e}, not {want:e}");
    }
}

#[test]
fn infinite_inputs_give_the_limits() {
    let inf = f64::INFINITY;
    for (names, low, high) in [
        (&["Gelu", "GeluTanh", "Mish", "Swish", "HardSwish", "Softplus", "Exp"][..], 0.0, inf),
        (&["Softsign", "Tanh", "Erf", "Sign"], -1.0, 1.0),
        (&["Sigmoid", "HardSigmoid"], 0.0, 1.0),
    ] {
        for name in names {
            assert_eq!((op(name).truth(&[-inf]), op(name).truth(&[inf])), (low, high), "{name}");
        }
    }
}

#[test]
fn remainder_has_the_sign_of_the_divisor_and_is_exact() {
    let inf = f64::INFINITY;
    for (a, b, want) in [(1e9, 3.0, 1.0), (-1e9, 3.0, 2.0), (1e9, -3.0, -2.0), (-1.0, inf, inf)] {
        assert_eq!(op("Remainder").truth(&[a, b]), want);
    }
    assert!(op("Remainder").truth(&[1.0, 0.0]).is_nan());
}
