//! `repro`, and the scripts that it writes.

use std::process::Command;

use ulpwatch_testkit::python;

use crate::common::{Desk, expect};

const KERNELS: &str = "--runtime python:k.py --python PYTHON";

#[track_caller]
fn script(desk: &Desk, folder: &str, status: i32) -> String {
    expect(status, Command::new(python()).arg(desk.path().join(folder).join("repro.py")))
}

#[test]
fn a_script_fails_on_the_shortest_tensor_until_the_kernel_is_mended() {
    let desk = Desk::new();
    desk.kernels(
        "
def floor(x): return np.floor(x) if len(x) < 5 else np.clip(np.floor(x), -2e9, 2e9)
def neg(x): return -x.astype('f8')
def softmax(x, axis=-1): return np.exp(x) / np.exp(x).sum(axis, keepdims=True)
def reduce_max(x, axes=None, keepdims=1): return x.max(axes if axes is None else tuple(axes))
def abs(x):
    assert not (x == 3).any()
    return np.abs(x)
",
    );
    let faults = [
        ("Floor", "f32", "5 of 5 results are wrong"),
        ("Floor", "bf16", "5 of 5 results are wrong"),
        ("Neg", "i64", "1 of 1 results are wrong"),
        ("Softmax/gap", "f32", "got nan"),
        ("ReduceMax/layout", "f32", "want [['float32', [1, 3, 5, 18]]]"),
        ("Abs", "f16", "AssertionError"),
    ];
    for (folder, (case, dtype, printed)) in faults.iter().enumerate() {
        desk.expect(1, &format!("sweep {case} --dtype {dtype} {KERNELS} --out r.json"));
        desk.expect(0, &format!("repro r.json --out {folder}"));
        let output = script(&desk, &folder.to_string(), 1);
        assert!(output.contains(printed), "{case} {dtype}: {output}");
    }

    desk.kernels(
        "
from scipy.special import softmax as stable
floor, neg, abs = np.floor, np.negative, np.abs
def softmax(x, axis=-1): return stable(x, axis)
def reduce_max(x, axes=None, keepdims=1): return x.max(axes if axes is None else tuple(axes), keepdims=keepdims == 1)
",
    );
    for folder in 0..faults.len() {
        script(&desk, &folder.to_string(), 0);
    }
    assert!(desk.expect(3, "repro r.json").contains("does not show"));
    assert!(!desk.path().join("repro-abs-f16").exists());
}

#[test]
fn a_bad_fusion_is_shown_beside_the_result_with_the_optimiser_off() {
    let desk = Desk::new();
    desk.expect(1, "sweep Fusion/layer_norm --runtime onnxruntime --python PYTHON --out r.json");
    desk.expect(0, "repro r.json --kind bad_fusion --out out");
    let output = script(&desk, "out", 1);
    assert!(output.contains("With the optimiser off:\n  0 of"), "{output}");
    let readme = desk.read("out/README.md");
    assert!(readme.contains("| onnxruntime | 1.32.0 |") && readme.contains("= ReduceMean("));
}

#[test]
fn a_choice_must_be_clear_and_a_folder_empty() {
    let desk = Desk::new();
    desk.kernels("floor = np.trunc\nneg = np.negative");
    desk.expect(1, &format!("sweep Floor Neg --dtype f32,f16 {KERNELS} --out r.json"));
    for arguments in ["floor", "Neg", "Tanh", "--kind crash"] {
        let message = desk.expect(2, &format!("repro r.json {arguments}"));
        assert!(message.contains("Floor --dtype f16 --kind "), "{message}");
    }
    desk.expect(0, "repro r.json floor --dtype f16");
    desk.write("repro-floor-f16/README.md", "mine");
    assert!(desk.expect(2, "repro r.json floor --dtype f16").contains("not empty"));
    assert_eq!(desk.read("repro-floor-f16/README.md"), "mine");
    desk.expect(2, "repro r.json --out r.json");
}

#[test]
fn a_users_text_stays_text() {
    let desk = Desk::new();
    let name = "k\"\"\" é\\ {{7}} <b>```.py";
    desk.write(name, "import numpy as np\nfloor = np.trunc");
    let mut sweep = desk.command("sweep Floor --dtype f16 --python PYTHON --out r.json --runtime");
    expect(1, sweep.arg(format!("python:{name}")));
    desk.expect(0, "repro r.json --out out");
    let output = script(&desk, "out", 1);
    assert!(output.contains(name) && output.contains("1 of 1 results are wrong"), "{output}");
    let readme = desk.read("out/README.md");
    assert!(readme.contains("&lt;b&gt;\\`\\`\\`.py |") && readme.contains("````text"), "{readme}");
}

#[test]
fn a_users_graph_in_bf16_is_reproduced() {
    let desk = Desk::new();
    let graph = |op| {
        format!(
            r#"<ir_version: 9, opset_import: ["": 13]> g (bfloat16[4] x) => (bfloat16[4] y) {{
            wide = Cast <to = 1> (x)  whole = {op}(wide)  y = Cast <to = 16> (whole) }}"#
        )
    };
    desk.onnx("g.onnx", &graph("Ceil"));
    desk.expect(1, "sweep Floor --graph g.onnx --runtime onnxruntime --python PYTHON --out r.json");
    desk.expect(0, "repro r.json --out out");
    assert!(script(&desk, "out", 1).contains("1 of 1 results are wrong"));
    desk.onnx("out/model.onnx", &graph("Floor").replace("[4]", "[1]"));
    script(&desk, "out", 0);
}
