//! Near misses: graphs one small change away from a pattern, which a careless matcher takes for it.
//!
//! The changes know nothing of any pattern, and some give invalid graphs, which the caller discards.

use std::collections::HashSet;

use ulpwatch_numerics::Dtype;

use crate::eval::Value;
use crate::{Attribute, Element, Graph, Node, Port, Tensor};

type Misses = Vec<(String, Graph)>;

pub fn near_misses(graph: &Graph, dtype: Dtype) -> Misses {
    let mut misses = Misses::new();
    let mut add = |label: String, change: &dyn Fn(&mut Graph)| {
        let mut miss = graph.clone();
        change(&mut miss);
        misses.extend(pruned(miss).map(|miss| (label, miss)));
    };
    for (name, tensor) in &graph.constants {
        for (how, changed) in constants(tensor, graph) {
            add(format!("constant {name} {how}"), &|g| {
                drop(g.constants.insert(name.clone(), changed.clone()))
            });
        }
        if tensor.element == dtype.into() {
            add(format!("constant {name} shared"), &|g| share(g, name, dtype));
        }
    }
    for (at, node) in graph.nodes.iter().enumerate() {
        let name = &node.outputs[0];
        for (key, value) in &node.attributes {
            add(format!("{name} without {key}"), &|g| drop(g.nodes[at].attributes.remove(key)));
            for changed in attributes(value) {
                let set = |g: &mut Graph| {
                    drop(g.nodes[at].attributes.insert(key.clone(), changed.clone()))
                };
                add(format!("{name} with {key}={changed}"), &set);
            }
        }
        if node.inputs.len() >= 2 {
            add(format!("{name} with its operands swapped"), &|g| g.nodes[at].inputs.swap(0, 1));
        }
        add(format!("{name} dropped"), &|g| bypass(g, at));
        if graph.outputs.iter().all(|output| output.name != *name) {
            add(format!("{name} negated"), &|g| insert(g, at, "Neg", None));
            add(format!("{name} scaled"), &|g| {
                insert(g, at, "Mul", Some(Tensor::of(dtype, &[], &[0.75])))
            });
            add(format!("{name} exposed"), &|g| g.outputs.push(port(name, dtype)));
        }
    }
    misses
}

fn port(name: &str, dtype: Dtype) -> Port {
    Port { name: name.to_owned(), element: dtype.into(), shape: Vec::new() }
}

fn constants(tensor: &Tensor, graph: &Graph) -> Vec<(String, Tensor)> {
    let values = Value::from(tensor).floats().into_owned();
    let Some(dtype) = tensor.element.dtype() else { return Vec::new() };
    let with = |values: &[f64]| Tensor::of(dtype, &tensor.shape, values);
    let shaped =
        |shape: Vec<usize>| (format!("in shape {shape:?}"), Tensor { shape, ..tensor.clone() });
    match values[..] {
        _ if tensor.element == Element::I64 => {
            let list: Vec<i64> = values.iter().map(|&x| x as i64).collect();
            let tensor = |list: Vec<i64>| with(&list.iter().map(|&x| x as f64).collect::<Vec<_>>());
            lists(&list).into_iter().map(|list| (format!("= {list:?}"), tensor(list))).collect()
        }
        [value] => {
            // A constant of higher rank than any input raises the output's rank.
            let rank = graph.inputs.iter().map(|input| input.shape.len()).max().unwrap_or(0);
            let others = [("doubled", value * 2.0), ("negated", -value), ("plus 1", value + 1.0)];
            let changed = others
                .into_iter()
                .filter(|other| other.1 != value && other.1.abs() <= dtype.largest());
            let changed = changed.map(|(how, value)| (how.to_owned(), with(&[value])));
            changed.chain([shaped(vec![1; rank + 1])]).collect()
        }
        _ => {
            // It then runs along another axis.
            let turned = match tensor.shape[..] {
                [len] => vec![len, 1],
                _ => tensor.shape.iter().rev().copied().collect(),
            };
            let negated: Vec<f64> = values.iter().map(|x| -x).collect();
            vec![("negated".to_owned(), with(&negated)), shaped(turned)]
        }
    }
}

