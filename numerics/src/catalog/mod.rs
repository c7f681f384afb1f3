//! The elementwise ops that can be swept. A new op is one entry here.

pub mod functions;
mod op;

pub use op::{Attribute, BASE_OPSET, Node, Op, Scale};
pub(crate) use op::{Circular, Truth};

use std::sync::LazyLock;

use functions as f;

const INF: f64 = f64::INFINITY;

// ONNX's defaults, which are f32 attributes.
pub const SELU_ALPHA: f64 = 1.673_263_2_f32 as f64;
pub const SELU_GAMMA: f64 = 1.050_701_f32 as f64;
pub const LEAKY_RELU_ALPHA: f64 = 0.01_f32 as f64;
pub const HARD_SIGMOID_ALPHA: f64 = 0.2_f32 as f64;

/// Where rounding to an integer is hardest: the first ties, and where fractions run out.
const TIES: [f64; 8] = [-8388608.0, -2.5, -1.0, -0.5, 0.5, 1.0, 2.5, 8388608.0];

/// Every op, in order of name.
pub fn ops() -> &'static [Op] {
    static OPS: LazyLock<Vec<Op>> = LazyLock::new(|| {
        let mut ops: Vec<Op> =
            [exact(), elementary(), activations(), binary()].into_iter().flatten().collect();
        ops.sort_by_key(|op| op.name);
        ops
    });
    &OPS
}

/// The op of this name, in any letter case.
pub fn find(name: &str) -> Option<&'static Op> {
    ops().iter().find(|op| op.name.eq_ignore_ascii_case(name))
}

/// The op that a case is of. A case is named `Op`, or `Op/form` where the op has several.
pub fn family(case: &str) -> &str {
    case.split_once('/').map_or(case, |(op, _)| op)
}

fn exact() -> Vec<Op> {
    vec![
        Op::exact("Abs", f64::abs),
        Op::exact("Ceil", f64::ceil).edges(&TIES),
        Op::exact("Clip", |x| f::clip(x, 0.0, 6.0)).constants(&[0.0, 6.0]).edges(&[6.0]),
        Op::exact("Floor", f64::floor).edges(&TIES),
        Op::exact("Identity", |x| x),
        Op::exact("Neg", |x| -x),
        Op::exact("Relu", f::relu),
        Op::exact("Round", f64::round_ties_even).edges(&TIES).opsets(13, 13, 22),
        Op::exact("Shrink", |x| f::shrink(x, 0.5, 0.0)).edges(&[-0.5, 0.5]),
        Op::exact("Sign", f::sign),
        Op::exact("ThresholdedRelu", |x| f::thresholded_relu(x, 1.0))
            .edges(&[1.0])
            .opsets(13, 13, 22),
    ]
}

fn elementary() -> Vec<Op> {
    let unit = [-1.0, 1.0];
    let late_bf16 = [
        Op::smooth("Acos", pxfm::f_acos).edges(&unit).range(0.0, INF),
        Op::smooth("Acosh", pxfm::f_acosh).edges(&[1.0]).range(0.0, INF),
        Op::smooth("Asin", pxfm::f_asin).edges(&unit),
        Op::smooth("Asinh", pxfm::f_asinh),
        Op::smooth("Atan", pxfm::f_atan),
        Op::smooth("Atanh", pxfm::f_atanh).edges(&unit),
        Op::smooth("Cosh", pxfm::f_cosh).scale(Scale::None).range(1.0, INF),
        Op::smooth("Sinh", pxfm::f_sinh),
        Op::periodic("Cos", pxfm::f_cos, Circular::Cos).range(-1.0, 1.0),
        Op::periodic("Sin", pxfm::f_sin, Circular::Sin).range(-1.0, 1.0),
        Op::periodic("Tan", pxfm::f_tan, Circular::Tan).scale(Scale::Tangent),
    ];
    let others = [
        Op::smooth("Erf", pxfm::f_erf).range(-1.0, 1.0),
        Op::smooth("Exp", pxfm::f_exp).scale(Scale::None).range(0.0, INF).masks(),
        Op::smooth("Expm1", pxfm::f_expm1).range(-1.0, INF).opsets(29, 29, 29),
        Op::smooth("Log", pxfm::f_log).edges(&[1.0]),
        Op::smooth("Log1p", pxfm::f_log1p).edges(&[-1.0]).opsets(29, 29, 29),
        Op::smooth("Reciprocal", f64::recip).scale(Scale::None),
        Op::smooth("Sqrt", f64::sqrt).scale(Scale::None).range(0.0, INF),
        Op::smooth("Tanh", pxfm::f_tanh).range(-1.0, 1.0),
    ];
    late_bf16.into_iter().map(|op| op.opsets(13, 13, 22)).chain(others).collect()
}

fn activations() -> Vec<Op> {
    vec![
        Op::smooth("Celu", |x| f::celu(x, 1.0)).range(-1.0, INF).opsets(13, 28, 28),
        Op::smooth("Elu", |x| f::elu(x, 1.0)).range(-1.0, INF).opsets(13, 13, 22),
        Op::smooth("Gelu", f::gelu).opsets(20, 20, 20),
        Op::smooth("GeluTanh", f::gelu_tanh)
            .variant("Gelu", "approximate", Attribute::Text("tanh"))
            .opsets(20, 20, 20),
        Op::smooth("HardSigmoid", |x| f::hard_sigmoid(x, HARD_SIGMOID_ALPHA, 0.5))
            .edges(&[-0.5 / HARD_SIGMOID_ALPHA, 0.5 / HARD_SIGMOID_ALPHA])
            .range(0.0, 1.0)
            .opsets(13, 13, 22),
        Op::smooth("HardSwish", f::hard_swish).edges(&[-3.0, 3.0]).opsets(14, 14, 22),
        Op::smooth("LeakyRelu", |x| f::leaky_relu(x, LEAKY_RELU_ALPHA)).opsets(13, 13, 16),
        Op::smooth("Mish", f::mish).opsets(18, 18, 22),
        Op::smooth("Selu", |x| f::selu(x, SELU_ALPHA, SELU_GAMMA)).opsets(13, 13, 22),
        Op::smooth("Sigmoid", f::sigmoid).range(0.0, 1.0),
        Op::smooth("Softplus", f::softplus).range(0.0, INF).opsets(13, 13, 22),
        Op::smooth("Softsign", f::softsign).range(-1.0, 1.0).opsets(13, 13, 22),
        Op::smooth("Swish", |x| f::swish(x, 1.0)).opsets(24, 24, 24),
    ]
}

fn binary() -> Vec<Op> {
    vec![
        Op::binary("Remainder", f::remainder)
            .variant("Mod", "fmod", Attribute::Int(0))
            .scale(Scale::Divisor)
            .opsets(28, 28, 28),
    ]
}
