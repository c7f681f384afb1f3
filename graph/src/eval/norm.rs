//! Normalizations. Variance is taken in two passes, so an offset of the mean costs nothing.

use super::call::{Call, Outcome};
use super::fold::{Fold, sum};
use super::layout::{self, Rows};
use super::tolerance::{Bound, Rule};
use super::{EvalError, Result, Value, require};
use crate::Element;

/// The roundings in (x - mean) gamma / sqrt(variance + epsilon) + beta.
const AFFINE_ROUNDINGS: usize = 6;

/// y = (x - mean) / sqrt(variance + epsilon) * gamma + beta, over runs of `width` elements.
struct Standardization {
    width: usize,
    /// For each run: its mean, and sqrt(variance + epsilon).
    moments: Vec<(f64, f64)>,
}

impl Standardization {
    /// Unless `centred`, the mean is taken as 0.
    fn new(call: &Call, x: &Value, rows: &Rows, centred: bool) -> Result<Self> {
        let (epsilon, width) = (epsilon(call)?, rows.width());
        let moments = rows.map(&x.floats(), |row| {
            let mean = if centred { Fold::Mean.value(row) } else { 0.0 };
            let variance = sum(row.iter().map(|x| (x - mean) * (x - mean))) / width as f64;
            (mean, (variance + epsilon).sqrt())
        });
        Ok(Self { width, moments })
    }

    /// The output, of gamma's type. Gamma and beta broadcast to `x`.
    fn apply<'a>(self, x: &Value, gamma: &Value, beta: Option<&Value>) -> Result<Outcome<'a>> {
        let (element, gamma) = (gamma.element, spread(gamma, x)?);
        let beta = beta.map_or_else(|| Ok(vec![0.0; x.len()]), |beta| spread(beta, x))?;
        let Self { width, moments } = self;
        let standard = |(at, x): (usize, &f64)| {
            let (mean, deviation) = moments[at / width];
            (x - mean) / deviation * gamma[at] + beta[at]
        };
        let y = x.floats().iter().enumerate().map(standard).collect();
        let rule = Rule::each(move |want, adder| {
            let bound = |at: usize| {
                let ((mean, deviation), gain) = (moments[at / width], gamma[at].abs());
                let allowance = adder.ulps(width, (mean.abs() / deviation).max(1.0)) * gain;
                Bound { scale: gain.max(beta[at].abs()).max(1.0), allowance }
            };
            (0..want.len()).map(bound).collect()
        });
        Ok(Outcome::new(Value::of_floats(element, &x.shape, y), rule))
    }
}

fn epsilon(call: &Call) -> Result<f64> {
    call.float("epsilon", 1e-5)
}

fn stash_type(call: &Call) -> Result<Element> {
    let element = call.element("stash_type")?.unwrap_or(Element::F32);
    require!(element.float().is_some(), "`stash_type` cannot be {element}");
    Ok(element)
}

/// A parameter's value at each element of `x`.
fn spread(parameter: &Value, x: &Value) -> Result<Vec<f64>> {
    Ok(parameter.broadcast(&x.shape)?.floats().into_owned())
}

/// Input `at`, a vector of `len` that repeats to fill the channels, shaped to broadcast to `x`.
fn per_channel(call: &Call, at: usize, len: usize, x: &Value) -> Result<Value> {
    let parameter = call.float_input(at)?;
    require!(parameter.shape == [len], "input {at} must be a vector of {len}");
    let mut shape = vec![1; x.rank().max(2) - 1];
    shape[0] = x.shape.get(1).copied().unwrap_or(1);
    Ok(parameter.take(&shape, &Vec::from_iter((0..shape[0]).map(|c| c * len / shape[0]))))
}