/// Other axes, pads, strides or permutations.
fn lists(list: &[i64]) -> Vec<Vec<i64>> {
    let Some((&last, rest)) = list.split_last() else { return Vec::new() };
    let ending = |last: i64| [rest, &[last]].concat();
    vec![ending(last - 1), ending(last + 1), [&[last], rest].concat()]
}

fn attributes(value: &Attribute) -> Vec<Attribute> {
    match value {
        Attribute::Int(flag @ (0 | 1)) => vec![Attribute::Int(1 - flag)],
        Attribute::Int(value) => vec![Attribute::Int(value - 1), Attribute::Int(value + 1)],
        Attribute::Float(value) => vec![Attribute::Float(value * 2.0), Attribute::Float(-value)],
        Attribute::Ints(list) => lists(list).into_iter().map(Attribute::Ints).collect(),
        _ => Vec::new(),
    }
}

fn rename_uses(graph: &mut Graph, from: &str, to: &str) {
    let inputs = graph.nodes.iter_mut().flat_map(|node| &mut node.inputs);
    let uses = inputs.chain(graph.outputs.iter_mut().map(|output| &mut output.name));
    uses.filter(|name| *name == from).for_each(|name| to.clone_into(name));
}

/// Has whatever used the node use its first computed input.
fn bypass(graph: &mut Graph, at: usize) {
    let node = graph.nodes.remove(at);
    if let Some(input) = node.inputs.iter().find(|input| !graph.constants.contains_key(*input)) {
        rename_uses(graph, &node.outputs[0], input);
    }
}

fn node(op: &str, inputs: Vec<String>, name: &str) -> Node {
    Node {
        name: name.to_owned(),
        op: op.to_owned(),
        inputs,
        outputs: vec![name.to_owned()],
        ..Node::default()
    }
}

/// Puts `op` between the node and whatever uses it.
fn insert(graph: &mut Graph, at: usize, op: &str, operand: Option<Tensor>) {
    let mut inputs = vec![graph.nodes[at].outputs[0].clone()];
    rename_uses(graph, &inputs[0], "inserted");
    if let Some(operand) = operand {
        graph.constants.insert("inserted_operand".to_owned(), operand);
        inputs.push("inserted_operand".to_owned());
    }
    graph.nodes.insert(at + 1, node(op, inputs, "inserted"));
}

/// Gives the constant a second user, which sees it if a rewrite changes it in place.
fn share(graph: &mut Graph, constant: &str, dtype: Dtype) {
    graph.inputs.push(Port { shape: vec![1], ..port("sharer", dtype) });
    graph.nodes.push(node("Add", vec!["sharer".to_owned(), constant.to_owned()], "shared"));
    graph.outputs.push(port("shared", dtype));
}

/// The graph without what no output needs, unless an input is among that or an output is not
/// computed, which runtimes refuse.
fn pruned(mut graph: Graph) -> Option<Graph> {
    let mut needed: HashSet<String> =
        graph.outputs.iter().map(|output| output.name.clone()).collect();
    for at in (0..graph.nodes.len()).rev() {
        if graph.nodes[at].outputs.iter().any(|output| needed.contains(output)) {
            needed.extend(graph.nodes[at].inputs.iter().cloned());
        } else {
            graph.nodes.remove(at);
        }
    }
    graph.constants.retain(|name, _| needed.contains(name));
    let is_computed =
        |port: &Port| graph.nodes.iter().any(|node| node.outputs.contains(&port.name));
    let is_whole = graph.inputs.iter().all(|input| needed.contains(&input.name))
        && graph.outputs.iter().all(is_computed);
    is_whole.then_some(graph)
}
