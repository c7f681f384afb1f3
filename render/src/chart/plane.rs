//! Error over the bands of two inputs, as a heat map. A baseline gets one of its own beside it.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBAColor};
use ulpwatch_numerics::axis::Span;
use ulpwatch_numerics::{Axis, Cell, Curve, Limits, Measure};

use super::canvas::{self, Canvas, INK};
use super::plot::joined;
use super::scale::rough;
use super::{BLUE, MARKED, VERMILION};

const SIDE: i32 = 360;
const TOP: i32 = 28;
const LEFT: i32 = 64;
/// From one map to the next.
const PITCH: i32 = SIDE + LEFT;

/// The bands that an input has in a curve, from -inf to inf and then NaN.
struct Bands(Vec<Span>);

pub fn draw(curve: &Curve, baseline: Option<&Curve>, measure: Measure) -> String {
    let maps = [("this run", curve)].into_iter().chain(baseline.map(|old| ("baseline", old)));
    let bins = maps.clone().flat_map(|(_, curve)| curve.cells.keys());
    let bands = Bands::of(bins.flat_map(|&bin| Axis::Plane.spans(bin)));
    let limits = curve.dtype.limits();
    let classes = classes(limits);
    let label = format!("The largest {} by both inputs, in {}", super::name(measure), curve.dtype);
    canvas::svg(TOP + SIDE + 44, &label, |canvas| {
        let mut left = LEFT;
        for (title, curve) in maps {
            let mut rows: BTreeMap<(i32, usize), Vec<Range<i32>>> = BTreeMap::new();
            for (&bin, cell) in &curve.cells {
                let spans = Axis::Plane.spans(bin);
                let x = bands.pixels(bands.index(spans[0]));
                let row = rows.entry((bands.index(spans[1]), class(cell, measure, limits)));
                row.or_default().push(left + x.start..left + x.end);
            }
            for ((row, class), xs) in rows {
                let y = bands.pixels(row);
                canvas.bars(
                    &joined(xs),
                    TOP + SIDE - y.end..TOP + SIDE - y.start,
                    classes[class].1,
                );
            }
            canvas.text(title, (left + SIDE / 2, TOP - 14), HPos::Center);
            bands.frame(canvas, left, curve);
            left += PITCH;
        }
        let left = left - LEFT + 16;
        canvas.text(super::name(measure), (left, TOP + 6), HPos::Left);
        for ((name, colour), row) in classes.iter().zip(1..) {
            canvas.legend((left, TOP + 6 + 20 * row), &[(name, *colour)]);
        }
        canvas.text("box: working range", (left, TOP + 36 + 20 * classes.len() as i32), HPos::Left);
    })
}

/// What a cell can be, gravest first.
fn classes(limits: Limits) -> Vec<(String, RGBAColor)> {
    let marked = MARKED.map(|(_, name, colour)| (name.to_owned(), colour.to_rgba()));
    let errors = [
        (format!("lost: ≥ {}", rough(limits.lost)), VERMILION.to_rgba()),
        (format!("> {}", limits.sound), BLUE.to_rgba()),
        (format!("sound: ≤ {}", limits.sound), BLUE.mix(0.45)),
        ("≤ 1".to_owned(), BLUE.mix(0.14)),
    ];
    marked.into_iter().chain(errors).collect()
}

/// An index into [`classes`].
fn class(cell: &Cell, measure: Measure, limits: Limits) -> usize {
    let error = cell.level(measure);
    let marked = MARKED.map(|(symptom, ..)| cell.symptoms.contains_key(&symptom));
    let errors = [error >= limits.lost, error > limits.sound, error > 1.0];
    marked.into_iter().chain(errors).take_while(|applies| !applies).count()
}

impl Bands {
    fn of(spans: impl Iterator<Item = Span>) -> Self {
        let spans = spans.unique_by(|span| span.near.to_bits());
        Self(spans.sorted_by(|a, b| a.near.total_cmp(&b.near)).collect())
    }

    fn index(&self, span: Span) -> i32 {
        self.0.partition_point(|band| band.near.total_cmp(&span.near).is_lt()) as i32
    }

    /// The pixels of a band, counted from the left or from the bottom.
    fn pixels(&self, index: i32) -> Range<i32> {
        let edge = |index| index * SIDE / self.0.len() as i32;
        edge(index)..edge(index + 1)
    }

    /// Each band's edge that is nearest to zero, with the plainest values first.
    fn ticks(&self) -> Vec<(i32, String)> {
        let tick = |(span, index): (&Span, i32)| {
            let Range { start, end } = self.pixels(index);
            (if span.near.is_sign_negative() { end } else { start }, rough(span.near))
        };
        let plainness = |(span, _): &(&Span, i32)| match span.near.abs() {
            // Every eighth binade is a rounder figure than those between.
            magnitude if magnitude.is_normal() => {
                let binade = magnitude.log2().abs() as i32;
                (binade % 8, binade)
            }
            _ => (-1, 0),
        };
        self.0
            .iter()
            .zip(0..)
            .filter(|(span, _)| !span.near.is_subnormal())
            .sorted_by_key(plainness)
            .map(tick)
            .collect()
    }

    /// Both axes, and a box around the working range.
    fn frame(&self, canvas: &Canvas<'_>, left: i32, curve: &Curve) {
        const LABEL_HEIGHT: i32 = 22;
        let bottom = TOP + SIDE;
        let ticks = self.ticks();
        for x in canvas.labels(ticks.iter().map(|(x, text)| (left + x, text.clone())), bottom + 14)
        {
            canvas.line([(x, bottom), (x, bottom + 4)], INK, 1);
        }
        let mut taken: Vec<i32> = Vec::new();
        for (y, label) in ticks {
            if taken.iter().all(|other| (y - other).abs() >= LABEL_HEIGHT) {
                canvas.text(&label, (left - 5, bottom - y), HPos::Right);
                taken.push(y);
            }
        }
        canvas.text("x, the first input", (left + SIDE / 2, bottom + 33), HPos::Center);
        canvas.text("y", (left - 5, TOP - 14), HPos::Right);

        let largest = curve.dtype.largest();
        let middle = |span: &Span| span.near.midpoint(span.far.clamp(-largest, largest));
        let covered = |span: &Span| curve.working_range.covers(middle(span), *span);
        let working = self.0.iter().positions(covered).map(|index| self.pixels(index as i32));
        if let Some(Range { start, end }) = joined(working).into_iter().max_by_key(Range::len) {
            let corners = [(start, start), (start, end), (end, end), (end, start), (start, start)];
            canvas.line(corners.map(|(x, y)| (left + x, bottom - y)), INK, 1);
        }
    }
}
