//! For each row op, the shapes, axes and attributes that it is tried with on ordinary values.

use ulpwatch_numerics::Dtype;

use super::Trial;
use super::builder::{Attributes, Builder, float, int, ints};
use super::rows::{axis_input, for_reduction};
use crate::Attribute;

/// No two dimensions alike, so that mixing two up cannot go unseen.
const BOX: [usize; 4] = [2, 3, 5, 18];
const IMAGE: [usize; 4] = [2, 4, 7, 10];

pub struct List {
    pub dtype: Dtype,
    pub opset: i64,
    pub trials: Vec<(String, Trial)>,
}

impl List {
    /// Adds the graph that `build` makes, labelled by its inputs, its attributes and `extra`.
    fn add(&mut self, extra: &str, build: impl FnOnce(&mut Builder)) {
        let mut builder = Builder::new(self.dtype, self.opset);
        build(&mut builder);
        let trial = builder.finish();
        let shapes = trial.graph.inputs.iter().map(|input| format!("{:?}", input.shape));
        let attributes = trial.graph.nodes.iter().flat_map(|node| &node.attributes);
        let settings = attributes.map(|(key, value)| format!("{key}={value}"));
        let words: Vec<_> = shapes.chain(settings).chain([extra.to_owned()]).collect();
        self.trials.push((words.join(" ").trim_end().replace(", ", ","), trial));
    }

    fn unary(&mut self, op: &str, shape: &[usize], attributes: Attributes<'_>) {
        self.add("", |b| {
            let x = b.input(shape);
            b.with(op, &[x], attributes);
        });
    }
}

pub fn axis(op: &str, list: &mut List) {
    for axis in -4..4 {
        list.unary(op, &BOX, &[("axis", int(axis))]);
    }
    for shape in [&[18][..], &[18, 1], &[1, 18]] {
        list.unary(op, shape, &[("axis", int(0))]);
    }
    match op {
        "LpNormalization" => list.unary(op, &BOX, &[("axis", int(1)), ("p", int(1))]),
        _ => list.unary(op, &BOX, &[]),
    }
}

pub fn reduce(op: &str, list: &mut List) {
    let several: [&[i64]; 10] =
        [&[0], &[1], &[2], &[3], &[-1], &[-3], &[0, 2], &[2, 3], &[-1, 1], &[]];
    let boxed = several.map(|axes| (&BOX[..], axes));
    let flat: [(&[usize], &[i64]); 4] =
        [(&[3, 18], &[1]), (&[3, 18], &[0]), (&[18], &[0]), (&[3, 1], &[1])];
    for (turn, (shape, axes)) in boxed.into_iter().chain(flat).enumerate() {
        // From opset 18 on, the axes are an input.
        for (keep, opset) in [(true, 13), (false, if turn % 2 == 0 { 13 } else { 18 })] {
            let is_input = opset == 18 || op == "ReduceSum" || list.dtype == Dtype::Bf16;
            list.add(&if is_input { format!("axes input {axes:?}") } else { String::new() }, |b| {
                let values = b.opset(opset).draw(shape);
                let values: Vec<f64> =
                    values.iter().map(|&x| for_reduction(op, values.len(), x)).collect();
                let x = b.feed(shape, &values);
                b.reduce(op, x, axes, keep);
            });
        }
    }
}

pub fn cumulative(op: &str, list: &mut List) {
    for axis in [0, 1, -2, -1] {
        for (exclusive, reverse) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            list.add(&format!("axis {axis}"), |b| {
                let inputs = [b.input(&BOX), axis_input(b, axis)];
                b.with(op, &inputs, &[("exclusive", int(exclusive)), ("reverse", int(reverse))]);
            });
        }
    }
}

