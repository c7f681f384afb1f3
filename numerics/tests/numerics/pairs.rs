//! The judge of all pairs of 16-bit inputs, against the plain one.

use std::collections::BTreeMap;

use ulpwatch_numerics::catalog::Op;
use ulpwatch_numerics::judge::Judge;
use ulpwatch_numerics::plan::{Batch, Plan, Random, Sample};
use ulpwatch_numerics::{Axis, Bin, Cell, Depth, Dtype, Peak};

use crate::kernel::{cases, op, output, right};

#[test]
fn a_full_plan_holds_every_pair_once() {
    for name in ["Add", "Add/scalar"] {
        let plan = Plan::all(op(name), Dtype::F16, Depth::Full)[1];
        let seconds = (0..plan.batches()).flat_map(|index| match plan.batch(index) {
            Batch::Rows { seconds, .. } => seconds,
            _ => 0..0,
        });
        assert!(seconds.eq(0..1 << 16));

        let batch = plan.batch(77);
        let (mut operands, mut tensors) = (batch.operands(), Vec::new());
        batch.write(plan.op, Dtype::F16, &mut tensors);
        assert_eq!(Dtype::F16.read_bits(&tensors[0]), operands[0]);
        let len = if plan.op.node.has_scalar { 1 } else { batch.results() };
        assert_eq!(Dtype::F16.read_bits(&tensors[1]), operands[1][..len]);
        operands[0][..1 << 16].sort_unstable();
        assert!(operands[0][..1 << 16].iter().copied().eq(0..1 << 16));
    }
}

fn planes() -> impl Iterator<Item = (&'static Op, Dtype)> {
    let planes = cases().filter(|(op, _)| op.axis() == Axis::Plane && !op.node.has_scalar);
    planes.filter(|(_, dtype)| dtype.size() == 2)
}

/// The same inputs, for the plain judge.
fn listed(plan: Plan, batch: &Batch) -> Batch {
    let (operands, mut bins) = (batch.operands(), BTreeMap::<Bin, Vec<[u64; 2]>>::new());
    for (&a, &b) in operands[0].iter().zip(&operands[1]) {
        let bin = Axis::Plane.bin(&[a, b].map(|bits| plan.dtype.decode(bits)));
        bins.entry(bin).or_default().push([a, b]);
    }
    Batch::Listed(Sample::of_bins(plan.op, plan.dtype, bins.into_values()))
}

#[test]
fn it_agrees_with_the_plain_judge_on_every_op() {
    for (op, dtype) in planes() {
        // A few ULPs of noise, and a share of wild results.
        let kernel = |bits: &[u64]| {
            let mut random = Random::new(bits[0] << 16 | bits[1]);
            let wrong = if random.below(3000) == 0 { random.bits() } else { random.below(3) };
            right(op, dtype, bits) ^ wrong
        };
        let plan = Plan { op, dtype, depth: Depth::Full };
        let seconds = [0.0, 3.0, -0.5, -7.0, 0.0013, 1000.0, 1e-37, dtype.largest(), -1.0];
        for start in seconds.map(|b| dtype.encode(b)) {
            let rows = Batch::Rows { dtype, seconds: start..start + 3 };
            let [fast, plain] = [&rows, &listed(plan, &rows)]
                .map(|batch| Judge::new(op, dtype).batch(batch, &output(plan, batch, &kernel)));
            assert_eq!(fast.len(), plain.len());
            for ((bin, fast), (_, plain)) in fast.iter().zip(&plain) {
                let place = format!("{} {dtype} {bin:?}: {fast:?} against {plain:?}", op.name);
                assert_eq!(counts(fast), counts(plain), "{place}");
                let close = |(a, b): (f64, f64)| (a - b).abs() <= 0.01 + 1e-9 * b;
                assert!(errors(fast).into_iter().zip(errors(plain)).all(close), "{place}");
            }
        }
    }
}

#[test]
fn one_wrong_result_among_right_ones_is_found() {
    let mut random = Random::new(1);
    for (op, dtype) in planes() {
        let plan = Plan { op, dtype, depth: Depth::Full };
        for turn in 0..24 {
            let start = random.below(0xfffe);
            let rows = Batch::Rows { dtype, seconds: start..start + 2 };
            let mut got = output(plan, &rows, &|bits| right(op, dtype, bits));
            let at = (1 << 16) + random.below(1 << 16) as usize;
            let right = dtype.read(&got[2 * at..][..2])[0];
            let wrong = match turn % 2 {
                _ if !right.is_finite() => 1.5,
                0 => f64::NAN,
                _ => -right.signum() * (right.abs() / 2.0 + 0.3),
            };
            got[2 * at..][..2]
                .copy_from_slice(&dtype.write_bits([dtype.encode(wrong)].into_iter()));
            let mut curve = plan.empty_curve();
            Judge::new(op, dtype).extend(&mut curve, &rows, &got);
            assert_eq!(curve.inputs(), 2 << 16);
            let found = curve.cells.values().flat_map(|cell| cell.symptoms.values());
            assert_eq!(
                found.map(|seen| seen.n).sum::<u64>(),
                1,
                "{} {dtype} {start} {at}",
                op.name
            );
        }
    }
}

fn counts(cell: &Cell) -> impl PartialEq + std::fmt::Debug {
    (cell.n, cell.symptoms.iter().map(|(&symptom, seen)| (symptom, seen.n)).collect::<Vec<_>>())
}

fn errors(cell: &Cell) -> [f64; 3] {
    [&cell.ulp, &cell.scaled, &cell.aside].map(|peak| peak.as_ref().map_or(0.0, Peak::error))
}
