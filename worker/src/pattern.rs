//! The sweep of one pattern and its near misses, with the optimiser on and off.
//!
//! A graph can be unstable as written, through no fault of the runtime. So a set of inputs on which
//! the optimised graph errs counts only if the same runtime is sound on it with its optimiser off,
//! and the true outputs are not at the mercy of the inputs' last bits.

use ulpwatch_graph::cases::{Pattern, Trial, Truth, Variant, input_sets};
use ulpwatch_graph::{Graph, Tensor, Unchained};
use ulpwatch_numerics::{
    Bin, Cell, Curve, Dtype, FailureKind, Finding, Fusion, Measure, Stress, Symptom,
};
use ulpwatch_runners::Program;

use crate::job::{Job, Stop};
use crate::repro::{self, Example};
use crate::session::Session;
use crate::steps;

/// The optimiser is blamed only for an error this many times that of the graph without it.
const OPTIMISER_GROWTH: f64 = 4.0;

pub struct PatternJob {
    pub pattern: Pattern,
    pub dtype: Dtype,
    /// Whether the runner can turn its optimiser off. If not, off means node by node.
    pub has_switch: bool,
}

/// One set of inputs, and what came of it with the optimiser on.
struct Attempt {
    label: String,
    inputs: Vec<Tensor>,
    truth: Truth,
    got: Result<Vec<f64>, Stop>,
}

impl Job for PatternJob {
    fn name(&self) -> &str {
        &self.pattern.name
    }

    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn parts(&self) -> usize {
        1
    }

    fn reproduce(&self, finding: &Finding, session: &mut Session<'_>) -> Option<Example> {
        let variants = self.pattern.variants(self.dtype).into_iter();
        let variants = variants.filter(|variant| repro::may_be_at(finding, &variant.step));
        let trials = variants.flat_map(|Variant { graph, .. }| {
            input_sets(&graph)
                .into_iter()
                .map(move |(_, inputs)| Trial { graph: graph.clone(), inputs })
        });
        trials.filter_map(|trial| Example::of(trial, self.dtype, finding)).find(|example| {
            let is_right = |off: Vec<f64>| example.admits(off.into_iter().map(Into::into));
            example.shows(finding, session)
                && self
                    .unoptimised(&example.program.graph, &example.inputs, session)
                    .is_ok_and(is_right)
        })
    }

    fn measure(&self, _: usize, session: &mut Session<'_>) -> Result<Curve, Stop> {
        let variants = self.pattern.variants(self.dtype).into_iter();
        let (steps, graphs): (Vec<_>, Vec<_>) = variants.map(|v| (v.step, v.graph)).unzip();
        let mut curve = steps::empty_curve(self.dtype, Stress::Fusion, steps);
        for (bin, graph) in (0..).map(Bin).zip(&graphs) {
            let cell = self
                .variant(&curve, bin, graph, session)
                .or_else(|stop| steps::stopped(&curve, bin, stop))?;
            let is_refused = cell.symptoms.contains_key(&Symptom::Unsupported);
            curve.cells.insert(bin, cell);
            // A runtime that lacks the pattern itself has no rewrite of it to mislead.
            if is_refused && bin == Bin(0) {
                break;
            }
        }
        steps::finish(curve)
    }
}

