//! Binary ops, integers, forms, casts and f64, on real runtimes.

use serde_json::json;

use crate::common::{Desk, case, grave};

#[test]
fn every_sort_of_form_runs_on_tract_with_no_alarm() {
    let desk = Desk::new();
    // Two inputs are not swept in f64, so the run is incomplete.
    let report = desk.report(3, "sweep Sub Div Max Clip Cast/i32 Cast/i64 --dtype f32,f16,f64");
    let integers = desk.report(0, "sweep Sub Div Mod Remainder Cast --dtype i32,i64");
    for case in [report, integers].iter().flat_map(|report| report["cases"].as_array().unwrap()) {
        assert_eq!(case["status"], "measured", "{} {}", case["name"], case["dtype"]);
    }
}

#[test]
fn a_function_is_not_judged_as_a_form_that_means_something_else() {
    let desk = Desk::new();
    desk.kernels("def pow(a, b): return a ** b\ndef leaky_relu(x): return np.maximum(x, x / 100)");
    let report = desk.report(0, "sweep Pow LeakyRelu --runtime python:k.py --python PYTHON");
    for case in report["cases"].as_array().unwrap() {
        let has_attribute = case["name"].as_str().unwrap().contains("alpha");
        assert_eq!(case["status"], if has_attribute { "unsupported" } else { "measured" });
    }
}

#[test]
fn integer_witnesses_keep_every_digit_through_a_baseline() {
    let desk = Desk::new();
    let sweep = "sweep Mod/7 Mod/scalar --dtype i64 --runtime onnxruntime==1.21.1";
    let report = desk.report(1, sweep);
    let witness = &grave(case(&report, "Mod/7", "i64"))[1]["witness"];
    assert_eq!(witness["input"], json!(["9007199254740993"]));
    assert_eq!((&witness["got"], &witness["want"]), (&json!(4), &json!(5)));

    desk.write("old.json", report.to_string());
    let page = desk.expect(0, &format!("{sweep} --baseline old.json --format html"));
    assert!(page.contains("9007199254740993") && page.contains("<svg"));
}

#[test]
fn an_attribute_that_is_ignored_is_found() {
    let report = Desk::new().report(1, "sweep Swish --runtime tract==0.23.9");
    assert!(grave(case(&report, "Swish", "f32")).is_empty());
    assert_eq!(grave(case(&report, "Swish/alpha=-2", "f32")).len(), 2);
}
