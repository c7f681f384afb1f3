//! The row ops and contractions of the catalog. A new one is one entry here.

use std::sync::LazyLock;

use ulpwatch_numerics::Stress::{self, Gap, Length, Magnitude, Mask, Offset};

use super::builder::{Builder, Id, int, ints};
use super::row::{Along, Layouts};
use super::stress::{ROWS, Rows};
use super::{RowCase, layouts};
use crate::Tensor;

const SUMS: &[Stress] = &[Length, Magnitude];
const NORMS: &[Stress] = &[Length, Magnitude, Offset];
const LOGITS: &[Stress] = &[Length, Magnitude, Offset, Gap, Mask];

/// The ops that are also swept in i32 and i64, which some runtimes compute in floats.
const INTEGER_OPS: [&str; 4] = ["CumSum", "ReduceMax", "ReduceMin", "ReduceSum"];

/// Columns of a product: past one vector of f32, with a tail.
const COLUMNS: usize = 17;

/// Each op with the oldest opset that has it, what breaks it, and its two kinds of graph.
const OPS: &[(&str, i64, &[Stress], Along, Layouts)] = &[
    ("Attention", 23, &[Length, Gap, Mask], attention, layouts::attention),
    ("AveragePool", 13, SUMS, pool, layouts::pool),
    ("BatchNormalization", 15, &[Magnitude, Offset], batch_norm, layouts::channel_norm),
    ("Conv", 13, SUMS, conv, layouts::conv),
    ("CumSum", 14, SUMS, cumulative, layouts::cumulative),
    ("Gemm", 13, SUMS, gemm, layouts::gemm),
    ("GlobalAveragePool", 13, SUMS, channels, layouts::global_pool),
    ("GlobalMaxPool", 13, SUMS, channels, layouts::global_pool),
    ("GroupNormalization", 21, NORMS, channel_norm, layouts::channel_norm),
    ("InstanceNormalization", 13, NORMS, channel_norm, layouts::channel_norm),
    ("LayerNormalization", 17, NORMS, layer_norm, layouts::layer_norm),
    ("LogSoftmax", 13, LOGITS, last_axis, layouts::axis),
    ("LpNormalization", 13, SUMS, last_axis, layouts::axis),
    ("LpPool", 13, SUMS, pool, layouts::pool),
    ("MatMul", 13, SUMS, matmul, layouts::matmul),
    ("MaxPool", 13, SUMS, pool, layouts::pool),
    ("RMSNormalization", 23, SUMS, layer_norm, layouts::layer_norm),
    ("ReduceL1", 13, SUMS, reduce, layouts::reduce),
    ("ReduceL2", 13, SUMS, reduce, layouts::reduce),
    ("ReduceLogSum", 13, SUMS, reduce, layouts::reduce),
    ("ReduceLogSumExp", 13, LOGITS, reduce, layouts::reduce),
    ("ReduceMax", 13, &[Length, Magnitude, Mask], reduce, layouts::reduce),
    ("ReduceMean", 13, SUMS, reduce, layouts::reduce),
    ("ReduceMin", 13, SUMS, reduce, layouts::reduce),
    ("ReduceProd", 13, &[Length], reduce, layouts::reduce),
    ("ReduceSum", 13, SUMS, reduce, layouts::reduce),
    ("ReduceSumSquare", 13, SUMS, reduce, layouts::reduce),
    ("Softmax", 13, LOGITS, last_axis, layouts::axis),
];

pub fn row_cases() -> &'static [RowCase] {
    static CASES: LazyLock<Vec<RowCase>> = LazyLock::new(|| {
        let mut cases = Vec::new();
        for &(op, opset, stresses, along, layouts) in OPS {
            let integers = INTEGER_OPS.contains(&op);
            cases.extend(
                stresses.iter().map(|&stress| RowCase::along(op, opset, stress, along, integers)),
            );
            cases.push(RowCase::layouts(op, opset, layouts));
        }
        cases
    });
    &CASES
}

fn matrix(b: &mut Builder, rows: &Rows) -> Id {
    b.feed(&[ROWS, rows.len], &rows.values)
}

fn last_axis(b: &mut Builder, op: &str, rows: &Rows) {
    let x = matrix(b, rows);
    b.op(op, &[x]);
}

/// Brings a value into the domain of a reduction over `len` of them.
pub(super) fn for_reduction(op: &str, len: usize, x: f64) -> f64 {
    match op {
        "ReduceLogSum" => x.abs(),
        // Near 1 in size, so that no partial product overflows.
        "ReduceProd" => (1.0 + x.abs() / len as f64).copysign(x),
        _ => x,
    }
}

