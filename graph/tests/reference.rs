//! What the node tests of `onnx` leave open: exactness, strictness, and the rarer forms of ops.

mod common;

use common::{OPSET, floats, given, node, noise};
use ulpwatch_graph::Attribute::{Int, Ints, Text};
use ulpwatch_graph::eval::{self, Data, EvalError, Value};
use ulpwatch_graph::{Element, Node};

fn longs(data: &[i64]) -> Value {
    Value { element: Element::I64, shape: vec![data.len()], data: Data::Int(data.to_vec()) }
}

fn value<const N: usize>(node: &Node, inputs: [&Value; N]) -> Value {
    eval::node(node, OPSET, &given(inputs)).unwrap().remove(0)
}

fn cast(to: Element) -> Node {
    node("Cast", &[("to", Int(to as i64))])
}

#[test]
fn only_a_narrowing_cast_rounds() {
    let third = value(&node("Reciprocal", &[]), [&floats(&[], &[3.0])]);
    for to in [Element::F32, Element::F64] {
        assert_eq!(value(&cast(to), [&third]).floats()[0], 1.0 / 3.0);
    }
    assert_eq!(value(&cast(Element::F16), [&third]).floats()[0], 1365.0 / 4096.0);
}

#[test]
fn integers_are_exact_past_f64() {
    // Through f64 the first would look like a tie, and round down to even.
    let big = [(1 << 60) + (1 << 36) + 1, -(1 << 60) - (1 << 36) + 1, i64::MAX];
    assert_eq!(value(&cast(Element::F32), [&longs(&big)]), floats(&[3], &big.map(|x| x as f32)));
    let (big_value, divisor) = (longs(&big), longs(&[7]));
    assert_eq!(value(&node("Div", &[]), [&big_value, &divisor]), longs(&big.map(|x| x / 7)));
    let remainders = longs(&big.map(|x| x.rem_euclid(7)));
    assert_eq!(value(&node("Mod", &[]), [&big_value, &divisor]), remainders);
    assert_eq!(value(&node("ReduceSum", &[]), [&longs(&big[..2])]), longs(&[2]));
}

#[test]
fn sums_lose_nothing_to_cancellation() {
    let x = floats(&[3], &[1e30, 1.0, -1e30]);
    assert_eq!(value(&node("ReduceSum", &[]), [&x]).floats()[0], 1.0);
    assert_eq!(value(&node("CumSum", &[]), [&x, &longs(&[0])]).floats()[2], 1.0);
    let peak = value(&node("LogSoftmax", &[]), [&floats(&[2], &[0.0, -100.0])]).floats()[0];
    assert!((peak / -(-100_f64).exp() - 1.0).abs() < 1e-15, "{peak}");
}

#[test]
fn a_grouped_dilated_conv_over_several_tiles_is_its_definition() {
    let (depth, len, kernel) = (64, 4000, 3);
    let x = floats(&[2, 2 * depth, len], &noise(1, 4 * depth * len, 0.0));
    let w = floats(&[6, depth, kernel], &noise(2, 6 * depth * kernel, 0.0));
    let bias = floats(&[6], &noise(3, 6, 0.0));
    let attributes = [
        ("group", Int(2)),
        ("strides", Ints(vec![2])),
        ("dilations", Ints(vec![3])),
        ("pads", Ints(vec![4, 1])),
    ];
    let y = value(&node("Conv", &attributes), [&x, &w, &bias]);
    assert_eq!(y.shape, [2, 6, 2000]);
    let (x, w, bias) = (x.floats(), w.floats(), bias.floats());
    for (at, got) in y.floats().iter().enumerate() {
        let (image, filter, place) = (at / 12000, at / 2000 % 6, at % 2000);
        let term = |term: usize| {
            let channel = (image * 2 + filter / 3) * depth + term / kernel;
            let source = (place * 2 + term % kernel * 3).checked_sub(4).filter(|&at| at < len)?;
            Some(x[channel * len + source] * w[filter * depth * kernel + term])
        };
        let want = bias[filter] + (0..depth * kernel).filter_map(term).sum::<f64>();
        assert!((got - want).abs() < 1e-12, "element {at}: {got}, not {want}");
    }
}

#[test]
fn axes_move_from_attribute_to_input_and_softmax_stops_flattening() {
    let (x, axes) = (floats(&[1, 2, 2], &[0.0; 4]), longs(&[1]));
    let (old, new) = (node("ReduceMean", &[("axes", Ints(vec![1]))]), node("ReduceMean", &[]));
    assert_eq!(eval::node(&old, 17, &given([&x])).unwrap(), [value(&new, [&x, &axes])]);
    assert!(eval::node(&old, 18, &given([&x])).is_err());
    assert!(eval::node(&new, 17, &given([&x, &axes])).is_err());
    for (opset, share) in [(12, 0.25), (13, 0.5)] {
        let y = eval::node(&node("Softmax", &[]), opset, &given([&x])).unwrap();
        assert_eq!(y, [floats(&x.shape, &[share; 4])]);
    }
}

#[test]
fn an_invalid_node_is_told_from_a_lacking_op() {
    let (pair, triple) = (floats(&[2], &[1.0, 1e30]), floats(&[3], &[0.0; 3]));
    let (zeros, huge) = (longs(&[0, 0]), longs(&[1 << 20, 1 << 20]));
    let invalid = [
        (node("Add", &[]), vec![&pair, &triple], "do not broadcast"),
        (node("Add", &[]), vec![&pair, &zeros], "input 1 cannot be i64"),
        (node("Add", &[]), vec![&pair], "input 1 is missing"),
        (node("Relu", &[]), vec![&pair, &pair], "no input 1"),
        (node("Relu", &[("alpha", Int(1))]), vec![&pair], "no attribute `alpha`"),
        (node("Elu", &[("alpha", Int(1))]), vec![&pair], "wrong type"),
        (node("Gelu", &[("approximate", Text("fast".into()))]), vec![&pair], "not one of"),
        (node("Softmax", &[("axis", Int(1))]), vec![&pair], "out of range"),
        (node("Swish", &[]), vec![&pair], "needs opset 24"),
        (node("Div", &[]), vec![&zeros, &zeros], "by zero"),
        (cast(Element::I32), vec![&pair], "undefined"),
        (node("ConstantOfShape", &[]), vec![&huge], "too large"),
    ];
    for (node, inputs, reason) in invalid {
        let answer = eval::node(&node, OPSET, &Vec::from_iter(inputs.into_iter().map(Some)));
        assert!(
            matches!(&answer, Err(EvalError::Invalid(why)) if why.contains(reason)),
            "{answer:?}"
        );
    }
    let answer = eval::node(&node("Det", &[]), OPSET, &given([&pair]));
    assert_eq!(answer, Err(EvalError::Lacking("Det".to_owned())));
}
