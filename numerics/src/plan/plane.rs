//! A sample of two inputs: about a million pairs, spread over every bin of the plane.

use std::ops::Range;

use super::line::sign_bit;
use super::{Random, Sample};
use crate::axis::Span;
use crate::{Axis, Dtype};

/// f32 has 2,025 bins.
const PER_BIN: usize = 512;

pub(super) fn sample(dtype: Dtype, seed: u64) -> Sample {
    let mut random = Random::new(seed);
    let mut sample = Sample { operands: vec![Vec::new(); 2], blocks: Vec::new() };
    for bin in Axis::plane_bins() {
        let spans = Axis::Plane.spans(bin);
        let (a, b) = (patterns(dtype, spans[0]), patterns(dtype, spans[1]));
        if a.is_empty() || b.is_empty() {
            continue;
        }
        let corners = [a.start, a.end - 1].into_iter().flat_map(|a| [[a, b.start], [a, b.end - 1]]);
        let drawn = (4..PER_BIN).map(|turn| pair(dtype, (&a, &b), turn, &mut random));
        let distance = |pair: [u64; 2]| Axis::Plane.distance(&pair.map(|bits| dtype.decode(bits)));
        let mut pairs: Vec<_> = corners.chain(drawn).map(|p| (distance(p).to_bits(), p)).collect();
        pairs.sort_unstable();

        let from = sample.operands[0].len();
        for (operand, bits) in sample.operands.iter_mut().enumerate() {
            bits.extend(pairs.iter().map(|(_, pair)| pair[operand]));
        }
        sample.blocks.push((bin, from..from + pairs.len()));
    }
    sample
}

/// The bit patterns of `dtype` that lie in `span`.
pub(super) fn patterns(dtype: Dtype, span: Span) -> Range<u64> {
    if span.near.is_nan() || span.near == span.far {
        let only = dtype.encode(span.near);
        return only..only + 1;
    }
    let sign = if span.near < 0.0 { sign_bit(dtype) } else { 0 };
    let first_from = |edge: f64| {
        let nearest = dtype.encode(edge.abs());
        sign + nearest + u64::from(dtype.decode(nearest) < edge.abs())
    };
    first_from(span.near)..first_from(span.far)
}

/// One pair. Turns go round the sorts of pair that break kernels and that chance never gives.
fn pair(
    dtype: Dtype,
    (a, b): (&Range<u64>, &Range<u64>),
    turn: usize,
    random: &mut Random,
) -> [u64; 2] {
    let mut draw = |range: &Range<u64>| range.start + random.below(range.end - range.start);
    let plain = [draw(a), draw(b)];
    // Four significant bits: small integers, halves and the like.
    let round = |bits: u64| bits & !((1 << (dtype.precision() - 4)) - 1);
    let nudge = |bits: u64, random: &mut Random| (bits + random.below(5)).saturating_sub(2);
    let special = match turn % 8 {
        0 => plain.map(round),
        1 => [plain[0], round(plain[1])],
        // Nearly equal in size.
        2 => [plain[0], nudge(plain[0] & !sign_bit(dtype), random) | (b.start & sign_bit(dtype))],
        // Nearly a multiple.
        3 => {
            let [x, y] = plain.map(|bits| dtype.decode(bits));
            [nudge(dtype.encode((x / y).round() * y), random), plain[1]]
        }
        _ => plain,
    };
    if a.contains(&special[0]) && b.contains(&special[1]) { special } else { plain }
}
