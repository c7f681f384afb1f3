//! Real faults of real releases, and real releases that must stay quiet.

use std::process::Command;

use ulpwatch_numerics::{Axis, catalog};
use ulpwatch_testkit::{run, scratch};

use crate::common::{Desk, case, findings, grave};

/// Asks a release of tract directly, since its kernels differ from CPU to CPU.
fn tract_gelu_tanh_at_minus_a_million(desk: &Desk, version: &str) -> f64 {
    desk.onnx(
        "gelu.onnx",
        r#"<ir_version: 9, opset_import: ["": 20]>
        g (float[64] x) => (float[64] y) { y = Gelu <approximate = "tanh"> (x) }"#,
    );
    let folders = scratch().join("cache").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut folders = folders.filter(|folder| folder.is_dir());
    let folder =
        folders.find(|f| f.to_string_lossy().contains(&format!("tract-{version}-"))).unwrap();
    let script = "import numpy, tract
model = tract.onnx().load('gelu.onnx').into_model().into_runnable()
print(model.run([numpy.full(64, -1e6, 'f4')])[0].to_numpy()[0])";
    let mut python = Command::new(folder.join("bin/python"));
    run(python.args(["-c", script]).current_dir(desk.path())).trim().parse().unwrap()
}

#[test]
fn tract_0_23_6_fails_against_0_23_5_on_the_tail_of_gelu_tanh() {
    let desk = Desk::new();
    desk.expect(0, "sweep GeluTanh --runtime tract==0.23.5 --out old.json");
    let new = "sweep gelutanh --runtime tract==0.23.6 --baseline old.json --out new.json";
    let output = desk.command(new).output().unwrap();
    assert_eq!(tract_gelu_tanh_at_minus_a_million(&desk, "0.23.5"), 0.0);
    let is_faulty_here = tract_gelu_tanh_at_minus_a_million(&desk, "0.23.6") != 0.0;
    assert_eq!(output.status.code(), Some(is_faulty_here.into()));
    desk.expect(is_faulty_here.into(), "compare old.json new.json");
    desk.expect(0, "compare new.json old.json");
    if is_faulty_here {
        let report = desk.json("new.json");
        let failing = findings(&report["cases"][0]).iter().filter(|f| f["fails"] == true);
        let [finding] = failing.collect::<Vec<_>>()[..] else { panic!("one fault, one finding") };
        assert_eq!([&finding["severity"], &finding["change"]], ["major", "new"]);
        assert!((-5000.0..-500.0).contains(&finding["onset"].as_f64().unwrap()), "{finding}");
    }
}

#[test]
fn onnxruntime_1_19_2_to_1_21_1_changes_results_and_passes() {
    let desk = Desk::new();
    let old = desk.report(0, &format!("sweep {} --runtime onnxruntime==1.19.2", old_unary_ops()));
    desk.write("old.json", old.to_string());
    let sweep =
        format!("sweep {} --runtime onnxruntime==1.21.1 --baseline old.json", old_unary_ops());
    let new = desk.report(0, &sweep);
    let pairs = old["cases"].as_array().unwrap().iter().zip(new["cases"].as_array().unwrap());
    assert!(pairs.filter(|(old, new)| old["curve"] != new["curve"]).count() >= 5);
}

/// The unary ops of the opsets that onnxruntime 1.19 reads.
fn old_unary_ops() -> String {
    let ops = catalog::ops().iter().filter(|op| op.axis() == Axis::Binade);
    let ops = ops.filter(|op| catalog::family(op.name) == op.name);
    let ops = ops.filter(|op| op.node.opset(ulpwatch_numerics::Dtype::F32) <= 21);
    ops.map(|op| op.name).collect::<Vec<_>>().join(" ")
}

#[test]
fn old_wheels_get_what_they_need_to_run() {
    let desk = Desk::new();
    let report = desk.report(1, "sweep Floor --runtime onnxruntime==1.15.1");
    assert_eq!(report["environments"][0]["version"], "1.15.1");
    assert_eq!(grave(&report["cases"][0])[0]["kind"], "saturation");

    let report = desk.report(1, "sweep Neg Softplus --runtime tract==0.21.19 --dtype f16,f32");
    assert_eq!(case(&report, "Neg", "f16")["max_ulp"], 0.0);
    let finding = grave(case(&report, "Softplus", "f32"))[0];
    assert_eq!((&finding["kind"], &finding["onset"]), (&"inf_onset".into(), &88.72284.into()));
    assert_eq!(finding["witness"]["got"], "inf");
}

const SELU: &str = r#"<ir_version: 8, opset_import: ["": 16]>
    selu (float[1, 4] x) => (float[1, 4] y)
    <float a = {1.6732632}, float g = {1.050701}, float half_g = {0.5253505}, float zero = {0}> {
        e = Exp(x)
        ae = Mul(a, e)
        A = Sub(ae, a)
        BODY
    }"#;

#[test]
fn the_branchless_selu_graph_has_three_faults_and_the_branching_one_none() {
    let desk = Desk::new();
    let branchless = "sum = Add(A, x) \n difference = Sub(A, x) \n s = Sign(x)
        signed = Mul(s, difference) \n twice = Sub(sum, signed) \n y = Mul(half_g, twice)";
    let branching =
        "positive = Greater(x, zero) \n chosen = Where(positive, x, A) \n y = Mul(g, chosen)";
    desk.onnx("bad.onnx", &SELU.replace("BODY", branchless));
    desk.onnx("good.onnx", &SELU.replace("BODY", branching));
    for runtime in ["tract", "onnxruntime --python PYTHON"] {
        let report = desk.report(1, &format!("sweep Selu --graph bad.onnx --runtime {runtime}"));
        let onsets =
            findings(&report["cases"][0]).iter().map(|f| (f["onset"].as_f64(), &f["kind"]));
        let mut positive: Vec<_> = onsets.filter(|f| f.0.is_some_and(|x| x > 0.0)).collect();
        positive.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
        let positive: Vec<_> =
            positive.iter().map(|f| format!("{:.1} {}", f.0.unwrap(), f.1)).collect();
        assert_eq!(
            positive,
            [r#"9.9 "cancellation""#, r#"19.6 "silent_zero""#, r#"88.2 "nan_onset""#]
        );

        let report = desk.report(0, &format!("sweep Selu --graph good.onnx --runtime {runtime}"));
        assert!(grave(&report["cases"][0]).is_empty());
    }
}

#[test]
fn the_edge_of_a_domain_is_in_the_quick_sample() {
    let report = Desk::new().report(1, "sweep Atanh");
    let finding = grave(&report["cases"][0])[0];
    assert_eq!(finding["worst"]["input"][0], -0.99999994);
}
