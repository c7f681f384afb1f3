//! Sweeps a kernel that is written in Rust, with no runner in between.

use itertools::iproduct;
use strum::VariantArray;
use ulpwatch_numerics::catalog::{self, Op};
use ulpwatch_numerics::judge::{Cells, Judge};
use ulpwatch_numerics::plan::{Batch, OnsetSearch, Plan};
use ulpwatch_numerics::{Curve, Depth, Dtype, Finding, Kind, Severity};

pub fn op(name: &str) -> &'static Op {
    catalog::find(name).unwrap()
}

/// Every op with each dtype that it is swept in.
pub fn cases() -> impl Iterator<Item = (&'static Op, Dtype)> {
    iproduct!(catalog::ops(), Dtype::VARIANTS.iter().copied()).filter(|&(op, d)| op.supports(d))
}

/// The output tensor of a kernel that maps bit patterns to a bit pattern.
pub fn output(plan: Plan, batch: &Batch, kernel: &dyn Fn(&[u64]) -> u64) -> Vec<u8> {
    let operands = batch.operands();
    let results = (0..batch.results()).map(|at| {
        kernel(&[0, operands.len() - 1].map(|operand| operands[operand][at])[..operands.len()])
    });
    plan.op.node.output(plan.dtype).write_bits(results)
}

fn judge(plan: Plan, batch: &Batch, kernel: &dyn Fn(&[u64]) -> u64) -> Cells {
    Judge::new(plan.op, plan.dtype).batch(batch, &output(plan, batch, kernel))
}

fn values(dtype: Dtype, bits: &[u64]) -> [f64; 2] {
    [0, bits.len() - 1].map(|at| dtype.decode(bits[at]))
}

/// The correctly rounded result.
pub fn right(op: &Op, dtype: Dtype, bits: &[u64]) -> u64 {
    let want = match dtype {
        Dtype::I32 | Dtype::I64 => op.whole_truth(dtype, bits).unwrap(),
        Dtype::F64 => op.fine_truth(dtype.decode(bits[0])).0.into(),
        _ => op.truth(&values(dtype, bits)[..bits.len()]).into(),
    };
    want.bits(op.node.output(dtype))
}

pub fn sweep_in(op: &Op, dtype: Dtype, kernel: impl Fn(&[f64]) -> f64) -> Curve {
    let format = op.node.output(dtype);
    sweep_bits(op, dtype, |bits| format.encode(kernel(&values(dtype, bits)[..bits.len()])))
}

/// The quick curve, with its onsets searched out.
pub fn sweep_bits(op: &Op, dtype: Dtype, kernel: impl Fn(&[u64]) -> u64) -> Curve {
    let plan = Plan::all(op, dtype, Depth::Quick)[0];
    let mut curve = plan.empty_curve();
    for index in 0..plan.batches() {
        curve.merge(judge(plan, &plan.batch(index), &kernel));
    }
    let mut search = OnsetSearch::default();
    while plan.needs_search()
        && let batches = search.next_batches(&curve)
        && !batches.is_empty()
    {
        batches.iter().for_each(|batch| curve.add_witnesses(judge(plan, batch, &kernel)));
    }
    curve
}

pub fn sweep(name: &str, kernel: impl Fn(f32) -> f32) -> Curve {
    sweep_in(op(name), Dtype::F32, |x| kernel(x[0] as f32).into())
}

/// The correctly rounded kernel of a unary op.
pub fn healthy(name: &str) -> impl Fn(f32) -> f32 + Copy {
    let op = op(name);
    move |x| op.truth(&[x.into()]) as f32
}

/// The critical and major findings.
pub fn grave(curve: &Curve) -> Vec<Finding> {
    let mut findings = ulpwatch_numerics::diagnose::findings(curve);
    findings.retain(|finding| finding.severity.blocks());
    findings
}

pub fn onset(finding: &Finding) -> f32 {
    finding.onset.unwrap().get() as f32
}

pub fn summary(findings: &[Finding]) -> Vec<(Kind, Severity, f32)> {
    findings.iter().map(|finding| (finding.kind, finding.severity, onset(finding))).collect()
}
