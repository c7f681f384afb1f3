//! The user's Python functions, as row ops.

use crate::common::{Desk, case, grave};

const KERNELS: &str = "--runtime python:k.py --python PYTHON";

#[test]
fn a_function_gets_constants_in_order_and_attributes_as_keywords() {
    let desk = Desk::new();
    let kernel = "
def layer_normalization(x, gamma, beta=0, axis=-1, epsilon=1e-5):
    x, axes = x.astype('f4'), tuple(range(axis % x.ndim, x.ndim))
    mean = x.mean(axes, keepdims=True)
    return (x - mean) / np.sqrt(VARIANCE + epsilon) * gamma + beta
";
    let sweep = format!("sweep LayerNormalization --dtype f32,bf16 {KERNELS}");
    desk.kernels(&kernel.replace("VARIANCE", "x.var(axes, keepdims=True)"));
    let report = desk.report(0, &sweep);
    assert_eq!(
        case(&report, "LayerNormalization/layout", "bf16")["findings"],
        serde_json::json!([])
    );

    desk.kernels(&kernel.replace("VARIANCE", "(x * x).mean(axes, keepdims=True) - mean * mean"));
    let report = desk.report(1, &sweep);
    assert!(!grave(case(&report, "LayerNormalization/offset", "f32")).is_empty());
    assert!(grave(case(&report, "LayerNormalization/layout", "f32")).is_empty());
}

#[test]
fn what_a_function_cannot_stand_for_is_unsupported_and_not_blamed() {
    let desk = Desk::new();
    desk.kernels(
        "import scipy.special as s\ndef softmax(x): return s.softmax(x, -1)\n\
         sigmoid, mul = s.expit, np.multiply",
    );
    let report = desk.report(0, &format!("sweep Softmax/layout {KERNELS}"));
    let note = &case(&report, "Softmax/layout", "f32")["findings"][0];
    assert_eq!(note["kind"], "unsupported_step");
    assert!(note["detail"].as_str().unwrap().contains("'axis'"), "{note}");

    let report = desk.report(3, &format!("sweep Fusion/silu {KERNELS}"));
    assert!(report["cases"][0]["reason"].as_str().unwrap().contains("several"));

    let sigmoid = r#"<ir_version: 8, opset_import: ["": 13]> g (float[4] x) => (float[4] y) { y = Sigmoid(x) }"#;
    desk.onnx("g.onnx", sigmoid);
    assert!(
        desk.expect(2, &format!("sweep Sigmoid --graph g.onnx {KERNELS}")).contains("no graphs")
    );
}
