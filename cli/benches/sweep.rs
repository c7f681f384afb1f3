//! Sweeps through the command line, against the NumPy script that a user would write instead.
//!
//! `cargo bench --bench sweep -- [numpy|pairs|commands]...`

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use ulpwatch_numerics::{Axis, catalog};
use ulpwatch_testkit::{python, run, scratch};

const OPS: [&str; 5] = ["Tanh", "Exp", "Erf", "Sigmoid", "Gelu"];

/// What a command cost, the processes that it started included.
struct Cost {
    wall: f64,
    cpu: f64,
    /// Of the largest single process.
    megabytes: i64,
}

fn sweep(arguments: &[&str]) -> (Cost, Value) {
    let cost = cost(arguments);
    (cost, serde_json::from_slice(&std::fs::read(scratch().join("bench.json")).unwrap()).unwrap())
}

/// A child's peak memory counts this process's own, so large reports are left unread.
fn cost(arguments: &[&str]) -> Cost {
    let out = scratch().join("bench.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_ulpwatch"));
    command.arg("sweep").args(arguments).arg("--out").arg(&out).stdout(Stdio::null());
    let began = Instant::now();
    let id = command.spawn().unwrap().id() as libc::pid_t;
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and `wait4` only writes to the two places given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::wait4(id, &mut status, 0, &mut usage), id);
        usage
    };
    let wall = began.elapsed().as_secs_f64();
    assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) <= 1, "{command:?}");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
    let cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    Cost { wall, cpu, megabytes: usage.ru_maxrss / 1024 }
}

fn full_against_numpy(onnxruntime: &[&str]) {
    println!("Every f32 on onnxruntime; CPU seconds");
    println!("op          NumPy  ulpwatch  runtime  ratio   wall    MB  max ULP (NumPy's)");
    let mut product = 1.0;
    for op in OPS {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/numpy_sweep.py");
        let theirs: Value =
            serde_json::from_str(&run(Command::new(python()).args([script, op]))).unwrap();
        let (cost, report) = sweep(&[&[op, "--depth", "full"], onnxruntime].concat());
        let [numpy, runtime, their_max, our_max] = [
            &theirs["cpu_s"],
            &report["timings"][0]["seconds"],
            &theirs["max_ulp"],
            &report["cases"][0]["max_ulp"],
        ]
        .map(|number| number.as_f64().unwrap());
        let Cost { wall, cpu, megabytes } = cost;
        let ratio = numpy / cpu;
        println!(
            "{op:9}{numpy:8.1}{cpu:10.2}{runtime:9.2}{ratio:7.1}{wall:7.2}{megabytes:6}  \
             {our_max:.3} ({their_max:.3})"
        );
        assert!((our_max - their_max).abs() < 0.01, "the two disagree on {op}");
        product *= ratio;
    }
    println!("geometric mean of the ratios: {:.1}\n", product.powf(1.0 / OPS.len() as f64));
}

fn every_pair(onnxruntime: &[&str]) {
    println!("Every pair of f16; CPU nanoseconds a pair");
    println!("op    runtime       in all  runtime's own  the rest");
    for (name, runtime, ops) in
        [("tract", &[][..], &["Add"][..]), ("onnxruntime", onnxruntime, &["Add", "Div", "Max"])]
    {
        for &op in ops {
            let (cost, report) =
                sweep(&[&[op, "--dtype", "f16", "--depth", "full"], runtime].concat());
            let timings = report["timings"].as_array().unwrap();
            let sum =
                |key: &str| timings.iter().map(|each| each[key].as_f64().unwrap()).sum::<f64>();
            let [all, own] =
                [cost.cpu, sum("seconds")].map(|seconds| seconds * 1e9 / sum("results"));
            println!("{op:6}{name:12}{all:8.2}{own:15.2}{:10.2}", all - own);
        }
    }
    println!();
}

fn main() {
    let onnxruntime = ["--runtime", "onnxruntime", "--python", python().to_str().unwrap()];
    let named: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, table) in [
        ("numpy", full_against_numpy as fn(&[&str])),
        ("pairs", every_pair),
        ("commands", commands),
    ] {
        if named.is_empty() || named.iter().any(|word| word == name) {
            table(&onnxruntime);
        }
    }
}

fn commands(onnxruntime: &[&str]) {
    let unary =
        catalog::ops().iter().filter(|op| op.axis() == Axis::Binade && !op.name.contains('/'));
    let unary: Vec<&str> = unary.map(|op| op.name).collect();
    println!("{:44}{:>7}{:>7}{:>6}", "sweep", "wall", "CPU", "MB");
    for (name, arguments) in [
        ("Tanh, quick, tract", &["Tanh"][..]),
        ("every unary op, quick, tract", &unary),
        ("the catalog, quick, tract", &[]),
        ("the catalog, quick, onnxruntime", onnxruntime),
        ("the catalog, quick, f64, tract", &["--dtype", "f64"]),
        ("Tanh, full, tract", &["Tanh", "--depth", "full"]),
        ("Tanh, full, tract, one thread", &["Tanh", "--depth", "full", "--threads", "1"]),
    ] {
        let Cost { wall, cpu, megabytes } = cost(arguments);
        println!("{name:44}{wall:7.2}{cpu:7.2}{megabytes:6}");
    }
}
