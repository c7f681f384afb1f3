//! Sweeps of all 2^32 inputs.

use std::process::Command;

use serde_json::Value;
use ulpwatch_testkit::{python, run};

use crate::common::{Desk, findings};

#[test]
fn one_wrong_result_among_them_all_is_found_at_its_input() {
    let desk = Desk::new();
    desk.kernels(
        "
def leakyrelu(x):
    y = np.maximum(x, x * np.float32(0.01))
    y[x == np.float32(-1234.5677)] *= 1.001
    return y
",
    );
    let sweep = "sweep LeakyRelu --runtime python:k.py --python PYTHON";
    desk.expect(0, &format!("{sweep} --out quick.json"));
    let report = desk.report(1, &format!("{sweep} --depth full"));
    let case = &report["cases"][0];
    let [finding] = findings(case) else { panic!("{:?}", findings(case)) };
    assert_eq!(case["inputs"], 1_u64 << 32);
    assert_eq!(
        (&finding["witness"]["input"][0], &finding["count"]),
        (&(-1234.5677).into(), &1.into())
    );
    assert_eq!(case["quick_curve"], desk.json("quick.json")["cases"][0]["curve"]);
    desk.expect(1, "compare quick.json report.json");
}

#[test]
fn max_ulp_agrees_with_numpy() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/numpy_sweep.py");
    let theirs: Value =
        serde_json::from_str(&run(Command::new(python()).args([script, "Exp"]))).unwrap();
    let report =
        Desk::new().report(0, "sweep Exp --depth full --runtime onnxruntime --python PYTHON");
    let [ours, theirs] = [&report["cases"][0], &theirs].map(|of| of["max_ulp"].as_f64().unwrap());
    assert!((ours - theirs).abs() < 0.01, "{ours} against {theirs}");
}

#[test]
fn any_number_of_threads_gives_the_same_cases() {
    let desk = Desk::new();
    let [one, three] =
        [1, 3].map(|n| desk.report(0, &format!("sweep Tanh --depth full --threads {n}")));
    assert!(one["cases"] == three["cases"]);
}
