//! The kind of fault that lost results along a parameter point to.

use itertools::Itertools;

use super::patch::Spot;
use crate::{Dtype, Kind, Measure, Parameter, Stress};

/// With fewer bits right than this, results are wrong and not merely coarse. bf16 has 8.
const MIN_EFFECTIVE_BITS: f64 = 3.0;
/// A finding names this many steps.
const NAMED_STEPS: usize = 4;

pub(super) fn classify(
    dtype: Dtype,
    parameter: &Parameter,
    spots: &[Spot<'_>],
) -> (Kind, Option<String>) {
    // Scaled error is in ULPs, so each doubling of it is one bit less.
    let bits =
        |spot: &Spot<'_>| f64::from(dtype.precision()) - spot.cell.level(Measure::Scaled).log2();
    let onset_bits = spots.first().map_or(0.0, bits);
    let is_coarse = onset_bits >= MIN_EFFECTIVE_BITS;
    // Rounding errs both ways, and by the same share at every step. A wrong formula does neither.
    let shapes = spots.iter().filter_map(|spot| spot.evidence.shape);
    let errs_both_ways = shapes.reduce(super::Shape::merge).is_some_and(|all| all.straddles());
    let is_steady = spots.len() > 1 && spots.iter().all(|spot| bits(spot) >= MIN_EFFECTIVE_BITS);
    let effective =
        |bits: f64| format!("Results have about {bits:.0} effective bits of {}", dtype.precision());
    match parameter.stress {
        Stress::Fusion => (Kind::BadFusion, steps(parameter, spots)),
        _ if is_steady && errs_both_ways && spots[0].bin.0 <= 1 => {
            (Kind::ReducedPrecision, Some(format!("{}.", effective(onset_bits))))
        }
        Stress::Length if is_coarse && spots[0].bin.0 > 1 => {
            (Kind::ReducedPrecision, Some(format!("{} at the onset.", effective(onset_bits))))
        }
        Stress::Offset if spots[0].bin.0 > 0 => (Kind::Cancellation, None),
        _ if is_steady && errs_both_ways => {
            (Kind::ReducedPrecision, Some(format!("{}.", effective(onset_bits))))
        }
        _ => (Kind::WrongValue, steps(parameter, spots)),
    }
}

/// Names the affected steps, where they are several and form no range.
pub(super) fn steps(parameter: &Parameter, spots: &[Spot<'_>]) -> Option<String> {
    let labels = spots.iter().filter_map(|spot| parameter.step(spot.bin)).map(|step| &step.label);
    let others: Vec<_> = labels.dedup().skip(1).collect();
    if parameter.stress.is_quantity() || others.is_empty() {
        return None;
    }
    let named = others.iter().take(NAMED_STEPS).join("; ");
    Some(match others.len().saturating_sub(NAMED_STEPS) {
        0 => format!("Also at: {named}."),
        more => format!("Also at: {named}; and {more} more."),
    })
}
