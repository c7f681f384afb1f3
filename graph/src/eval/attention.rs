//! Attention: softmax(softcap(scale Q K') + bias) V, one head at a time.

use super::call::{Call, Outcome};
use super::contraction::Matrix;
use super::tolerance::{Accumulator, Bound, Rule};
use super::{Result, Value, layout, movement, require, softmax};
use crate::Element;

/// Between [batch, length, heads, size] and [batch, heads, length, size].
const SWAP_HEADS: [usize; 4] = [0, 2, 1, 3];

/// The last stage of the scores.
const WEIGHTS: i64 = 3;

struct Attention {
    /// Each is [batch, heads, length, size], with the cache before the new keys and values.
    q: Value,
    k: Value,
    v: Value,
    scale: f64,
    softcap: f64,
    mask: Mask,
}

/// Which keys each query sees, and what is added to their scores.
struct Mask {
    /// The mask input as rows of `width`, and the row for each query of each head.
    added: Option<(Vec<f64>, Vec<usize>)>,
    width: usize,
    /// For each item of the batch: the position of its first query, and how many keys are real.
    extents: Vec<(i128, i128)>,
    /// How far before and after its own position a query sees.
    reach: (i128, i128),
}

impl Mask {
    /// `scores` is [batch, heads, queries, keys], and `past` the keys that came from the cache.
    fn new(call: &Call, scores: [usize; 4], past: Option<usize>) -> Result<Self> {
        let [batch, _, queries, keys] = scores;
        let (mut added, mut width) = (None, keys);
        if let Some(mask) = call.optional(3) {
            let (&last, rows) = mask.shape.split_last().unwrap_or((&1, &[]));
            require!(last <= keys, "the mask is longer than the {keys} keys");
            let mut floats = mask.floats().into_owned();
            if mask.element == Element::Bool {
                floats
                    .iter_mut()
                    .for_each(|x| *x = if *x == 0.0 { f64::NEG_INFINITY } else { 0.0 });
            }
            (added, width) = (Some((floats, layout::broadcast_offsets(rows, &scores[..3])?)), last);
        }
        let mut extents = vec![(past.unwrap_or(0) as i128, keys as i128); batch];
        if call.opset >= 24 && call.optional(6).is_some() {
            let lengths = call.list(6)?.into_iter().map(i128::from);
            extents = lengths.map(|real| (real - queries as i128, real)).collect();
            require!(extents.len() == batch, "it needs a count of keys for each of {batch}");
            require!(past.is_none(), "it has both a cache and counts of keys");
        }
        let window = |name| {
            let size = if call.opset >= 25 { call.int(name)?.unwrap_or(-1) } else { -1 };
            require!(size >= -1, "`{name}` is {size}");
            Ok(if size == -1 { u64::MAX.into() } else { i128::from(size) })
        };
        let (left, right) = (window("left_window_size")?, window("right_window_size")?);
        let reach = (left, if call.flag("is_causal", false)? { 0 } else { right });
        Ok(Self { added, width, extents, reach })
    }

    /// The bias of each key for `query` of batch item `item`, which is row `row` of all the scores.
    fn bias(&self, item: usize, query: usize, row: usize) -> impl Fn(usize) -> f64 {
        let (first, real) = self.extents[item];
        let position = first + query as i128;
        let end = (position + self.reach.1 + 1).min(real).min(self.width as i128);
        let seen = position - self.reach.0..end;
        let added = self.added.as_ref().map(|(floats, rows)| &floats[rows[row] * self.width..]);
        move |key| match seen.contains(&(key as i128)) {
            true => added.map_or(0.0, |added| added[key]),
            false => f64::NEG_INFINITY,
        }
    }
}

impl Attention {
    fn heads(&self) -> std::ops::Range<usize> {
        0..self.q.shape[0] * self.q.shape[1]
    }

    /// The part of `data`, laid out as `of`, that query head `head` uses.
    fn matrix<'m>(&self, data: &'m [f64], of: &Value, head: usize) -> Matrix<'m> {
        Matrix::new(data, head / (self.q.shape[1] / of.shape[1]), of.shape[2], of.shape[3])
    }

    fn products(&self, q: &[f64], k: &[f64], head: usize) -> Vec<f64> {
        self.matrix(q, &self.q, head).times(self.matrix(k, &self.k, head).transposed())
    }

    fn mixed(&self, weights: &[f64], v: &[f64], head: usize) -> Vec<f64> {
        let weights = Matrix::new(weights, 0, self.q.shape[2], self.k.shape[2]);
        weights.times(self.matrix(v, &self.v, head))
    }

    fn bias(&self, head: usize, query: usize) -> impl Fn(usize) -> f64 {
        self.mask.bias(head / self.q.shape[1], query, head * self.q.shape[2] + query)
    }

    /// One head's scores after `stage`: 0 scaled, 1 capped, 2 biased, 3 made into weights.
    fn scores(&self, head: usize, stage: i64) -> Vec<f64> {
        let mut scores = self.products(&self.q.floats(), &self.k.floats(), head);
        scores.iter_mut().for_each(|x| *x *= self.scale);
        if stage >= 1 && self.softcap > 0.0 {
            scores.iter_mut().for_each(|x| *x = self.softcap * pxfm::f_tanh(*x / self.softcap));
        }
        if stage < 2 {
            return scores;
        }
        for (query, row) in scores.chunks_mut(self.k.shape[2]).enumerate() {
            let bias = self.bias(head, query);
            row.iter_mut().enumerate().for_each(|(key, x)| *x += bias(key));
            if stage == WEIGHTS && (0..row.len()).all(|key| bias(key) == f64::NEG_INFINITY) {
                row.fill(0.0);
            } else if stage == WEIGHTS {
                softmax::normalize(row);
            }
        }
        scores
    }

    /// The scale is weights |V|. Softmax and the second product each add a sum over the keys. The
    /// error of a score, a sum over the head's size, becomes a relative error of its weight; keys
    /// that have no weight, as the masked ones, do not count.
    fn bounds(&self, adder: Accumulator) -> Vec<Bound> {
        let [q, k, v] = [&self.q, &self.k, &self.v].map(Value::magnitudes);
        let (keys, size) = (self.k.shape[2], self.k.shape[3]);
        let mut bounds = Vec::new();
        for head in self.heads() {
            let (weights, totals) = (self.scores(head, WEIGHTS), self.products(&q, &k, head));
            let scales = self.mixed(&weights, &v, head);
            for (query, scales) in scales.chunks(self.v.shape[3]).enumerate() {
                let (bias, row) = (self.bias(head, query), query * keys);
                let error = |key: usize| {
                    let total = totals[row + key] * self.scale.abs();
                    adder.ulps(size, total) + adder.ulps(1, bias(key))
                };
                let weighted = (0..keys).filter(|key| weights[row + key] > 0.0);
                let relative = weighted.map(error).fold(0.0, f64::max);
                let allowance = |scale| adder.ulps(2 * keys, scale) + relative * scale;
                bounds.extend(
                    scales.iter().map(|&scale| Bound { scale, allowance: allowance(scale) }),
                );
            }
        }
        bounds
    }
}

