//! A user's own graph as a case.

use ulpwatch_numerics::Dtype;

use super::{Trial, input_sets};
use crate::{Graph, GraphError};

/// Each near miss is a copy of the graph, so these keep a case to seconds and megabytes.
const MOST_NODES: usize = 100;
const MOST_VALUES: usize = 1 << 18;
/// What a dimension that the graph leaves open is set to.
const OPEN_DIMENSION: usize = 4;

/// Checks that `graph` can be a case, and gives it with every shape known, and its dtype.
pub fn adopt(mut graph: Graph) -> Result<(Graph, Dtype), GraphError> {
    let refuse = |why: String| Err(GraphError::Signature(why));
    let mut ports = graph.inputs.iter().chain(&graph.outputs);
    let dtype = graph.inputs.first().and_then(|input| input.element.float());
    let Some(dtype) = dtype.filter(|&dtype| ports.all(|port| port.element == dtype.into())) else {
        return refuse("its inputs and outputs must all be of one float type".to_owned());
    };
    let dimensions = graph.inputs.iter_mut().flat_map(|input| &mut input.shape);
    dimensions.filter(|size| **size == 0).for_each(|size| *size = OPEN_DIMENSION);

    let shapes = graph
        .inputs
        .iter()
        .map(|input| &input.shape)
        .chain(graph.constants.values().map(|c| &c.shape));
    let values: f64 =
        shapes.map(|shape| shape.iter().map(|&size| size as f64).product::<f64>()).sum();
    if graph.nodes.len() > MOST_NODES || values > MOST_VALUES as f64 {
        return refuse(format!(
            "a case may have {MOST_NODES} nodes, and {MOST_VALUES} values in its inputs and constants"
        ));
    }
    let mut trial = Trial { inputs: input_sets(&graph).swap_remove(0).1, graph };
    match trial.truth() {
        Ok(_) => Ok((trial.graph, dtype)),
        Err(error) => refuse(error.to_string()),
    }
}
