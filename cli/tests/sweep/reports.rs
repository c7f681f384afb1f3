//! The report as scripts read it, and as people save it.

use serde_json::{Value, json};

use crate::common::{Desk, findings};

const SOFTPLUS: &str = "sweep Softplus --runtime python:k.py --python PYTHON";
const NAIVE: &str = "def softplus(x): return np.log1p(np.exp(x.astype('f8')).astype('f4'))";
const STABLE: &str = "def softplus(x): return np.logaddexp(0, x.astype('f8'))";

#[test]
fn it_has_the_documented_fields_on_standard_output_and_in_the_file() {
    let desk = Desk::new();
    desk.kernels(NAIVE);
    let printed = desk.expect(1, &format!("{SOFTPLUS} --format json --out r.json"));
    assert_eq!(printed, desk.read("r.json"));
    let report: Value = serde_json::from_str(&printed).unwrap();
    for (pointer, value) in [
        ("/format", json!(1)),
        ("/verdict", json!("fail")),
        ("/environments/0/runtime", json!("python")),
        ("/environments/0/request/ops", json!(["Softplus"])),
        ("/cases/0/name", json!("Softplus")),
        ("/cases/0/dtype", json!("f32")),
        ("/cases/0/environment", json!(0)),
        ("/cases/0/status", json!("measured")),
        ("/cases/0/findings/0/kind", json!("inf_onset")),
        ("/cases/0/findings/0/severity", json!("critical")),
        ("/cases/0/findings/0/onset", json!(88.72284)),
        ("/cases/0/findings/0/witness/input", json!([88.72284])),
        ("/cases/0/findings/0/witness/got", json!("inf")),
        ("/cases/0/findings/0/witness/want", json!(f64::from(88.72284_f32))),
    ] {
        assert_eq!(report.pointer(pointer), Some(&value), "{pointer}");
    }
}

#[test]
fn a_baseline_tells_new_from_known_worse_and_fixed() {
    let desk = Desk::new();
    let earlier =
        "def softplus(x): return np.where(x > 50, np.inf, np.logaddexp(0, x.astype('f8')))";
    for (name, kernel, status) in
        [("stable", STABLE, 0), ("naive", NAIVE, 1), ("earlier", earlier, 1)]
    {
        desk.kernels(kernel);
        desk.expect(status, &format!("{SOFTPLUS} --out {name}.json"));
    }
    for (old, new, status, change) in [
        ("stable", "naive", 1, "new"),
        ("naive", "naive", 0, "known"),
        ("naive", "earlier", 1, "worse"),
        ("earlier", "naive", 0, "known"),
        ("naive", "stable", 0, "fixed"),
    ] {
        let report = desk.report(status, &format!("compare {old}.json {new}.json"));
        assert_eq!(findings(&report["cases"][0])[0]["change"], change, "{old} to {new}");
    }
}

#[test]
fn findings_are_derived_again_whatever_the_file_claims() {
    let desk = Desk::new();
    desk.kernels(STABLE);
    desk.expect(0, &format!("{SOFTPLUS} --out old.json"));
    desk.kernels(NAIVE);
    let mut report = desk.report(1, SOFTPLUS);
    (report["verdict"], report["cases"][0]["findings"]) = (json!("pass"), json!([]));
    desk.write("new.json", report.to_string());
    desk.expect(1, "compare old.json new.json");
}

#[test]
fn files_as_editors_save_them_give_the_same_result() {
    let desk = Desk::new();
    desk.write("k.py", format!("\u{feff}import numpy as np\r\n\r\n{NAIVE}\r\n"));
    let report = desk.report(1, &format!("{SOFTPLUS} --dtype F16 --depth Quick"));
    let clean = desk.expect(0, "compare report.json report.json");
    let pretty = format!("\u{feff}\r\n{report:#}\n\n").replace('\n', "\r\n");
    let utf16: Vec<u8> = pretty.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [pretty.into_bytes(), utf16] {
        desk.write("saved.json", saved);
        assert_eq!(desk.expect(0, "compare saved.json saved.json"), clean);
    }
}

#[test]
fn every_format_carries_the_finding() {
    let desk = Desk::new();
    desk.kernels(NAIVE);
    for (format, mark) in
        [("text", "-->"), ("junit", "<failure"), ("markdown", "|"), ("html", "<svg")]
    {
        let printed = desk.expect(1, &format!("{SOFTPLUS} --format {format}"));
        assert!(printed.contains("88.72284") && printed.contains(mark), "{format}: {printed}");
    }
}
