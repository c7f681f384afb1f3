//! The search for the exact onsets of a quick curve's findings.
//!
//! A fault often begins with scattered inputs, so bisection would miss its start. The search tries
//! every input from the sampled onset towards zero, until a whole bin's worth is clean.

use std::collections::BTreeSet;

use super::Batch;
use crate::{Curve, Dtype, Severity, diagnose};

const BATCH_LEN: u32 = 1 << 18;
/// The inputs in one bin.
const CLEAN_LEN: u32 = 1 << 21;
/// Bounds the cost where a fault is scattered thinly over many binades: 67 million inputs.
const MOST_BATCHES: usize = 256;

#[derive(Default)]
pub struct OnsetSearch {
    tried: BTreeSet<u32>,
}

impl OnsetSearch {
    /// The batches to try next, given the curve with all that was found so far. None ends it.
    pub fn next_batches(&mut self, curve: &Curve) -> Vec<Batch> {
        let mut batches = Vec::new();
        for finding in diagnose::findings(curve) {
            let Some(onset) = finding.onset.map(|onset| onset.get()) else { continue };
            if !onset.is_finite() || onset == 0.0 {
                continue;
            }
            let bits = Dtype::F32.encode(onset) as u32;
            let reach = if finding.severity == Severity::Note { BATCH_LEN } else { CLEAN_LEN };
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
}
