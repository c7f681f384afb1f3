//! Groups the bins of a curve into patches: one symptom, on one side, in one stretch of the axis.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::axis::BINS_PER_BINADE;
use crate::curve::Evidence;
use crate::{Axis, Bin, Cell, Curve, Symptom};

/// Stretches further apart than this are taken for separate faults. Within it, a fault that hits
/// only some inputs may well skip bins.
const SEPARATE: u32 = 8 * BINS_PER_BINADE as u32;
/// A fault that is scattered over the whole axis must not become hundreds of findings.
const MOST_STRETCHES: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub bin: Bin,
    pub cell: &'a Cell,
    pub evidence: &'a Evidence,
}

pub(super) struct Patch<'a> {
    pub symptom: Symptom,
    pub spots: Vec<Spot<'a>>,
}

/// All patches, in the order of their symptoms.
pub(super) fn patches(curve: &Curve) -> Vec<Patch<'_>> {
    let mut groups: BTreeMap<(Symptom, i32), Vec<Spot<'_>>> = BTreeMap::new();
    for (&bin, cell) in &curve.cells {
        for (&symptom, evidence) in &cell.symptoms {
            let symptom =
                if symptom == Symptom::FlushedInput { Symptom::Underflow } else { symptom };
            let group = groups.entry((symptom, curve.axis.side(bin))).or_default();
            group.push(Spot { bin, cell, evidence });
        }
    }
    for side in -1..=1 {
        fold_chance_zeros(&mut groups, side);
    }
    let split = |((symptom, _), spots)| {
        stretches(curve, spots).into_iter().map(move |spots| Patch { symptom, spots })
    };
    groups.into_iter().flat_map(split).collect()
}

/// Wrong values hit zero now and then. Zero is a fault of its own only where it takes over a bin.
fn fold_chance_zeros(groups: &mut BTreeMap<(Symptom, i32), Vec<Spot<'_>>>, side: i32) {
    let by_chance = |spot: &Spot<'_>| spot.evidence.n < spot.cell.count(Symptom::Lost);
    let key = (Symptom::Zero, side);
    if groups.get(&key).is_some_and(|zeros| zeros.iter().all(by_chance)) {
        let zeros = groups.remove(&key).unwrap_or_default();
        let lost = groups.entry((Symptom::Lost, side)).or_default();
        lost.extend(zeros);
        lost.sort_by_key(|spot| spot.bin);
    }
}

/// Cuts `spots` at their widest gaps.
fn stretches<'a>(curve: &Curve, mut spots: Vec<Spot<'a>>) -> Vec<Vec<Spot<'a>>> {
    if curve.axis != Axis::Binade {
        return vec![spots];
    }
    let gap = |at: usize| curve.axis.gap(curve.dtype, spots[at].bin, spots[at - 1].bin);
    let mut cuts: Vec<usize> = (1..spots.len()).filter(|&at| gap(at) > Some(SEPARATE)).collect();
    cuts.sort_by_key(|&at| Reverse(gap(at)));
    cuts.truncate(MOST_STRETCHES - 1);
    cuts.sort_by_key(|&at| Reverse(at));
    let mut stretches: Vec<_> = cuts.into_iter().map(|at| spots.split_off(at)).collect();
    stretches.push(spots);
    stretches.sort_by_key(|stretch| stretch[0].bin.0.unsigned_abs());
    stretches
}
