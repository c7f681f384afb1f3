//! Healthy runtimes must pass on the whole catalog, in every dtype.

use std::path::Path;

use crate::common::{Desk, findings, grave};

fn assert_quiet(mode: &str) {
    let (desk, crate_folder) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let mut sweep = desk.command(&format!(
        "sweep --dtype f32,f16,bf16,f64,i32,i64 --runtime 'exec:PYTHON -B -m stand_in' \
         --option mode={mode} --timeout 300 --out r.json"
    ));
    let modules = ["tests/sweep", "../runners/python"].map(|folder| crate_folder.join(folder));
    let output = sweep.env("PYTHONPATH", std::env::join_paths(modules).unwrap()).output().unwrap();
    assert!(desk.path().join("r.json").exists(), "{}", String::from_utf8_lossy(&output.stderr));

    let report = desk.json("r.json");
    let cases = report["cases"].as_array().unwrap();
    let mut complaints = Vec::new();
    for case in cases {
        let refused = findings(case).iter().filter(|finding| finding["kind"] == "unsupported_step");
        let reasons = case.get("reason").into_iter().chain(refused).chain(grave(case));
        complaints.extend(reasons.map(|why| format!("{} {}: {why}", case["name"], case["dtype"])));
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    assert!(cases.len() > 500 && cases.iter().all(|case| case["status"] == "measured"));
    assert_eq!(output.status.code(), Some(0));
}

#[test]
fn a_correctly_rounded_runtime_is_never_blamed() {
    assert_quiet("rounded");
}

#[test]
fn a_plain_but_stable_runtime_is_never_blamed() {
    assert_quiet("plain");
}
