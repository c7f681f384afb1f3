//! The search for the exact onsets of a quick curve's findings.
//!
//! A fault often begins with scattered inputs, so bisection would miss its start. The search tries
//! every input from the sampled onset towards zero, until a whole bin's worth is clean. f64
//! has too many inputs for that, so there it looks below the onset in ever finer steps.

use std::collections::BTreeSet;

use super::line::sign_bit;
use super::{Batch, Sample};
use crate::{Curve, Dtype, Severity, diagnose};

const BATCH_LEN: u32 = 1 << 18;
/// The inputs in one bin.
const CLEAN_LEN: u32 = 1 << 21;
/// Bounds the cost where a fault is scattered thinly over many binades: 67 million inputs.
const MOST_BATCHES: usize = 256;
/// Each round in f64 takes 2^this many steps, which together span one step of the round before.
const F64_ROUND_BITS: u32 = 5;
/// The first round spans 2^this many patterns: 8 binades, more than the plan's widest gap.
const F64_FIRST_SPAN_BITS: u32 = 55;

#[derive(Default)]
pub struct OnsetSearch {
    tried: BTreeSet<u32>,
    rounds: u32,
}

impl OnsetSearch {
    /// The batches to try next, given the curve with all that was found so far. None ends it.
    pub fn next_batches(&mut self, curve: &Curve) -> Vec<Batch> {
        let findings = diagnose::findings(curve);
        let onsets = findings.iter().filter_map(|f| Some((f.onset?.get(), f.severity)));
        let onsets = onsets.filter(|(onset, _)| onset.is_finite() && *onset != 0.0);
        if curve.dtype == Dtype::F64 {
            let grave = onsets.filter(|(_, severity)| *severity > Severity::Note);
            return self.finer(grave.map(|(onset, _)| onset.to_bits())).into_iter().collect();
        }
        let mut batches = Vec::new();
        for (onset, severity) in onsets {
            let bits = Dtype::F32.encode(onset) as u32;
            let reach = if severity == Severity::Note { BATCH_LEN } else { CLEAN_LEN };
            let lowest = bits.saturating_sub(reach).max(bits & 1 << 31);
            for index in (lowest / BATCH_LEN..=bits / BATCH_LEN).rev() {
                if self.tried.len() < MOST_BATCHES && self.tried.insert(index) {
                    let len = BATCH_LEN as usize;
                    batches.push(Batch::Consecutive { start: index * BATCH_LEN, len });
                }
            }
        }
        batches
    }

    fn finer(&mut self, onsets: impl Iterator<Item = u64>) -> Option<Batch> {
        self.rounds += 1;
        let shift = F64_FIRST_SPAN_BITS.checked_sub(self.rounds * F64_ROUND_BITS)?;
        let below = |onset: u64| {
            let sign = onset & sign_bit(Dtype::F64);
            (1..=1 << F64_ROUND_BITS).map(move |n| sign | (onset - sign).saturating_sub(n << shift))
        };
        let bits: Vec<u64> = onsets.flat_map(below).collect();
        (!bits.is_empty()).then(|| Batch::Listed(Sample::line(Dtype::F64, bits)))
    }
}
