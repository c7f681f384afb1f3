//! A sweep: from what was asked for to its report.

use std::num::NonZeroUsize;
use std::time::Duration;

use itertools::Itertools;
use ulpwatch_graph::{Graph, GraphError, Implementation};
use ulpwatch_numerics::Dtype;
use ulpwatch_numerics::catalog::{self, Op};
use ulpwatch_protocol::{Device, Environment, Report, Request, Timing, check_name};
use ulpwatch_runners::{Launch, LaunchError, Runner, RunnerError, Settings};

use crate::elementwise::Elementwise;
use crate::job::Job;
use crate::{Observer, device, pool};

/// What can be wrong with a request, found before anything is measured.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("unknown op `{name}`; did you mean {nearest}? `ulpwatch ops` lists them all")]
    UnknownOp { name: String, nearest: &'static str },
    #[error("--graph implements one op, so name exactly one, as in `sweep Selu --graph FILE.onnx`")]
    GraphNeedsOneOp,
    #[error("cannot read {path}: {source}")]
    ReadGraph { path: String, source: std::io::Error },
    #[error("cannot use {path}: {source}")]
    Graph { path: String, source: GraphError },
    #[error("{path} is in {dtype}, so it cannot be swept in another dtype; leave out --dtype")]
    GraphDtype { path: String, dtype: Dtype },
    #[error("{0} runs no graphs; give --graph a runtime that reads ONNX, such as tract")]
    NoGraphs(String),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error("{runtime} did not start: {why}")]
    Start { runtime: String, why: String },
    #[error("{name:?} cannot name a sweep, a runtime or a device: {why}")]
    Name { name: String, why: String },
}

/// How a sweep uses the host. Neither setting changes a curve.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// Each thread has a runner of its own.
    pub threads: NonZeroUsize,
    /// For one call of the runtime.
    pub timeout: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self { threads, timeout: Duration::from_secs(30) }
    }
}

/// A sweep whose runtime has started. Run it on the thread that made it, with which that dies.
pub struct Sweep {
    report: Report,
    jobs: Vec<Box<dyn Job>>,
    launch: Launch,
    runner: Runner,
}

impl Sweep {
    /// `name` defaults to the runtime's. With no dtypes, the request means f32, or the type of its
    /// graph. `notify` is told of anything slow, such as an installation.
    pub fn new(
        name: Option<String>,
        mut request: Request,
        notify: &dyn Fn(&str),
    ) -> Result<Self, SetupError> {
        let named: Vec<_> = request.ops.iter().map(|name| find_op(name)).try_collect()?;
        let named: Vec<_> = named.into_iter().unique_by(|op| op.name).collect();
        request.ops = named.iter().map(|op| op.name.to_owned()).collect();
        let claimed =
            request.graph.as_ref().map(|path| claim(path, &named, &request.dtypes)).transpose()?;
        request.dtypes = request.dtypes.iter().copied().unique().collect();
        if request.dtypes.is_empty() {
            request.dtypes.push(claimed.as_ref().map_or(Dtype::F32, |claimed| claimed.0.dtype()));
        }

        let mut jobs: Vec<Box<dyn Job>> = Vec::new();
        for &dtype in &request.dtypes {
            let all = catalog::ops().iter().filter(|op| named.is_empty() && op.supports(dtype));
            for op in named.iter().copied().chain(all) {
                let own = claimed.as_ref().map(|claimed| claimed.0.clone());
                let implementation = own.unwrap_or_else(|| Implementation::of(op, dtype));
                jobs.push(Box::new(Elementwise::new(op, implementation, request.depth)));
            }
        }

        let (launch, runner) = start(&request, notify)?;
        let mut hello = runner.hello().clone();
        if let Some((_, hash)) = claimed {
            if !hello.reads_graphs() {
                return Err(SetupError::NoGraphs(request.runtime));
            }
            hello.facts.insert("graph_blake3".to_owned(), hash);
        }
        let device =
            hello.device.map_or_else(device::host, |d| Device { kind: d.kind, model: d.model });
        let name = name.unwrap_or_else(|| hello.runtime.clone());
        for name in [&name, &hello.runtime, &device.kind] {
            check_name(name).map_err(|why| SetupError::Name { name: name.clone(), why })?;
        }
        let (runtime, version, backend, facts) =
            (hello.runtime, hello.version, hello.backend, hello.facts);
        let environment = Environment { name, runtime, version, backend, device, request, facts };
        Ok(Self { report: Report::new(vec![environment]), jobs, launch, runner })
    }

    /// The report as it begins: with its environment, and no case.
    pub fn report(&self) -> &Report {
        &self.report
    }

    pub fn cases(&self) -> usize {
        self.jobs.len()
    }

    /// How often the observer will be told of an advance.
    pub fn parts(&self) -> usize {
        self.jobs.iter().map(|job| job.parts()).sum()
    }

    /// Measures every case. The report is judged with no baseline.
    pub fn run(self, pace: Pace, observer: &dyn Observer) -> Report {
        let mut report = self.report;
        for (case, usage) in pool::measure(&self.jobs, (&self.launch, self.runner), pace, observer)
        {
            if usage.results > 0 {
                let (results, seconds) = (usage.results, usage.seconds);
                report.timings.push(Timing { case: report.cases.len(), results, seconds });
            }
            report.cases.push(case);
        }
        report.verdict = report.derive_verdict();
        report
    }
}

fn find_op(name: &str) -> Result<&'static Op, SetupError> {
    catalog::find(name).ok_or_else(|| {
        let typed = name.to_lowercase();
        let names = catalog::ops().iter().map(|op| op.name);
        let likeness = |op: &&str| strsim::jaro_winkler(&op.to_lowercase(), &typed);
        let nearest = names.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        SetupError::UnknownOp { name: name.to_owned(), nearest: nearest.unwrap_or_default() }
    })
}

/// Reads the graph at `path` as an implementation of the one op named, and gives its hash too.
fn claim(
    path: &str,
    ops: &[&Op],
    dtypes: &[Dtype],
) -> Result<(Implementation, String), SetupError> {
    let path = path.to_owned();
    let [op] = ops else { return Err(SetupError::GraphNeedsOneOp) };
    let bytes = std::fs::read(&path)
        .map_err(|source| SetupError::ReadGraph { path: path.clone(), source })?;
    match Graph::from_onnx(&bytes).and_then(|graph| Implementation::claimed(op, graph)) {
        Err(source) => Err(SetupError::Graph { path, source }),
        Ok(claimed) if dtypes.iter().any(|&dtype| dtype != claimed.dtype()) => {
            Err(SetupError::GraphDtype { path, dtype: claimed.dtype() })
        }
        Ok(claimed) => Ok((claimed, blake3::hash(&bytes).to_string())),
    }
}

fn start(request: &Request, notify: &dyn Fn(&str)) -> Result<(Launch, Runner), SetupError> {
    let settings = Settings {
        python: request.python.as_ref().map(Into::into),
        launcher: request.launcher.clone(),
        options: request.options.clone(),
    };
    let launch = Launch::new(&request.runtime.parse()?, &settings, notify)?;
    let runner = Runner::start(&launch).map_err(|error| {
        let why = match &error {
            RunnerError::Crashed { stderr, .. } | RunnerError::TimedOut { stderr, .. } => {
                format!("{error}\n{stderr}")
            }
            RunnerError::Unsupported(_) => error.to_string(),
        };
        SetupError::Start { runtime: request.runtime.clone(), why: why.trim_end().to_owned() }
    })?;
    Ok((launch, runner))
}
