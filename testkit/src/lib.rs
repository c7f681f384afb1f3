//! What the tests and benchmarks of several crates need.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const REQUIREMENTS: &str = include_str!("../requirements.txt");

/// A folder under `target/` that is kept from one test run to the next.
pub fn scratch() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target").join("testkit");
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// An interpreter that has the packages of `requirements.txt`, installed on first use.
pub fn python() -> &'static Path {
    static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
        let lock = File::create(scratch().join("python.lock")).unwrap();
        lock.lock().unwrap();
        let folder = scratch().join("python");
        let (python, installed) = (folder.join("bin/python"), folder.join("installed.txt"));
        if !python.exists() || fs::read_to_string(&installed).ok().as_deref() != Some(REQUIREMENTS)
        {
            run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder));
            run(Command::new(&python)
                .args(["-m", "pip", "install", "--quiet"])
                .args(REQUIREMENTS.lines()));
            fs::write(installed, REQUIREMENTS).unwrap();
        }
        python
    });
    &PYTHON
}

/// Runs a command that must succeed, and gives its standard output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
