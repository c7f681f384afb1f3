//! The words in which the catalog's entries are written.

use std::sync::Arc;

use super::wide::{self, Wide};
use super::{Attribute, Circular, Firsts, Node, Op, Scale, Truth, rows};
use crate::vector::{Arch, vectorize};

/// Raised when a change to the inputs or the judge alters the curve of every op.
const METHOD_REVISION: u32 = 1;

/// What a closure must be to live in the catalog.
pub(super) trait Shared: Clone + Send + Sync + 'static {}
impl<T: Clone + Send + Sync + 'static> Shared for T {}

impl Truth {
    fn exact(f: impl Fn(f64) -> f64 + Shared) -> Self {
        let one = Arc::new(f.clone());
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
        Self::Exact(one, Arc::new(bulk))
    }
}

impl Op {
    fn new(name: &'static str, truth: Truth, scale: Scale) -> Self {
        Self {
            name,
            node: Node::new(name),
            scale,
            range: (f64::NEG_INFINITY, f64::INFINITY),
            edges: Vec::new(),
            truth,
            wide: None,
            whole: None,
            masks: false,
            revision: METHOD_REVISION,
        }
    }

    /// An activation, or a function with a zero: in f64, and in many bits.
    pub(super) fn smooth(
        name: &'static str,
        f: impl Fn(f64) -> f64 + Shared,
        wide: impl Fn(&Wide) -> Wide + Shared,
    ) -> Self {
        Self::new(name, Truth::Smooth(Arc::new(f)), Scale::One).wide(move |x, _| wide(x))
    }

    pub(super) fn periodic(
        name: &'static str,
        f: fn(f64) -> f64,
        wide: fn(&Wide) -> Wide,
        of: Circular,
    ) -> Self {
        let quarter_turns = (1..=8).map(|n| f64::from(n) * std::f64::consts::FRAC_PI_2);
        let edges = quarter_turns.flat_map(|x| [-x, x]).collect();
        Self { edges, truth: Truth::Periodic(Arc::new(f), of), ..Self::smooth(name, f, wide) }
    }

    pub(super) fn exact(name: &'static str, f: impl Fn(f64) -> f64 + Shared) -> Self {
        Self::new(name, Truth::exact(f), Scale::Exact)
    }

    /// An op whose true function is a few vector instructions.
    pub(super) fn binary(name: &'static str, f: impl Fn(f64, f64) -> f64 + Shared + Copy) -> Self {
        Self::costly(name, f, move |arch, a, b, want| rows::each(arch, a.values, want, |a| f(a, b)))
    }

    /// An op that needs a way of its own to fill a row with true values.
    pub(super) fn costly(
        name: &'static str,
        f: impl Fn(f64, f64) -> f64 + Shared,
        row: impl Fn(Arch, Firsts<'_>, f64, &mut [f64]) + Shared,
    ) -> Self {
        Self::new(name, Truth::Binary(Arc::new(f), Arc::new(row)), Scale::None)
    }

    pub(super) fn wide(self, f: impl Fn(&Wide, &Wide) -> Wide + Shared) -> Self {
        Self { wide: Some(Arc::new(f)), ..self }
    }

    pub(super) fn whole(self, f: impl Fn(i128, i128) -> Option<i128> + Shared) -> Self {
        Self { whole: Some(Arc::new(f)), ..self }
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

    /// This op's own method has changed `times` times.
    pub(super) fn revised(self, times: u32) -> Self {
        Self { revision: METHOD_REVISION + times, ..self }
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

    /// The case is named `Op/form`.
    pub(super) fn form(self, form: impl std::fmt::Display) -> Self {
        Self { name: format!("{}/{form}", self.name).leak(), ..self }
    }

    /// The form `Op/key=value`, whose node has that attribute.
    pub(super) fn setting(mut self, key: &'static str, value: f64) -> Self {
        self.node.attributes.push((key, Attribute::Float(value)));
        self.form(format_args!("{key}={value}"))
    }

    /// The form of a binary op whose second input is a scalar.
    pub(super) fn by_scalar(&self) -> Self {
        let mut form = self.clone().form("scalar");
        form.node.has_scalar = true;
        form
    }

    /// The unary form `Op/b` of a binary op. Every float format must hold `b` exactly.
    pub(super) fn by(&self, b: f64) -> Self {
        self.fixing(b, false).form(b)
    }

    /// The unary form `Op/a=a`, in which the second operand is swept.
    pub(super) fn of(&self, a: f64) -> Self {
        self.fixing(a, true).form(format_args!("a={a}"))
    }

    fn fixing(&self, constant: f64, is_swapped: bool) -> Self {
        fn order<T>(swept: T, constant: T, is_swapped: bool) -> (T, T) {
            if is_swapped { (constant, swept) } else { (swept, constant) }
        }
        let mut form = self.clone().constants(&[constant]);
        form.node.is_swapped = is_swapped;
        if let Truth::Binary(f, _) = self.truth.clone() {
            let unary = move |x| {
                let (a, b) = order(x, constant, is_swapped);
                f(a, b)
            };
            let has_jumps = matches!(self.scale, Scale::Exact | Scale::Divisor);
            form.truth =
                if has_jumps { Truth::exact(unary) } else { Truth::Smooth(Arc::new(unary)) };
        }
        if let Some(f) = form.wide.take() {
            let constant = wide::of(constant);
            form = form.wide(move |x, _| {
                let (a, b) = order(x, &constant, is_swapped);
                f(a, b)
            });
        }
        if let Some(f) = form.whole.take().filter(|_| constant.fract() == 0.0) {
            form = form.whole(move |x, _| {
                let (a, b) = order(x, constant as i128, is_swapped);
                f(a, b)
            });
        }
        form
    }
}