/// An input as [batch, heads, length, size]. One of three axes has its heads side by side.
fn by_head(call: &Call, x: &Value, heads: &'static str) -> Result<Value> {
    require!(
        x.rank() == call.input(0)?.rank() && x.len() > 0,
        "an input is empty, or ranks differ"
    );
    if let [batch, length, hidden] = x.shape[..] {
        let heads = layout::length(call.required_int(heads)?)?;
        let shape = [batch, length, heads, hidden / heads.max(1)];
        return Ok(x.clone().reshaped(&shape)?.transposed(&SWAP_HEADS));
    }
    require!(x.rank() == 4, "its inputs need 3 or 4 axes");
    let agrees = call.int(heads)?.is_none_or(|n| call.opset < 25 && n == x.shape[1] as i64);
    require!(agrees, "`{heads}` does not suit inputs of 4 axes");
    Ok(x.clone())
}

pub fn attention<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (query, value) = (call.float_input(0)?, call.float_input(2)?);
    let (element, packed) = (query.element, query.rank() == 3);
    let q = by_head(call, query, "q_num_heads")?;
    let mut k = by_head(call, call.input_of(1, element)?, "kv_num_heads")?;
    let mut v = by_head(call, value, "kv_num_heads")?;
    let past = call.optional_of(4, element)?;
    if let Some(past) = past {
        let past_values = call.input_of(5, v.element)?;
        require!(past.rank() == 4 && past_values.rank() == 4, "the cache needs 4 axes");
        (k, v) = (movement::joined(&[past, &k], 2)?, movement::joined(&[past_values, &v], 2)?);
    } else {
        require!(call.optional(5).is_none(), "it has cached values and no cached keys");
    }
    let agree = k.shape[..3] == v.shape[..3]
        && (q.shape[0], q.shape[3]) == (k.shape[0], k.shape[3])
        && q.shape[1].is_multiple_of(k.shape[1]);
    require!(agree, "Q {:?}, K {:?} and V {:?} do not agree", q.shape, k.shape, v.shape);
    let scores_shape = [q.shape[0], q.shape[1], q.shape[2], k.shape[2]];
    let shape = [q.shape[0], q.shape[1], q.shape[2], v.shape[3]];
    layout::count(&scores_shape).and(layout::count(&shape))?;
    let stage = call.int("qk_matmul_output_mode")?.unwrap_or(0);
    require!((0..=WEIGHTS).contains(&stage), "`qk_matmul_output_mode` is {stage}");
    call.element("softmax_precision")?;
    let scale = call.optional_float("scale")?.unwrap_or((q.shape[3] as f64).sqrt().recip());
    let mask = Mask::new(call, scores_shape, past.map(|past| past.shape[2]))?;
    let attention = Attention { q, k, v, scale, softcap: call.float("softcap", 0.0)?, mask };

    // From the order of the heads' results to that of the output.
    let order = layout::along(&shape, if packed { &SWAP_HEADS } else { &[0, 1, 2, 3] });
    let head =
        |head| attention.mixed(&attention.scores(head, WEIGHTS), &attention.v.floats(), head);
    let y = Value::of_floats(element, &shape, attention.heads().flat_map(head).collect());
    let packed_shape = [shape[0], shape[2], shape[1] * shape[3]];
    let mut values = vec![y.take(if packed { &packed_shape } else { &shape }, &order)];
    if call.node.outputs.len() > 1 {
        values.extend([attention.k.clone(), attention.v.clone()]);
    }
    if call.node.outputs.len() > 3 {
        let scores = attention.heads().flat_map(|head| attention.scores(head, stage));
        values.push(Value::of_floats(element, &scores_shape, scores.collect()));
    }
    let rule = Rule::each(move |_, adder| {
        let bounds = attention.bounds(adder);
        order.into_iter().map(|at| bounds[at]).collect()
    });
    Ok(Outcome { values, rule })
}
