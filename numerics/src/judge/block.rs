//! Judges a block of results from one bin, and records the worst of them in its cell.

use strum::VariantArray;

use super::assess::{Assessment, Rules, bit, larger};
use crate::curve::Evidence;
use crate::diagnose::Shape;
use crate::vector::{Arch, vectorize};
use crate::{Axis, Cell, Peak, Point, Symptom};

/// Errors below this are within the precision of the fast judge, and get no witness.
const NEGLIGIBLE_ULP: f64 = 0.005;

/// Independent accumulators in a reduction: enough to fill four AVX-512 registers.
pub(super) const LANES: usize = 32;

/// The assessments of a block, a column for each field.
#[derive(Default)]
pub(crate) struct Block {
    ulp: Vec<f64>,
    scaled: Vec<f64>,
    symptoms: Vec<u32>,
}

/// Where a block's results came from. Results are in order of distance from the axis' origin.
pub(crate) struct Source<'a> {
    pub axis: &'a Axis,
    pub got: &'a [f64],
    pub want: &'a [f64],
    /// How many alike results each one stands for.
    pub weight: u64,
    /// How many wrong results to look at for their shape.
    pub shapes: usize,
    /// The witness at an index, and its assessment if `want` was only an approximation.
    pub witness: &'a dyn Fn(usize) -> (Point, Option<Assessment>),
}

impl Block {
    /// `scale` gives the scale and the allowance, from a result's index and true value.
    #[inline(always)]
    pub fn assess(
        &mut self,
        arch: Arch,
        rules: Rules,
        (got, want): (&[f64], &[f64]),
        scale: impl Fn(usize, f64) -> (f64, f64),
    ) {
        let len = got.len();
        self.ulp.resize(len, 0.0);
        self.scaled.resize(len, 0.0);
        self.symptoms.resize(len, 0);
        let (ulp, scaled) = (&mut self.ulp[..], &mut self.scaled[..]);
        let symptoms = &mut self.symptoms[..];
        vectorize(
            arch,
            #[inline(always)]
            move || {
                let results = got.iter().zip(want).enumerate();
                let columns = ulp.iter_mut().zip(scaled).zip(symptoms);
                for ((at, (&got, &want)), ((ulp, scaled), symptoms)) in results.zip(columns) {
                    let assessed = rules.assess_allowing(got, want, scale(at, want));
                    (*ulp, *scaled, *symptoms) = (assessed.ulp, assessed.scaled, assessed.symptoms);
                }
            },
        );
    }

    /// Takes assessments that were made one by one.
    pub fn set(&mut self, assessments: impl Iterator<Item = Assessment>) {
        let fields = assessments.map(|each| (each.ulp, each.scaled, each.symptoms));
        (self.ulp, self.scaled, self.symptoms) = fields.collect();
    }

    /// Replaces each assessment by what `revise` makes of it and its index.
    pub fn revise(&mut self, revise: impl Fn(usize, Assessment) -> Assessment) {
        for at in 0..self.ulp.len() {
            let (ulp, scaled, symptoms) = (self.ulp[at], self.scaled[at], self.symptoms[at]);
            let new = revise(at, Assessment { ulp, scaled, symptoms });
            (self.ulp[at], self.scaled[at], self.symptoms[at]) =
                (new.ulp, new.scaled, new.symptoms);
        }
    }

    pub fn record(&self, arch: Arch, source: &Source<'_>, cell: &mut Cell) {
        let (worst, present) = vectorize(
            arch,
            #[inline(always)]
            || {
                let worst = [
                    greatest(&self.ulp, 1.0),
                    greatest(&self.scaled, 1.0),
                    greatest(&self.ulp, -1.0),
                ];
                (worst, self.symptoms.iter().fold(0, |all, symptoms| all | symptoms))
            },
        );
        cell.n += self.ulp.len() as u64 * source.weight;
        offer(&mut cell.ulp, &self.ulp, worst[0], |exact| exact.ulp, source);
        offer(&mut cell.scaled, &self.scaled, worst[1], |exact| exact.scaled, source);
        offer(&mut cell.aside, &self.ulp, -worst[2], |exact| exact.ulp, source);
        for &symptom in Symptom::VARIANTS.iter().filter(|&&symptom| present & bit(symptom) != 0) {
            if let Some(evidence) = self.evidence(arch, symptom, source) {
                cell.add(symptom, evidence, source.axis);
            }
        }
    }

    fn evidence(&self, arch: Arch, symptom: Symptom, source: &Source<'_>) -> Option<Evidence> {
        let has = move |symptoms: &u32| symptoms & bit(symptom) != 0;
        let count: u32 = vectorize(
            arch,
            #[inline(always)]
            || self.symptoms.iter().map(|symptoms| u32::from(has(symptoms))).sum(),
        );
        let first = self.symptoms.iter().position(has)?;
        let affected = (first..self.symptoms.len()).filter(|&at| has(&self.symptoms[at]));
        let shaped =
            if matches!(symptom, Symptom::Lost | Symptom::Tail) { source.shapes } else { 0 };
        let shapes = affected.take(shaped).map(|at| {
            let before = at.checked_sub(1).map(|before| source.got[before]);
            Shape::of(source.got[at], source.want[at], before)
        });
        Some(Evidence {
            place: None,
            n: u64::from(count) * source.weight,
            first: (source.witness)(first).0,
            shape: shapes.reduce(Shape::merge),
        })
    }
}

impl Peak {
    /// The error that a result must reach to take `slot`.
    pub(super) fn bar(slot: &Option<Self>) -> f64 {
        slot.as_ref().map_or(NEGLIGIBLE_ULP, Self::error)
    }
}

/// The greatest of `sign * value`, and at least 0.
#[inline(always)]
fn greatest(values: &[f64], sign: f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane = larger(sign * value, *lane);
        }
    }
    rest.iter().map(|value| sign * value).chain(lanes).fold(0.0, larger)
}

/// Makes the result with `error` in `column` the peak in `slot`, if it beats what is there.
fn offer(
    slot: &mut Option<Peak>,
    column: &[f64],
    error: f64,
    field: fn(Assessment) -> f64,
    source: &Source<'_>,
) {
    if error.abs() < Peak::bar(slot) {
        return;
    }
    if let Some(at) = column.iter().position(|&other| other == error) {
        let (point, exact) = (source.witness)(at);
        // On the very edge of being set aside, the exact assessment may be of the other sort.
        let error = exact.map(field).filter(|exact| exact * error > 0.0).unwrap_or(error);
        Peak(error.abs().min(f64::MAX), point).offer(slot, source.axis);
    }
}
