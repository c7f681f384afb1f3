//! Kernels with known faults, and the findings that each must get.

use ulpwatch_numerics::Kind::*;
use ulpwatch_numerics::Severity::*;
use ulpwatch_numerics::catalog::{SELU_ALPHA, SELU_GAMMA};
use ulpwatch_numerics::diagnose::findings;
use ulpwatch_numerics::{Curve, Dtype, Kind, Severity};

use crate::kernel::{healthy, op, summary, sweep, sweep_in};

fn positive(curve: &Curve) -> Vec<(Kind, Severity, f32)> {
    let mut found = summary(&findings(curve));
    found.retain(|finding| finding.2 > 0.0);
    found.sort_by(|a, b| a.2.total_cmp(&b.2));
    found
}

fn kinds(curve: &Curve, severity: Severity) -> Vec<Kind> {
    findings(curve).iter().filter(|f| f.severity == severity).map(|f| f.kind).collect()
}

#[test]
fn the_branchless_selu_cancels_then_gives_zero_then_nan() {
    let (alpha, gamma, exp) = (SELU_ALPHA as f32, SELU_GAMMA as f32, healthy("Exp"));
    let curve = sweep("Selu", |x| {
        let a = alpha * exp(x) - alpha;
        gamma / 2.0 * ((a + x) - x.signum() * (a - x))
    });
    let expected = [
        (Cancellation, Major, 9.884672),
        (SilentZero, Major, 19.586494),
        (NanOnset, Critical, 88.20807),
    ];
    assert_eq!(positive(&curve), expected);
    let negative = summary(&findings(&curve));
    assert!(
        negative.iter().any(|f| (f.0, f.1) == (Cancellation, Major) && f.2 < -1000.0),
        "{negative:?}"
    );
}

#[test]
fn an_overflowing_intermediate_is_an_inf_onset_at_its_exact_input() {
    let exp = healthy("Exp");
    let curve = sweep("Softplus", |x| exp(x).ln_1p());
    assert_eq!(positive(&curve), [(InfOnset, Critical, 88.72284)]);
}

#[test]
fn each_sign_gets_its_own_finding() {
    let curve = sweep("Tanh", |x| if x.abs() >= 44.5 { f32::NAN } else { x.tanh() });
    assert_eq!(
        summary(&findings(&curve)),
        [(NanOnset, Critical, -44.5), (NanOnset, Critical, 44.5)]
    );
}

#[test]
fn a_fault_beyond_the_working_range_is_minor() {
    for (from, severity) in [(65536.0, Critical), (65536.01, Minor)] {
        let curve = sweep("Tanh", |x| if x >= from { f32::NAN } else { x.tanh() });
        assert_eq!(positive(&curve), [(NanOnset, severity, from)]);
    }
}

#[test]
fn masks_are_in_the_working_range_of_exp() {
    let exp = healthy("Exp");
    let curve = sweep("Exp", |x| if x < -1e8 { f32::NAN } else { exp(x) });
    assert_eq!(kinds(&curve, Critical), [NanOnset]);
}

#[test]
fn the_kind_follows_from_the_shape_of_the_error() {
    let (gelu_tanh, softplus, exp) = (healthy("GeluTanh"), healthy("Softplus"), healthy("Exp"));
    let in_bf16 = |y: f32| Dtype::Bf16.round(y.into()) as f32;
    for (curve, kind) in [
        (sweep("Gelu", gelu_tanh), WrongValue),
        (sweep("Exp", |x| exp(x) * 1.001), WrongValue),
        (sweep("Softplus", |x| softplus(x.min(80.0))), Saturation),
        (sweep("Floor", |x| (x.floor() as i32) as f32), Saturation),
        (sweep("Exp", |x| in_bf16(exp(x).min(3e38))), ReducedPrecision),
        (sweep("Tanh", |x| in_bf16(x.tanh())), ReducedPrecision),
        (sweep("Tanh", |x| (x.tanh() + 65536.0) - 65536.0), Cancellation),
    ] {
        let mut major = kinds(&curve, Major);
        major.retain(|&other| other != SilentZero);
        assert!(!major.is_empty() && major.iter().all(|&found| found == kind), "{kind}: {major:?}");
    }
}

#[test]
fn a_healthy_tail_is_minor_and_underflow_is_a_note() {
    let curve = sweep("Sigmoid", |x| 0.5 + 0.5 * (x / 2.0).tanh());
    assert!(curve.max_ulp() > 1e7);
    assert_eq!((kinds(&curve, Major), kinds(&curve, Minor)), (vec![], vec![Cancellation]));
    assert_eq!(kinds(&curve, Note), [FlushToZero]);
}

#[test]
fn flushed_inputs_the_sign_of_zero_and_early_overflow_are_notes() {
    let log = healthy("Log");
    let least = |x: f32| if x.is_subnormal() { f32::MIN_POSITIVE.copysign(x) } else { x };
    for (curve, kind) in [
        (sweep("Log", |x| log(if x.is_subnormal() { 0.0 } else { x })), FlushToZero),
        (sweep("Log", |x| log(least(x))), FlushToZero),
        (sweep("Floor", |x| if x.is_subnormal() { 0.0 } else { x.floor() }), FlushToZero),
        (sweep("Neg", |x| 0.0 - x), SignedZero),
        (sweep("Identity", |x| x * 2.0 / 2.0), EarlyOverflow),
    ] {
        let found = summary(&findings(&curve));
        assert!(!found.is_empty() && found.iter().all(|f| (f.0, f.1) == (kind, Note)), "{found:?}");
    }
}

#[test]
fn special_values_and_overshoot_are_minor() {
    assert_eq!(kinds(&sweep("Relu", |x| x.max(0.0)), Minor), [SpecialValue]);
    let curve = sweep("Tanh", |x| if (9.0..10.0).contains(&x) { 1.0000001 } else { x.tanh() });
    assert_eq!(positive(&curve), [(OutOfRange, Minor, 9.0)]);
}

#[test]
fn the_textbook_remainder_is_wrong_at_large_quotients() {
    let curve = sweep_in(op("Remainder"), Dtype::F32, |input| {
        let (a, b) = (input[0] as f32, input[1] as f32);
        (a - b * (a / b).floor()).into()
    });
    let found = findings(&curve);
    let wrong = found.iter().find(|finding| finding.severity == Major).unwrap();
    assert_eq!(wrong.witness.as_ref().unwrap().input.len(), 2);
    assert!(found.len() < 12, "{:?}", summary(&found));
}