fn reduce(b: &mut Builder, op: &str, rows: &Rows) {
    let x = matrix(b, &rows.map(|x| for_reduction(op, rows.len, x)));
    b.reduce(op, x, &[1], true);
}

pub(super) fn axis_input(b: &mut Builder, axis: i64) -> Id {
    b.constant("axis", Tensor::of(ulpwatch_numerics::Dtype::I64, &[], &[axis as f64]))
}

fn cumulative(b: &mut Builder, op: &str, rows: &Rows) {
    let inputs = [matrix(b, rows), axis_input(b, 1)];
    b.op(op, &inputs);
}

fn channels(b: &mut Builder, op: &str, rows: &Rows) {
    let x = b.feed(&[1, ROWS, 1, rows.len], &rows.values);
    b.op(op, &[x]);
}

fn pool(b: &mut Builder, op: &str, rows: &Rows) {
    let x = b.feed(&[1, ROWS, 1, rows.len], &rows.values);
    b.with(op, &[x], &[("kernel_shape", ints(&[1, rows.len as i64]))]);
}

fn layer_norm(b: &mut Builder, op: &str, rows: &Rows) {
    let mut inputs = vec![matrix(b, rows), b.gain("gamma", &[rows.len])];
    inputs.extend((op == "LayerNormalization").then(|| b.weights("beta", &[rows.len])));
    b.op(op, &inputs);
}

fn channel_norm(b: &mut Builder, op: &str, rows: &Rows) {
    let x = b.feed(&[1, ROWS, rows.len], &rows.values);
    let inputs = [x, b.gain("gamma", &[ROWS]), b.weights("beta", &[ROWS])];
    let groups = [("num_groups", int(ROWS as i64))];
    b.with(op, &inputs, if op == "GroupNormalization" { &groups } else { &[] });
}

/// Its running mean is each row's first value, which is as far from zero as the row.
fn batch_norm(b: &mut Builder, op: &str, rows: &Rows) {
    let means: Vec<f64> = rows.values.iter().copied().step_by(rows.len).collect();
    let x = b.feed(&[1, ROWS, rows.len], &rows.values);
    let mean = b.constant("mean", Tensor::of(b.dtype, &[ROWS], &means));
    let inputs =
        [x, b.gain("gamma", &[ROWS]), b.weights("beta", &[ROWS]), mean, b.gain("var", &[ROWS])];
    b.op(op, &inputs);
}

/// Half of the columns are positive, so that sums pile up.
fn factors(b: &mut Builder, len: usize, column: impl Fn(usize) -> usize) -> Vec<f64> {
    let values = b.draw(&[len, COLUMNS]).into_iter().enumerate();
    values
        .map(|(at, x)| if column(at).is_multiple_of(2) { x.abs() / 4.0 } else { x / 4.0 })
        .collect()
}

fn matmul(b: &mut Builder, op: &str, rows: &Rows) {
    let values = factors(b, rows.len, |at| at % COLUMNS);
    let inputs = [matrix(b, rows), b.feed(&[rows.len, COLUMNS], &values)];
    b.op(op, &inputs);
}

/// With constant weights, which runtimes pack ahead of time and may narrow.
fn gemm(b: &mut Builder, op: &str, rows: &Rows) {
    let values = factors(b, rows.len, |at| at % COLUMNS);
    let inputs =
        [matrix(b, rows), b.constant("w", Tensor::of(b.dtype, &[rows.len, COLUMNS], &values))];
    b.op(op, &inputs);
}

/// A row is the channels of one pixel.
fn conv(b: &mut Builder, op: &str, rows: &Rows) {
    let pixels: Vec<f64> =
        (0..ROWS * rows.len).map(|at| rows.values[at % ROWS * rows.len + at / ROWS]).collect();
    let values = factors(b, rows.len, |at| at / rows.len);
    let w = b.constant("w", Tensor::of(b.dtype, &[COLUMNS, rows.len, 1, 1], &values));
    let x = b.feed(&[1, rows.len, 2, ROWS / 2], &pixels);
    b.op(op, &[x, w]);
}

/// A row is what is added to one query's scores.
fn attention(b: &mut Builder, op: &str, rows: &Rows) {
    const HEAD: usize = 8;
    let [q, k, v] = [ROWS, rows.len, rows.len].map(|len| b.input(&[1, 2, len, HEAD]));
    let mask = matrix(b, rows);
    b.op(op, &[q, k, v, mask]);
}
