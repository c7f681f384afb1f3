//! Casts. `Cast/f16` is the cast to f16, and its case's dtype is that of the input.
//!
//! The one right result is the nearest float, ties to even; or the integer towards zero; or, from
//! one integer type to another, the low bits.

use strum::VariantArray;

use super::Op;
use crate::dtype::pow2;
use crate::{Dtype, Number};

pub(super) fn ops() -> Vec<Op> {
    Dtype::VARIANTS.iter().map(|&to| cast(to)).collect()
}

fn cast(to: Dtype) -> Op {
    let mut op = if to.is_float() {
        // Ties that go down and up, and the tie with infinity.
        let half = to.ulp(1.0) / 2.0;
        let top = to.largest() + to.ulp(to.largest()) / 2.0;
        let ties = [1.0 + half, 1.0 + 3.0 * half, top].map(|tie| [-tie, tie]).concat();
        Op::exact("Cast", move |x| to.round(x)).edges(if to == Dtype::F64 { &[] } else { &ties })
    } else {
        // Adding zero turns -0 into 0.
        Op::exact("Cast", |x| x.trunc() + 0.0).edges(&[-1.0, 1.0])
    };
    op.node.cast_to = Some(to);
    op.form(to)
}

/// ONNX does not say whether a cast may pass through a float that is wider than its result, and
/// plain kernels do. `rounded` gives the input in such a format.
fn is_same_by_any_way(to: Dtype, rounded: impl Fn(Dtype) -> f64) -> bool {
    let mut ways = [Dtype::F32, Dtype::F64].into_iter().filter(|way| way.size() > to.size());
    ways.all(|way| to.round(rounded(way)) == rounded(to))
}

pub(super) fn defines(x: f64, to: Dtype) -> bool {
    if to.is_float() {
        x.is_nan() || is_same_by_any_way(to, |way| way.round(x))
    } else {
        x.abs() < pow2(to.precision())
    }
}

pub(super) fn from_int(x: i128, to: Dtype) -> Option<Number> {
    if to.is_float() {
        is_same_by_any_way(to, |way| way.round_int(x)).then(|| to.round_int(x).into())
    } else {
        Some(Number::Int(to.int(x as u64)))
    }
}
