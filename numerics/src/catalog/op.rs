//! One entry of the catalog: an elementwise op, its true function, and what to expect of a kernel.

use crate::vector::{Arch, vectorize};
use crate::{Axis, Dtype, WorkingRange};

/// Raised when a change to the inputs or the judge alters the curve of every op.
const METHOD_REVISION: u32 = 1;

/// The oldest opset that graphs are written in. Every supported runtime reads it.
pub const BASE_OPSET: i64 = 13;

/// Stands for a finite true value too large for f64, to tell it from a pole.
const BEYOND_F64: f64 = 1e300;

pub struct Op {
    pub name: &'static str,
    pub node: Node,
    pub scale: Scale,
    /// The least and the greatest value that the op can give.
    pub range: (f64, f64),
    /// Kinks, poles, zeros and ends of the domain, other than 0. Quick sweeps crowd around them,
    /// and no polynomial is fitted across one.
    pub edges: Vec<f64>,
    pub(crate) truth: Truth,
    masks: bool,
    revision: u32,
}

/// The ONNX node that computes an op.
#[derive(Clone, Debug)]
pub struct Node {
    pub op_type: &'static str,
    pub attributes: Vec<(&'static str, Attribute)>,
    /// Scalar inputs that follow the swept ones.
    pub constants: Vec<f64>,
    /// The first opset that has the op for f32, for f16 and for bf16.
    opsets: [i64; 3],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Int(i64),
    Text(&'static str),
}

/// The size below which a plain, stable kernel cannot keep relative accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// It can keep it everywhere.
    None,
    One,
    /// 1 + want^2, the slope of the tangent.
    Tangent,
    Divisor,
    /// No rounding is called for, so any error is lost.
    Exact,
}

type Unary = Box<dyn Fn(f64) -> f64 + Send + Sync>;
type Bulk = Box<dyn Fn(Arch, u32, &mut [f64]) + Send + Sync>;

pub(crate) enum Truth {
    /// Smooth between its edges.
    Smooth(Unary),
    /// As `Smooth`, and also a function of sin x and cos x.
    Periodic(Unary, Circular),
    /// Cheap enough to compute for every input, in bulk for consecutive f32 values.
    Exact(Unary, Bulk),
    Binary(fn(f64, f64) -> f64),
}

#[derive(Clone, Copy)]
pub(crate) enum Circular {
    Sin,
    Cos,
    Tan,
}

impl Op {
    fn new(name: &'static str, truth: Truth, scale: Scale) -> Self {
        let (attributes, constants) = (Vec::new(), Vec::new());
        Self {
            name,
            node: Node { op_type: name, attributes, constants, opsets: [BASE_OPSET; 3] },
            scale,
            range: (f64::NEG_INFINITY, f64::INFINITY),
            edges: Vec::new(),
            truth,
            masks: false,
            revision: METHOD_REVISION,
        }
    }

    /// An activation, or a function with a zero.
    pub(super) fn smooth(name: &'static str, f: fn(f64) -> f64) -> Self {
        Self::new(name, Truth::Smooth(Box::new(f)), Scale::One)
    }

    pub(super) fn periodic(name: &'static str, f: fn(f64) -> f64, of: Circular) -> Self {
        let quarter_turns = (1..=8).map(|n| f64::from(n) * std::f64::consts::FRAC_PI_2);
        let edges = quarter_turns.flat_map(|x| [-x, x]).collect();
        Self { edges, ..Self::new(name, Truth::Periodic(Box::new(f), of), Scale::One) }
    }

    pub(super) fn exact<F>(name: &'static str, f: F) -> Self
    where
        F: Fn(f64) -> f64 + Copy + Send + Sync + 'static,
    {
        let bulk = move |arch: Arch, start: u32, want: &mut [f64]| {
            vectorize(
                arch,
                #[inline(always)]
                || {
                    for (offset, want) in want.iter_mut().enumerate() {
                        *want = f(f32::from_bits(start.wrapping_add(offset as u32)).into());
                    }
                },
            );
        };
        Self::new(name, Truth::Exact(Box::new(f), Box::new(bulk)), Scale::Exact)
    }

    pub(super) fn binary(name: &'static str, f: fn(f64, f64) -> f64) -> Self {
        Self::new(name, Truth::Binary(f), Scale::None)
    }

    pub(super) fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    pub(super) fn range(self, least: f64, greatest: f64) -> Self {
        Self { range: (least, greatest), ..self }
    }

    pub(super) fn edges(self, edges: &[f64]) -> Self {
        Self { edges: edges.to_vec(), ..self }
    }

    /// Attention masks reach this op, so they are in its working range.
    pub(super) fn masks(self) -> Self {
        Self { masks: true, ..self }
    }

    pub(super) fn opsets(mut self, f32: i64, f16: i64, bf16: i64) -> Self {
        self.node.opsets = [f32, f16, bf16];
        self
    }

    /// This is ONNX's `op_type` with one attribute set.
    pub(super) fn variant(
        mut self,
        op_type: &'static str,
        key: &'static str,
        value: Attribute,
    ) -> Self {
        self.node.op_type = op_type;
        self.node.attributes.push((key, value));
        self
    }

    pub(super) fn constants(mut self, constants: &[f64]) -> Self {
        self.node.constants = constants.to_vec();
        self
    }

    pub fn axis(&self) -> Axis {
        if matches!(self.truth, Truth::Binary(_)) { Axis::Plane } else { Axis::Binade }
    }

    pub fn revision(&self) -> u32 {
        self.revision
    }

    pub fn supports(&self, dtype: Dtype) -> bool {
        matches!(dtype, Dtype::F32 | Dtype::F16 | Dtype::Bf16)
    }

    pub fn working_range(&self, dtype: Dtype) -> WorkingRange {
        match self.scale {
            Scale::Exact | Scale::Divisor => WorkingRange::up_to(dtype.largest()),
            _ if self.masks => WorkingRange::with_masks(-dtype.largest()),
            _ => WorkingRange::usual(),
        }
    }

    /// The true value for one input tuple.
    #[inline]
    pub fn truth(&self, input: &[f64]) -> f64 {
        let want = match &self.truth {
            Truth::Smooth(f) | Truth::Periodic(f, _) | Truth::Exact(f, _) => f(input[0]),
            Truth::Binary(f) => f(input[0], input[1]),
        };
        let is_ordinary = |x: &f64| x.is_finite() && *x != 0.0 && !self.edges.contains(x);
        if want.abs() > BEYOND_F64 && input.iter().all(is_ordinary) {
            BEYOND_F64.copysign(want)
        } else {
            want
        }
    }
}

impl Node {
    /// The oldest opset that has this node for `dtype`, so that old runtimes can load it.
    pub fn opset(&self, dtype: Dtype) -> i64 {
        match dtype {
            Dtype::F16 => self.opsets[1],
            Dtype::Bf16 => self.opsets[2],
            _ => self.opsets[0],
        }
    }
}
