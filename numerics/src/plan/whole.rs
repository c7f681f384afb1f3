//! Samples of integers. They reach past 2^24 and 2^53, where a detour through floats shows.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::iproduct;

use super::{Random, Sample};
use crate::axis::Span;
use crate::catalog::Op;
use crate::dtype::pow2;
use crate::{Axis, Bin, Dtype};

/// Integers of each sign and number of bits, in a sample of one input.
const PER_LENGTH: usize = 1024;

/// The integers of a format that lie in a span.
struct Band {
    sign: i128,
    sizes: RangeInclusive<u64>,
}

impl Band {
    fn of(dtype: Dtype, Span { near, far }: Span) -> Option<Self> {
        let is_negative = near.is_sign_negative();
        let largest = (1 << dtype.precision()) - u64::from(!is_negative);
        let least = near.abs().ceil() as u64;
        let last = if near == far { least } else { far.abs().ceil() as u64 - 1 };
        let sizes = least..=last.min(largest);
        let is_a_number = near.is_finite() && (least > 0 || !is_negative);
        (is_a_number && !sizes.is_empty())
            .then_some(Self { sign: if is_negative { -1 } else { 1 }, sizes })
    }

    fn bits(&self, dtype: Dtype, size: u64) -> u64 {
        (self.sign * i128::from(size)) as u64 & (u64::MAX >> (64 - 8 * dtype.size()))
    }

    fn ends(&self) -> [u64; 2] {
        [*self.sizes.start(), *self.sizes.end()]
    }

    /// A size, with every number of bits as likely as any other.
    fn draw(&self, random: &mut Random) -> u64 {
        let [least, last] = self.ends();
        let [low, high] = [least, last].map(|size| u64::from(size.max(1).ilog2()));
        let leading = 1 << (low + random.below(high - low + 1));
        (leading + random.below(leading)).clamp(least, last)
    }
}

fn nudge(size: u64, random: &mut Random) -> u64 {
    (size + random.below(3)).saturating_sub(1)
}

/// Next to a number that has only its leading `bits`: a power of two, or a tie of some float.
fn next_to_round(size: u64, bits: u32, random: &mut Random) -> u64 {
    let dropped = (size.max(1).ilog2() + 1).saturating_sub(bits);
    nudge(size >> dropped << dropped, random)
}

pub(super) fn line(op: &Op, dtype: Dtype, seed: u64) -> Sample {
    let mut random = Random::new(seed);
    let lengths = iproduct!([-1.0, 1.0], 0..=dtype.precision());
    let spans = lengths.map(|(sign, n)| Span { near: sign * pow2(n), far: sign * pow2(n + 1) });
    let ties =
        [Dtype::Bf16, Dtype::F16, Dtype::F32, Dtype::F64].map(|to| to.precision() as u32 + 1);
    let mut bits = vec![0];
    for band in spans.filter_map(|span| Band::of(dtype, span)) {
        let drawn = (0..PER_LENGTH).map(|turn| {
            let plain = band.draw(&mut random);
            let tie = ties.get(turn % (2 * ties.len()));
            tie.map_or(plain, |&bits| next_to_round(plain, bits, &mut random))
        });
        // The first odd number of each length is the first that some float lacks.
        let [least, last] = band.ends();
        let sizes = drawn.chain([least, least + 1, last]).filter(|size| band.sizes.contains(size));
        bits.extend(sizes.map(|size| band.bits(dtype, size)));
    }
    bits.sort_unstable();
    bits.dedup();
    let mut bins: BTreeMap<Bin, Vec<[u64; 1]>> = BTreeMap::new();
    for bits in bits {
        bins.entry(Axis::Binade.bin(&[dtype.decode(bits)])).or_default().push([bits]);
    }
    Sample::of_bins(op, dtype, bins.into_values())
}

/// At most `count` pairs within two spans, the corners first.
pub(super) fn pairs(
    dtype: Dtype,
    spans: [Span; 2],
    count: usize,
    random: &mut Random,
) -> Vec<[u64; 2]> {
    let [Some(a), Some(b)] = spans.map(|span| Band::of(dtype, span)) else { return Vec::new() };
    let drawn = (4..count).map(|turn| {
        let (x, y) = (a.draw(random), b.draw(random));
        let special = match turn % 6 {
            0 => (next_to_round(x, 1, random), y),
            1 => (x, next_to_round(y, 1, random)),
            2 => (nudge(y, random), y),
            // Nearly a multiple.
            3 => (nudge(x - x % y.max(1), random), y),
            _ => (x, y),
        };
        if a.sizes.contains(&special.0) && b.sizes.contains(&special.1) { special } else { (x, y) }
    });
    let sizes = iproduct!(a.ends(), b.ends()).chain(drawn);
    sizes.map(|(x, y)| [a.bits(dtype, x), b.bits(dtype, y)]).collect()
}
