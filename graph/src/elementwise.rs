//! The graph that stands for an elementwise op: the catalog's own node, or a user's graph.

use ulpwatch_numerics::Dtype;
use ulpwatch_numerics::catalog::{self, Op};

use crate::{Attribute, Graph, GraphError, Node, Port, Tensor};

/// A graph whose inputs and one output all have the same type and shape, which may be any.
#[derive(Clone, Debug)]
pub struct Implementation {
    graph: Graph,
    dtype: Dtype,
}

impl Implementation {
    /// The single node that ONNX has for `op`.
    pub fn of(op: &Op, dtype: Dtype) -> Self {
        let port =
            |name: &str| Port { name: name.to_owned(), element: dtype.into(), shape: vec![0] };
        let inputs: Vec<Port> = ["a", "b"][..op.axis().arity()].iter().map(|n| port(n)).collect();
        let constants = op.node.constants.iter().enumerate();
        let constants: Vec<_> = constants
            .map(|(at, &value)| (format!("c{at}"), Tensor::of(dtype, &[], &[value])))
            .collect();
        let names = inputs.iter().map(|input| &input.name).chain(constants.iter().map(|c| &c.0));
        let attributes =
            op.node.attributes.iter().map(|(key, value)| ((*key).into(), value.into()));
        let node = Node {
            name: op.name.to_owned(),
            op: op.node.op_type.to_owned(),
            inputs: names.cloned().collect(),
            outputs: vec!["y".to_owned()],
            attributes: attributes.collect(),
            ..Node::default()
        };
        let graph = Graph {
            opsets: [(String::new(), op.node.opset(dtype))].into(),
            inputs,
            outputs: vec![port("y")],
            constants: constants.into_iter().collect(),
            nodes: vec![node],
            ..Graph::default()
        };
        Self { graph, dtype }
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
        let element = outputs[0].element;
        if let Some(input) = inputs.iter().find(|input| input.element != element) {
            let (name, other) = (&input.name, input.element);
            let why =
                format!("its input `{name}` is {other} and its output {element}; they must agree");
            return Err(GraphError::Signature(why));
        }
        let dtype = element.dtype().filter(|&dtype| op.supports(dtype)).ok_or_else(|| {
            GraphError::Signature(format!("it is in {element}, in which {} is not swept", op.name))
        })?;
        Ok(Self { graph, dtype })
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
        graph
    }
}

impl From<&catalog::Attribute> for Attribute {
    fn from(attribute: &catalog::Attribute) -> Self {
        match *attribute {
            catalog::Attribute::Int(value) => Self::Int(value),
            catalog::Attribute::Text(text) => Self::Text(text.to_owned()),
        }
    }
}
