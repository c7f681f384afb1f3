//! The inputs of one call of a runtime.

use std::iter::repeat_n;
use std::ops::Range;

use super::{Row, bin_end};
use crate::catalog::Op;
use crate::{Axis, Bin, Dtype};

pub enum Batch {
    /// The f32 bit patterns from `start` on.
    Consecutive {
        start: u32,
        len: usize,
    },
    /// Every value of a 16-bit format, paired with each of these bit patterns in turn.
    Rows {
        dtype: Dtype,
        seconds: Range<u64>,
    },
    Listed(Sample),
}

/// Inputs as bit patterns, grouped by bin and in each bin nearest to the origin first. Any that
/// follow the last block only fill the tensor.
pub struct Sample {
    operands: Vec<Vec<u64>>,
    blocks: Vec<(Bin, Range<usize>)>,
}

impl Sample {
    /// Inputs of a unary op, in a float format.
    pub fn line(dtype: Dtype, mut bits: Vec<u64>) -> Self {
        // A stable sort only merges the ascending runs that a plan is made of.
        bits.sort();
        bits.dedup();
        let (mut blocks, mut from) = (Vec::new(), 0);
        while let Some(&first) = bits.get(from) {
            let end = bin_end(dtype, first);
            let len = bits[from..].partition_point(|&bits| bits < end).max(1);
            blocks.push((Axis::Binade.bin(&[dtype.decode(first)]), from..from + len));
            from += len;
        }
        Self { operands: vec![bits], blocks }
    }

    /// Those of `inputs` for which `op` is defined. Each item holds the inputs of one bin.
    pub fn of_bins<const ARITY: usize>(
        op: &Op,
        dtype: Dtype,
        inputs: impl IntoIterator<Item = Vec<[u64; ARITY]>>,
    ) -> Self {
        let axis = op.axis();
        let values = |input: [u64; ARITY]| input.map(|bits| dtype.decode(bits));
        let mut sample = Self { operands: vec![Vec::new(); ARITY], blocks: Vec::new() };
        for inputs in inputs {
            let defined = inputs.into_iter().filter(|input| op.defines(dtype, input));
            let mut inputs: Vec<_> =
                defined.map(|input| (axis.distance(&values(input)).to_bits(), input)).collect();
            inputs.sort_unstable();
            let Some(&(_, first)) = inputs.first() else { continue };
            let from = sample.operands[0].len();
            for (operand, bits) in sample.operands.iter_mut().enumerate() {
                bits.extend(inputs.iter().map(|(_, input)| input[operand]));
            }
            sample.blocks.push((axis.bin(&values(first)), from..from + inputs.len()));
        }
        sample
    }

    /// Repeats the last input up to `len`, so that samples can share one graph.
    pub(super) fn padded(mut self, len: usize) -> Self {
        self.operands.iter_mut().for_each(|bits| bits.resize(len, bits[bits.len() - 1]));
        self
    }

    /// The inputs at `indices`, in that order and each as a block of its own.
    pub fn pick(&self, indices: &[usize]) -> Self {
        let pick = |bits: &Vec<u64>| indices.iter().map(|&index| bits[index]).collect();
        let bin = |index| self.blocks[self.blocks.partition_point(|block| block.1.end <= index)].0;
        let blocks = indices.iter().enumerate().map(|(at, &index)| (bin(index), at..at + 1));
        Self { operands: self.operands.iter().map(pick).collect(), blocks: blocks.collect() }
    }

    pub fn operands(&self) -> &[Vec<u64>] {
        &self.operands
    }

    pub fn blocks(&self) -> &[(Bin, Range<usize>)] {
        &self.blocks
    }
}

impl Batch {
    /// The number of results that the batch asks for.
    pub fn results(&self) -> usize {
        match self {
            Self::Consecutive { len, .. } => *len,
            Self::Rows { seconds, .. } => (seconds.end - seconds.start) as usize * Row::LEN,
            Self::Listed(sample) => sample.operands[0].len(),
        }
    }

    /// The bit patterns of each operand, spelled out for every result.
    pub fn operands(&self) -> Vec<Vec<u64>> {
        match self {
            Self::Consecutive { start, len } => vec![(u64::from(*start)..).take(*len).collect()],
            Self::Rows { dtype, seconds } => vec![
                Row::of(*dtype).bits.repeat(self.results() / Row::LEN),
                seconds.clone().flat_map(|bits| repeat_n(bits, Row::LEN)).collect(),
            ],
            Self::Listed(sample) => sample.operands.clone(),
        }
    }

    /// The little-endian tensors that `op`'s graph takes.
    ///
    /// They replace what `tensors` holds. Its memory is used again, since fresh pages for every
    /// batch of pairs cost as much as judging it.
    pub fn write(&self, op: &Op, dtype: Dtype, tensors: &mut Vec<Vec<u8>>) {
        let write = |bits: &Vec<u64>| dtype.write_bits(bits.iter().copied());
        match self {
            Self::Consecutive { .. } => *tensors = self.operands().iter().map(write).collect(),
            Self::Listed(sample) => *tensors = sample.operands.iter().map(write).collect(),
            Self::Rows { seconds, .. } => {
                let firsts = &Row::of(dtype).bytes;
                tensors.resize(2, Vec::new());
                tensors
                    .iter_mut()
                    .for_each(|tensor| tensor.resize(self.results() * dtype.size(), 0));
                tensors[0].chunks_mut(firsts.len()).for_each(|row| row.copy_from_slice(firsts));
                for (row, bits) in tensors[1].chunks_mut(firsts.len()).zip(seconds.clone()) {
                    row.as_chunks_mut().0.fill((bits as u16).to_le_bytes());
                }
            }
        }
        if op.node.has_scalar {
            tensors[1].truncate(dtype.size());
        }
    }
}
