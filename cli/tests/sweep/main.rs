//! `sweep` and `compare`, run as a user would, on real runtimes.

mod bad_input;
#[path = "../common/mod.rs"]
mod common;
mod exhaustive;
mod failures;
mod forms;
mod kernels;
mod position;
mod releases;
mod reports;
mod repro;
mod suite;
