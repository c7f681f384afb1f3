//! Error against one input, on a signed logarithmic axis.

use std::ops::Range;

use itertools::Itertools;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};
use ulpwatch_numerics::dtype::pow2;
use ulpwatch_numerics::{Bin, Cell, Curve, Dtype, Measure, Number, Peak, Symptom};

use super::canvas::{self, Canvas, INK, text_width};
use super::plot::{self, LEFT, Plot, RIGHT, Trace, joined};
use super::scale::{LogScale, decade};
use super::{BLUE, GREEN, GREY, MARKED, VERMILION};

/// The magnitudes that are drawn to scale. Those below and above get the room of a few binades.
const CORE: Range<f64> = pow2(-10)..pow2(20);
const BELOW_CORE: f64 = 4.0;
const ABOVE_CORE: f64 = 6.0;

/// The width of the column that each of zero, the infinities and NaN has to itself.
const SLOT: i32 = 6;
/// NaN stands apart, at the right.
const NAN_ROOM: i32 = 30;
const CENTRE: i32 = (LEFT + RIGHT - NAN_ROOM) / 2;
const FINITE_WIDTH: i32 = CENTRE - LEFT - 2 * SLOT;

const LEGEND_HEIGHT: i32 = 26;
const LANE_HEIGHT: i32 = 16;

struct InputAxis(LogScale);

/// Where one symptom shows, as a row above the plot.
struct Lane {
    symptom: Symptom,
    name: &'static str,
    colour: RGBColor,
    now: Vec<Range<i32>>,
    before: Vec<Range<i32>>,
}

pub fn draw(curve: &Curve, baseline: Option<&Curve>, measure: Measure) -> String {
    let axis = InputAxis::of(curve.dtype);
    let error = |cell: &Cell| {
        // A bin with no error is exact, unless its results were no numbers at all.
        let no_numbers = [Symptom::Nan, Symptom::Inf, Symptom::Special, Symptom::EarlyOverflow];
        let exact = !no_numbers.iter().any(|symptom| cell.symptoms.contains_key(symptom));
        cell.peak(measure).map(Peak::error).or(exact.then_some(0.0))
    };
    let run = axis.trace(curve, error);
    let before = baseline.map(|baseline| axis.trace(baseline, error));
    let aside =
        |cell: &Cell| cell.aside.as_ref().filter(|_| measure == Measure::Ulp).map(Peak::error);
    let aside = axis.trace(curve, aside);
    let most = before.iter().chain([&run, &aside]).map(Trace::most).fold(0.0, f64::max);

    let lanes = MARKED
        .into_iter()
        .chain([(Symptom::Zero, "zero", GREEN), (Symptom::Lost, "lost", VERMILION)]);
    let lanes = lanes.map(|(symptom, name, colour)| {
        let before = baseline.map(|baseline| axis.showing(baseline, symptom)).unwrap_or_default();
        Lane { symptom, name, colour, now: axis.showing(curve, symptom), before }
    });
    let lanes = lanes.filter(|lane| !lane.now.is_empty() || !lane.before.is_empty()).collect_vec();
    let top = LEGEND_HEIGHT + LANE_HEIGHT * lanes.len() as i32 + 4;

    let label = format!("The largest {} by input, in {}", super::name(measure), curve.dtype);
    canvas::svg(top + plot::HEIGHT + 46, &label, |canvas| {
        let plot = Plot::new(canvas, top, curve.dtype, most);
        mark_working_range(canvas, &plot, &axis.working(curve));
        for (lane, row) in lanes.iter().zip(0..) {
            lane.draw(canvas, &plot, LEGEND_HEIGHT + LANE_HEIGHT * row);
            lane.mark_onsets(canvas, &axis, curve, LEGEND_HEIGHT + LANE_HEIGHT * row);
        }
        plot.ticks(axis.ticks(curve.dtype));
        axis.mark_breaks(canvas, curve.dtype, plot.bottom);
        plot.frame();

        let mut legend = vec![(super::name(measure), BLUE.to_rgba())];
        if let Some(before) = &before {
            plot.area(before, GREY.mix(0.5));
            legend.push(("baseline", GREY.mix(0.5)));
        }
        if aside.most() > 0.0 {
            plot.area(&aside, BLUE.mix(0.2));
            legend.push(("set aside as underflow", BLUE.mix(0.2)));
        }
        plot.run(&run);
        canvas.legend((LEFT, 11), &legend);
    })
}

/// A bar below the axis, and a line up through the plot from each of its ends.
fn mark_working_range(canvas: &Canvas<'_>, plot: &Plot<'_, '_>, working: &[Range<i32>]) {
    let y = plot.bottom + 26;
    canvas.bars(working, y..y + 16, INK.mix(0.1));
    if let Some(Range { start, end }) = working.iter().max_by_key(|range| range.len()) {
        canvas.text("working range", (start.midpoint(*end), y + 8), HPos::Center);
        for &x in [start, end] {
            canvas.line([(x, plot.top), (x, plot.bottom)], INK.mix(0.35), 1);
        }
    }
    canvas.text("input", (RIGHT + 16, plot.bottom + 14), HPos::Left);
}

