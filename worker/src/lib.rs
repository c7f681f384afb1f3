//! Measures cases on a runtime: plan, runner, judge, curve.

pub mod catalog;
mod device;
mod elementwise;
mod job;
mod narrow;
mod pattern;
mod pool;
mod position;
mod repro;
mod session;
mod steps;
mod sweep;
mod tensor;

pub use pool::Observer;
pub use repro::{Repro, ReproError};
pub use sweep::{Pace, SetupError, Sweep};
