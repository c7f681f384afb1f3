//! Samples of two inputs, spread over every bin of the plane.

use std::ops::Range;

use itertools::iproduct;

use super::line::sign_bit;
use super::{Random, Sample, whole};
use crate::axis::Span;
use crate::catalog::Op;
use crate::{Axis, Dtype};

/// f32 has 2,025 bins.
const PER_BIN: usize = 256;
/// A scalar has each band of first operands to itself, and a band has several scalars. The
/// sorts of pair go round a whole number of times in this, so the last pair is a plain one.
const PER_BIN_AND_SCALAR: usize = 30;
/// Kernels look for scalars such as these at run time, and take a shortcut. The first is the one
/// that is also tried at other lengths.
const FAMILIAR_SCALARS: [f64; 8] = [3.0, -3.0, 2.0, -2.0, 0.5, -0.5, 7.0, 10.0];

pub(super) fn sample(op: &Op, dtype: Dtype, seed: u64) -> Sample {
    let (mut random, bands) = (Random::new(seed), Axis::bands());
    let bins = iproduct!(&bands, &bands).map(|(&a, &b)| pairs(dtype, [a, b], PER_BIN, &mut random));
    Sample::of_bins(op, dtype, bins)
}

/// The values that a scalar second operand takes: the familiar ones, and of each band the first
/// and a random one.
pub(super) fn scalars(op: &Op, dtype: Dtype, seed: u64) -> Vec<f64> {
    let mut random = Random::new(seed);
    let one = Span { near: 1.0, far: 1.0 };
    let drawn = Axis::bands().into_iter().flat_map(|band| {
        let pairs = pairs(dtype, [one, band], PER_BIN_AND_SCALAR, &mut random);
        [pairs.first(), pairs.last()].map(|pair| Some(dtype.decode(pair?[1])))
    });
    let familiar = FAMILIAR_SCALARS.into_iter().filter(|&b| dtype.round(b) == b);
    let is_defined = |b: &f64| op.defines(dtype, &[dtype.encode(0.0), dtype.encode(*b)]);
    familiar.chain(drawn.flatten()).filter(is_defined).collect()
}

/// Pairs whose second operand is `b`. All such samples have one length.
pub(super) fn by_scalar(op: &Op, dtype: Dtype, b: f64, seed: u64) -> Sample {
    let (mut random, bands, b) = (Random::new(seed), Axis::bands(), Span { near: b, far: b });
    let bins = bands.iter().map(|&a| pairs(dtype, [a, b], PER_BIN_AND_SCALAR, &mut random));
    Sample::of_bins(op, dtype, bins).padded(bands.len() * PER_BIN_AND_SCALAR)
}

/// At most `count` pairs within two spans, the corners first.
fn pairs(dtype: Dtype, spans: [Span; 2], count: usize, random: &mut Random) -> Vec<[u64; 2]> {
    if !dtype.is_float() {
        return whole::pairs(dtype, spans, count, random);
    }
    let [a, b] = spans.map(|span| patterns(dtype, span));
    if a.is_empty() || b.is_empty() {
        return Vec::new();
    }
    let corners = iproduct!([a.start, a.end - 1], [b.start, b.end - 1]).map(<[u64; 2]>::from);
    let drawn = (4..count).map(|turn| pair(dtype, (&a, &b), turn, random));
    corners.chain(drawn).collect()
}

/// The bit patterns of `dtype` that lie in `span`.
fn patterns(dtype: Dtype, span: Span) -> Range<u64> {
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
    let integer = |bits: u64| dtype.encode(dtype.decode(bits).round());
    let nudge = |bits: u64, random: &mut Random| (bits + random.below(5)).saturating_sub(2);
    let special = match turn % 10 {
        0 => plain.map(round),
        1 => [plain[0], round(plain[1])],
        // Nearly equal in size.
        2 => [nudge(plain[1] & !sign_bit(dtype), random) | (a.start & sign_bit(dtype)), plain[1]],
        // Nearly a multiple.
        3 => {
            let [x, y] = plain.map(|bits| dtype.decode(bits));
            [nudge(dtype.encode((x / y).round() * y), random), plain[1]]
        }
        // The only exponents that a negative base has, odd ones too.
        4 => [plain[0], integer(plain[1])],
        // Close to an end of the band. Only a base near 1 has large powers that are finite.
        5 | 6 => {
            let reach = 1 << random.below(dtype.precision() as u64);
            let distance = random.below(reach);
            let near = if turn % 10 == 5 {
                a.start + distance
            } else {
                a.end.saturating_sub(distance + 1)
            };
            [near, if random.below(2) == 0 { plain[1] } else { integer(plain[1]) }]
        }
        _ => plain,
    };
    if a.contains(&special[0]) && b.contains(&special[1]) { special } else { plain }
}
