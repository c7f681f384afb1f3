//! Chains around a product, a convolution or a pool.

use super::activations::clip;
use super::norms::masked;
use super::{TOKENS, WIDTH};
use crate::cases::builder::{Builder, Id, float, int, ints};

const SQUARE: [usize; 2] = [WIDTH, WIDTH];
/// As many channels as columns, so that a constant for the one also broadcasts along the other.
const IMAGE: [usize; 4] = [1, CHANNELS, 6, CHANNELS];
const CHANNELS: usize = 8;

fn convolved(b: &mut Builder, x: Id, pad: i64) -> Id {
    let w = b.around("w", &[CHANNELS, CHANNELS, 3, 3], 0.0, 0.125);
    let inputs = [x, w, b.weights("bias", &[CHANNELS])];
    b.with("Conv", &inputs, &[("kernel_shape", ints(&[3, 3])), ("pads", ints(&[pad; 4]))])
}

fn conv(b: &mut Builder) -> Id {
    let x = b.input(&IMAGE);
    convolved(b, x, 1)
}

fn batch_norm(b: &mut Builder, x: Id, channels: usize) {
    let shape = [channels];
    let inputs = [
        x,
        b.gain("gamma", &shape),
        b.weights("beta", &shape),
        b.weights("mean", &shape),
        b.gain("var", &shape),
    ];
    b.with("BatchNormalization", &inputs, &[("epsilon", float(0.01))]);
}

pub fn conv_batch_norm(b: &mut Builder) {
    let y = conv(b);
    batch_norm(b, y, CHANNELS);
}

pub fn conv_mul_add(b: &mut Builder) {
    ["Mul", "Add"].into_iter().fold(conv(b), |y, op| {
        let operand = b.weights("c", &[CHANNELS, 1, 1]);
        b.op(op, &[y, operand])
    });
}

pub fn conv_clip(b: &mut Builder) {
    let y = conv(b);
    clip(b, y, 0.0, 1.5);
}

pub fn conv_add_relu(b: &mut Builder) {
    let inputs = [conv(b), b.input(&IMAGE)];
    let sum = b.op("Add", &inputs);
    b.op("Relu", &[sum]);
}

fn padded(b: &mut Builder) -> Id {
    let inputs =
        [b.input(&IMAGE), b.indices("pads", &[0, 0, 1, 1, 0, 0, 1, 1]), b.scalar("fill", 0.0)];
    b.op("Pad", &inputs)
}

pub fn pad_conv(b: &mut Builder) {
    let x = padded(b);
    convolved(b, x, 0);
}

/// Exporters differ in whether they write a pool's own padding when it has none, and rewrites in
/// whether they need it there.
pub fn pad_pool(b: &mut Builder, op: &str, spells_pads: bool) {
    let x = padded(b);
    let mut window =
        vec![("kernel_shape", ints(&[3, 3])), ("strides", ints(&[2, 2])), ("ceil_mode", int(0))];
    window.extend(spells_pads.then(|| ("pads", ints(&[0; 4]))));
    b.with(op, &[x], &window);
}

fn product(b: &mut Builder, x: Id) -> Id {
    let w = b.weights("w", &SQUARE);
    b.op("MatMul", &[x, w])
}

pub fn matmul_add(b: &mut Builder) {
    let x = b.input(&SQUARE);
    let inputs = [product(b, x), b.weights("bias", &[WIDTH])];
    b.op("Add", &inputs);
}

pub fn matmul_batch_norm(b: &mut Builder) {
    let x = b.input(&SQUARE);
    let y = product(b, x);
    batch_norm(b, y, WIDTH);
}

pub fn matmul_scale(b: &mut Builder) {
    let x = b.input(&TOKENS);
    let inputs = [b.by("Mul", x, "before", 0.5), b.input(&TOKENS)];
    let y = b.op("MatMul", &inputs);
    b.by("Div", y, "after", 3.0);
}

pub fn transpose_matmul(b: &mut Builder) {
    let [x, y] = [(); 2].map(|()| b.input(&[8, 8, 8]));
    let inputs = [b.transpose(x, &[1, 0, 2]), b.transpose(y, &[0, 2, 1])];
    b.op("MatMul", &inputs);
}

fn gemm(b: &mut Builder, x: Id, has_bias: bool) -> Id {
    let mut inputs = vec![x, b.weights("w", &SQUARE)];
    inputs.extend(has_bias.then(|| b.weights("bias", &[WIDTH])));
    b.with(
        "Gemm",
        &inputs,
        &[("alpha", float(0.5)), ("beta", float(2.0)), ("transA", int(0)), ("transB", int(1))],
    )
}

pub fn transpose_gemm(b: &mut Builder) {
    let x = b.input(&SQUARE);
    let turned = b.transpose(x, &[1, 0]);
    let y = gemm(b, turned, true);
    b.transpose(y, &[1, 0]);
}

pub fn gemm_activation(b: &mut Builder) {
    let x = b.input(&SQUARE);
    let y = gemm(b, x, true);
    b.with("LeakyRelu", &[y], &[("alpha", float(0.75))]);
}

pub fn gemm_sum(b: &mut Builder) {
    let x = b.input(&SQUARE);
    let inputs = [gemm(b, x, false), b.input(&SQUARE)];
    b.op("Sum", &inputs);
}

pub fn attention(b: &mut Builder) {
    let [q, k, v] = [(); 3].map(|()| b.input(&[1, 2, WIDTH, WIDTH]));
    let keys = b.transpose(k, &[0, 1, 3, 2]);
    let scores = b.op("MatMul", &[q, keys]);
    let weights = masked(b, scores);
    b.op("MatMul", &[weights, v]);
}
