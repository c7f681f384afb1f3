use std::process::ExitCode;

use comfy_table::{Table, presets};
use miette::Result;
use strum::VariantArray;
use ulpwatch_numerics::Dtype;
use ulpwatch_worker::catalog;

use crate::output::print;

/// List the catalog
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["case", "swept along", "dtypes"]);
    let mut json = Vec::new();
    for entry in catalog::entries() {
        let dtypes = Dtype::VARIANTS.iter().filter(|&&dtype| entry.supports(dtype));
        let dtypes: Vec<String> = dtypes.map(Dtype::to_string).collect();
        table.add_row([entry.name(), &entry.along(), &dtypes.join(" ")]);
        json.push(
            serde_json::json!({ "name": entry.name(), "along": entry.along(), "dtypes": dtypes }),
        );
    }
    let text = if args.json { serde_json::Value::from(json).to_string() } else { table.trim_fmt() };
    print(&(text + "\n"))?;
    Ok(ExitCode::SUCCESS)
}
