use std::process::ExitCode;

use miette::Result;
use ulpwatch_numerics::catalog;

use crate::output::print;

/// List the catalog
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> Result<ExitCode> {
    print(&catalog::ops().iter().map(|op| format!("{}\n", op.name)).collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}
