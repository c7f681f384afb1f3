//! Checks an uploaded report, and takes it apart for the store.

use jiff::Timestamp;
use ulpwatch_protocol::api::Origin;
use ulpwatch_protocol::{Environment, Report, SeriesKey, Verdict, check_name};

use crate::content::{Content, Hash, Shelf};
use crate::error::{Error, Result};
use crate::place::check_time;

/// Each case costs queries under the project's lock. The catalog in every dtype has a few hundred.
const MAX_CASES: usize = 20_000;
/// Enough of a version to tell it in a list.
const LABEL_CHARS: usize = 80;

pub struct Upload {
    /// The report without its cases, and without its opinion of itself.
    pub header: Report,
    pub cases: Vec<(SeriesKey, Content, Shelf)>,
}

impl Upload {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut report = Report::parse(bytes)?;
        check_time("the report's `measured_at`", report.measured_at)?;
        check_size(report.cases.len())?;
        let cases = std::mem::take(&mut report.cases);
        let cases = cases.into_iter().map(|case| split_case(&report, case)).collect();
        Ok(Self { header: Report { verdict: Verdict::Incomplete, ..report }, cases })
    }

    /// Each environment's runtime and version, as text that Postgres can hold.
    pub fn runtimes(&self) -> Vec<String> {
        let label = |Environment { runtime, version, .. }: &Environment| {
            let version = version.chars().filter(|c| !c.is_control()).take(LABEL_CHARS);
            format!("{runtime} {}", String::from_iter(version))
        };
        self.header.environments.iter().map(label).collect()
    }
}

fn split_case(report: &Report, case: ulpwatch_protocol::Case) -> (SeriesKey, Content, Shelf) {
    let key = report.series(&case);
    let (content, shelf) = Content::split(case);
    (key, content, shelf)
}

pub fn check_size(cases: usize) -> Result<()> {
    if cases > MAX_CASES {
        return Err(Error::Invalid(format!("a run has at most {MAX_CASES} cases; split it")));
    }
    Ok(())
}

pub fn check_origin(origin: &Origin) -> Result<()> {
    for (what, name) in [("branch", &origin.branch), ("commit", &origin.commit)] {
        let checked = name.as_deref().map_or(Ok(()), check_name);
        checked.map_err(|why| Error::Invalid(format!("the {what} is unusable: {why}")))?;
    }
    origin.time.map_or(Ok(()), |time| check_time("the time", time))
}

/// What makes two uploads the same run.
pub fn fingerprint(
    header: &Report,
    contents: impl Iterator<Item = Hash>,
    (branch, commit, time): (&str, Option<&str>, Timestamp),
) -> Hash {
    Hash::of(&(header, Vec::from_iter(contents), branch, commit, time.as_microsecond()))
}
