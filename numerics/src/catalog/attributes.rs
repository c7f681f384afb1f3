//! Ops of one input with numbers among their attributes: at ONNX's defaults, and away from them.
//!
//! The values are those at which a shortcut fails. `max(x, alpha x)` needs an alpha of at most 1,
//! and `max(0, x) + min(0, alpha (e^x - 1))` one that is positive.

use super::{HARD_SIGMOID_ALPHA, LEAKY_RELU_ALPHA, SELU_ALPHA, SELU_GAMMA};
use super::{Op, functions as f, wide as w};

pub(super) fn ops() -> Vec<Op> {
    let alpha = |op: fn(f64) -> Op, value| op(value).setting("alpha", value);
    vec![
        celu(1.0).range(-1.0, f64::INFINITY),
        alpha(celu, 3.0),
        alpha(celu, -2.0),
        clip(0.0, 6.0),
        clip(-3.0, -1.0).form("negative"),
        clip(2.0, -1.0).form("crossed"),
        elu(1.0).range(-1.0, f64::INFINITY),
        alpha(elu, -2.0),
        hard_sigmoid(HARD_SIGMOID_ALPHA, 0.5),
        hard_sigmoid(-2.0, 0.5).setting("alpha", -2.0),
        hard_sigmoid(HARD_SIGMOID_ALPHA, -2.0).setting("beta", -2.0),
        leaky_relu(LEAKY_RELU_ALPHA),
        alpha(leaky_relu, 3.0),
        alpha(leaky_relu, -2.0),
        selu(SELU_ALPHA, SELU_GAMMA),
        selu(-2.0, SELU_GAMMA).setting("alpha", -2.0),
        selu(SELU_ALPHA, -3.0).setting("gamma", -3.0),
        shrink(0.5),
        shrink(3.0).setting("lambd", 3.0),
        Op::smooth("Shrink", |x| f::shrink(x, 0.5, -2.0), |x| w::shrink(x, 0.5, -2.0))
            .edges(&[-0.5, 0.5])
            .setting("bias", -2.0),
        swish(1.0),
        alpha(swish, -2.0),
        thresholded_relu(1.0),
        alpha(thresholded_relu, -2.0),
    ]
}

fn celu(alpha: f64) -> Op {
    Op::smooth("Celu", move |x| f::celu(x, alpha), move |x| w::celu(x, alpha)).opsets(13, 28, 28)
}

fn clip(low: f64, high: f64) -> Op {
    let edges: Vec<f64> = [low, high].into_iter().filter(|&edge| edge != 0.0).collect();
    Op::exact("Clip", move |x| f::clip(x, low, high)).constants(&[low, high]).edges(&edges)
}

fn elu(alpha: f64) -> Op {
    Op::smooth("Elu", move |x| f::elu(x, alpha), move |x| w::elu(x, alpha)).opsets(13, 13, 22)
}

fn hard_sigmoid(alpha: f64, beta: f64) -> Op {
    let plain = move |x| f::hard_sigmoid(x, alpha, beta);
    Op::smooth("HardSigmoid", plain, move |x| w::hard_sigmoid(x, alpha, beta))
        .edges(&[-beta / alpha, (1.0 - beta) / alpha])
        .range(0.0, 1.0)
        .opsets(13, 13, 22)
}

fn leaky_relu(alpha: f64) -> Op {
    let plain = move |x| f::leaky_relu(x, alpha);
    Op::smooth("LeakyRelu", plain, move |x| w::leaky_relu(x, &w::of(alpha))).opsets(13, 13, 16)
}

fn selu(alpha: f64, gamma: f64) -> Op {
    let plain = move |x| f::selu(x, alpha, gamma);
    Op::smooth("Selu", plain, move |x| w::of(gamma) * w::elu(x, alpha)).opsets(13, 13, 22)
}

fn shrink(lambda: f64) -> Op {
    Op::exact("Shrink", move |x| f::shrink(x, lambda, 0.0)).edges(&[-lambda, lambda])
}

fn swish(alpha: f64) -> Op {
    Op::smooth("Swish", move |x| f::swish(x, alpha), move |x| w::swish(x, alpha)).opsets(24, 24, 24)
}

fn thresholded_relu(alpha: f64) -> Op {
    Op::exact("ThresholdedRelu", move |x| f::thresholded_relu(x, alpha))
        .edges(&[alpha])
        .opsets(13, 13, 22)
}
