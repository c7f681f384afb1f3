//! Sweeps a kernel that is written in Rust, with no runner in between.

use ulpwatch_numerics::catalog::{self, Op};
use ulpwatch_numerics::judge::{Cells, Judge};
use ulpwatch_numerics::plan::{Batch, OnsetSearch, Plan};
use ulpwatch_numerics::{Curve, Depth, Dtype, Finding, Kind, Severity};

pub fn op(name: &str) -> &'static Op {
    catalog::find(name).unwrap()
}

fn judge(plan: Plan, batch: &Batch, kernel: &dyn Fn(&[f64]) -> f64) -> Cells {
    let (dtype, operands) = (plan.dtype, batch.operands());
    let results = (0..batch.results()).map(|at| {
        let input = [0, operands.len() - 1].map(|operand| dtype.decode(operands[operand][at]));
        dtype.encode(kernel(&input[..operands.len()]))
    });
    Judge::new(plan.op, dtype).batch(batch, &dtype.write_bits(results))
}

/// The quick curve, with its onsets searched out.
pub fn sweep_in(op: &Op, dtype: Dtype, kernel: impl Fn(&[f64]) -> f64) -> Curve {
    let plan = Plan::all(op, dtype, Depth::Quick)[0];
    let mut curve = plan.empty_curve();
    curve.merge(judge(plan, &plan.batch(0), &kernel));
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

pub fn onset(finding: &Finding) -> f32 {
    finding.onset.unwrap().get() as f32
}

pub fn summary(findings: &[Finding]) -> Vec<(Kind, Severity, f32)> {
    findings.iter().map(|finding| (finding.kind, finding.severity, onset(finding))).collect()
}
