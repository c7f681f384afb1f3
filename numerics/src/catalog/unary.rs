//! Ops of one input that have no number among their attributes.

use super::wide::{self as w, Wide};
use super::{Attribute, Circular, Op, Scale, functions as f};

const INF: f64 = f64::INFINITY;

/// Where rounding to an integer is hardest: the first ties, and where fractions run out.
const TIES: [f64; 8] = [-8388608.0, -2.5, -1.0, -0.5, 0.5, 1.0, 2.5, 8388608.0];

pub(super) fn ops() -> Vec<Op> {
    [exact(), elementary(), activations()].concat()
}

fn exact() -> Vec<Op> {
    vec![
        Op::exact("Abs", f64::abs).whole(|x, _| Some(x.abs())),
        Op::exact("Ceil", f64::ceil).edges(&TIES),
        Op::exact("Floor", f64::floor).edges(&TIES),
        Op::exact("Identity", |x| x).whole(|x, _| Some(x)),
        Op::exact("Neg", |x| -x).whole(|x, _| Some(-x)),
        Op::exact("Relu", f::relu),
        Op::exact("Round", f64::round_ties_even).edges(&TIES).opsets(13, 13, 22),
        Op::exact("Sign", f::sign).whole(|x, _| Some(x.signum())),
    ]
}

fn elementary() -> Vec<Op> {
    let unit = [-1.0, 1.0];
    let late_bf16 = [
        Op::smooth("Acos", pxfm::f_acos, Wide::acos).edges(&unit).range(0.0, INF),
        Op::smooth("Acosh", pxfm::f_acosh, Wide::acosh).edges(&[1.0]).range(0.0, INF),
        Op::smooth("Asin", pxfm::f_asin, Wide::asin).edges(&unit),
        Op::smooth("Asinh", pxfm::f_asinh, Wide::asinh),
        Op::smooth("Atan", pxfm::f_atan, Wide::atan),
        Op::smooth("Atanh", pxfm::f_atanh, Wide::atanh).edges(&unit),
        Op::smooth("Cosh", pxfm::f_cosh, Wide::cosh).scale(Scale::None).range(1.0, INF),
        Op::smooth("Sinh", pxfm::f_sinh, Wide::sinh),
        Op::periodic("Cos", pxfm::f_cos, Wide::cos, Circular::Cos).range(-1.0, 1.0),
        Op::periodic("Sin", pxfm::f_sin, Wide::sin, Circular::Sin).range(-1.0, 1.0),
        Op::periodic("Tan", pxfm::f_tan, Wide::tan, Circular::Tan).scale(Scale::Tangent),
    ];
    let others = [
        Op::smooth("Erf", pxfm::f_erf, w::erf).range(-1.0, 1.0),
        Op::smooth("Exp", pxfm::f_exp, w::exp).scale(Scale::None).range(0.0, INF).masks(),
        Op::smooth("Expm1", pxfm::f_expm1, w::expm1).range(-1.0, INF).opsets(29, 29, 29),
        Op::smooth("Log", pxfm::f_log, Wide::ln).edges(&[1.0]),
        Op::smooth("Log1p", pxfm::f_log1p, Wide::ln_1p).edges(&[-1.0]).opsets(29, 29, 29),
        Op::smooth("Reciprocal", f64::recip, |x| w::of(1.0) / x).scale(Scale::None),
        Op::smooth("Sqrt", f64::sqrt, Wide::sqrt).scale(Scale::None).range(0.0, INF),
        Op::smooth("Tanh", pxfm::f_tanh, w::tanh).range(-1.0, 1.0),
    ];
    late_bf16.into_iter().map(|op| op.opsets(13, 13, 22)).chain(others).collect()
}

fn activations() -> Vec<Op> {
    vec![
        Op::smooth("Gelu", f::gelu, w::gelu).opsets(20, 20, 20),
        Op::smooth("GeluTanh", f::gelu_tanh, w::gelu_tanh)
            .variant("Gelu", "approximate", Attribute::Text("tanh"))
            .opsets(20, 20, 20),
        Op::smooth("HardSwish", f::hard_swish, w::hard_swish)
            .edges(&[-3.0, 3.0])
            .opsets(14, 14, 22),
        Op::smooth("Mish", f::mish, w::mish).opsets(18, 18, 22),
        Op::smooth("Sigmoid", f::sigmoid, w::sigmoid).range(0.0, 1.0),
        Op::smooth("Softplus", f::softplus, w::softplus).range(0.0, INF).opsets(13, 13, 22),
        Op::smooth("Softsign", f::softsign, w::softsign).range(-1.0, 1.0).opsets(13, 13, 22),
    ]
}
