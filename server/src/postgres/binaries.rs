//! Finds the installed Postgres programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Folder, PostgresError};

/// The oldest release on which the migrations are valid.
pub(super) const OLDEST: u32 = 15;

/// Where Debian, Red Hat and Homebrew keep one folder for each release, none of them on PATH.
const PACKAGE_ROOTS: [&str; 3] = ["/usr/lib/postgresql", "/usr", "/opt/homebrew/opt"];

/// The folder of the release `wanted`, which data on disk dictates, or else of the newest one.
pub(super) fn find(data: &Folder, wanted: Option<u32>) -> Result<PathBuf, PostgresError> {
    let releases = folders().filter_map(|folder| Some((major(data, &folder)?, folder)));
    let usable = |(major, _): &(u32, _)| wanted.map_or(*major >= OLDEST, |it| it == *major);
    let (_, folder) = releases
        .filter(usable)
        .max_by_key(|(major, _)| *major)
        .ok_or(wanted.map_or(PostgresError::NotInstalled, PostgresError::ReleaseMissing))?;
    Ok(folder)
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let packages = PACKAGE_ROOTS.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let on_path = which::which_all("initdb").into_iter().flatten();
    let on_path = on_path.filter_map(|path| Some(path.canonicalize().ok()?.parent()?.to_owned()));
    packages
        .map(|package| package.path().join("bin"))
        .chain(on_path)
        .chain(output(Command::new("pg_config").arg("--bindir")).map(PathBuf::from))
        .filter(|folder| folder.join("initdb").is_file())
}

/// Reads the 15 of `postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)`. It asks as the data's
/// owner, so that programs which only root can reach are passed over.
fn major(data: &Folder, folder: &Path) -> Option<u32> {
    let version = output(data.command(&folder.join("postgres")).ok()?.arg("--version"))?;
    version.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

fn output(command: &mut Command) -> Option<String> {
    let output = command.stdout(Stdio::piped()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
