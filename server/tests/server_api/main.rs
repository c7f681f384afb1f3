//! The real router on a real Postgres, one of each for every test.

mod access;
mod app;
mod bad_input;
mod baselines;
mod open_runs;
mod reports;
mod storage;
