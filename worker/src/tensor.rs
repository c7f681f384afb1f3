//! The sweep of one row op along what stresses it.

use ulpwatch_graph::cases::{RowCase, Trial};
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
        let (steps, trials): (Vec<_>, Vec<_>) = self.case.steps(self.dtype).into_iter().unzip();
        let mut curve = steps::empty_curve(self.dtype, self.case.stress, steps);
        for (bin, trial) in (0..).map(Bin).zip(trials) {
            let cell = measure(&curve, bin, trial, session)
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
    mut trial: Trial,
    session: &mut Session<'_>,
) -> Result<Cell, Stop> {
    let truth = trial.truth().map_err(|error| Stop::Unsupported(error.to_string()))?;
    let (program, inputs) = (steps::program(&trial.graph), trial.inputs.iter().collect::<Vec<_>>());
    let mut call = || steps::run(session, &program, &inputs).map(|outputs| steps::values(&outputs));
    let (got, again) = (call()?, call()?);
    let mut cell = steps::judge(curve, bin, &got, &truth);
    if let Some((count, first)) = steps::differences(&got, &again) {
        cell.merge(Cell { n: 0, ..steps::judge(curve, bin, &again, &truth) }, &curve.axis);
        cell.symptoms.values_mut().for_each(|evidence| evidence.n = evidence.n.min(cell.n));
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