impl PatternJob {
    fn variant(
        &self,
        curve: &Curve,
        bin: Bin,
        graph: &Graph,
        session: &mut Session<'_>,
    ) -> Result<Cell, Stop> {
        let (attempts, kernels) = optimised(graph, session)?;
        let limits = self.dtype.limits();
        let is_within =
            |cell: &Cell, limit| cell.symptoms.is_empty() && cell.level(Measure::Scaled) <= limit;
        let (mut cell, mut compared) = (Cell::default(), false);
        let mut mismatch = None;
        for (index, Attempt { label, inputs, truth, got }) in attempts.into_iter().enumerate() {
            let on = got.as_ref().map(|got| steps::judge(curve, bin, got, &truth));
            let is_quiet = on.as_ref().is_ok_and(|on| is_within(on, limits.noise));
            // Bits are compared on every set for the pattern itself, and on one for a near miss.
            let is_needed = !is_quiet || index == 0 || bin == Bin(0);
            let off = is_needed.then(|| self.unoptimised(graph, &inputs, session).ok()).flatten();
            if let (Ok(got), Some(off)) = (&got, &off) {
                compared = true;
                let first = |(count, at): (u64, usize)| (count, [got[at], truth.want[at]]);
                mismatch = mismatch.or(steps::differences(got, off).map(first));
            }
            let judged = |got: Vec<f64>| steps::judge(curve, bin, &got, &truth);
            let is_sound = |cell: Cell| is_within(&cell, limits.sound);
            // Error that the kernels have with the optimiser off too is for their own cases to find.
            let is_better = |off: &Cell| {
                let error = off.level(Measure::Scaled) * OPTIMISER_GROWTH;
                !on.as_ref().is_ok_and(|on| is_within(on, error))
            };
            if is_quiet
                || (off.map(judged).filter(is_better).is_some_and(is_sound)
                    && Truth::nudged(graph, &inputs).map(judged).is_ok_and(is_sound))
            {
                let on = on.map_err(Stop::clone)?;
                if cell.remark.is_none() && on.shows(Measure::Scaled) {
                    cell.remark = Some(format!("It shows on {label}."));
                }
                cell.merge(on, &curve.axis);
            }
        }
        if let Some((count, first)) = mismatch {
            let count = count.min(cell.n);
            steps::mark(&mut cell, (curve, bin), Symptom::FusionMismatch, count, first);
        }
        let fired = kernels.as_ref().map(|kernels| kernels.len() < graph.nodes.len());
        let kernels = kernels.filter(|_| fired == Some(true)).unwrap_or_default();
        cell.fusion =
            compared.then(|| Fusion { identical: mismatch.is_none(), fired, kernels }.into());
        Ok(cell)
    }

    fn unoptimised(
        &self,
        graph: &Graph,
        inputs: &[Tensor],
        session: &mut Session<'_>,
    ) -> Result<Vec<f64>, Stop> {
        if self.has_switch {
            let program = Program { optimise: false, ..steps::program(graph) };
            return steps::results(session, &program, inputs);
        }
        let mut nodes =
            Unchained::new(graph, inputs).map_err(|error| Stop::Unsupported(error.to_string()))?;
        let program = steps::program(&nodes.graph);
        for _ in 0..nodes.runs {
            let inputs: Vec<_> =
                nodes.graph.inputs.iter().map(|port| nodes.tensor(&port.name)).collect();
            nodes.feed(steps::run(session, &program, &inputs)?);
        }
        Ok(steps::values(graph.outputs.iter().map(|port| nodes.tensor(&port.name))))
    }
}

/// Runs every set of inputs with the optimiser on, up to the first with a wrong shape. Also
/// gives the kernels that ran, if the runtime can tell.
fn optimised(
    graph: &Graph,
    session: &mut Session<'_>,
) -> Result<(Vec<Attempt>, Option<Vec<String>>), Stop> {
    let program = Program { trace: true, ..steps::program(graph) };
    let kernels = session.prepare(&program)?;
    let mut attempts: Vec<Attempt> = Vec::new();
    for (label, inputs) in input_sets(graph) {
        // ONNX leaves some results undefined, such as a cast of too large a value.
        let Ok(truth) = Truth::of(graph, &inputs) else { continue };
        let got = match steps::results(session, &program, &inputs) {
            // However unstable a graph is, it is no reason to die.
            Err(stop) if stop.failure_kind() != Some(FailureKind::WrongShape) => return Err(stop),
            got => got,
        };
        if attempts.push_mut(Attempt { label, inputs, truth, got }).got.is_err() {
            break;
        }
    }
    Ok((attempts, kernels))
}
