//! Writes a small graph node by node, with its inputs.

use ulpwatch_numerics::Dtype;
use ulpwatch_numerics::plan::Random;

use super::Trial;
use super::stress::normal;
use crate::{Attribute, Element, Graph, Node, Port, Tensor};

/// The first opset in which pools, convolutions and most activations take bf16.
const BF16_OPSET: i64 = 22;

/// A tensor of the graph that is being built.
#[derive(Clone, Copy)]
pub struct Id(usize);

pub struct Builder {
    pub dtype: Dtype,
    opset: i64,
    graph: Graph,
    inputs: Vec<Tensor>,
    names: Vec<String>,
    random: Random,
}

pub type Attributes<'a> = &'a [(&'a str, Attribute)];

pub fn int(value: i64) -> Attribute {
    Attribute::Int(value)
}

pub fn ints(values: &[i64]) -> Attribute {
    Attribute::Ints(values.to_vec())
}

pub fn float(value: f32) -> Attribute {
    Attribute::Float(value)
}

impl Builder {
    pub fn new(dtype: Dtype, opset: i64) -> Self {
        let opset = if dtype == Dtype::Bf16 { opset.max(BF16_OPSET) } else { opset };
        let (graph, random) = (Graph::default(), Random::new(1));
        Self { dtype, opset, graph, inputs: Vec::new(), names: Vec::new(), random }
    }

    /// Raises the opset. Call it before adding a node.
    pub fn opset(&mut self, opset: i64) -> &mut Self {
        self.opset = self.opset.max(opset);
        self
    }

    /// A name that begins with `stem` and that no other tensor has.
    fn name(&mut self, stem: &str) -> (Id, String) {
        let mut candidates =
            (1..).map(|n| if n == 1 { stem.to_owned() } else { format!("{stem}_{n}") });
        let name = candidates.find(|name| !self.names.contains(name)).unwrap_or_default();
        self.names.push(name.clone());
        (Id(self.names.len() - 1), name)
    }

    /// Values around 0 with a spread of 1.
    pub fn draw(&mut self, shape: &[usize]) -> Vec<f64> {
        (0..shape.iter().product()).map(|_| normal(&mut self.random)).collect()
    }

    pub fn feed(&mut self, shape: &[usize], values: &[f64]) -> Id {
        let (id, name) = self.name("x");
        self.graph.inputs.push(Port { name, element: self.dtype.into(), shape: shape.to_vec() });
        self.inputs.push(Tensor::of(self.dtype, shape, values));
        id
    }

    pub fn input(&mut self, shape: &[usize]) -> Id {
        let values = self.draw(shape);
        self.feed(shape, &values)
    }

    pub fn constant(&mut self, stem: &str, tensor: Tensor) -> Id {
        let (id, name) = self.name(stem);
        self.graph.constants.insert(name, tensor);
        id
    }

    pub fn scalar(&mut self, stem: &str, value: f64) -> Id {
        self.constant(stem, Tensor::of(self.dtype, &[], &[value]))
    }

    /// A constant whose values lie around `mean`, within 3.5 times `spread`.
    pub fn around(&mut self, stem: &str, shape: &[usize], mean: f64, spread: f64) -> Id {
        let values: Vec<f64> = self.draw(shape).iter().map(|x| mean + spread * x).collect();
        self.constant(stem, Tensor::of(self.dtype, shape, &values))
    }

    pub fn weights(&mut self, stem: &str, shape: &[usize]) -> Id {
        self.around(stem, shape, 0.0, 0.5)
    }

    /// A positive constant near 1, such as a norm's gain or a variance.
    pub fn gain(&mut self, stem: &str, shape: &[usize]) -> Id {
        self.around(stem, shape, 1.0, 0.25)
    }

    pub fn indices(&mut self, stem: &str, values: &[i64]) -> Id {
        let data = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.constant(stem, Tensor { element: Element::I64, shape: vec![values.len()], data })
    }

    pub fn op(&mut self, op: &str, inputs: &[Id]) -> Id {
        self.with(op, inputs, &[])
    }

    pub fn with(&mut self, op: &str, inputs: &[Id], attributes: Attributes<'_>) -> Id {
        let (id, name) = self.name(op);
        self.graph.nodes.push(Node {
            name: name.clone(),
            op: op.to_owned(),
            inputs: inputs.iter().map(|input| self.names[input.0].clone()).collect(),
            outputs: vec![name],
            attributes: attributes
                .iter()
                .map(|(key, value)| ((*key).to_owned(), value.clone()))
                .collect(),
            ..Node::default()
        });
        id
    }

    /// `op(x, value)`, where the constant is named `stem`.
    pub fn by(&mut self, op: &str, x: Id, stem: &str, value: f64) -> Id {
        let constant = self.scalar(stem, value);
        self.op(op, &[x, constant])
    }

    /// A Reduce op, whose axes are an attribute or an input according to the opset. None means all.
    pub fn reduce(&mut self, op: &str, x: Id, axes: &[i64], keep: bool) -> Id {
        let keepdims = ("keepdims", int(keep.into()));
        if axes.is_empty() {
            self.with(op, &[x], &[keepdims])
        } else if self.opset >= 18 || op == "ReduceSum" {
            let axes = self.indices("axes", axes);
            self.with(op, &[x, axes], &[keepdims])
        } else {
            self.with(op, &[x], &[("axes", ints(axes)), keepdims])
        }
    }

    pub fn transpose(&mut self, x: Id, perm: &[i64]) -> Id {
        self.with("Transpose", &[x], &[("perm", ints(perm))])
    }

    pub fn reshape(&mut self, x: Id, shape: &[i64]) -> Id {
        let shape = self.indices("shape", shape);
        self.op("Reshape", &[x, shape])
    }

    pub fn cast(&mut self, x: Id, to: Dtype) -> Id {
        self.with("Cast", &[x], &[("to", int(Element::from(to) as i64))])
    }

    /// The last node gives the output, whose shape [`Trial::truth`] fills in.
    pub fn finish(mut self) -> Trial {
        let last = self.graph.nodes.last().map(|node| node.outputs[0].clone());
        let port = |name| Port { name, element: self.dtype.into(), shape: Vec::new() };
        self.graph.outputs.extend(last.map(port));
        self.graph.opsets.insert(String::new(), self.opset);
        Trial { graph: self.graph, inputs: self.inputs }
    }
}
