//! The plain judge: it computes the true value of every input, in as many bits as its type needs.

use super::assess::{Assessment, bit};
use super::block::Source;
use super::{Cells, Input, Judge};
use crate::dtype::pow2;
use crate::plan::Sample;
use crate::{Cell, Dtype, Number, Point, Symptom};

/// Results of one bin, as bit patterns.
struct Results<'a> {
    operands: Vec<&'a [u64]>,
    got: Vec<u64>,
}

impl Judge<'_> {
    pub fn listed(&mut self, sample: &Sample, output: &[u8]) -> Cells {
        let format = self.op.node.output(self.dtype);
        let mut cells = Cells::new();
        for (bin, range) in sample.blocks() {
            let operands = sample.operands().iter().map(|bits| &bits[range.clone()]).collect();
            let bytes = &output[range.start * format.size()..range.end * format.size()];
            let results = Results { operands, got: format.read_bits(bytes) };
            self.got.clear();
            self.got.extend(results.got.iter().map(|&bits| format.decode(bits)));
            let cell =
                if self.dtype.is_float() { self.floats(&results) } else { self.integers(&results) };
            cells.push((*bin, cell));
        }
        cells
    }

    fn floats(&mut self, results: &Results<'_>) -> Cell {
        let arity = results.operands.len();
        let mut inputs: Vec<Input> = vec![[0.0; 2]; results.got.len()];
        for (operand, bits) in results.operands.iter().enumerate() {
            let pairs = inputs.iter_mut().zip(*bits);
            pairs.for_each(|(input, &bits)| input[operand] = self.dtype.decode(bits));
        }
        if self.dtype == Dtype::F64 {
            self.assess_finely(&inputs);
        } else {
            self.want.clear();
            self.want.extend(inputs.iter().map(|input| self.op.truth(&input[..arity])));
            self.assess(&inputs[0][..arity], |at| inputs[at]);
        }
        self.cell(|at| self.point(&inputs[at][..arity], self.got[at], self.want[at]))
    }

    /// Assesses f64 results, against true values that each take two f64 numbers.
    fn assess_finely(&mut self, inputs: &[Input]) {
        let (op, rules, scale) = (self.op, self.rules, self.scale);
        let rests: Vec<f64>;
        (self.want, rests) = inputs.iter().map(|input| op.fine_truth(input[0])).unzip();
        self.block.set((0..inputs.len()).map(|at| {
            let (got, want, rest) = (self.got[at], self.want[at], rests[at]);
            // Just below a power of two, the ULP is that of the binade below.
            let is_less = rest != 0.0 && (rest < 0.0) != (want < 0.0);
            let size = if is_less { want.abs().next_down().copysign(want) } else { want };
            let error = (got - want - rest).abs();
            let plain = rules.assess_error(got, size, error, (scale.of(want), 0.0));
            // No f64 can stand for a true value that overflows, as one does for narrower formats.
            let overflows = want.is_infinite() && op.is_ordinary(&inputs[at][..1]);
            if overflows && got.abs() < rules.near_overflow {
                Assessment { ulp: 0.0, ..lost(got, pow2(Dtype::F64.precision())) }
            } else {
                plain
            }
        }));
        self.excuse(&inputs[0][..1], |at| inputs[at]);
    }

    /// Integer inputs have one right result, and any other is lost.
    fn integers(&mut self, results: &Results<'_>) -> Cell {
        let (dtype, format) = (self.dtype, self.op.node.output(self.dtype));
        let Results { operands, got } = results;
        let truth = |at: usize| {
            let input = [0, operands.len() - 1].map(|operand| operands[operand][at]);
            self.op.whole_truth(dtype, &input).expect("a plan holds only inputs that are defined")
        };
        let want: Vec<Number> = (0..got.len()).map(truth).collect();
        self.want = want.iter().map(|want| want.get()).collect();
        self.block.set(want.iter().enumerate().map(|(at, &want)| match want {
            Number::Int(want) => match format.int(got[at]).abs_diff(want) {
                0 => Assessment::default(),
                error => lost(self.got[at], error as f64),
            },
            Number::Float(want) => self.rules.assess(self.got[at], want, 0.0),
        }));
        self.cell(|at| {
            let input = operands.iter().map(|bits| Number::of_bits(dtype, bits[at])).collect();
            let got = if format.is_float() {
                self.got[at].into()
            } else {
                Number::of_bits(format, got[at])
            };
            Point(input, got, want[at])
        })
    }

    /// The cell for the block that was assessed last.
    fn cell(&self, point: impl Fn(usize) -> Point) -> Cell {
        let (axis, got, want) = (&self.op.axis(), &self.got[..], &self.want[..]);
        let witness = |at: usize| (point(at), None);
        let source = Source { axis, got, want, weight: 1, shapes: usize::MAX, witness: &witness };
        let mut cell = Cell::default();
        self.block.record(self.arch, &source, &mut cell);
        cell
    }
}

fn lost(got: f64, error: f64) -> Assessment {
    let symptom = if got == 0.0 { Symptom::Zero } else { Symptom::Lost };
    Assessment { ulp: error, scaled: error, symptoms: bit(symptom) }
}
