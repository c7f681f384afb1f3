//! The shortest tensor on which an elementwise op shows a fault.

use std::iter::repeat_n;

use itertools::Itertools;
use ulpwatch_graph::{Port, Tensor};
use ulpwatch_numerics::catalog::{Op, Scale};
use ulpwatch_numerics::judge::Expected;
use ulpwatch_numerics::{Dtype, Finding, Kind, Number};
use ulpwatch_runners::Program;

use super::{Bound, Example};
use crate::session::Session;

/// Every length up to the widest vector is tried, then each power of two up to a whole batch.
const WIDEST_VECTOR: usize = 64;
const LONGEST_LOG2: u32 = 20;

/// Fills ever longer tensors with the witness. `program` gives the op's graph for a length.
pub fn shortest(
    (op, dtype): (&Op, Dtype),
    program: impl Fn(usize) -> Program,
    finding: &Finding,
    session: &mut Session<'_>,
) -> Option<Example> {
    // A failure with no witness is one that any input causes.
    let ones = vec![Number::Float(1.0); op.axis().arity()];
    let input = finding.witness.as_ref().map_or(&ones, |witness| &witness.input);
    if input.len() != ones.len() {
        return None;
    }
    let want = finding.witness.as_ref().and_then(|witness| witness.want);
    let bound = want.map(|want| bound(op, op.node.output(dtype), (input, want), finding));
    let example = |len: usize| {
        let fill = |(port, x): (&Port, &Number)| {
            let data = dtype.write_bits(repeat_n(x.bits(dtype), port.shape.iter().product()));
            Tensor { element: port.element, shape: port.shape.clone(), data }
        };
        let program = program(len);
        let inputs = program.graph.inputs.iter().zip(input).map(fill).collect();
        Example { program, inputs, bounds: bound.map_or(Vec::new(), |bound| vec![bound; len]) }
    };
    let powers = (0..=LONGEST_LOG2).map(|log2| 1 << log2);
    let seen =
        finding.place.map(|place| place.length).filter(|len| (1..1 << LONGEST_LOG2).contains(len));
    let lengths = (1..WIDEST_VECTOR).chain(powers).chain(seen).sorted().dedup();
    lengths.map(example).find(|example| example.shows(finding, session))
}

fn bound(op: &Op, output: Dtype, (input, want): (&[Number], Number), finding: &Finding) -> Bound {
    if !output.is_float() {
        return Bound::exactly(want);
    }
    let scale = match op.scale {
        Scale::None | Scale::Exact => 0.0,
        Scale::One => 1.0,
        Scale::Tangent => 1.0 + want.get().powi(2),
        Scale::Divisor => op.node.constants.first().unwrap_or(&input[input.len() - 1].get()).abs(),
    };
    let (want, scale, exact) = (&[want.get()], &[scale], op.scale == Scale::Exact);
    let expected = Expected { want, scale, allowance: &[0.0], exact, never_tiny: false };
    let bound = Bound::all(output, expected, finding)[0];
    if finding.kind == Kind::OutOfRange { bound.within(op.range) } else { bound }
}
