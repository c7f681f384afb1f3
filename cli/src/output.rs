//! A report on standard output, and its verdict as an exit status.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use miette::{Result, miette};
use ulpwatch_protocol::{Report, Verdict};

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Markdown,
    Html,
}

impl Format {
    /// `baseline` is drawn beneath the curves.
    pub fn render(self, report: &Report, baseline: Option<&Report>) -> String {
        match self {
            Self::Text => {
                let plain = std::env::var_os("NO_COLOR").is_some_and(|set| !set.is_empty());
                ulpwatch_render::text(report, io::stdout().is_terminal() && !plain)
            }
            Self::Json => serde_json::to_string(report).expect("a report is plain data") + "\n",
            Self::Junit => ulpwatch_render::junit(report),
            Self::Markdown => ulpwatch_render::markdown(report),
            Self::Html => ulpwatch_render::html(report, baseline),
        }
    }
}

/// A reader that has had enough, such as `head`, changes no exit status.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(miette!("cannot write the result: {error}"))
        }
        _ => Ok(()),
    }
}

pub fn exit_status(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Incomplete => 3,
    })
}

/// Parses an enum of another crate, and has clap list its values in help and errors.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}
