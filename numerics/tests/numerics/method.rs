//! Pins each case's method: its inputs, its true values and the judge's use of them.
//!
//! If a line of the snapshot changes, stored curves of that case can no longer be compared with new
//! ones. Raise the case's revision in the same commit.

use std::fmt::Write;

use itertools::Itertools;
use ulpwatch_numerics::catalog::Op;
use ulpwatch_numerics::{Curve, Dtype};

use crate::kernel::{cases, right, sweep_bits, sweep_in};

/// The curve of a kernel that is a little off, so that every bin has a witness.
fn rough(op: &Op, dtype: Dtype) -> Curve {
    if dtype.is_float() && op.node.cast_to.is_none() {
        sweep_in(op, dtype, |x| op.truth(x) * (1.0 + 3.0 * dtype.ulp(1.0)))
    } else {
        sweep_bits(op, dtype, |bits| right(op, dtype, bits) ^ (bits[0] & 1))
    }
}

#[test]
fn no_method_changes_without_a_new_revision() {
    let mut lines = String::new();
    for (_, cases) in &cases().chunk_by(|(op, _)| op.name) {
        let cases: Vec<_> = cases.collect();
        let op = cases[0].0;
        let curves: Vec<Curve> = cases.into_iter().map(|(op, dtype)| rough(op, dtype)).collect();
        let hash = blake3::hash(&serde_json::to_vec(&curves).unwrap()).to_hex();
        writeln!(lines, "{} revision {}: {}", op.name, op.revision(), &hash[..16]).unwrap();
    }
    insta::assert_snapshot!(lines);
}

#[test]
fn cells_merge_to_the_same_bytes_in_any_order() {
    let op = crate::kernel::op("Tanh");
    let parts =
        [1.0, 1.001, -1.001, 0.999].map(|factor| sweep_in(op, Dtype::F16, |x| x[0] * factor));
    let merged = [[0, 1, 2, 3], [3, 1, 0, 2]].map(|order| {
        let mut curve = Curve { cells: Default::default(), ..parts[0].clone() };
        order.into_iter().for_each(|part| curve.merge(parts[part].cells.clone()));
        serde_json::to_string(&curve).unwrap()
    });
    assert_eq!(merged[0], merged[1]);
}
