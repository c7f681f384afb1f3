//! The fast judge, for consecutive f32 inputs.
//!
//! It fits cubics to the true function and screens every result against them. Only the blocks that
//! may hold a symptom or a bin's worst error go on to the full assessment.

use std::ops::Range;

use super::block::Source;
use super::fit::Cubic;
use super::screen::{self, Bounds};
use super::{Cells, Judge};
use crate::catalog::Truth;
use crate::plan::bin_end;
use crate::vector::vectorize;
use crate::{Axis, Cell, Dtype};

/// The most inputs under one cubic. Most of the axis is so far from 1 that this many fit.
const FIT_LEN: usize = 1 << 16;
/// Below this, trying to fit costs as much as it saves.
const MIN_FIT_LEN: usize = 1 << 6;
/// Results are screened and assessed this many at a time, which stay in the first-level cache.
const BLOCK_LEN: usize = 1 << 11;
/// This many results stand for a block in which all are the same.
const UNIFORM_LEN: usize = 16;
/// The wrong results of each block whose shape is taken. A bin has a thousand blocks.
const SHAPES: usize = 8;
/// From here on, a cubic covers too few values of a periodic function.
const PERIODIC_FROM: f64 = 4.0;

/// Consecutive results within one bin.
#[derive(Clone, Copy)]
struct Run<'a> {
    start: u32,
    got: &'a [f32],
}

/// A block that the screen found free of symptoms, with its place in its fit.
struct Quiet<'a> {
    run: Run<'a>,
    fit: (Cubic, usize),
    bounds: Bounds,
}

impl<'a> Run<'a> {
    fn input(self, at: usize) -> f64 {
        f32::from_bits(self.start + at as u32).into()
    }

    fn slice(self, range: Range<usize>) -> Self {
        Self { start: self.start + range.start as u32, got: &self.got[range] }
    }

    /// Pieces of at most `len` results, each with its offset.
    fn pieces(self, len: usize) -> impl Iterator<Item = (usize, Self)> {
        let total = self.got.len();
        (0..total).step_by(len).map(move |from| (from, self.slice(from..total.min(from + len))))
    }
}

