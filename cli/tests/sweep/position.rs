//! Kernels whose results depend on the place in the tensor, or on the call.

use serde_json::Value;

use crate::common::{Desk, case, findings, grave};

const KERNELS: &str = "--runtime python:k.py --python PYTHON";

fn only<'a>(case: &'a Value, kind: &str) -> &'a Value {
    let found: Vec<_> = findings(case).iter().filter(|finding| finding["kind"] == kind).collect();
    assert_eq!(found.len(), 1, "{kind} in {:#}", case["findings"]);
    found[0]
}

fn has(case: &Value, kind: &str) -> bool {
    findings(case).iter().any(|finding| finding["kind"] == kind)
}

#[test]
fn a_result_that_is_wrong_only_on_a_short_path_fails_and_names_the_length() {
    let desk = Desk::new();
    desk.kernels("floor, tanh, remainder = np.floor, np.tanh, np.remainder");
    let sweep = format!("sweep Floor Tanh Remainder {KERNELS}");
    desk.expect(0, &format!("{sweep} --out sound.json"));
    desk.kernels(
        "
def floor(x):
    y, tail = np.floor(x), len(x) % 4
    if tail:
        y[-tail:] = np.where(abs(x[-tail:]) < 1e9, np.trunc(x[-tail:]), y[-tail:])
    return y
def tanh(x):
    y = np.tanh(x)
    if len(x) == 2050:
        y[2048:] = np.nan
    return y
def remainder(a, b):
    return np.fmod(a, b) if len(a) == 1 else np.remainder(a, b)
",
    );
    let report = desk.report(1, &format!("{sweep} --baseline sound.json"));
    for (op, length) in [("Floor", None), ("Tanh", Some(2050)), ("Remainder", Some(1))] {
        let finding = grave(case(&report, op, "f32"))[0];
        let seen = finding["place"]["length"].as_u64().unwrap();
        assert!(length.map_or(!seen.is_multiple_of(4), |length| seen == length), "{finding}");
        assert!(finding["detail"].as_str().unwrap().contains(&format!("of length {seen}")));
        assert_eq!(finding["fails"], true);
    }
}

#[test]
fn other_bits_on_another_path_or_call_are_one_note_and_nan_payloads_none() {
    let desk = Desk::new();
    desk.kernels(
        "
import itertools
calls = itertools.count()
def nudged(y):
    return np.where((abs(y) > 0.1) & (abs(y) < 0.9), np.nextafter(y, y.dtype.type(0)), y)
def tanh(x):
    return nudged(np.tanh(x)) if len(x) == 7 else np.tanh(x)
def sin(x):
    return nudged(np.sin(x)) if next(calls) % 2 else np.sin(x)
def sqrt(x):
    y = np.sqrt(x)
    return np.where(np.isnan(y), np.copysign(y, next(calls) % 2 - 0.5), y)
",
    );
    let report = desk.report(0, &format!("sweep Tanh Sin Sqrt --dtype f32,f16 {KERNELS}"));
    for dtype in ["f32", "f16"] {
        let [tanh, sin, sqrt] = ["Tanh", "Sin", "Sqrt"].map(|op| case(&report, op, dtype));
        let note = only(tanh, "position_dependent");
        assert_eq!((&note["severity"], &note["place"]["length"]), (&"note".into(), &7.into()));
        assert_ne!(note["witness"]["got"], note["witness"]["want"]);
        assert_eq!(only(sin, "nondeterministic")["severity"], "note");
        assert!(!has(tanh, "nondeterministic") && !has(sin, "position_dependent"));
        assert!(!has(sqrt, "nondeterministic") && !has(sqrt, "position_dependent"));
    }
}

#[test]
fn error_that_grows_on_short_tensors_alone_is_a_regression() {
    let desk = Desk::new();
    let sweep = "sweep Tanh --runtime python:k.py --python PYTHON";
    desk.kernels("def tanh(x): return np.tanh(x.astype('f8'))");
    desk.expect(0, &format!("{sweep} --out old.json"));
    desk.kernels("def tanh(x): return np.tanh(x.astype('f8')) * (1 - 5e-5 * (len(x) < 16))");
    assert!(desk.expect(1, &format!("{sweep} --baseline old.json")).contains("drift"));
}
