//! The judge: from a runtime's results to the cells of a curve.
//!
//! [`Judge::listed`] is the plain one: it computes the true value of every input. For consecutive
//! f32 inputs [`Judge::consecutive`] gives the same cells, to 0.01 ULP, at a fraction of the cost.

mod assess;
mod block;
mod dense;
mod fit;
mod periodic;
mod screen;
mod tensor;

pub use block::NEGLIGIBLE_ULP;
pub use tensor::{Expected, tensor};

use crate::catalog::{Op, Scale};
use crate::plan::{Batch, Sample};
use crate::vector::Arch;
use crate::{Bin, Cell, Dtype, Point, Symptom};
use assess::{Assessment, Rules, bit};
use block::{Block, Source};

pub type Cells = Vec<(Bin, Cell)>;

/// The inputs of one result. A unary op leaves the second unused.
type Input = [f64; 2];

pub struct Judge<'a> {
    op: &'a Op,
    dtype: Dtype,
    rules: Rules,
    scale: ScaleOfWant,
    arch: Arch,
    // Scratch space, reused from block to block.
    got: Vec<f64>,
    want: Vec<f64>,
    block: Block,
    turns: periodic::Turns,
}

/// A scale of the form `floor + square * want^2`.
#[derive(Clone, Copy)]
struct ScaleOfWant {
    floor: f64,
    square: f64,
}

impl ScaleOfWant {
    #[inline(always)]
    fn of(self, want: f64) -> f64 {
        self.floor + self.square * want * want
    }
}

impl<'a> Judge<'a> {
    /// A judge that uses the widest vector instructions that this CPU has.
    pub fn new(op: &'a Op, dtype: Dtype) -> Self {
        Self::with_arch(op, dtype, Arch::new())
    }

    pub fn with_arch(op: &'a Op, dtype: Dtype, arch: Arch) -> Self {
        let (floor, square) = match op.scale {
            Scale::One => (1.0, 0.0),
            Scale::Tangent => (1.0, 1.0),
            Scale::None | Scale::Exact | Scale::Divisor => (0.0, 0.0),
        };
        Self {
            op,
            dtype,
            rules: Rules::new(dtype, op.range, op.scale == Scale::Exact),
            scale: ScaleOfWant { floor, square },
            arch,
            got: Vec::new(),
            want: Vec::new(),
            block: Block::default(),
            turns: periodic::Turns::default(),
        }
    }

    /// Judges `output`, the little-endian tensor that the runtime gave for `batch`.
    pub fn batch(&mut self, batch: &Batch, output: &[u8]) -> Cells {
        match batch {
            Batch::Listed(sample) => self.listed(sample, output),
            Batch::Consecutive { start, .. } => match bytemuck::try_cast_slice(output) {
                Ok(got) => self.consecutive(*start, got),
                Err(_) => self.consecutive(*start, &bytemuck::pod_collect_to_vec(output)),
            },
        }
    }

    pub fn listed(&mut self, sample: &Sample, output: &[u8]) -> Cells {
        let (axis, dtype) = (self.op.axis(), self.dtype);
        let arity = axis.arity();
        let mut cells = Cells::new();
        let mut inputs: Vec<Input> = Vec::new();
        for (bin, range) in sample.blocks() {
            inputs.clear();
            inputs.resize(range.len(), [0.0; 2]);
            for (operand, bits) in sample.operands().iter().enumerate() {
                let pairs = inputs.iter_mut().zip(&bits[range.clone()]);
                pairs.for_each(|(input, &bits)| input[operand] = dtype.decode(bits));
            }
            self.got = dtype.read(&output[range.start * dtype.size()..range.end * dtype.size()]);
            self.want.clear();
            self.want.extend(inputs.iter().map(|input| self.op.truth(&input[..arity])));
            self.assess(&inputs[0][..arity], |at| inputs[at]);

            let (got, want) = (&self.got[..], &self.want[..]);
            let witness =
                |at: usize| (Point::new(dtype, &inputs[at][..arity], got[at], want[at]), None);
            let source =
                Source { axis: &axis, got, want, weight: 1, shapes: usize::MAX, witness: &witness };
            let mut cell = Cell::default();
            self.block.record(self.arch, &source, &mut cell);
            cells.push((*bin, cell));
        }
        cells
    }

    /// Assesses `self.got` against `self.want`. The results are of one bin, that of `first`.
    fn assess(&mut self, first: &[f64], input: impl Fn(usize) -> Input) {
        let (op, dtype, rules, scale) = (self.op, self.dtype, self.rules, self.scale);
        let (got, want) = (&self.got[..], &self.want[..]);
        match op.scale {
            Scale::Divisor => self.block.assess(self.arch, rules, (got, want), |at, _| {
                (Some(input(at)[1].abs()).filter(|divisor| divisor.is_finite()).unwrap_or(0.0), 0.0)
            }),
            _ => self.block.assess(self.arch, rules, (got, want), |_, want| (scale.of(want), 0.0)),
        }

        // No bin has both normal and subnormal values, nor both zero and anything else.
        if first.iter().any(|&x| dtype.is_subnormal(x)) {
            self.block.revise(|at, plain| {
                if plain.ulp < 0.0 || (plain.symptoms == 0 && plain.ulp <= rules.limits.noise) {
                    return plain;
                }
                [0.0, dtype.min_normal()].into_iter().fold(plain, |plain, size| {
                    let flush = |x: f64| if dtype.is_subnormal(x) { size.copysign(x) } else { x };
                    let flushed = op.truth(&input(at).map(flush)[..first.len()]);
                    rules.excuse_flush(plain, got[at], flushed)
                })
            });
        } else if first == [0.0] && op.truth(&[0.0]).to_bits() != op.truth(&[-0.0]).to_bits() {
            self.block.revise(|at, plain| {
                let differs = got[at] == want[at] && got[at].to_bits() != want[at].to_bits();
                let sign = if differs { bit(Symptom::SignedZero) } else { 0 };
                Assessment { symptoms: plain.symptoms | sign, ..plain }
            });
        }
    }
}