impl Judge<'_> {
    /// Judges the results for the f32 bit patterns from `start` on.
    pub fn consecutive(&mut self, start: u32, got: &[f32]) -> Cells {
        let mut cells = Cells::new();
        let (whole, mut from) = (Run { start, got }, 0);
        while from < got.len() {
            let end = bin_end(Dtype::F32, u64::from(start) + from as u64) - u64::from(start);
            let run = whole.slice(from..got.len().min(end as usize));
            cells.push((Axis::Binade.bin(&[run.input(0)]), self.bin(run)));
            from += run.got.len();
        }
        cells
    }

    fn bin(&mut self, run: Run<'_>) -> Cell {
        let (mut cell, mut quiet) = (Cell::default(), Vec::new());
        let size = run.input(0).abs();
        let turns_fast = size >= PERIODIC_FROM && size.is_finite();
        match self.op.truth {
            Truth::Exact(..) => self.direct(run, &mut cell),
            Truth::Periodic(..) if turns_fast => self.direct(run, &mut cell),
            _ => run.pieces(FIT_LEN).for_each(|(_, run)| self.cover(run, &mut cell, &mut quiet)),
        }
        // The worst first, which usually rules out all the others.
        quiet.sort_by(|a, b| b.bounds.ulp.total_cmp(&a.bounds.ulp));
        for Quiet { run, fit, bounds } in quiet {
            if bounds.may_beat(&cell) {
                self.fitted(run, fit, 1, &mut cell);
            } else {
                cell.n += run.got.len() as u64;
            }
        }
        cell
    }

    /// Fits `run` with one cubic or, failing that, with several, and screens it.
    fn cover<'a>(&mut self, run: Run<'a>, cell: &mut Cell, quiet: &mut Vec<Quiet<'a>>) {
        let len = run.got.len();
        if len < MIN_FIT_LEN {
            return self.direct(run, cell);
        }
        let (first, last) = (run.input(0), run.input(len - 1));
        let has_edge = self.op.edges.iter().any(|edge| (first - edge) * (last - edge) <= 0.0);
        let fit = || Cubic::fit(len, |at| self.op.truth(&[run.input(at)]));
        let Some(cubic) = (!has_edge).then(fit).flatten() else {
            return run.pieces(len.div_ceil(4)).for_each(|(_, run)| self.cover(run, cell, quiet));
        };
        let is_constant = cubic.is_constant() && len.is_multiple_of(UNIFORM_LEN);
        if is_constant && screen::is_uniform(self.arch, run.got) {
            let weight = (len / UNIFORM_LEN) as u64;
            return self.fitted(run.slice(0..UNIFORM_LEN), (cubic, 0), weight, cell);
        }
        // A subnormal input's result may be set aside, which the screen cannot foresee.
        let may_flush = |bounds: &Bounds| {
            Dtype::F32.is_subnormal(first) && bounds.ulp > self.rules.limits.noise
        };
        let screened = run.pieces(BLOCK_LEN).map(|(from, run)| {
            let scale = |want| self.scale.of(want);
            let bounds = Bounds::of(self.arch, &self.rules, (&cubic, from), run.got, scale);
            (run, from, bounds.filter(|bounds| !may_flush(bounds)))
        });
        for (run, from, bounds) in screened.collect::<Vec<_>>() {
            match bounds {
                Some(bounds) => quiet.push(Quiet { run, fit: (cubic, from), bounds }),
                None => self.fitted(run, (cubic, from), 1, cell),
            }
        }
    }

    /// Assesses a block against a cubic, in which it begins at index `from`.
    fn fitted(
        &mut self,
        run: Run<'_>,
        (cubic, from): (Cubic, usize),
        weight: u64,
        cell: &mut Cell,
    ) {
        // The ULP doubles at a power of two, so there the side matters, and the fit cannot tell.
        let (least, greatest) = cubic.magnitudes(from, run.got.len());
        let ulp = |size: f64| Dtype::F32.ulp(size.max(0.0));
        if ulp(least - cubic.slack) != ulp(greatest + cubic.slack) && !cubic.is_constant() {
            return self.direct(run, cell);
        }
        self.want.resize(run.got.len(), 0.0);
        let want = &mut self.want[..];
        vectorize(
            self.arch,
            #[inline(always)]
            move || {
                for (at, want) in want.iter_mut().enumerate() {
                    *want = cubic.at(f64::from((from + at) as i32));
                }
            },
        );
        self.assess_run(run, weight, cell);
    }

    /// Assesses results against true values computed one by one.
    fn direct(&mut self, run: Run<'_>, cell: &mut Cell) {
        for (_, run) in run.pieces(BLOCK_LEN) {
            self.want.resize(run.got.len(), 0.0);
            let (op, first) = (self.op, run.input(0));
            let truth = |at: usize| op.truth(&[run.input(at)]);
            match &op.truth {
                Truth::Exact(_, bulk) => {
                    bulk(self.arch, run.start, &mut self.want);
                    if first != 0.0 && screen::all_equal(self.arch, run.got, &self.want) {
                        cell.n += run.got.len() as u64;
                        continue;
                    }
                }
                Truth::Periodic(_, of) if first.abs() >= PERIODIC_FROM && first.is_finite() => {
                    let step = Dtype::F32.ulp(first).copysign(first);
                    self.turns.fill(self.arch, *of, (first, step), &mut self.want, truth);
                }
                _ => self.want.iter_mut().enumerate().for_each(|(at, want)| *want = truth(at)),
            }
            self.assess_run(run, 1, cell);
        }
    }

    /// Assesses `run` against `self.want`.
    fn assess_run(&mut self, run: Run<'_>, weight: u64, cell: &mut Cell) {
        self.got.resize(run.got.len(), 0.0);
        let got = &mut self.got[..];
        vectorize(
            self.arch,
            #[inline(always)]
            move || got.iter_mut().zip(run.got).for_each(|(wide, &got)| *wide = got.into()),
        );
        self.assess(&[run.input(0)], |at| [run.input(at), 0.0]);
        let witness = |at: usize| {
            let (input, got) = ([run.input(at)], self.got[at]);
            let want = self.op.truth(&input);
            let exact = self.rules.assess(got, want, self.scale.of(want));
            (self.point(&input, got, want), Some(exact))
        };
        let (got, want) = (&self.got[..], &self.want[..]);
        let source =
            Source { axis: &Axis::Binade, got, want, weight, shapes: SHAPES, witness: &witness };
        self.block.record(self.arch, &source, cell);
    }
}
