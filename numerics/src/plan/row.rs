//! Every value of a 16-bit format, as the first operands of a sweep over all pairs.

use std::ops::Range;
use std::sync::LazyLock;

use crate::{Axis, Dtype};

/// Results are assessed this many at a time, which stay in the first-level cache.
const BLOCK_LEN: usize = 1024;

/// The values in order of their band of the plane, and in each band nearest to the origin first.
pub(crate) struct Row {
    pub bits: Vec<u64>,
    pub bytes: Vec<u8>,
    pub values: Vec<f64>,
    /// Of their magnitudes.
    pub log2: Vec<f64>,
    /// None reaches over two bands.
    pub blocks: Vec<Range<usize>>,
}

impl Row {
    pub const LEN: usize = 1 << 16;

    pub fn of(dtype: Dtype) -> &'static Self {
        static F16: LazyLock<Row> = LazyLock::new(|| Row::new(Dtype::F16));
        static BF16: LazyLock<Row> = LazyLock::new(|| Row::new(Dtype::Bf16));
        if dtype == Dtype::F16 { &F16 } else { &BF16 }
    }

    fn new(dtype: Dtype) -> Self {
        let pair = |bits: u64| [dtype.decode(bits), 1.0];
        let bin = |bits: &u64| Axis::Plane.bin(&pair(*bits));
        let mut bits: Vec<u64> = (0..Self::LEN as u64).collect();
        bits.sort_by_cached_key(|bits| (bin(bits), Axis::Plane.distance(&pair(*bits)).to_bits()));
        let (mut blocks, mut from) = (Vec::new(), 0);
        for block in bits.chunk_by(|a, b| bin(a) == bin(b)).flat_map(|all| all.chunks(BLOCK_LEN)) {
            blocks.push(from..from + block.len());
            from += block.len();
        }
        let values: Vec<f64> = bits.iter().map(|&bits| dtype.decode(bits)).collect();
        let log2 = values.iter().map(|value| pxfm::f_log2(value.abs())).collect();
        Self { bytes: dtype.write_bits(bits.iter().copied()), bits, values, log2, blocks }
    }
}
