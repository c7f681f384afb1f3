//! When a bin has regressed.

use std::collections::BTreeSet;

use strum::VariantArray;

use crate::finding::Site;
use crate::{Cell, Curve, Measure, Peak, Symptom};

/// A count may grow by a tenth: an onset that moves by a few inputs is not news.
const COUNT_GROWTH: f64 = 1.1;
/// Healthy kernels change their error by up to this factor when they change their polynomial.
const ERROR_GROWTH: f64 = 4.0;
/// Once half the digits are gone, less growth is tolerated.
const LOST_GROWTH: f64 = 2.0;

/// The sites at which `new` is worse than `old`, a curve of the same depth and revision.
pub(super) fn regressions(old: &Curve, new: &Curve) -> BTreeSet<Site> {
    let pairs = new.cells.iter().filter_map(|(bin, cell)| Some((*bin, old.cells.get(bin)?, cell)));
    let mut sites = BTreeSet::new();
    for (bin, before, now) in pairs {
        let worse = Measure::VARIANTS.iter().filter(|&&m| regresses(new, m, before, now));
        sites.extend(worse.map(|&measure| Site(bin, measure)));
    }
    sites
}

pub(super) fn regresses(curve: &Curve, measure: Measure, old: &Cell, new: &Cell) -> bool {
    let limits = curve.dtype.limits();
    let (before, now) = (old.level(measure), new.level(measure));
    // Results that had no error to measure and now have one. A mild error there is a fix.
    let revealed = (unmeasured(old) - unmeasured(new)).max(0.0);
    match measure {
        Measure::NonFinite | Measure::Special => now > before * COUNT_GROWTH,
        Measure::Shape | Measure::Unsupported => new.shows(measure) && !old.shows(measure),
        // A fusion that is new, or another than before, never promised the chain's bits.
        Measure::Mismatch => {
            old.fusion.as_ref().zip(new.fusion.as_ref()).is_some_and(|(was, is)| {
                was.fired == Some(true)
                    && was.kernels == is.kernels
                    && was.identical
                    && !is.identical
            })
        }
        Measure::Ulp if curve.axis.parameter().is_some() => false,
        Measure::OutOfRange => now > (before + revealed) * COUNT_GROWTH,
        Measure::Scaled => {
            let grew = revealed == 0.0 && now > before * ERROR_GROWTH && now > limits.noise;
            grew || (now >= before * LOST_GROWTH && now >= limits.lost)
        }
        Measure::Ulp => {
            let aside = old.aside.as_ref().map_or(0.0, Peak::error);
            let was_sound = revealed == 0.0 && before.max(aside) <= limits.sound;
            was_sound && now >= limits.lost
        }
        Measure::Aside => false,
    }
}

/// Up to a constant, how many of a bin's results say nothing of the kernel's accuracy. Those that
/// a pattern's control ruled out are missing from the count of results.
pub(super) fn unmeasured(cell: &Cell) -> f64 {
    let blind = [
        Symptom::WrongShape,
        Symptom::Nan,
        Symptom::Inf,
        Symptom::FlushedInput,
        Symptom::EarlyOverflow,
    ];
    blind.into_iter().map(|symptom| cell.count(symptom) as f64).sum::<f64>() - cell.n as f64
}
