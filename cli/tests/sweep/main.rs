//! `sweep` and `compare`, run as a user would, on real runtimes.

mod bad_input;
#[path = "../common/mod.rs"]
mod common;
mod exhaustive;
mod failures;
mod forms;
mod functions;
mod kernels;
mod no_false_alarms;
mod position;
mod releases;
mod reports;
mod repro;
mod rows;
mod suite;
