use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use miette::{IntoDiagnostic, Result, miette};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use ulpwatch_numerics::{Depth, Dtype};
use ulpwatch_protocol::Request;
use ulpwatch_worker::{Pace, Sweep};

use crate::files::{Destination, read_report};
use crate::output::{Format, exit_status, one_of, print};
use crate::progress::Progress;

/// Longer than any call should take, and short enough to add to a clock.
const MAX_TIMEOUT_SECONDS: f64 = 1e6;

/// Measure ops on this machine
#[derive(clap::Args)]
pub struct Args {
    /// ONNX's names, in any letter case [default: the whole catalog]
    #[arg(value_name = "OP", value_delimiter = ',')]
    ops: Vec<String>,
    /// tract, onnxruntime, openvino, NAME==VERSION, python:FILE.py or exec:COMMAND
    #[arg(long, value_name = "SPEC", default_value = "tract")]
    runtime: String,
    /// The Python interpreter that has the runtime
    #[arg(long, value_name = "PATH")]
    python: Option<String>,
    /// A setting of the runtime; repeatable
    #[arg(long = "option", value_name = "KEY=VALUE", value_parser = key_value)]
    options: Vec<(String, String)>,
    /// A prefix for the runner's command
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// Number formats, with commas between [default: f32]
    #[arg(long = "dtype", value_name = "DTYPE", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of::<Dtype>())]
    dtypes: Vec<Dtype>,
    /// About a million inputs, or every bit pattern
    #[arg(long, default_value = "quick", ignore_case = true, value_parser = one_of::<Depth>())]
    depth: Depth,
    /// Judge this graph as an implementation of the one OP
    #[arg(long, value_name = "FILE.onnx")]
    graph: Option<String>,
    /// What the series is called in baselines and on a server [default: the runtime's name]
    #[arg(long)]
    name: Option<String>,
    /// Runners at work at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// For one call of the runtime [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Write the report here too
    #[arg(long, value_name = "REPORT.json")]
    out: Option<PathBuf>,
    /// Accept this report's findings, and fail on any regression from it
    #[arg(long, value_name = "REPORT.json")]
    baseline: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let baseline = args.baseline.as_deref().map(read_report).transpose()?;
    let inputs: Vec<&Path> =
        args.baseline.as_deref().into_iter().chain(args.graph.as_ref().map(Path::new)).collect();
    let out = args.out.as_deref().map(|out| Destination::new(out, &inputs)).transpose()?;
    end_runners_on_signal().into_diagnostic()?;

    let request = Request {
        runtime: args.runtime,
        ops: args.ops,
        dtypes: args.dtypes,
        depth: args.depth,
        options: args.options.into_iter().collect(),
        python: args.python,
        launcher: args.launcher,
        graph: args.graph,
    };
    let sweep = Sweep::new(args.name, request, &|note| eprintln!("{note}"))
        .map_err(|error| miette!("{error}"))?;
    let usual = Pace::default();
    let pace = Pace {
        threads: args.threads.unwrap_or(usual.threads),
        timeout: args.timeout.unwrap_or(usual.timeout),
    };
    let progress = Progress::new(sweep.parts());
    let mut report = sweep.run(pace, &progress);
    drop(progress);

    if let Some(baseline) = &baseline
        && report.gate_against(baseline) == 0
    {
        eprintln!("warning: {}", super::compare::nothing_in_common(baseline, &report));
    }
    // Even if one of the two fails, the other keeps the result.
    let written =
        out.map_or(Ok(()), |out| out.write(Format::Json.render(&report, None).as_bytes()));
    print(&args.format.render(&report, baseline.as_ref()))?;
    written.map(|()| exit_status(report.verdict))
}

/// Runners are in process groups of their own, which the terminal's Ctrl-C does not reach.
fn end_runners_on_signal() -> std::io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            ulpwatch_runners::kill_all();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|&s: &f64| s > 0.0 && s <= MAX_TIMEOUT_SECONDS);
    let why = || format!("give a number of seconds above 0 and up to {MAX_TIMEOUT_SECONDS}");
    seconds.map(Duration::from_secs_f64).ok_or_else(why)
}
