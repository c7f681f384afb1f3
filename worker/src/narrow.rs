//! Finds the one input of a batch that makes a runtime crash or hang.

use std::ops::Range;
use std::time::Duration;

use ulpwatch_graph::Port;
use ulpwatch_numerics::{Dtype, Number, Witness};
use ulpwatch_runners::{Input, Program};

use crate::job::Stop;
use crate::session::Session;

/// Half of the twenty probes for a hang will hang too, so each gets this share of the timeout. The
/// input that they lead to is then given all of it.
const PROBE_SHARE: u32 = 16;
const MIN_PROBE_TIMEOUT: Duration = Duration::from_millis(400);

/// The failure again, with the input that causes it, or `None` if no single input does.
///
/// A probe repeats some of the inputs to fill the whole batch, so that the runtime takes the same
/// path and sees no value that was not there before.
pub fn narrow(
    session: &mut Session<'_>,
    program: &Program,
    dtype: Dtype,
    operands: &[Vec<u64>],
    stop: &Stop,
) -> Option<Stop> {
    let (len, timeout) = (operands[0].len(), session.timeout);
    let mut probe = |range: Range<usize>, timeout| {
        let tile = |(bits, port): (&Vec<u64>, &Port)| {
            let len = port.shape.iter().product();
            dtype.write_bits(bits[range.clone()].iter().copied().cycle().take(len))
        };
        let tensors: Vec<_> = operands.iter().zip(&program.graph.inputs).map(tile).collect();
        let inputs: Vec<_> = tensors.iter().map(|bytes| Input::Bytes(bytes)).collect();
        let failed = session.run(program, &inputs, timeout, |_| ()).err();
        failed.filter(|again| again.failure_kind() == stop.failure_kind())
    };
    let brief = (timeout / PROBE_SHARE).max(MIN_PROBE_TIMEOUT).min(timeout);
    // A runtime that fails on anything is found out at once.
    let mut suspects = if probe(0..1, brief).is_some() { 0..1 } else { 0..len };
    while suspects.len() > 1 {
        let middle = suspects.start.midpoint(suspects.end);
        if probe(suspects.start..middle, brief).is_some() {
            suspects.end = middle;
        } else {
            suspects.start = middle;
        }
    }
    let Stop::Failed(mut failure) = probe(suspects.clone(), timeout)? else { return None };
    let bits = operands.iter().map(|bits| bits[suspects.start]);
    let input = bits.map(|bits| Number::of_bits(dtype, bits)).collect();
    failure.witness = Some(Witness::unanswered(dtype, input));
    Some(Stop::Failed(failure))
}
