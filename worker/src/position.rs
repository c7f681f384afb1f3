//! Whether a result depends on its place in a tensor, on the tensor's length, or on the call.
//!
//! A plan's long batches run almost wholly in a kernel's vector body. Here a spread of their inputs
//! goes through the other paths.

use std::collections::HashSet;

use itertools::Itertools;
use ulpwatch_graph::Tensor;
use ulpwatch_numerics::curve::{Evidence, Place};
use ulpwatch_numerics::judge::Judge;
use ulpwatch_numerics::plan::{Batch, Plan, Random, Sample};
use ulpwatch_numerics::{Cell, Curve, Depth, Dtype, Number, Point, Symptom};

use crate::job::Stop;
use crate::session::Session;

/// The inputs of the spread, and the length that the others are held to. No vector leaves a tail.
const BODY: usize = 2048;
/// Each length with its number of calls. One short of a power of two is all tail at that vector
/// width, and has a tail at every narrower one; 1024 is a common size of chunk.
const PATHS: [(usize, usize); 9] =
    [(1, 48), (3, 12), (7, 8), (15, 8), (17, 4), (64, 2), (127, 2), (1023, 2), (2050, 3)];
/// Most bins hold values that no model does. These magnitudes get as many of the first picks as all
/// the rest: those where functions bend, and those up to the limits of 32-bit integers.
const STRATA: [(f64, f64); 3] = [(0.125, 128.0), (1e-7, 2e10), (f64::MIN_POSITIVE, f64::MAX)];

