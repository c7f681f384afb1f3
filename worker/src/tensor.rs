//! The sweep of one row op along what stresses it.

use ulpwatch_graph::cases::{RowCase, Trial, Truth};
use ulpwatch_numerics::{Bin, Cell, Curve, Dtype, Finding, Symptom};

use crate::job::{Job, Stop};
use crate::repro::{self, Example};
use crate::session::Session;
use crate::steps;

pub struct RowJob {
    pub case: RowCase,
    pub dtype: Dtype,
}

impl Job for RowJob {
    fn name(&self) -> &str {
        &self.case.name
    }

    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn parts(&self) -> usize {
        1
    }

    fn reproduce(&self, finding: &Finding, session: &mut Session<'_>) -> Option<Example> {
        let steps = self.case.steps(self.dtype).into_iter();
        steps.filter(|(step, _)| repro::may_be_at(finding, step)).find_map(|(_, trial)| {
            Example::of(trial, self.dtype, finding)
                .filter(|example| example.shows(finding, session))
        })
    }

    fn measure(&self, _: usize, session: &mut Session<'_>) -> Result<Curve, Stop> {
        let (mut steps, mut trials): (Vec<_>, Vec<_>) =
            self.case.steps(self.dtype).into_iter().unzip();
        let truths: Vec<_> = trials.iter_mut().map(Trial::truth).collect();
        // An exact op has no intermediate to overflow, so its working range is everything.
        for (step, truth) in steps.iter_mut().zip(&truths) {
            step.working |= truth.as_ref().is_ok_and(|truth| truth.expected().exact);
        }
        let mut curve = steps::empty_curve(self.dtype, self.case.stress, steps);
        for ((bin, trial), truth) in (0..).map(Bin).zip(&trials).zip(truths) {
            let cell = truth
                .map_err(|error| Stop::Unsupported(error.to_string()))
                .and_then(|truth| measure(&curve, bin, (trial, &truth), session))
                .or_else(|stop| steps::stopped(&curve, bin, stop))?;
            curve.cells.insert(bin, cell);
        }
        steps::finish(curve)
    }
}

/// Runs the step twice: sums that threads share out are what varies between calls.
fn measure(
    curve: &Curve,
    bin: Bin,
    (trial, truth): (&Trial, &Truth),
    session: &mut Session<'_>,
) -> Result<Cell, Stop> {
    let program = steps::program(&trial.graph);
    let mut call = || steps::results(session, &program, &trial.inputs);
    let (got, again) = (call()?, call()?);
    let mut cell = steps::judge(curve, bin, &got, truth);
    if let Some((count, first)) = steps::differences(&got, &again) {
        cell.add_other_results(steps::judge(curve, bin, &again, truth), &curve.axis);
        steps::mark(
            &mut cell,
            (curve, bin),
            Symptom::Nondeterministic,
            count,
            [again[first], truth.want[first]],
        );
    }
    Ok(cell)
}
