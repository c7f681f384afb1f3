//! Measures cases on a runtime: plan, runner, judge, curve.

mod device;
mod elementwise;
mod job;
mod narrow;
mod pool;
mod position;
mod session;
mod sweep;

pub use pool::Observer;
pub use sweep::{Pace, SetupError, Sweep};
