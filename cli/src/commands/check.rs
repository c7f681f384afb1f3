use std::path::Path;
use std::process::ExitCode;

use miette::{Result, miette};
use ulpwatch_protocol::suite::{MAX_SUITE_BYTES, SUITE_FILE, Suite};

use super::upload;
use crate::files::{Destination, read_up_to};
use crate::measuring::{Measuring, Scope};
use crate::origin::OriginArgs;
use crate::output::Format;
use crate::remote::Remote;

/// Where the report is kept if the server does not take it and `--out` names no file.
const UNSENT: &str = "ulpwatch-report.json";

/// Measure the suite in ulpwatch.toml; with ULPWATCH_SERVER set, upload and take its verdict
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    origin: OriginArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let suite = Suite::parse(&read_up_to(Path::new(SUITE_FILE), MAX_SUITE_BYTES)?);
    let suite = suite.map_err(|error| miette!("cannot use {SUITE_FILE}: {error}"))?;
    let remote = Remote::from_environment(suite.project)?;
    let server = remote.map(|remote| {
        Ok::<_, miette::Report>((remote.client()?, remote.project, args.origin.resolve()?))
    });
    let server = server.transpose()?;

    let requests = suite.sweeps.into_iter().map(|entry| (entry.name.clone(), entry.into()));
    let mut measured = args.measuring.run(requests.collect(), Scope::Suite)?;
    let Some((client, project, origin)) = server else {
        return measured.conclude(args.measuring.format);
    };
    match upload::send(&client, &project, &origin, &mut measured.report) {
        Ok(run) => {
            let status = measured.conclude(args.measuring.format);
            upload::describe(&run);
            status
        }
        Err(error) => {
            let path = args.measuring.out.as_deref().unwrap_or(Path::new(UNSENT));
            Destination::new(path, &[])?
                .write(Format::Json.render(&measured.report, None).as_bytes())?;
            upload::unsent(&error, path, &project, &origin)
        }
    }
}
