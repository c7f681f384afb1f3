//! Input plans: which inputs a case is tried on, in batches that can be measured in any order.
//!
//! A plan is a fixed function of op, dtype and depth. Changing one changes every curve, so it
//! needs a new method revision.

mod line;
mod onset;
mod plane;
mod random;

pub(crate) use line::bin_end;
pub use onset::OnsetSearch;
pub use random::Random;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::catalog::Op;
use crate::{Axis, Bin, Curve, Depth, Dtype};

/// Inputs in one call of a full sweep: enough to hide the cost of a call into Python, and few
/// enough to stay in the last-level cache.
const FULL_BATCH_LEN: usize = 1 << 20;
/// A full sweep of a plane takes this many samples, each of its own seed.
const FULL_PLANE_SAMPLES: usize = 64;

pub enum Batch {
    /// The f32 bit patterns from `start` on.
    Consecutive {
        start: u32,
        len: usize,
    },
    Listed(Sample),
}

/// Inputs as bit patterns, grouped by bin and in each bin nearest to the origin first.
pub struct Sample {
    operands: Vec<Vec<u64>>,
    blocks: Vec<(Bin, Range<usize>)>,
}

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub op: &'a Op,
    pub dtype: Dtype,
    pub depth: Depth,
}

impl Sample {
    /// Inputs of a unary op.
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
            Self::Listed(sample) => sample.operands[0].len(),
        }
    }

    /// The bit patterns of each operand, spelled out.
    pub fn operands(&self) -> Vec<Vec<u64>> {
        match self {
            Self::Consecutive { start, len } => vec![(u64::from(*start)..).take(*len).collect()],
            Self::Listed(sample) => sample.operands.clone(),
        }
    }
}

impl<'a> Plan<'a> {
    /// The plans that a sweep at `depth` runs: the quick one, then the full one if asked for. With
    /// only 65,536 possible inputs, the full one is quick too and there is no other.
    pub fn all(op: &'a Op, dtype: Dtype, depth: Depth) -> Vec<Self> {
        let depths: &[Depth] = match depth {
            _ if op.axis() == Axis::Binade && dtype.size() == 2 => &[Depth::Full],
            Depth::Quick => &[Depth::Quick],
            Depth::Full => &[Depth::Quick, Depth::Full],
        };
        depths.iter().map(|&depth| Self { op, dtype, depth }).collect()
    }

    pub fn batches(&self) -> usize {
        match (self.op.axis(), self.depth) {
            (Axis::Binade, Depth::Full) if self.dtype == Dtype::F32 => (1 << 32) / FULL_BATCH_LEN,
            (Axis::Plane, Depth::Full) => FULL_PLANE_SAMPLES,
            _ => 1,
        }
    }

    pub fn batch(&self, index: usize) -> Batch {
        let dtype = self.dtype;
        match (self.op.axis(), self.depth) {
            (Axis::Plane, _) => Batch::Listed(plane::sample(dtype, index as u64)),
            (_, Depth::Quick) => Batch::Listed(line::sample(dtype, &self.op.edges)),
            _ if dtype == Dtype::F32 => {
                Batch::Consecutive { start: (index * FULL_BATCH_LEN) as u32, len: FULL_BATCH_LEN }
            }
            _ => Batch::Listed(Sample::line(dtype, (0..1 << 16).collect())),
        }
    }

    /// Whether the plan leaves gaps in which a finding's true onset may lie.
    pub fn needs_search(&self) -> bool {
        (self.op.axis(), self.depth, self.dtype) == (Axis::Binade, Depth::Quick, Dtype::F32)
    }

    pub fn empty_curve(&self) -> Curve {
        Curve {
            axis: self.op.axis(),
            dtype: self.dtype,
            depth: self.depth,
            revision: self.op.revision(),
            working_range: self.op.working_range(self.dtype),
            cells: BTreeMap::new(),
        }
    }
}
