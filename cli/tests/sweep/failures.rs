//! Runners that crash, hang or misbehave.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::common::{Desk, case, expect, findings};

const KERNELS: &str = "--runtime python:k.py --python PYTHON";

/// Leaves a child behind, and the ids of both processes in `pids`.
const SPAWN: &str = "
import subprocess
def spawn():
    child = subprocess.Popen(['sleep', '600'])
    with open('pids', 'a') as file:
        print(os.getpid(), child.pid, file=file)
";

fn wait_until(what: &str, done: impl Fn() -> bool) {
    for _ in 0..3000 {
        if done() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
}

fn assert_gone(pid: &str) {
    let state = || std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    wait_until(&format!("{pid} is gone"), || state().is_empty() || state().contains(") Z "));
}

#[test]
fn a_crash_or_a_hang_costs_one_case_and_names_its_input() {
    let desk = Desk::new();
    desk.kernels(&format!(
        "{SPAWN}
def abs(x):
    if (x == 3).any():
        spawn()
        print('about to die', file=sys.stderr)
        os.abort()
    return np.abs(x)
def neg(x):
    if (x == -0.75).any():
        spawn()
        time.sleep(600)
    return -x
def floor(x):
    if ((x > 1000) & (x < 2000)).any():
        raise ValueError('too large')
    return np.floor(x)
def ceil(x):
    print('chatter is harmless')
    os.write(1, b'even on the descriptor')
    return np.ceil(x)
def sign(x):
    return np.sign(x)[1:]
"
    ));
    let report =
        desk.report(1, &format!("sweep Abs Neg Floor Ceil Sign --dtype f16 --timeout 3 {KERNELS}"));
    for (op, status, kind, input, stderr) in [
        ("Abs", "crashed", "crash", 3.0, "about to die"),
        ("Neg", "timed_out", "timeout", -0.75, ""),
        ("Floor", "crashed", "crash", 1000.5, "ValueError: too large"),
    ] {
        let case = case(&report, op, "f16");
        let finding = &findings(case)[0];
        assert_eq!(
            [&case["status"], &finding["kind"], &finding["severity"]],
            [status, kind, "critical"]
        );
        assert_eq!(finding["witness"]["input"][0], input);
        assert!(case["failure"]["stderr"].as_str().unwrap().contains(stderr));
    }
    assert_eq!(case(&report, "Ceil", "f16")["max_ulp"], 0.0);
    assert_eq!(findings(case(&report, "Sign", "f16"))[0]["kind"], "wrong_shape");
    desk.read("pids").split_whitespace().for_each(assert_gone);
}

#[test]
fn a_signal_ends_the_runners_and_writes_no_report() {
    for (signal, processes) in [(Signal::INT, 2), (Signal::TERM, 2), (Signal::KILL, 1)] {
        let desk = Desk::new();
        desk.kernels(&format!("{SPAWN}\ndef neg(x):\n    spawn()\n    time.sleep(600)"));
        let mut command = desk.command(&format!("sweep Neg --out r.json {KERNELS}"));
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        let pids = || std::fs::read_to_string(desk.path().join("pids")).unwrap_or_default();
        wait_until("the kernel runs", || pids().ends_with('\n'));
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        let pids = pids();
        let pids: Vec<_> = pids.split_whitespace().collect();
        // Nothing can clean up after SIGKILL, so only the runner itself dies of it.
        for orphan in &pids[processes..] {
            kill_process(Pid::from_raw(orphan.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
        }
        pids.into_iter().for_each(assert_gone);
        assert_eq!(desk.path().read_dir().unwrap().count(), 2, "only k.py and pids");
    }
}

/// Speaks the protocol over the pipe alone, with nothing but the documented fields.
const PIPE_RUNNER: &str = r#"
import json, sys
import numpy as np
def send(**message):
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
for line in sys.stdin.buffer:
    request = json.loads(line)
    if request["type"] == "hello":
        send(type="hello", protocol=1, runtime="mine", version="1", backend="cpu", capabilities=["nodes"])
    elif request["type"] == "prepare":
        op = request["graph"]["nodes"][0]["op"]
        send(type="ready", backend="slow path" if op == "Floor" else "cpu")
    else:
        header = request["inputs"][0]
        x = np.frombuffer(sys.stdin.buffer.read(2 * header["shape"][0]), np.float16)
        if op == "Abs" and (x == 7).any():
            sys.stdout.buffer.write(b"\xff\x00 rubbish")
        elif op == "Ceil":
            send(type="result", outputs=[{**header, "offset": 1 << 40}])
        else:
            send(type="result", outputs=[header])
            sys.stdout.buffer.write((-x if op == "Neg" else abs(x)).tobytes())
    sys.stdout.flush()
"#;

#[test]
fn rubbish_on_the_pipe_costs_one_case_and_a_fallback_is_no_pass() {
    let desk = Desk::new();
    desk.write("runner.py", PIPE_RUNNER);
    let report =
        desk.report(1, "sweep Abs Ceil Floor Neg --dtype f16 --runtime 'exec:PYTHON runner.py'");
    let statuses = ["Abs", "Ceil", "Floor", "Neg"].map(|op| &case(&report, op, "f16")["status"]);
    assert_eq!(statuses, ["crashed", "crashed", "unsupported", "measured"]);
    let finding = &findings(case(&report, "Abs", "f16"))[0];
    assert_eq!(finding["witness"]["input"][0], 7.0);
    assert!(finding["detail"].as_str().unwrap().contains("rubbish"));
    assert_eq!(case(&report, "Neg", "f16")["max_ulp"], 0.0);
}

#[test]
fn our_runners_give_the_same_curves_with_no_shared_memory() {
    let desk = Desk::new();
    for runtime in ["tract", "onnxruntime --python PYTHON"] {
        let sweep = format!("sweep Tanh Remainder --runtime {runtime}");
        let piped = desk.report(0, &format!("{sweep} --launcher 'env -u ULPWATCH_MEMORY_FD'"));
        assert!(piped["cases"] == desk.report(0, &sweep)["cases"]);
    }
}

#[test]
fn a_runner_sees_no_secret() {
    let desk = Desk::new();
    desk.kernels(
        "assert not any('hunter2' in value for value in os.environ.values())\nneg = np.negative",
    );
    let secrets = ["ULPWATCH_TOKEN", "ULPWATCH_ADMIN_TOKEN", "DATABASE_URL", "PGPASSWORD"];
    let sweep = || desk.command(&format!("sweep Neg --dtype f16 {KERNELS}"));
    expect(0, sweep().envs(secrets.map(|name| (name, "hunter2"))));
    expect(2, sweep().env("HARMLESS", "hunter2"));
}

#[test]
fn an_op_that_is_lacking_is_listed_or_makes_the_run_incomplete() {
    let desk = Desk::new();
    desk.kernels("def neg(x): return -x\ndef gelu_tanh(x): raise NotImplementedError");
    let whole = desk.report(0, &format!("sweep --dtype f16,bf16 {KERNELS}"));
    assert_eq!(case(&whole, "Neg", "bf16")["inputs"], 65536);
    assert_eq!(case(&whole, "Tanh", "f16")["status"], "unsupported");
    desk.write("base.json", whole.to_string());
    assert_eq!(desk.report(3, &format!("sweep Neg GeluTanh {KERNELS}"))["verdict"], "incomplete");
    desk.expect(3, "sweep Tanh --dtype bf16");

    desk.kernels("def abs(x): return np.abs(x)");
    let lost = desk.report(1, &format!("sweep --dtype f16 {KERNELS} --baseline base.json"));
    assert_eq!(findings(case(&lost, "Neg", "f16"))[0]["kind"], "coverage_lost");
}
