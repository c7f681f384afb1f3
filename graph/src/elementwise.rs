//! The graph that stands for an elementwise op: the catalog's own node, or a user's graph.

use ulpwatch_numerics::Dtype;
use ulpwatch_numerics::catalog::{self, Op};

use crate::{Attribute, Element, Graph, GraphError, Node, Port, Tensor};

/// A graph whose inputs and one output all have the same shape, which may be any, except for a
/// second input that is a scalar.
#[derive(Clone, Debug)]
pub struct Implementation {
    graph: Graph,
    dtype: Dtype,
    has_scalar: bool,
}

impl Implementation {
    /// The single node that ONNX has for `op`.
    pub fn of(op: &Op, dtype: Dtype) -> Self {
        let port = |name: &str, dtype: Dtype| Port {
            name: name.to_owned(),
            element: dtype.into(),
            shape: vec![0],
        };
        let inputs: Vec<Port> =
            ["a", "b"][..op.axis().arity()].iter().map(|name| port(name, dtype)).collect();
        let constants = op.node.constants.iter().enumerate();
        let constants: Vec<_> = constants
            .map(|(at, &value)| (format!("c{at}"), Tensor::of(dtype, &[], &[value])))
            .collect();
        let names = inputs.iter().map(|input| &input.name).chain(constants.iter().map(|c| &c.0));
        let mut names: Vec<String> = names.cloned().collect();
        if op.node.is_swapped {
            names.reverse();
        }
        let to = op.node.cast_to.map(|to| ("to".into(), Attribute::Int(Element::from(to) as i64)));
        let attributes =
            op.node.attributes.iter().map(|(key, value)| ((*key).into(), value.into())).chain(to);
        let node = Node {
            name: op.name.to_owned(),
            op: op.node.op_type.to_owned(),
            inputs: names,
            outputs: vec!["y".to_owned()],
            attributes: attributes.collect(),
            ..Node::default()
        };
        let graph = Graph {
            opsets: [(String::new(), op.node.opset(dtype))].into(),
            inputs,
            outputs: vec![port("y", op.node.output(dtype))],
            constants: constants.into_iter().collect(),
            nodes: vec![node],
            ..Graph::default()
        };
        Self { graph, dtype, has_scalar: op.node.has_scalar }
    }

    /// A graph that claims to compute `op`.
    pub fn claimed(op: &Op, graph: Graph) -> Result<Self, GraphError> {
        let (arity, inputs, outputs) = (op.axis().arity(), &graph.inputs, &graph.outputs);
        if (inputs.len(), outputs.len()) != (arity, 1) {
            return Err(GraphError::Signature(format!(
                "it has {} input(s) and {} output(s), and {} has {arity} and 1",
                inputs.len(),
                outputs.len(),
                op.name
            )));
        }
        let element = inputs[0].element;
        let dtype = element.dtype().filter(|&dtype| op.supports(dtype)).ok_or_else(|| {
            GraphError::Signature(format!("it is in {element}, in which {} is not swept", op.name))
        })?;
        let due = inputs.iter().map(|input| (input, element));
        let mut due = due.chain(outputs.iter().map(|port| (port, op.node.output(dtype).into())));
        if let Some((port, due)) = due.find(|(port, due)| port.element != *due) {
            let (name, other) = (&port.name, port.element);
            let why =
                format!("its first input is {element}, so `{name}` must be {due}, not {other}");
            return Err(GraphError::Signature(why));
        }
        Ok(Self { graph, dtype, has_scalar: op.node.has_scalar })
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// The graph for `len` results. It keeps its rank, with 1 for all but the last dimension.
    pub fn with_len(&self, len: usize) -> Graph {
        let mut graph = self.graph.clone();
        let ports = graph.inputs.iter().chain(&graph.outputs);
        let mut shape = vec![1; ports.map(|port| port.shape.len()).max().unwrap_or(0).max(1) - 1];
        shape.push(len);
        graph.inputs.iter_mut().chain(&mut graph.outputs).for_each(|p| p.shape.clone_from(&shape));
        if self.has_scalar {
            graph.inputs[1].shape.clear();
        }
        graph
    }
}

impl From<&catalog::Attribute> for Attribute {
    fn from(attribute: &catalog::Attribute) -> Self {
        match *attribute {
            catalog::Attribute::Float(value) => Self::Float(value as f32),
            catalog::Attribute::Int(value) => Self::Int(value),
            catalog::Attribute::Text(text) => Self::Text(text.to_owned()),
        }
    }
}
