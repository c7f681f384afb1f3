//! One module for each command: its arguments, and what it does with them.

pub mod compare;
pub mod ops;
pub mod sweep;