pub fn layer<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.float_input(0)?;
    let axes = Vec::from_iter(call.axis(-1, x.rank())?..x.rank());
    let norm = Standardization::new(call, x, &Rows::new(&x.shape, &axes), true)?;
    let (stash, shape) = (stash_type(call)?, layout::reduced(&x.shape, &axes, true));
    let (means, inverses) = norm.moments.iter().map(|&(mean, sd)| (mean, sd.recip())).unzip();
    let moments = [means, inverses].map(|floats| Value::of_floats(stash, &shape, floats));
    Ok(norm.apply(x, call.input_of(1, x.element)?, call.optional_of(2, x.element)?)?.and(moments))
}

pub fn rms<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.float_input(0)?;
    stash_type(call)?;
    let rows = Rows::from_axis(&x.shape, call.axis(-1, x.rank())?);
    Standardization::new(call, x, &rows, false)?.apply(x, call.float_input(1)?, None)
}

/// GroupNormalization, and InstanceNormalization, which has a group for each channel.
pub fn group<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.float_input(0)?;
    require!(x.rank() >= 2, "its input has no channels");
    let (channels, grouped) = (x.shape[1], call.op() == "GroupNormalization");
    let groups = if grouped { layout::length(call.required_int("num_groups")?)? } else { channels };
    let divides = channels > 0 && channels.is_multiple_of(groups);
    require!(divides, "{channels} channels do not make {groups} groups");
    // Until opset 21, gamma and beta have one value for each group.
    let len = if call.opset < 21 { groups } else { channels };
    if grouped && call.opset >= 21 {
        stash_type(call)?;
    }
    let parameter = |at| call.input_of(at, x.element).and_then(|_| per_channel(call, at, len, x));
    let width = x.shape[1..].iter().product::<usize>() / groups;
    let rows = Rows::from_axis(&[x.shape[0] * groups, width], 1);
    Standardization::new(call, x, &rows, true)?.apply(x, &parameter(1)?, Some(&parameter(2)?))
}

/// In inference this is an affine map, which kernels fold into x a + b.
pub fn batch<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, epsilon) = (call.float_input(0)?, epsilon(call)?);
    call.float("momentum", 0.9)?;
    if call.node.outputs.len() > 1 || (call.opset >= 14 && call.flag("training_mode", false)?) {
        return Err(EvalError::Lacking("BatchNormalization in training".to_owned()));
    }
    require!(x.rank() >= 1, "its input is a scalar");
    // Opset 14 gave the statistics a type of their own, and 15 gamma and beta.
    let gains = if call.opset >= 15 { call.input(1)?.element } else { x.element };
    let statistics = if call.opset >= 14 { call.input(3)?.element } else { x.element };
    let parameter = |at, element| {
        call.input_of(at, element)?;
        spread(&per_channel(call, at, x.shape.get(1).copied().unwrap_or(1), x)?, x)
    };
    let (gamma, beta) = (parameter(1, gains)?, parameter(2, gains)?);
    let (mean, variance) = (parameter(3, statistics)?, parameter(4, statistics)?);
    let gain = move |at: usize| gamma[at] / (variance[at] + epsilon).sqrt();
    let data = x.floats();
    let y = (0..x.len()).map(|at| (data[at] - mean[at]) * gain(at) + beta[at]).collect();
    let total =
        move |at: usize| (data[at].abs() + mean[at].abs()) * gain(at).abs() + beta[at].abs();
    let rule = Rule::sums(AFFINE_ROUNDINGS, || (0..x.len()).map(total).collect());
    Ok(Outcome::new(x.with_floats(y), rule))
}

pub fn lp<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, p) = (call.float_input(0)?, call.int("p")?.unwrap_or(2));
    require!(matches!(p, 1 | 2), "`p` is {p}, not 1 or 2");
    let rows = Rows::new(&x.shape, &[call.axis(-1, x.rank())?]);
    let y = rows.rewrite(&x.floats(), |row| {
        let norm = Fold::Norm(p as f64).value(row);
        row.iter_mut().for_each(|x| *x = if norm == 0.0 { 0.0 } else { *x / norm });
    });
    let n = rows.width();
    let rule = Rule::each(move |want, adder| want.iter().map(|&y| adder.relative(n, y)).collect());
    Ok(Outcome::new(x.with_floats(y), rule))
}
