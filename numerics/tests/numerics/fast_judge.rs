//! The fast judge against the plain one, and against a needle in a haystack.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ulpwatch_numerics::catalog::{self, Op};
use ulpwatch_numerics::judge::Judge;
use ulpwatch_numerics::plan::{Plan, Random, Sample};
use ulpwatch_numerics::vector::Arch;
use ulpwatch_numerics::{Axis, Curve, Depth, Dtype, Peak, diagnose};

use crate::kernel::onset;

const LEN: u32 = 1 << 16;

fn unary_ops() -> Vec<&'static Op> {
    let is_unary = |op: &&Op| op.axis() == Axis::Binade && op.node.cast_to.is_none();
    catalog::ops().iter().filter(is_unary).collect()
}

fn rounded(op: &Op, start: u32) -> Vec<f32> {
    (start..=start + (LEN - 1))
        .map(|bits| op.truth(&[f32::from_bits(bits).into()]) as f32)
        .collect()
}

fn empty(op: &Op) -> Curve {
    Plan { op, dtype: Dtype::F32, depth: Depth::Full }.empty_curve()
}

fn fast(op: &Op, arch: Arch, start: u32, got: &[f32]) -> Curve {
    let mut curve = empty(op);
    curve.merge(Judge::with_arch(op, Dtype::F32, arch).consecutive(start, got));
    curve
}

fn plain(op: &Op, start: u32, got: &[f32]) -> Curve {
    let sample = Sample::line(Dtype::F32, (start.into()..).take(got.len()).collect());
    let mut curve = empty(op);
    curve.merge(
        Judge::with_arch(op, Dtype::F32, Arch::Scalar).listed(&sample, bytemuck::cast_slice(got)),
    );
    curve
}

/// Blocks across every edge of the op, where functions overflow and underflow, and at random.
fn starts(op: &Op, random: &mut Random) -> Vec<u32> {
    let sizes = [1e-38, 1e-30, 1e-8, 3e-4, 0.75, 4.0, 13.0, 69.3, 88.72, 89.41, 103.9, 710.0, 1e7];
    let places = sizes.into_iter().flat_map(|size| [size, -size]).chain(op.edges.iter().copied());
    let mut starts: Vec<u32> =
        places.map(|x| (x as f32).to_bits() - random.below(LEN.into()) as u32).collect();
    starts.extend([0, 1 << 31, 0x7f7f_8000, 0xffff_0000]);
    starts.extend((0..6).map(|_| random.below((u32::MAX - LEN).into()) as u32));
    starts
}

#[test]
fn it_agrees_with_the_plain_judge_on_every_op() {
    let mut random = Random::new(1);
    for op in unary_ops() {
        for (turn, start) in starts(op, &mut random).into_iter().enumerate() {
            // A few ULPs of noise, and in every third block a share of wild results too.
            let mut got = rounded(op, start);
            for got in &mut got {
                if turn % 3 == 0 && random.below(5000) == 0 {
                    *got =
                        [f32::NAN, f32::INFINITY, 0.0, *got * 1.01, -7.0][random.below(5) as usize];
                } else if turn % 2 == 0 && got.is_normal() && got.abs() < 1e38 {
                    *got = f32::from_bits(got.to_bits() + random.below(5) as u32 - 2);
                }
            }
            let (fast, plain) = (fast(op, Arch::new(), start, &got), plain(op, start, &got));
            assert!(fast.cells.keys().eq(plain.cells.keys()));
            for (fast, plain) in fast.cells.values().zip(plain.cells.values()) {
                let place = format!("{} from {start:#x}: {fast:?} against {plain:?}", op.name);
                let errors =
                    |peaks: [&Option<Peak>; 3]| peaks.map(|p| p.as_ref().map_or(0.0, Peak::error));
                let ours = errors([&fast.ulp, &fast.scaled, &fast.aside]);
                let theirs = errors([&plain.ulp, &plain.scaled, &plain.aside]);
                assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= 0.01), "{place}");
                let [ours, theirs] = [fast, plain].map(|cell| {
                    let seen =
                        cell.symptoms.iter().map(|(symptom, e)| (*symptom, e.n, e.first.clone()));
                    (cell.n, seen.collect::<Vec<_>>())
                });
                assert_eq!(ours, theirs, "{place}");
            }
        }
    }
}

#[test]
fn its_figures_are_the_textbook_ones_whatever_the_vectors() {
    let (op, start) = (crate::kernel::op("Exp"), 80_f32.to_bits());
    let inputs = || (start..start + LEN).map(f32::from_bits);
    let got: Vec<f32> = inputs().map(|x| (x / 2.0).exp().powi(2)).collect();
    let errors = inputs().zip(&got).map(|(x, &got)| {
        let want = core_math::exp(x.into());
        (f64::from(got) - want).abs() / 2_f64.powi(want.log2().floor() as i32 - 23)
    });
    let curve = fast(op, Arch::new(), start, &got);
    assert!((curve.max_ulp() - errors.fold(0.0, f64::max)).abs() < 0.01);
    assert_eq!(curve, fast(op, Arch::Scalar, start, &got));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn one_wrong_result_is_found_at_its_input(op in 0..unary_ops().len(), bits: u32, wrong in 0..4) {
        let (op, start) = (unary_ops()[op], bits & !(LEN - 1));
        let mut got = rounded(op, start);
        let right = got[(bits - start) as usize];
        got[(bits - start) as usize] = match wrong {
            _ if !right.is_finite() => 1.5,
            0 => f32::NAN,
            1 if right.abs() > 1e-20 => right * 0.999,
            _ => -right.signum() * (right.abs() / 2.0 + 0.3),
        };
        let findings = diagnose::findings(&fast(op, Arch::new(), start, &got));
        let x = f32::from_bits(bits);
        prop_assert!(!findings.is_empty(), "{} at {x:e}", op.name);
        for finding in findings {
            prop_assert_eq!(finding.count, 1);
            prop_assert!(onset(&finding) == x || (x.is_nan() && onset(&finding).is_nan()));
        }
    }
}
