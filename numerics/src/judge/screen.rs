//! The cheap pass over every result: it proves of most blocks that they hold nothing to record.

use super::assess::{Rules, larger};
use super::block::LANES;
use super::fit::Cubic;
use crate::vector::{Arch, vectorize};
use crate::{Cell, Peak};

/// A block that could beat a peak by no more than this is not looked into. With the fit's own
/// tolerance, that keeps every figure within 0.01 ULP of the plain judge's.
const SLACK_ULP: f64 = 0.002;

/// Upper bounds on the errors of a block in which no result has a symptom.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub ulp: f64,
    scaled: f64,
    aside: f64,
}

impl Bounds {
    /// `None` if a result in `got`, which starts at index `from` of the fit, may have a symptom.
    /// `scale` gives the op's scale for a true value, and never falls as that grows.
    pub fn of(
        arch: Arch,
        rules: &Rules,
        (cubic, from): (&Cubic, usize),
        got: &[f32],
        scale: impl Fn(f64) -> f64,
    ) -> Option<Self> {
        let error = largest_error(arch, cubic, from, got)? + cubic.slack;
        let (low, high) = cubic.bounds(from, got.len());
        let (least, greatest) = cubic.magnitudes(from, got.len());
        let least = (least - cubic.slack).max(0.0);
        let ulp = rules.in_ulps(error, least);
        let scaled = rules.in_ulps(error, least.max(scale(least)));

        let limits = rules.limits;
        let (some_aside, some_measured) = (least < limits.tiny, greatest + error >= limits.tiny);
        let in_range = low - error > f64::from((rules.range.0 as f32).next_down())
            && high + error < f64::from((rules.range.1 as f32).next_up());
        let is_quiet = greatest + error < rules.overflow
            && ulp < limits.lost
            && (!some_aside || ulp <= limits.noise)
            && (!some_measured || in_range);
        let only_if = |some: bool, error: f64| if some { error } else { 0.0 };
        is_quiet.then_some(Self {
            ulp: only_if(some_measured, ulp),
            scaled: only_if(some_measured, scaled),
            aside: only_if(some_aside, ulp),
        })
    }

    pub fn may_beat(&self, cell: &Cell) -> bool {
        let beats = |bound: f64, peak: &Option<Peak>| bound > Peak::bar(peak) + SLACK_ULP;
        beats(self.ulp, &cell.ulp)
            || beats(self.scaled, &cell.scaled)
            || beats(self.aside, &cell.aside)
    }
}

/// The largest distance of a result from the fit, or `None` if one is not finite.
fn largest_error(arch: Arch, cubic: &Cubic, from: usize, got: &[f32]) -> Option<f64> {
    let (chunks, []) = got.as_chunks::<LANES>() else { return None };
    let cubic = *cubic;
    let (error, top_bits) = vectorize(
        arch,
        #[inline(always)]
        move || {
            let mut t: [f64; LANES] = std::array::from_fn(|lane| (from + lane) as f64);
            let mut errors = [0.0; LANES];
            for chunk in chunks {
                for lane in 0..LANES {
                    let error = (f64::from(chunk[lane]) - cubic.at(t[lane])).abs();
                    errors[lane] = larger(error, errors[lane]);
                    t[lane] += LANES as f64;
                }
            }
            // `larger` drops NaN, whose bits are above those of every finite magnitude.
            let top_bits = got.iter().fold(0, |top, got| got.abs().to_bits().max(top));
            (errors.into_iter().fold(0.0, larger), top_bits)
        },
    );
    f32::from_bits(top_bits).is_finite().then_some(error)
}

/// Whether no result has a symptom, or an error above those that `cell` holds. It takes a third of
/// the instructions that assessing them would, and vouches only for ops whose range has no ends.
pub(super) fn adds_nothing(
    arch: Arch,
    rules: Rules,
    (got, want): (&[f64], &[f64]),
    scale: f64,
    cell: &Cell,
) -> bool {
    // No symptom comes of an error that is noise, unless the op is exact.
    let most = if rules.exact { 0.0 } else { rules.limits.noise };
    let [ulp_bar, scaled_bar, aside_bar] =
        [&cell.ulp, &cell.scaled, &cell.aside].map(|peak| Peak::bar(peak).min(most));
    // With no scale the two errors are one, and the loop need not compute the second.
    let has_scale = scale > 0.0;
    let ulp_bar = if has_scale { ulp_bar } else { ulp_bar.min(scaled_bar) };
    let is_quiet = move |got: f64, want: f64, has_scale: bool| {
        let (error, size) = ((got - want).abs(), want.abs());
        let is_aside = larger(got.abs(), size) < rules.limits.tiny;
        let bar = if is_aside { aside_bar } else { ulp_bar };
        let is_close = (error <= bar * rules.ulp(size))
            & (!has_scale | is_aside | (error <= scaled_bar * rules.ulp(larger(size, scale))));
        let is_special = (got == want * f64::INFINITY) | (got.is_nan() & want.is_nan());
        if size < rules.overflow { is_close } else { is_special }
    };
    let results = got.iter().zip(want);
    let others =
        vectorize(
            arch,
            #[inline(always)]
            move || match has_scale {
                true => results
                    .fold(0, |any, (&got, &want)| any | u64::from(!is_quiet(got, want, true))),
                false => results
                    .fold(0, |any, (&got, &want)| any | u64::from(!is_quiet(got, want, false))),
            },
        );
    others == 0 && rules.range == (f64::NEG_INFINITY, f64::INFINITY)
}

/// Whether all results are the same number, or all are NaN.
pub(super) fn is_uniform(arch: Arch, got: &[f32]) -> bool {
    let key = |got: &f32| if got.is_nan() { u32::MAX } else { got.to_bits() };
    let first = got.first().map_or(0, key);
    vectorize(
        arch,
        #[inline(always)]
        || got.iter().fold(0, |differ, got| differ | (key(got) ^ first)) == 0,
    )
}

pub(super) fn all_equal(arch: Arch, got: &[f32], want: &[f64]) -> bool {
    let pairs = got.iter().zip(want);
    vectorize(
        arch,
        #[inline(always)]
        || pairs.fold(0, |differ, (&got, &want)| differ | u64::from(f64::from(got) != want)) == 0,
    )
}
