//! The cases that run on whole tensors: row ops, and the patterns that optimisers rewrite.
//!
//! Every graph and input here is a fixed function of case and dtype. Changing one changes the
//! case's curve, so it needs a new [`REVISION`].

mod builder;
mod given;
mod layouts;
mod mutate;
mod pattern;
mod patterns;
mod row;
mod rows;
mod stress;
mod trial;

pub use given::adopt;
pub use pattern::{Pattern, Variant, input_sets};
pub use patterns::patterns;
pub use row::RowCase;
pub use rows::row_cases;
pub use trial::{Trial, Truth};

/// The method revision of all these cases.
pub const REVISION: u32 = 1;
