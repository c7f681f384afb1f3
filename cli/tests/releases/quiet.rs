//! Release steps that change results and lose nothing, so that the gate must let them pass.

use ulpwatch_numerics::{Axis, catalog};

use crate::common::{Desk, findings};

/// Sweeps each release against the one before it.
fn assert_quiet(runtime: &str, versions: &str, sweep: &str) {
    let (desk, mut baseline) = (Desk::new(), String::new());
    for version in versions.split_whitespace() {
        let arguments = format!("sweep {sweep} --runtime {runtime}=={version} {baseline}");
        desk.command(&format!("{arguments} --out {version}.json")).output().unwrap();
        let report = desk.json(&format!("{version}.json"));
        let cases = report["cases"].as_array().unwrap().iter();
        let compared: Vec<_> = cases.filter(|case| case["basis"] == "baseline").collect();
        assert_eq!(compared.is_empty(), baseline.is_empty());
        for case in compared {
            let failing = findings(case).iter().find(|finding| finding["fails"] == true);
            assert_eq!(failing, None, "{} on {version}", case["name"]);
        }
        baseline = format!("--baseline {version}.json");
    }
}

#[test]
#[ignore = "installs many releases"]
fn no_unary_f32_op_regresses_in_any_onnxruntime_from_1_15_on() {
    let is_plain = |op: &&catalog::Op| op.axis() == Axis::Binade && !op.name.contains('/');
    let ops: Vec<_> = catalog::ops().iter().filter(is_plain).map(|op| op.name).collect();
    let versions = "1.15.1 1.16.3 1.17.3 1.18.1 1.19.2 1.20.1 1.21.1 1.22.1 1.23.2 1.24.4 1.25.1
        1.26.0 1.27.0 1.28.0 1.29.0 1.30.0 1.31.1 1.32.0";
    assert_quiet("onnxruntime", versions, &ops.join(" "));
}

#[test]
#[ignore = "installs many releases"]
fn a_better_kernel_is_not_blamed_for_one_unlucky_step() {
    assert_quiet("tract", "0.23.7 0.23.8", "InstanceNormalization --dtype f16");
}
