use std::process::ExitCode;

use clap::ArgGroup;
use miette::Result;
use ulpwatch_numerics::{Dtype, Finding, Kind};
use ulpwatch_protocol::api::{Accept, AcceptRequest, RunId};

use crate::output::{one_of, print};
use crate::remote::{Remote, failure};

/// Accept failing findings, at their present size
#[derive(clap::Args)]
#[command(group = ArgGroup::new("selection").required(true).multiple(true))]
pub struct Args {
    /// Only the findings of these ops
    #[arg(value_name = "OP", value_delimiter = ',', group = "selection")]
    ops: Vec<String>,
    #[command(flatten)]
    remote: Remote,
    /// Why they may stay
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Adopt the project's existing faults: all that fails
    #[arg(long, group = "selection", conflicts_with_all = ["ops", "kinds", "dtypes"])]
    all: bool,
    /// Only findings of these kinds
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', group = "selection")]
    #[arg(ignore_case = true, value_parser = one_of::<Kind>())]
    kinds: Vec<Kind>,
    /// Only findings in these number formats
    #[arg(long = "dtype", value_name = "DTYPE", value_delimiter = ',', group = "selection")]
    #[arg(ignore_case = true, value_parser = one_of::<Dtype>())]
    dtypes: Vec<Dtype>,
    /// The findings of this run [default: the latest run of each series]
    #[arg(long, value_name = "ID", group = "selection")]
    run: Option<i32>,
}

pub fn run(Args { ops, remote, reason, all, kinds, dtypes, run }: Args) -> Result<ExitCode> {
    let request = AcceptRequest { reason, all, ops, kinds, dtypes, run: run.map(RunId) };
    let accepts = match remote.client()?.accept(&remote.project()?, &request) {
        Ok(accepts) => accepts,
        Err(error) => return failure(&error, "run the same command again when it is back"),
    };
    print(&match accepts.iter().map(|accept| accept.findings.len()).sum() {
        0 => "Nothing fails, so there is nothing to accept.\n".to_owned(),
        1 => format!("Accepted 1 finding:\n{}", list(&accepts)),
        count => format!("Accepted {count} findings:\n{}", list(&accepts)),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn list(accepts: &[Accept]) -> String {
    let mut text = String::new();
    for Accept { case, dtype, entry, device_kind, run, branch, tracked, findings, .. } in accepts {
        text += &format!("  {case} {dtype} on {entry}, {device_kind}, in run {run}");
        if !tracked {
            text += &format!(" (counts only for untracked runs of `{branch}`)");
        }
        for Finding { severity, kind, onset, .. } in findings {
            let from = onset.map(|onset| format!(" from {onset}")).unwrap_or_default();
            text += &format!("\n    {severity} {kind}{from}");
        }
        text.push('\n');
    }
    text
}
