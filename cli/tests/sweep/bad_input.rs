//! Every mistake gets exit status 2, and a message that names it.

use crate::common::Desk;

#[test]
fn a_mistake_in_the_arguments_is_named() {
    let desk = Desk::new();
    desk.write("broken.py", "def tanh(x:\n");
    desk.write("empty.py", "");
    desk.write("text.onnx", "not a model at all");
    let header = r#"<ir_version: 8, opset_import: ["": 13]>"#;
    desk.onnx(
        "half.onnx",
        &format!("{header} g (float16[N] x) => (float16[N] y) {{ y = Neg(x) }}"),
    );
    desk.onnx("loop.onnx", &format!("{header} g (float[N] x) => (float[N] y) {{ y = Add(x, y) }}"));
    for (arguments, named) in [
        ("Tahn", "did you mean Tanh"),
        ("--runtime tensorrt", "unknown runtime `tensorrt`"),
        ("--runtime tract==../x", "not a version"),
        ("--runtime tract==0.0.404", "tract==0.0.404 could not be installed"),
        ("--runtime onnxruntime --python /no/python", "--python"),
        ("--runtime tract --python PYTHON", "has no module `tract`"),
        ("--runtime python:absent.py", "absent.py"),
        ("--runtime python:broken.py --python PYTHON", "SyntaxError"),
        ("--runtime exec:absent", "`absent`"),
        ("--runtime 'exec:echo hello'", "did not start"),
        ("--launcher absent", "`absent`"),
        ("--option speed=11", "no option `speed`"),
        ("--option speed", "KEY=VALUE"),
        ("--runtime onnxruntime --python PYTHON --option speed=11", "it takes optimization"),
        ("--dtype f8", "bf16"),
        ("--depth deep", "full"),
        ("--threads 0", "--threads"),
        ("--timeout nan", "seconds"),
        ("--name ''", "cannot name"),
        ("--out absent/r.json", "cannot write absent/r.json"),
        ("--baseline absent.json", "cannot read absent.json"),
        ("--graph half.onnx", "exactly one"),
        ("Neg --graph text.onnx", "not an ONNX model"),
        ("Neg --graph loop.onnx", "cycle"),
        ("Neg --graph half.onnx --dtype f32", "is in f16"),
        ("Remainder --graph half.onnx", "1 input(s)"),
        ("Neg --graph half.onnx --runtime python:empty.py --python PYTHON", "runs no graphs"),
    ] {
        let printed = desk.expect(2, &format!("sweep {arguments}"));
        assert!(printed.contains(named), "{arguments}: {printed}");
    }
    desk.expect(0, "sweep Neg --graph half.onnx");
}

#[test]
fn a_damaged_report_is_refused_with_the_place_of_the_damage() {
    let desk = Desk::new();
    desk.expect(0, "sweep Tanh --dtype f16 --out good.json");
    let good = desk.read("good.json");
    for (damaged, named) in [
        (String::new(), "not an ulpwatch report"),
        (good[..good.len() / 2].to_owned(), "cases[0].curve"),
        ("[".repeat(100_000), "damaged"),
        (good.replace(r#""format":1"#, r#""format":2"#), "format 2"),
        (good.replace(r#""environment":0"#, r#""environment":7"#), "no environment 7"),
        (good.replace(r#""status":"measured""#, r#""status":"fine""#), "cases[0].status"),
        (good.replace(r#""curve":"#, r#""swerve":"#), "its status is measured"),
        (good.replace(r#""cells":{"#, r#""cells":{"99999":{"n":1},"#), "no bin 99999"),
    ] {
        desk.write("bad.json", damaged);
        for command in [
            "compare bad.json good.json",
            "compare good.json bad.json",
            "sweep Neg --baseline bad.json",
        ] {
            let printed = desk.expect(2, command);
            assert!(printed.contains("bad.json") && printed.contains(named), "{named}: {printed}");
        }
    }
}

#[test]
fn reports_with_nothing_in_common_are_not_compared() {
    let desk = Desk::new();
    desk.expect(0, "sweep Neg --dtype f16 --out neg.json");
    desk.expect(0, "sweep Abs --dtype f16 --out abs.json");
    assert!(desk.expect(2, "compare neg.json abs.json").contains("Neg f16 on tract"));
    assert!(desk.expect(0, "sweep Abs --baseline neg.json").contains("nothing is comparable"));
}

#[test]
fn a_run_may_not_overwrite_its_own_baseline() {
    let desk = Desk::new();
    desk.expect(0, "sweep Neg --dtype f16 --out r.json");
    let before = desk.read("r.json");
    desk.expect(2, "sweep Neg --dtype f16 --baseline r.json --out ./r.json");
    assert_eq!(desk.read("r.json"), before);
}
