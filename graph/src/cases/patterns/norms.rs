//! Norms, softmaxes and other chains around a reduction.

use ulpwatch_numerics::Dtype;

use super::{TOKENS, WIDTH};
use crate::Tensor;
use crate::cases::builder::{Builder, Id, float, int};

/// Not ONNX's default, which a rewrite that loses the constant would fall back on.
const EPSILON: f64 = 1e-6;

/// x / sqrt(mean(x^2) + epsilon), where the constants are of `dtype`.
fn over_rms(b: &mut Builder, x: Id, dtype: Dtype) -> Id {
    let [two, epsilon] = [("two", 2.0), ("epsilon", EPSILON)]
        .map(|(name, value)| b.constant(name, Tensor::of(dtype, &[], &[value])));
    let squares = b.op("Pow", &[x, two]);
    let mean = b.reduce("ReduceMean", squares, &[-1], true);
    let sum = b.op("Add", &[mean, epsilon]);
    let root = b.op("Sqrt", &[sum]);
    b.op("Div", &[x, root])
}

fn centred(b: &mut Builder, x: Id) -> Id {
    let mean = b.reduce("ReduceMean", x, &[-1], true);
    b.op("Sub", &[x, mean])
}

fn gained(b: &mut Builder, x: Id, shape: &[usize]) -> Id {
    let gamma = b.gain("gamma", shape);
    b.op("Mul", &[x, gamma])
}

fn affine(b: &mut Builder, x: Id, shape: &[usize]) {
    let inputs = [gained(b, x, shape), b.weights("beta", shape)];
    b.op("Add", &inputs);
}

/// x + bias + skip
fn residual(b: &mut Builder) -> Id {
    let inputs = [b.input(&TOKENS), b.weights("bias", &[WIDTH])];
    let inputs = [b.op("Add", &inputs), b.input(&TOKENS)];
    b.op("Add", &inputs)
}

fn layer_norm_of(b: &mut Builder, x: Id) {
    let centred = centred(b, x);
    let normal = over_rms(b, centred, b.dtype);
    affine(b, normal, &[WIDTH]);
}

pub fn layer_norm(b: &mut Builder) {
    let x = b.input(&TOKENS);
    layer_norm_of(b, x);
}

pub fn skip_layer_norm(b: &mut Builder) {
    let x = residual(b);
    layer_norm_of(b, x);
}

/// Computed in a wider type, as mixed-precision models do.
pub fn cast_layer_norm(b: &mut Builder) {
    let wider = if b.dtype == Dtype::F32 { Dtype::F64 } else { Dtype::F32 };
    let x = b.input(&TOKENS);
    let wide = b.cast(x, wider);
    let centred = centred(b, wide);
    let normal = over_rms(b, centred, wider);
    let narrow = b.cast(normal, b.dtype);
    affine(b, narrow, &[WIDTH]);
}

fn rms_norm_of(b: &mut Builder, x: Id) {
    let normal = over_rms(b, x, b.dtype);
    gained(b, normal, &[WIDTH]);
}

pub fn rms_norm(b: &mut Builder) {
    let x = b.input(&TOKENS);
    rms_norm_of(b, x);
}

pub fn skip_rms_norm(b: &mut Builder) {
    let x = residual(b);
    rms_norm_of(b, x);
}

/// An instance norm over groups of channels, as PyTorch exports it.
pub fn group_norm(b: &mut Builder) {
    let x = b.input(&[2, 4, 4, 4]);
    let grouped = b.reshape(x, &[0, 2, -1]);
    let [ones, zeros] =
        [("ones", 1.0), ("zeros", 0.0)].map(|(name, value)| b.around(name, &[2], value, 0.0));
    let normal = b.with(
        "InstanceNormalization",
        &[grouped, ones, zeros],
        &[("epsilon", float(EPSILON as f32))],
    );
    let ungrouped = b.reshape(normal, &[2, 4, 4, 4]);
    affine(b, ungrouped, &[4, 1, 1]);
}

pub fn l2_norm(b: &mut Builder) {
    let x = b.input(&TOKENS);
    let squares = b.by("Pow", x, "two", 2.0);
    let sum = b.reduce("ReduceSum", squares, &[-1], true);
    let floored = b.by("Max", sum, "epsilon", EPSILON);
    let length = b.op("Sqrt", &[floored]);
    b.op("Div", &[x, length]);
}

/// x - max(x), its exponentials, and their sum.
fn exponentials(b: &mut Builder) -> [Id; 3] {
    let x = b.input(&TOKENS);
    let largest = b.reduce("ReduceMax", x, &[-1], true);
    let shifted = b.op("Sub", &[x, largest]);
    let powers = b.op("Exp", &[shifted]);
    [shifted, powers, b.reduce("ReduceSum", powers, &[-1], true)]
}

pub fn softmax(b: &mut Builder) {
    let [_, powers, sum] = exponentials(b);
    b.op("Div", &[powers, sum]);
}

pub fn log_softmax(b: &mut Builder) {
    let [shifted, _, sum] = exponentials(b);
    let log = b.op("Log", &[sum]);
    b.op("Sub", &[shifted, log]);
}

/// Softmax of scaled scores under a causal mask.
pub(super) fn masked(b: &mut Builder, scores: Id) -> Id {
    let hidden = |at: usize| if at % WIDTH > at / WIDTH { -1e4 } else { 0.0 };
    let mask =
        Tensor::of(b.dtype, &[WIDTH, WIDTH], &(0..WIDTH * WIDTH).map(hidden).collect::<Vec<_>>());
    let inputs = [b.by("Mul", scores, "scale", 0.25), b.constant("mask", mask)];
    let logits = b.op("Add", &inputs);
    b.with("Softmax", &[logits], &[("axis", int(-1))])
}

pub fn masked_softmax(b: &mut Builder) {
    let scores = b.input(&TOKENS);
    masked(b, scores);
}

/// The two transposes cancel once the axis is moved.
pub fn transpose_softmax(b: &mut Builder) {
    let x = b.input(&[4, 4, 4]);
    let turned = b.transpose(x, &[1, 2, 0]);
    let shares = b.with("Softmax", &[turned], &[("axis", int(-1))]);
    b.transpose(shares, &[2, 0, 1]);
}

pub fn reduce_reduce(b: &mut Builder) {
    let x = b.input(&TOKENS);
    let scaled = b.by("Mul", x, "scale", 0.5);
    let rows = b.reduce("ReduceSum", scaled, &[-1], true);
    b.reduce("ReduceSum", rows, &[1], true);
}