/// Runs a batch, and gives its output.
pub type Run<'a> = &'a dyn Fn(&Batch, &mut Session<'_>) -> Result<Tensor, Stop>;

/// Adds what the other paths show to `curve`. `first` is the first batch of `plan`.
pub fn check(
    (plan, first): (&Plan<'_>, &Batch),
    run: Run<'_>,
    (judge, curve): (&mut Judge<'_>, &mut Curve),
    session: &mut Session<'_>,
) -> Result<(), Stop> {
    // One batch of a full plan covers only a sliver of the curve.
    let quick = Plan::all(plan.op, plan.dtype, Depth::Quick)[0];
    let other = (quick.depth != plan.depth).then(|| quick.batch(0));
    let Batch::Listed(sample) = other.as_ref().unwrap_or(first) else { return Ok(()) };
    // Short calls say nothing of the runtime's throughput.
    let usage = session.usage;
    let mut paths = Paths::new(sample, plan.dtype);
    for (length, calls) in [(BODY, 1)].into_iter().chain(PATHS) {
        match paths.walk(length, calls, &mut |batch| run(batch, session)) {
            Err(Stop::Unsupported(_)) if length == BODY => break,
            Ok(()) | Err(Stop::Unsupported(_)) => {}
            Err(stop) => return Err(stop),
        }
    }
    session.usage = usage;
    paths.record(judge, curve);
    Ok(())
}

/// What one input gave in one place.
#[derive(Clone)]
struct Outcome {
    /// An index into the sample.
    input: usize,
    place: Place,
    bytes: Vec<u8>,
    value: Number,
}

struct Paths<'a> {
    sample: &'a Sample,
    dtype: Dtype,
    spread: Vec<usize>,
    /// In the order in which they came, so those of the body first.
    outcomes: Vec<Outcome>,
    /// The first result that was not the same again, and the one before it.
    unrepeatable: Option<(Outcome, Number)>,
    /// The first result that was not the body's, and the body's.
    displaced: Option<(Outcome, Number)>,
}

impl<'a> Paths<'a> {
    fn new(sample: &'a Sample, dtype: Dtype) -> Self {
        let spread = spread(sample, dtype);
        Self { sample, dtype, spread, outcomes: Vec::new(), unrepeatable: None, displaced: None }
    }

    /// Sends the start of the spread through `calls` tensors of `length`, and repeats one call.
    fn walk(
        &mut self,
        length: usize,
        calls: usize,
        run: &mut dyn FnMut(&Batch) -> Result<Tensor, Stop>,
    ) -> Result<(), Stop> {
        let slots = |call: usize| (call * length..).take(length).map(|slot| slot % BODY);
        let mut run = |call: usize| {
            let inputs: Vec<usize> = slots(call).map(|slot| self.spread[slot]).collect();
            run(&Batch::Listed(self.sample.pick(&inputs))).map(|output| outcomes(&inputs, &output))
        };
        let mut repeated = false;
        for call in 0..calls {
            let got = run(call)?;
            if self.outcomes.is_empty() {
                self.outcomes.clone_from(&got);
            }
            let body = slots(call).map(|slot| &self.outcomes[slot]);
            let changed = differences(&got, body);
            // A call that differs is the one to repeat: that tells the two causes apart.
            if !repeated && (!changed.is_empty() || call + 1 == calls) {
                repeated = true;
                let varied = differences(&run(call)?, got.iter());
                self.unrepeatable = self.unrepeatable.take().or(varied.first().cloned());
                self.outcomes.extend(varied.into_iter().map(|pair| pair.0));
            }
            self.displaced = self.displaced.take().or(changed.first().cloned());
            self.outcomes.extend(changed.into_iter().map(|pair| pair.0));
        }
        Ok(())
    }

    fn record(self, judge: &mut Judge<'_>, curve: &mut Curve) {
        let mut judged = HashSet::new();
        for (index, Outcome { input, place, bytes, .. }) in self.outcomes.iter().enumerate() {
            if judged.insert((input, bytes)) {
                let mut cells = judge.listed(&self.sample.pick(&[*input]), bytes);
                let found = cells.iter_mut().flat_map(|(_, cell)| cell.symptoms.values_mut());
                found.for_each(|evidence| evidence.place = Some(*place));
                // The body's results stand for those that the plan has already counted.
                if index < BODY {
                    curve.add_witnesses(cells);
                } else {
                    curve.add_other_results(cells);
                }
            }
        }
        // Results that vary by themselves cannot show that their place matters.
        let note = (self.unrepeatable.map(|pair| (Symptom::Nondeterministic, pair)))
            .or(self.displaced.map(|pair| (Symptom::PositionDependent, pair)));
        if let Some((symptom, (outcome, other))) = note {
            let one = self.sample.pick(&[outcome.input]);
            let data = self.dtype.write_bits(one.operands().iter().map(|bits| bits[0]));
            let input =
                Tensor { element: self.dtype.into(), shape: vec![one.operands().len()], data };
            let short = |number| match number {
                Number::Float(value) => Number::short(self.dtype, value),
                Number::Int(_) => number,
            };
            let first =
                Point(input.numbers().map(short).collect(), short(outcome.value), short(other));
            let evidence = Evidence { n: 0, first, shape: None, place: Some(outcome.place) };
            let cell = Cell { symptoms: [(symptom, evidence)].into(), ..Cell::default() };
            curve.add_witnesses([(one.blocks()[0].0, cell)]);
        }
    }
}

fn outcomes(inputs: &[usize], output: &Tensor) -> Vec<Outcome> {
    let results = output.data.chunks_exact(output.element.size()).zip(output.numbers());
    let outcome = |(index, (&input, (bytes, value))): (usize, (_, (&[u8], _)))| Outcome {
        input,
        place: Place { index, length: inputs.len() },
        bytes: bytes.into(),
        value,
    };
    inputs.iter().zip(results).enumerate().map(outcome).collect()
}

/// Those of `got` that have other bits than their counterparts, each with that one's value.
fn differences<'a>(
    got: &[Outcome],
    others: impl Iterator<Item = &'a Outcome>,
) -> Vec<(Outcome, Number)> {
    let is_nan = |outcome: &Outcome| outcome.value.get().is_nan();
    let pairs = got.iter().zip(others);
    let differing = pairs.filter(|(a, b)| a.bytes != b.bytes && !(is_nan(a) && is_nan(b)));
    differing.map(|(a, b)| (a.clone(), b.value)).collect()
}

/// [`BODY`] indices into `sample`, so ordered that however few are taken they cover the curve.
fn spread(sample: &Sample, dtype: Dtype) -> Vec<usize> {
    let stratum = |at: usize| {
        let sizes = || sample.operands().iter().map(|bits| dtype.decode(bits[at]).abs());
        STRATA.iter().position(|(least, most)| sizes().all(|size| (least..=most).contains(&&size)))
    };
    let strata =
        sample.blocks().iter().map(|block| &block.1).into_group_map_by(|r| stratum(r.start));
    // Counting with the bits reversed halves the widest gap at every step.
    let ranked = strata.iter().flat_map(|(stratum, blocks)| {
        let order = (0..blocks.len()).sorted_by_key(|at| at.reverse_bits());
        order.enumerate().map(move |(rank, at)| ((rank, stratum), blocks[at]))
    });
    let blocks = ranked.sorted_by_key(|ranked| ranked.0).map(|ranked| ranked.1);
    let mut random = Random::new(0);
    let picks = blocks.cycle().map(|block| block.start + random.below(block.len() as u64) as usize);
    picks.take(BODY).collect()
}