impl Lane {
    fn draw(&self, canvas: &Canvas<'_>, plot: &Plot<'_, '_>, y: i32) {
        canvas.text(self.name, (LEFT - 6, y + 6), HPos::Right);
        canvas.bars(&self.now, y..y + 12, self.colour.mix(0.6));
        canvas.bars(&self.before, y + 12..y + 15, GREY);
        if self.symptom != Symptom::Special {
            canvas.bars(&self.now, plot.top..plot.bottom, self.colour.mix(0.12));
        }
    }

    /// Writes where the symptom begins on each side: in its band if there is room, else beside it.
    fn mark_onsets(&self, canvas: &Canvas<'_>, axis: &InputAxis, curve: &Curve, y: i32) {
        let firsts = curve.cells.values().filter_map(|cell| cell.symptoms.get(&self.symptom));
        let inputs = firsts.map(|evidence| evidence.first.input()[0]).filter(|x| x.is_normal());
        for side in [-1, 1] {
            let own = inputs.clone().filter(|x| x.signum() as i32 == side);
            let Some(onset) = own.min_by(|a, b| a.abs().total_cmp(&b.abs())) else { continue };
            let label = format!("{} from {}", self.name, Number::from(onset));
            let (x, half) = (axis.x(onset), text_width(&label) / 2 + 4);
            let (near, far) = (x + side * 2, x + side * 2 * half);
            let fits = self.now.iter().any(|band| band.contains(&near) && band.contains(&far));
            let band = self.now.iter().find(|band| (band.start..=band.end).contains(&x));
            let (start, end) = band.map_or((x, x), |band| (band.start, band.end));
            // Beside the band means on the side of zero, unless the other sign's label is there.
            let rightwards = (side < 0) != ((x - CENTRE).abs() < 2 * half);
            let beside = if rightwards { end + half } else { start - half };
            let centre = if fits { x + side * half } else { beside.clamp(LEFT + half, RIGHT) };
            canvas.text(&label, (centre, y + 6), HPos::Center);
        }
    }
}

impl InputAxis {
    fn of(dtype: Dtype) -> Self {
        let largest = dtype.largest();
        let stretches = [
            (CORE.start, BELOW_CORE),
            (CORE.end.min(largest), f64::INFINITY),
            (largest, ABOVE_CORE),
        ];
        Self(LogScale::new(dtype.ulp(0.0), &stretches))
    }

    fn x(&self, value: f64) -> i32 {
        let offset = match value.abs() {
            magnitude if magnitude.is_nan() => return RIGHT - SLOT / 2,
            0.0 => SLOT / 2,
            f64::INFINITY => SLOT + FINITE_WIDTH + SLOT / 2,
            magnitude => SLOT + (self.0.share(magnitude) * f64::from(FINITE_WIDTH)).round() as i32,
        };
        if value.is_sign_negative() { CENTRE - offset } else { CENTRE + offset }
    }

    /// The pixels of a bin: at least one.
    fn columns(&self, curve: &Curve, bin: Bin) -> Range<i32> {
        let span = curve.axis.spans(bin)[0];
        let (near, far) = (self.x(span.near), self.x(span.far));
        if span.near == 0.0 || !span.near.is_finite() {
            return near - SLOT / 2..near + SLOT / 2;
        }
        near.min(far)..near.max(far).max(near.min(far) + 1)
    }

    fn trace(&self, curve: &Curve, error: impl Fn(&Cell) -> Option<f64>) -> Trace {
        let step = |(&bin, cell)| Some((self.columns(curve, bin), error(cell)?));
        Trace::of(curve.cells.iter().filter_map(step))
    }

    fn showing(&self, curve: &Curve, symptom: Symptom) -> Vec<Range<i32>> {
        let cells = curve.cells.iter().filter(|(_, cell)| cell.symptoms.contains_key(&symptom));
        joined(cells.map(|(&bin, _)| self.columns(curve, bin)))
    }

    fn working(&self, curve: &Curve) -> Vec<Range<i32>> {
        let range = &curve.working_range;
        let masks =
            range.masks.iter().map(|mask| self.columns(curve, curve.axis.bin(&[mask.get()])));
        joined(masks.chain(std::iter::once(self.x(range.low.get())..self.x(range.high.get()))))
    }

    fn ticks(&self, dtype: Dtype) -> Vec<(i32, String)> {
        let decades = [0, 1, 2, 3, -1, -3, 4, 6, 5, 20].map(decade).into_iter();
        let decades =
            decades.filter(|(value, _)| (dtype.ulp(0.0)..dtype.largest()).contains(value));
        let magnitudes = [(f64::INFINITY, "inf".to_owned())].into_iter().chain(decades);
        let signed = magnitudes.flat_map(|(value, label)| {
            [(self.x(-value), format!("-{label}")), (self.x(value), label)]
        });
        let fixed = [(CENTRE, "0".to_owned()), (self.x(f64::NAN), "NaN".to_owned())];
        fixed.into_iter().chain(signed).collect()
    }

    /// Double slashes where the scale changes.
    fn mark_breaks(&self, canvas: &Canvas<'_>, dtype: Dtype, y: i32) {
        let breaks = [CORE.start, CORE.end].into_iter();
        let breaks = breaks.filter(|at| (dtype.ulp(0.0)..dtype.largest()).contains(at));
        for x in breaks.flat_map(|at| [self.x(-at), self.x(at)]) {
            canvas.slashes([(x - 2, y), (x + 2, y)]);
        }
    }
}