pub fn layer_norm(op: &str, list: &mut List) {
    for (axis, epsilon, has_bias) in [
        (-1, 1e-5, true),
        (-1, 0.25, true),
        (-1, 1e-12, false),
        (3, 1e-3, false),
        (-2, 1e-5, true),
        (1, 0.25, true),
        (0, 1e-5, false),
    ] {
        list.add("", |b| {
            let normalised = &BOX[(axis + 4) as usize % 4..];
            let mut inputs = vec![b.input(&BOX), b.weights("gamma", normalised)];
            inputs.extend(
                (has_bias && op == "LayerNormalization").then(|| b.weights("beta", normalised)),
            );
            b.with(op, &inputs, &[("axis", int(axis)), ("epsilon", float(epsilon))]);
        });
    }
}

pub fn channel_norm(op: &str, list: &mut List) {
    let shapes: [&[usize]; 3] = [&[2, 6, 18], &[2, 6, 3, 5], &[1, 6, 2, 3, 5]];
    for (shape, groups) in shapes.into_iter().zip([1, 2, 3]) {
        for epsilon in [1e-5, 0.25] {
            list.add("", |b| {
                let mut inputs =
                    vec![b.input(shape), b.weights("gamma", &[6]), b.weights("beta", &[6])];
                let mut attributes = vec![("epsilon", float(epsilon))];
                match op {
                    "BatchNormalization" => {
                        inputs.extend([b.weights("mean", &[6]), b.gain("var", &[6])])
                    }
                    "GroupNormalization" => attributes.push(("num_groups", int(groups))),
                    _ => {}
                }
                b.with(op, &inputs, &attributes);
            });
        }
    }
}

pub fn global_pool(op: &str, list: &mut List) {
    for shape in [&[2, 3, 18][..], &IMAGE, &[1, 16, 7, 7], &[1, 3, 1, 1], &[2, 3, 2, 3, 5]] {
        list.unary(op, shape, &[]);
    }
}

/// Ways to slide a 3 by 3 window over [`IMAGE`]. Each window has a value that is not padding.
fn windows() -> Vec<Vec<(&'static str, Attribute)>> {
    let strides = || ("strides", ints(&[2, 2]));
    let auto_pad = |mode: &str| ("auto_pad", Attribute::Text(mode.to_owned()));
    vec![
        vec![],
        vec![("strides", ints(&[1, 3]))],
        vec![("pads", ints(&[1, 1, 1, 1]))],
        vec![("pads", ints(&[0, 2, 1, 0])), strides()],
        vec![auto_pad("SAME_UPPER"), strides()],
        vec![auto_pad("SAME_LOWER"), strides()],
    ]
}

pub fn pool(op: &str, list: &mut List) {
    let mut settings = windows();
    let ceiling = vec![("ceil_mode", int(1)), ("strides", ints(&[2, 2]))];
    let counted = |pads: &[i64]| vec![("count_include_pad", int(1)), ("pads", ints(pads))];
    match op {
        "AveragePool" => settings.extend([ceiling, counted(&[1, 1, 1, 1]), counted(&[0, 2, 1, 0])]),
        "MaxPool" => settings.extend([ceiling, vec![("dilations", ints(&[2, 2]))]]),
        _ => settings.extend([1, 3].map(|p| vec![("p", int(p))])),
    }
    for mut attributes in settings {
        attributes.push(("kernel_shape", ints(&[3, 3])));
        list.unary(op, &IMAGE, &attributes);
    }
    list.unary(op, &[2, 3, 18], &[("kernel_shape", ints(&[4])), ("strides", ints(&[3]))]);
    list.unary(op, &[1, 2, 4, 5, 6], &[("kernel_shape", ints(&[2, 3, 2]))]);
}

