//! The fast judge for pairs of 16-bit inputs: every first operand against one second at a time.
//!
//! All results are screened, in vectors. A block is assessed only if it may add to its cell.

use std::collections::BTreeMap;
use std::ops::Range;

use super::block::Source;
use super::{Judge, screen};
use crate::catalog::{Firsts, Truth};
use crate::dtype::{EXPONENT_MASK, pow2};
use crate::plan::Row;
use crate::vector::vectorize;
use crate::{Axis, Bin, Cell, Dtype};

/// The wrong results of each block whose shape is taken. A bin has hundreds of blocks.
const SHAPES: usize = 8;

impl Judge<'_> {
    /// Judges one [`Row`] of results for each bit pattern in `seconds`, into `cells`.
    pub(super) fn rows(
        &mut self,
        seconds: Range<u64>,
        got: &[u16],
        cells: &mut BTreeMap<Bin, Cell>,
    ) {
        let row = Row::of(self.dtype);
        for (bits, got) in seconds.zip(got.chunks(Row::LEN)) {
            let b = self.dtype.decode(bits);
            for block in &row.blocks {
                let (values, log2) = (&row.values[block.clone()], &row.log2[block.clone()]);
                let cell = cells.entry(Axis::Plane.bin(&[values[0], b])).or_default();
                self.widen(&got[block.clone()]);
                self.row_block(Firsts { values, log2 }, b, cell);
            }
        }
    }

    fn row_block(&mut self, firsts: Firsts<'_>, b: f64, cell: &mut Cell) {
        let a = firsts.values;
        self.want.resize(a.len(), 0.0);
        match &self.op.truth {
            Truth::Binary(_, bulk) if a[0].is_normal() && b.is_normal() => {
                bulk(self.arch, firsts, b, &mut self.want);
            }
            _ if a[0].is_nan() => self.want.fill(self.op.truth(&[a[0], b])),
            _ => self.want.iter_mut().zip(a).for_each(|(want, &a)| *want = self.op.truth(&[a, b])),
        }
        let (scale, results) = (self.scale.floor(b), (&self.got[..], &self.want[..]));
        if screen::adds_nothing(self.arch, self.rules, results, scale, cell) {
            cell.n += a.len() as u64;
            return;
        }
        self.block.assess(self.arch, self.rules, results, move |_, _| (scale, 0.0));
        self.excuse(&[a[0], b], |at| [a[at], b]);
        let (got, want) = (&self.got[..], &self.want[..]);
        let witness =
            |at: usize| (self.point(&[a[at], b], got[at], self.op.truth(&[a[at], b])), None);
        let source =
            Source { axis: &Axis::Plane, got, want, weight: 1, shapes: SHAPES, witness: &witness };
        self.block.record(self.arch, &source, cell);
    }

    /// Decodes results into `self.got`.
    fn widen(&mut self, bits: &[u16]) {
        self.got.resize(bits.len(), 0.0);
        let (results, dtype) = (self.got.iter_mut().zip(bits), self.dtype);
        vectorize(
            self.arch,
            #[inline(always)]
            move || match dtype {
                Dtype::F16 => results.for_each(|(got, &bits)| *got = from_f16(bits)),
                _ => results.for_each(|(got, &b)| *got = f32::from_bits(u32::from(b) << 16).into()),
            },
        );
    }
}

/// As `Dtype::decode`, with no branch.
#[inline(always)]
fn from_f16(bits: u16) -> f64 {
    let magnitude = bits & 0x7fff;
    let moved = u64::from(magnitude) << 42;
    let subnormal = (f64::from(magnitude) * pow2(-24)).to_bits();
    let normal = moved + ((1023 - 15) << 52);
    let finite = if magnitude < 0x0400 { subnormal } else { normal };
    let size = if magnitude < 0x7c00 { finite } else { moved | EXPONENT_MASK };
    f64::from_bits(size | u64::from(bits >> 15) << 63)
}
