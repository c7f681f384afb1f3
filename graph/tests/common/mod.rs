//! Nodes and values, briefly written.

use ulpwatch_graph::eval::{Data, Value};
use ulpwatch_graph::{Attribute, Element, Node};
use ulpwatch_numerics::plan::Random;

pub const OPSET: i64 = 23;

pub fn node(op: &str, attributes: &[(&str, Attribute)]) -> Node {
    let attributes = attributes.iter().map(|(name, value)| ((*name).to_owned(), value.clone()));
    let outputs = vec!["y".to_owned()];
    Node { op: op.to_owned(), outputs, attributes: attributes.collect(), ..Node::default() }
}

pub fn floats(shape: &[usize], data: &[f32]) -> Value {
    let data = Data::Float(data.iter().map(|&x| x.into()).collect());
    Value { element: Element::F32, shape: shape.to_vec(), data }
}

/// Uniform within 1 of `centre`.
pub fn noise(seed: u64, len: usize, centre: f32) -> Vec<f32> {
    let mut random = Random::new(seed);
    (0..len).map(|_| centre + (random.below(1 << 24) as f32 / 8_388_608.0 - 1.0)).collect()
}

pub fn given<const N: usize>(inputs: [&Value; N]) -> [Option<&Value>; N] {
    inputs.map(Some)
}
