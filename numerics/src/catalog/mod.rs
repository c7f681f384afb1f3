//! The elementwise ops that can be swept. A new op is one entry in one of the lists.

mod attributes;
mod binary;
mod builder;
mod cast;
pub mod functions;
mod node;
mod op;
mod rows;
mod unary;
mod wide;

pub use node::{Attribute, BASE_OPSET, Node};
pub(crate) use op::{Circular, Truth};
pub use op::{Op, Scale};
pub(crate) use rows::Firsts;

use std::sync::LazyLock;

// ONNX's defaults, which are f32 attributes.
pub const SELU_ALPHA: f64 = 1.673_263_2_f32 as f64;
pub const SELU_GAMMA: f64 = 1.050_701_f32 as f64;
pub const LEAKY_RELU_ALPHA: f64 = 0.01_f32 as f64;
pub const HARD_SIGMOID_ALPHA: f64 = 0.2_f32 as f64;

/// Every op and form, in order of name.
pub fn ops() -> &'static [Op] {
    static OPS: LazyLock<Vec<Op>> = LazyLock::new(|| {
        let mut ops = [unary::ops(), attributes::ops(), binary::ops(), cast::ops()].concat();
        ops.sort_by_key(|op| op.name);
        ops
    });
    &OPS
}

/// The op of this name, in any letter case.
pub fn find(name: &str) -> Option<&'static Op> {
    ops().iter().find(|op| op.name.eq_ignore_ascii_case(name))
}

/// The op that a case is of. A case is named `Op`, or `Op/form` where the op has several.
pub fn family(case: &str) -> &str {
    case.split_once('/').map_or(case, |(op, _)| op)
}
