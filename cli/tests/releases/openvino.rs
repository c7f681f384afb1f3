//! The `openvino` runner.

use ulpwatch_testkit::scratch;

use crate::common::{Desk, case, grave};

const RUNTIME: &str = "--runtime openvino==2026.5.1";

#[test]
#[ignore = "installs many releases"]
fn openvino_runs_every_float_type_and_is_installed_without_telemetry() {
    let desk = Desk::new();
    let report = desk.report(0, &format!("sweep Sigmoid --dtype f32,f16,bf16 {RUNTIME}"));
    assert_eq!(report["environments"][0]["version"], "2026.5.1");
    for dtype in ["f32", "f16", "bf16"] {
        assert_eq!(case(&report, "Sigmoid", dtype)["status"], "measured");
    }

    let mut find = std::process::Command::new("find");
    find.arg(scratch().join("cache")).args(["-name", "openvino_telemetry*"]);
    assert_eq!(ulpwatch_testkit::run(&mut find), "");
}

#[test]
#[ignore = "installs many releases"]
fn options_are_openvinos_properties() {
    let desk = Desk::new();
    let sweep = |option| format!("sweep Sigmoid --dtype f16 {RUNTIME} --option {option}");
    let report = desk.report(0, &sweep("INFERENCE_PRECISION_HINT=f32"));
    assert_eq!(report["environments"][0]["facts"]["inference_precision"], "f32");
    assert!(desk.expect(2, &sweep("PRECISION=f32")).contains("INFERENCE_PRECISION_HINT"));
    assert!(desk.expect(2, &sweep("INFERENCE_PRECISION_HINT=f7")).contains("refuses"));
}

#[test]
#[ignore = "installs many releases"]
fn remainders_go_through_an_f32_quotient() {
    let options = format!("{RUNTIME} --option INFERENCE_PRECISION_HINT=f32");
    let report = Desk::new().report(1, &format!("sweep Mod Remainder --dtype f32,i64 {options}"));
    for (name, dtype) in [("Mod", "f32"), ("Mod/7", "f32"), ("Mod", "i64"), ("Remainder", "i64")] {
        let found = grave(case(&report, name, dtype));
        let wrong = found.iter().filter(|finding| finding["kind"] == "wrong_value");
        assert_eq!(wrong.count(), 2, "{name} {dtype}: {found:?}");
    }
}
