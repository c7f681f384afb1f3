//! The quick sample of one input: about a million values, spread over every bin.

use super::{Random, Sample};
use crate::Dtype;

/// f32 has 2,200 bins.
const PER_BIN: u64 = 512;
/// Every value this close to an edge is tried, and beyond that a few at each doubling of distance.
const EDGE_REACH: u64 = 256;

pub(super) fn sign_bit(dtype: Dtype) -> u64 {
    1 << (8 * dtype.size() - 1)
}

/// The first bit pattern after `bits` that lies in another bin.
pub(crate) fn bin_end(dtype: Dtype, bits: u64) -> u64 {
    let sign = bits & sign_bit(dtype);
    let (magnitude, infinity) = (bits - sign, dtype.encode(f64::INFINITY));
    if magnitude == infinity {
        bits + 1
    } else if magnitude > infinity {
        sign.saturating_add(sign_bit(dtype))
    } else {
        // A bin is the two bits after the leading one, which in a subnormal lies lower.
        let leading = magnitude.max(1).ilog2().min(dtype.precision() as u32 - 1);
        (bits | ((1 << leading.saturating_sub(2)) - 1)) + 1
    }
}

pub(super) fn sample(dtype: Dtype, edges: &[f64]) -> Sample {
    let mut random = Random::new(0);
    let mut bits = Vec::new();
    for sign in [0, sign_bit(dtype)] {
        let (mut start, last) = (sign, sign + (sign_bit(dtype) - 1));
        while start < last {
            let end = bin_end(dtype, start);
            let stride = (end - start).div_ceil(PER_BIN);
            let jittered =
                (start..end).step_by(stride as usize).map(|at| at + random.below(stride));
            bits.extend([start].into_iter().chain(jittered).chain([end - 1]).filter(|&b| b < end));
            start = end;
        }
    }
    for &edge in edges {
        let at = dtype.encode(edge);
        let mut distances: Vec<u64> = (0..EDGE_REACH).collect();
        for octave in (EDGE_REACH.ilog2()..dtype.precision() as u32 - 3).map(|shift| 1 << shift) {
            distances.extend((0..16).map(|_| octave + random.below(octave)));
        }
        bits.extend(distances.into_iter().flat_map(|distance| [at - distance, at + distance]));
    }
    Sample::line(dtype, bits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Axis;

    #[test]
    fn bins_end_where_the_axis_says() {
        for dtype in [Dtype::F16, Dtype::Bf16] {
            let bin = |bits| Axis::Binade.bin(&[dtype.decode(bits)]);
            for bits in 0..0xffff {
                assert_eq!(
                    bin_end(dtype, bits) == bits + 1,
                    bin(bits) != bin(bits + 1),
                    "{bits:x}"
                );
            }
        }
    }
}
