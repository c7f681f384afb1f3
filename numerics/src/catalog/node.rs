//! The ONNX node that computes an op.

use crate::Dtype;

/// The oldest opset that graphs are written in. Every supported runtime reads it.
pub const BASE_OPSET: i64 = 13;

#[derive(Clone, Debug)]
pub struct Node {
    pub op_type: &'static str,
    pub attributes: Vec<(&'static str, Attribute)>,
    /// Scalar inputs that follow the swept ones.
    pub constants: Vec<f64>,
    /// The constant is the first operand, and the swept input the second.
    pub is_swapped: bool,
    /// The second input is one number of rank 0, which may change from call to call.
    pub has_scalar: bool,
    /// The type of the output, if it is not that of the inputs.
    pub cast_to: Option<Dtype>,
    /// The first opset that has the op for f32, for f16 and f64, and for bf16.
    pub(super) opsets: [i64; 3],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Float(f64),
    Int(i64),
    Text(&'static str),
}

impl Node {
    pub(super) fn new(op_type: &'static str) -> Self {
        Self {
            op_type,
            attributes: Vec::new(),
            constants: Vec::new(),
            is_swapped: false,
            has_scalar: false,
            cast_to: None,
            opsets: [BASE_OPSET; 3],
        }
    }

    /// The oldest opset that has this node for `dtype`, so that old runtimes can load it.
    pub fn opset(&self, dtype: Dtype) -> i64 {
        match dtype {
            Dtype::F32 => self.opsets[0],
            Dtype::F16 | Dtype::F64 => self.opsets[1],
            Dtype::Bf16 => self.opsets[2],
            Dtype::I32 | Dtype::I64 => BASE_OPSET,
        }
    }

    /// The type of the output, for inputs of `dtype`.
    pub fn output(&self, dtype: Dtype) -> Dtype {
        self.cast_to.unwrap_or(dtype)
    }
}
