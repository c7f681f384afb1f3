//! The node tests, mutated at random: the answer is a whole value or an error, never a panic.

use std::panic::catch_unwind;

use ulpwatch_graph::eval::{self, Data, Value};
use ulpwatch_graph::{Attribute, Element, Node};
use ulpwatch_numerics::plan::Random;

use super::TESTS;

const MUTANTS_OF_EACH: usize = 300;
const INTS: [i64; 12] = [0, 0, 1, 1, 2, 3, 5, -1, -2, 1 << 40, i64::MIN, i64::MAX];
const FLOATS: [f64; 7] = [0.0, -1.0, 0.5, -1e9, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
const ELEMENTS: [Element; 6] =
    [Element::F32, Element::F16, Element::I64, Element::U64, Element::I8, Element::Bool];

#[derive(Clone, Debug)]
struct Subject {
    node: Node,
    opset: i64,
    inputs: Vec<Option<Value>>,
}

fn pick<'a, T>(random: &mut Random, from: &'a [T]) -> &'a T {
    &from[random.below(from.len() as u64) as usize]
}

fn pick_mut<'a, T>(random: &mut Random, from: &'a mut [T]) -> Option<&'a mut T> {
    from.get_mut(random.below(from.len() as u64) as usize)
}

fn mutate_value(random: &mut Random, value: &mut Value) {
    match random.below(6) {
        0 => value.element = *pick(random, &ELEMENTS),
        1 => value.shape.push(1),
        2 => drop(value.shape.pop()),
        3 => pick_mut(random, &mut value.shape).into_iter().for_each(|dim| *dim /= 2),
        _ => match &mut value.data {
            Data::Float(x) => {
                pick_mut(random, x).into_iter().for_each(|x| *x = *pick(random, &FLOATS))
            }
            Data::Int(x) => pick_mut(random, x).into_iter().for_each(|x| *x = *pick(random, &INTS)),
        },
    }
    let (len, floats) = (value.shape.iter().product(), value.floats().into_owned());
    value.data = match (&value.data, value.element.float()) {
        (_, Some(_)) => {
            Data::Float(floats.into_iter().chain([1.0].repeat(len)).take(len).collect())
        }
        (Data::Int(ints), None) => Data::Int(ints.iter().copied().chain(0..).take(len).collect()),
        (_, None) => Data::Int((0..len).map(|_| *pick(random, &INTS)).collect()),
    };
}

fn mutate_attribute(random: &mut Random, attribute: &mut Attribute) {
    match attribute {
        Attribute::Int(x) => *x = *pick(random, &INTS),
        Attribute::Float(x) => *x = *pick(random, &FLOATS) as f32,
        Attribute::Ints(x) if random.below(4) == 0 => drop(x.pop()),
        Attribute::Ints(x) => {
            pick_mut(random, x).into_iter().for_each(|x| *x = *pick(random, &INTS))
        }
        other => *other = Attribute::Int(1),
    }
}

fn mutate(random: &mut Random, subject: &mut Subject, donors: &[Subject]) {
    let Subject { node, opset, inputs } = subject;
    let kin: Vec<_> = donors.iter().filter(|donor| donor.node.op == node.op).collect();
    let donor = if kin.is_empty() || random.below(4) == 0 {
        pick(random, donors)
    } else {
        *pick(random, &kin)
    };
    match random.below(12) {
        0 => *opset = 10 + random.below(21) as i64,
        1 => node.op.clone_from(&pick(random, donors).node.op),
        2 => node.attributes.extend(donor.node.attributes.clone()),
        3 => node.outputs.resize(random.below(5) as usize, "extra".to_owned()),
        4 => inputs.resize(random.below(inputs.len() as u64 + 2) as usize, None),
        5 => inputs.reverse(),
        6 => {
            let mut pairs: Vec<_> = inputs.iter_mut().zip(&donor.inputs).collect();
            pick_mut(random, &mut pairs)
                .into_iter()
                .for_each(|(ours, theirs)| ours.clone_from(theirs));
        }
        7 | 8 => {
            let mut attributes: Vec<_> = node.attributes.values_mut().collect();
            pick_mut(random, &mut attributes).into_iter().for_each(|a| mutate_attribute(random, a));
        }
        _ => pick_mut(random, inputs).into_iter().flatten().for_each(|x| mutate_value(random, x)),
    }
}

/// Whether the node is valid.
fn check(Subject { node, opset, inputs }: &Subject) -> bool {
    let inputs: Vec<_> = inputs.iter().map(Option::as_ref).collect();
    let Ok((values, tolerance)) = eval::node_with_tolerance(node, *opset, &inputs) else {
        return false;
    };
    assert_eq!(values.len(), node.outputs.len());
    for value in &values {
        assert_eq!(value.floats().len(), value.shape.iter().product::<usize>());
        assert_eq!(matches!(value.data, Data::Float(_)), value.element.float().is_some());
    }
    for figures in [tolerance.scale, tolerance.allowance] {
        assert_eq!(figures.len(), values[0].floats().len());
        assert!(figures.iter().all(|figure| (0.0..f64::INFINITY).contains(figure)));
    }
    true
}

#[test]
fn no_mutant_of_a_node_test_panics() {
    let small = |value: &Value| value.floats().len() <= 1024;
    let subjects =
        TESTS.1.iter().filter_map(|test| {
            let [node] = &test.graph.nodes[..] else { return None };
            let place =
                |name: &String| test.graph.inputs.iter().position(|port| port.name == *name);
            let inputs = node.inputs.iter().map(|name| Some(test.inputs[place(name)?].clone()));
            let opset = *test.graph.opsets.get("")?;
            (test.inputs.iter().all(small) && eval::ops().any(|op| op == node.op))
                .then(|| Subject { node: node.clone(), opset, inputs: inputs.collect() })
        });
    let subjects: Vec<Subject> = subjects.collect();
    let (mut random, mut valid) = (Random::new(1), 0);
    for subject in &subjects {
        for _ in 0..MUTANTS_OF_EACH {
            let mut mutant = subject.clone();
            (0..=random.below(3)).for_each(|_| mutate(&mut random, &mut mutant, &subjects));
            let verdict = catch_unwind(|| check(&mutant));
            valid += usize::from(verdict.unwrap_or_else(|_| panic!("{mutant:?}")));
        }
    }
    let mutants = subjects.len() * MUTANTS_OF_EACH;
    println!("{valid} of {mutants} mutants are valid");
    assert!((mutants / 5..mutants * 4 / 5).contains(&valid), "both answers must be common");
}
