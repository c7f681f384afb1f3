//! Faults of real releases. Each must come out of a sweep that is given no graph, and must be gone
//! in the release that mends it.

use serde_json::Value;

use crate::common::{Desk, findings};

struct Fault {
    /// The cases that a sweep of the whole catalog runs for this op.
    op: &'static str,
    dtype: &'static str,
    kinds: &'static [&'static str],
    /// For a pattern, the near miss.
    step: Option<&'static str>,
    bad: &'static str,
    good: Option<&'static str>,
}

const WRONG: &[&str] =
    &["wrong_value", "cancellation", "saturation", "silent_zero", "reduced_precision"];

impl Fault {
    fn new(op: &'static str, kinds: &'static [&'static str], bad: &'static str) -> Self {
        Self { op, dtype: "f32", kinds, step: None, bad, good: None }
    }

    fn fusion(op: &'static str, step: &'static str, bad: &'static str) -> Self {
        Self { step: Some(step), ..Self::new(op, &["bad_fusion"], bad) }
    }

    fn dtype(self, dtype: &'static str) -> Self {
        Self { dtype, ..self }
    }

    fn mended_in(self, good: &'static str) -> Self {
        Self { good: Some(good), ..self }
    }

    fn shows_on(&self, runtime: &str) -> bool {
        let (desk, Self { op, dtype, .. }) = (Desk::new(), self);
        let option = if runtime.starts_with("openvino") {
            "--option INFERENCE_PRECISION_HINT=f32"
        } else {
            ""
        };
        let sweep =
            format!("sweep {op} --dtype {dtype} --runtime {runtime} {option} --format json");
        let output = desk.command(&sweep).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{sweep}: {output:?}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let is_minor_kind = matches!(self.kinds, ["special_value" | "out_of_range"]);
        report["cases"].as_array().unwrap().iter().any(|case| {
            let is_it = |f: &Value| {
                self.kinds.iter().any(|kind| f["kind"] == *kind)
                    && (is_minor_kind || f["fails"] == true)
            };
            findings(case).iter().any(is_it) && self.step.is_none_or(|step| is_lost_at(case, step))
        })
    }
}

fn is_lost_at(case: &Value, label: &str) -> bool {
    let steps = case["curve"]["axis"]["parameter"]["steps"].as_array().unwrap();
    let bin = steps.iter().position(|step| step["label"] == label).unwrap();
    case["curve"]["cells"][bin.to_string()]["symptoms"]["lost"].is_object()
}

fn check(runtime: &str, faults: &[Fault]) {
    for fault in faults {
        let Fault { op, dtype, bad, good, .. } = fault;
        assert!(fault.shows_on(&format!("{runtime}=={bad}")), "{op} {dtype} is missed on {bad}");
        if let Some(good) = good {
            assert!(
                !fault.shows_on(&format!("{runtime}=={good}")),
                "{op} {dtype} is blamed on {good}"
            );
        }
    }
}

#[test]
#[ignore = "installs many releases"]
fn tract() {
    check(
        "tract",
        &[
            Fault::new("GeluTanh", WRONG, "0.23.9").mended_in("0.23.5"),
            Fault::new("Softplus", &["inf_onset"], "0.23.9"),
            Fault::new("Softplus", &["inf_onset"], "0.23.9").dtype("f16"),
            Fault::new("LogSoftmax", &["inf_onset"], "0.23.9").mended_in("0.21.19"),
            Fault::new("ReduceMean", &["inf_onset"], "0.23.9").dtype("f16"),
        ],
    );
}

#[test]
#[ignore = "installs many releases"]
fn onnxruntime() {
    check(
        "onnxruntime",
        &[
            Fault::new("LayerNormalization", &["nan_onset", "cancellation"], "1.26.0")
                .mended_in("1.27.0"),
            Fault::fusion("Fusion/pad_max_pool", "as written", "1.20.0").mended_in("1.19.2"),
            Fault::fusion("Fusion/pad_max_pool", "as written", "1.31.1").mended_in("1.32.0"),
            Fault::fusion("Fusion/rms_norm", "Add with its operands swapped", "1.27.0")
                .mended_in("1.28.0"),
            Fault::fusion("Fusion/layer_norm", "constant two doubled", "1.32.0"),
            Fault::new("Floor", WRONG, "1.15.1").mended_in("1.16.0"),
            Fault::new("Erf", &["special_value"], "1.26.0").mended_in("1.27.0"),
            Fault::new("Tanh", &["out_of_range"], "1.32.0"),
        ],
    );
}

#[test]
#[ignore = "installs many releases"]
fn openvino() {
    check(
        "openvino",
        &[
            Fault::new("ReduceLogSumExp/gap", &["inf_onset"], "2026.2.1").mended_in("2026.3.0"),
            Fault::new("ReduceLogSumExp", &["wrong_shape"], "2026.4.1").mended_in("2026.5.1"),
            Fault::new("Mod", WRONG, "2026.5.1"),
            Fault::new("Remainder", WRONG, "2026.5.1").dtype("i64"),
        ],
    );
}
