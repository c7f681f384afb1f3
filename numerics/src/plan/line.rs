//! The quick sample of one input: about a million values, spread over every bin.

use std::ops::Range;

use super::Random;
use crate::Dtype;
use crate::axis::BINS_PER_BINADE;
use crate::catalog::{self, Op};
use crate::dtype::pow2;

struct Density {
    per_bin: u64,
    /// Every value this close to an edge is tried.
    edge_reach: u64,
    /// Beyond that, this many at each doubling of the distance.
    per_octave: usize,
}

/// f32 has 2,200 bins.
const PLAIN: Density = Density { per_bin: 512, edge_reach: 256, per_octave: 16 };
/// An op's forms share most of their kernel with it, and there are many.
const FORM: Density = Density { per_bin: 64, ..PLAIN };
/// A true value for f64 costs hundreds of times as much.
const F64: Density = Density { per_bin: 32, edge_reach: 16, per_octave: 1 };

/// f64 has 16,400 bins, too many for a curve. All are tried where models compute and exp(x) has
/// a value, and in the top binade, where intermediates overflow.
const F64_DENSE: [Range<f64>; 2] = [pow2(-30)..pow2(17), pow2(1023)..f64::INFINITY];
/// Elsewhere the first bin of every fourth binade is, which one finding can still bridge.
const F64_SPARSE_STEP: u64 = 4 * BINS_PER_BINADE as u64;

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

/// How many strata the bin that begins at `start` is drawn from, if it is tried at all.
fn strata(dtype: Dtype, start: u64, density: &Density) -> Option<u64> {
    let size = dtype.decode(start).abs();
    let is_dense = F64_DENSE.iter().any(|sizes| sizes.contains(&size));
    if dtype != Dtype::F64 || is_dense || size == 0.0 || !size.is_finite() {
        return Some(density.per_bin);
    }
    // A subnormal number is scaled up, to bring its leading one into the exponent.
    let scaled = if dtype.is_subnormal(size) { size * pow2(64) } else { size };
    (scaled.to_bits() >> 50).is_multiple_of(F64_SPARSE_STEP).then_some(1)
}

/// The bit patterns to try, of a float format.
pub(super) fn sample(op: &Op, dtype: Dtype) -> Vec<u64> {
    let density = match dtype {
        Dtype::F64 => F64,
        _ if catalog::family(op.name) == op.name => PLAIN,
        _ => FORM,
    };
    let mut random = Random::new(0);
    let mut bits = Vec::new();
    for sign in [0, sign_bit(dtype)] {
        let (mut start, last) = (sign, sign + (sign_bit(dtype) - 1));
        while start < last {
            let end = bin_end(dtype, start);
            if let Some(strata) = strata(dtype, start, &density) {
                let stride = (end - start).div_ceil(strata);
                let jittered = (start..end).step_by(stride as usize);
                let jittered = jittered.map(|at| at.saturating_add(random.below(stride)));
                let tried = [start].into_iter().chain(jittered).chain([end - 1]);
                bits.extend(tried.filter(|&bits| bits < end));
            }
            start = end;
        }
    }
    for &edge in &op.edges {
        let at = dtype.encode(edge);
        let mut distances: Vec<u64> = (0..density.edge_reach).collect();
        for shift in density.edge_reach.ilog2()..dtype.precision() as u32 - 3 {
            let octave = 1 << shift;
            distances.extend((0..density.per_octave).map(|_| octave + random.below(octave)));
        }
        bits.extend(distances.into_iter().flat_map(|distance| [at - distance, at + distance]));
    }
    bits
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