pub fn conv(op: &str, list: &mut List) {
    let mut add = |x: &[usize], w: &[usize], attributes: Attributes<'_>| {
        list.add(&format!("weights {w:?}"), |b| {
            let inputs = [b.input(x), b.weights("w", w), b.weights("bias", &w[..1])];
            b.with(op, &inputs, attributes);
        });
    };
    for attributes in windows() {
        add(&IMAGE, &[5, 4, 3, 3], &attributes);
    }
    let same = ("pads", ints(&[1, 1, 1, 1]));
    add(&IMAGE, &[5, 4, 3, 2], &[("dilations", ints(&[2, 3]))]);
    add(&IMAGE, &[6, 2, 3, 3], &[("group", int(2))]);
    add(&IMAGE, &[8, 1, 3, 3], &[("group", int(4)), ("strides", ints(&[2, 2]))]);
    // Channels in multiples of 16 get blocked layouts, and Winograd's algorithm where there is one.
    add(&[1, 16, 9, 9], &[16, 1, 3, 3], &[("group", int(16)), same.clone()]);
    add(&[1, 16, 9, 9], &[32, 16, 3, 3], &[same]);
    add(&[2, 3, 18], &[4, 3, 5], &[("pads", ints(&[4, 0]))]);
    add(&[1, 2, 4, 5, 6], &[3, 2, 2, 3, 2], &[]);
}

pub fn matmul(op: &str, list: &mut List) {
    let pairs: [(&[usize], &[usize]); 8] = [
        (&[3, 5], &[5, 18]),
        (&[33, 16], &[16, 65]),
        (&[1, 5], &[5, 18]),
        (&[5], &[5, 18]),
        (&[3, 5], &[5]),
        (&[2, 3, 5], &[5, 18]),
        (&[3, 5], &[2, 5, 18]),
        (&[2, 1, 3, 5], &[4, 5, 7]),
    ];
    for (left, right) in pairs {
        list.add("", |b| {
            let inputs = [b.input(left), b.input(right)];
            b.op(op, &inputs);
        });
        list.add(&format!("weights {right:?}"), |b| {
            let inputs = [b.input(left), b.weights("w", right)];
            b.op(op, &inputs);
        });
    }
}

pub fn gemm(op: &str, list: &mut List) {
    let biases: [&[usize]; 4] = [&[18], &[3, 18], &[3, 1], &[]];
    for (turn, bias) in biases.into_iter().enumerate() {
        for (alpha, beta) in [(1.0, 1.0), (-0.5, 3.0), (2.0, 0.0)] {
            let (a, t) = (turn as i64 / 2, turn as i64 % 2);
            list.add(&format!("bias {bias:?}"), |b| {
                let x = b.input(if a == 1 { &[5, 3] } else { &[3, 5] });
                let w = b.weights("w", if t == 1 { &[18, 5] } else { &[5, 18] });
                let inputs = [x, w, b.weights("bias", bias)];
                let scales = [("alpha", float(alpha)), ("beta", float(beta))];
                b.with(
                    op,
                    &inputs,
                    &[&scales[..], &[("transA", int(a)), ("transB", int(t))]].concat(),
                );
            });
        }
    }
}

pub fn attention(op: &str, list: &mut List) {
    let mut add = |shapes: [&[usize]; 3], attributes: Attributes<'_>| {
        list.add("", |b| {
            let inputs = shapes.map(|shape| b.input(shape));
            b.with(op, &inputs, attributes);
        });
    };
    let usual: [&[usize]; 3] = [&[2, 3, 5, 8], &[2, 3, 18, 8], &[2, 3, 18, 8]];
    add(usual, &[]);
    add(usual, &[("scale", float(0.125))]);
    add(usual, &[("softcap", float(2.0))]);
    add([&[2, 3, 18, 8]; 3], &[("is_causal", int(1))]);
    add([&[1, 4, 5, 8], &[1, 2, 18, 8], &[1, 2, 18, 8]], &[]);
    add([&[1, 2, 5, 8], &[1, 2, 18, 8], &[1, 2, 18, 4]], &[]);
    add(
        [&[2, 5, 24], &[2, 18, 24], &[2, 18, 24]],
        &[("q_num_heads", int(3)), ("kv_num_heads", int(3))],
    );
}
