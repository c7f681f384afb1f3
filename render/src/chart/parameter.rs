//! A curve along a parameter: one column for each step.

use plotters::style::Color;
use ulpwatch_numerics::{Bin, Cell, Curve, Measure, Parameter, Symptom};

use super::canvas;
use super::plot::{self, LEFT, Plot, RIGHT, Trace, joined};
use super::{BLUE, GREY, MARKED, VERMILION, name};
use crate::words;

const TOP: i32 = 28;
const MOST_LABEL_CHARS: usize = 36;

pub fn draw(
    curve: &Curve,
    parameter: &Parameter,
    baseline: Option<&Curve>,
    measure: Measure,
) -> String {
    let edge = |index: i32| {
        LEFT + (i64::from(index) * i64::from(RIGHT - LEFT) / parameter.steps.len() as i64) as i32
    };
    let xs = |bin: Bin| edge(bin.0)..edge(bin.0 + 1).max(edge(bin.0) + 1);
    let trace = |curve: &Curve| {
        let judged = curve.cells.iter().filter(|(_, cell)| cell.n > 0);
        Trace::of(judged.map(|(&bin, cell)| (xs(bin), cell.level(measure))))
    };
    let (run, before) = (trace(curve), baseline.map(trace));
    let label = format!("The largest {} at each step of {}", name(measure), parameter.stress);

    canvas::svg(TOP + plot::HEIGHT + 26, &label, |canvas| {
        let most = before.iter().map(Trace::most).fold(run.most(), f64::max);
        let plot = Plot::new(canvas, TOP, curve.dtype, most);
        let mut legend = vec![(name(measure), BLUE.to_rgba())];
        if let Some(before) = &before {
            plot.area(before, GREY.mix(0.35));
            legend.push(("baseline", GREY.mix(0.35)));
        }
        for (symptom, name, colour) in
            MARKED.into_iter().chain([(Symptom::WrongShape, "wrong shape", VERMILION)])
        {
            let marked =
                curve.cells.iter().filter(|(_, cell)| cell.symptoms.contains_key(&symptom));
            let bands = joined(marked.map(|(&bin, _)| xs(bin)));
            canvas.bars(&bands, plot.top..plot.bottom, colour.mix(0.3));
            legend.extend(bands.first().map(|_| (name, colour.mix(0.3))));
        }
        // Where labels compete for room, those of the worst steps win.
        let badness = |cell: &Cell| {
            (cell.level(Measure::Shape) + cell.level(Measure::NonFinite)) * f64::MAX.sqrt()
                + cell.level(Measure::Scaled)
        };
        let mut cells: Vec<_> = curve.cells.iter().collect();
        cells.sort_by(|a, b| badness(b.1).total_cmp(&badness(a.1)));
        plot.ticks(cells.into_iter().filter_map(|(&bin, _)| {
            let label = words::clip(&words::line(&parameter.step(bin)?.label), MOST_LABEL_CHARS);
            Some((xs(bin).start.midpoint(xs(bin).end), label))
        }));
        plot.frame();
        plot.run(&run);
        canvas.legend((LEFT, 11), &legend);
    })
}
