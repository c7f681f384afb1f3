//! Ops that move elements and compute nothing.

use super::call::{Call, Outcome};
use super::layout::{self, OUTSIDE};
use super::tolerance::Rule;
use super::{Result, Value, invalid, require};

/// The elements of `x` at the given indices of each axis.
fn selected(x: &Value, indices: Vec<Vec<usize>>) -> Result<Value> {
    let shape: Vec<usize> = indices.iter().map(Vec::len).collect();
    layout::count(&shape)?;
    Ok(x.take(&shape, &layout::select(&x.shape, indices)))
}

fn selected_on(x: &Value, axis: usize, chosen: Vec<usize>) -> Result<Value> {
    let mut indices = layout::whole(&x.shape);
    indices[axis] = chosen;
    selected(x, indices)
}

pub fn transpose<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.input(0)?;
    let reversed: Vec<i64> = (0..x.rank() as i64).rev().collect();
    let order = call.ints("perm")?.unwrap_or(&reversed);
    let whole = order.len() == x.rank() && order.iter().all(|&axis| axis >= 0);
    require!(whole, "{order:?} is no permutation of {} axes", x.rank());
    Ok(Outcome::exact(x.transposed(&layout::axes(order, x.rank())?)))
}

pub fn concat<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let parts = call.variadic()?;
    let axis = layout::index(call.required_int("axis")?, parts[0].rank())?;
    joined(&parts, axis).map(Outcome::exact)
}

/// One or more tensors of one type, end to end along an axis of the first.
pub fn joined(parts: &[&Value], axis: usize) -> Result<Value> {
    let others = |part: &Value| layout::reduced(&part.shape, &[axis], true);
    let mut shape = others(parts[0]);
    require!(parts.iter().all(|part| others(part) == shape), "shapes differ off axis {axis}");
    shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    let mut offsets = Vec::with_capacity(layout::count(&shape)?);
    let blocks: usize = shape[..axis].iter().product();
    for block in 0..blocks {
        let mut start = 0;
        for part in parts {
            let len = part.len() / blocks;
            offsets.extend(start + block * len..start + (block + 1) * len);
            start += part.len();
        }
    }
    Ok(Value::chain(parts[0].element, parts).take(&shape, &offsets))
}

pub fn split<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, parts) = (call.input(0)?, call.node.outputs.len());
    let axis = call.axis(0, x.rank())?;
    let len = x.shape[axis];
    let stated = if call.opset >= 18 { call.int("num_outputs")? } else { None };
    require!(parts > 0, "it has no output");
    let lengths = match (call.moved_list("split", 13)?, stated) {
        (Some(lengths), None) => layout::lengths(&lengths)?,
        (None, None) if call.opset < 18 => vec![len / parts; parts],
        (None, Some(stated)) if stated == parts as i64 => {
            let most = len.div_ceil(parts);
            (0..parts).map(|part| most.min(len.saturating_sub(part * most))).collect()
        }
        _ => return Err(invalid("it takes either lengths or the number of its outputs")),
    };
    let covers = lengths.len() == parts && lengths.iter().sum::<usize>() == len;
    require!(covers, "{len} does not split into {parts} as {lengths:?}");
    let mut indices = 0..len;
    let part = |&len| selected_on(x, axis, indices.by_ref().take(len).collect());
    Ok(Outcome { values: lengths.iter().map(part).collect::<Result<_>>()?, rule: Rule::Exact })
}

/// The axes that input `at` names, or else the first `default`.
fn axes_input(call: &Call, at: usize, default: usize, rank: usize) -> Result<Vec<usize>> {
    layout::axes(&call.indices(at)?.unwrap_or_else(|| (0..default as i64).collect()), rank)
}

pub fn slice<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, element) = (call.input(0)?, call.input(1)?.element);
    (2..5).try_for_each(|at| call.optional_of(at, element).map(drop))?;
    let starts = call.indices(1)?.unwrap_or_default();
    let ends = call.indices(2)?.ok_or_else(|| invalid("its ends are missing"))?;
    let axes = axes_input(call, 3, starts.len(), x.rank())?;
    let steps = call.indices(4)?.unwrap_or_else(|| vec![1; starts.len()]);
    let agree = [ends.len(), axes.len(), steps.len()] == [starts.len(); 3];
    require!(agree, "its starts, ends, axes and steps differ in length");
    let mut indices = layout::whole(&x.shape);
    for (at, axis) in axes.into_iter().enumerate() {
        let len = x.shape[axis] as i64;
        let [start, end] = [starts[at], ends[at]].map(|i| if i < 0 { i + len } else { i });
        let step = steps[at].unsigned_abs() as usize;
        require!(step != 0, "a step is 0");
        indices[axis] = if steps[at] > 0 {
            (start.max(0)..end.min(len)).step_by(step).map(|i| i as usize).collect()
        } else {
            let range = end.clamp(-1, len) + 1..=start.max(0).min(len - 1);
            range.rev().step_by(step).map(|i| i as usize).collect()
        };
    }
    selected(x, indices).map(Outcome::exact)
}

pub fn gather<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, indices) = (call.input(0)?, call.index_input(1)?);
    let axis = call.axis(0, x.rank())?;
    let chosen = indices.ints().into_iter().map(|at| layout::index(at as i64, x.shape[axis]));
    let shape = [&x.shape[..axis], &indices.shape, &x.shape[axis + 1..]].concat();
    selected_on(x, axis, chosen.collect::<Result<_>>()?)?.reshaped(&shape).map(Outcome::exact)
}

pub fn expand<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.input(0)?;
    let shape = layout::broadcast(&[&x.shape, &layout::lengths(&call.list(1)?)?])?;
    Ok(Outcome::exact(x.broadcast(&shape)?.into_owned()))
}

pub fn pad<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, pads) = (call.input(0)?, call.list(1)?);
    let modes = ["constant", "reflect", "edge", "wrap"];
    let mode = call.choice("mode", &modes[..if call.opset >= 19 { 4 } else { 3 }])?;
    let fill = call.scalar_of(2, x.element)?;
    let axes = match call.opset {
        18.. => axes_input(call, 3, x.rank(), x.rank())?,
        _ => (0..x.rank()).collect(),
    };
    require!(pads.len() == 2 * axes.len(), "it needs two pads for each of {} axes", axes.len());
    let (mut shape, mut margins) = (x.shape.clone(), vec![(0, 0); x.rank()]);
    for (at, &axis) in axes.iter().enumerate() {
        let (before, after) = (i128::from(pads[at]), i128::from(pads[at + axes.len()]));
        shape[axis] = layout::length(before + x.shape[axis] as i128 + after)?;
        margins[axis] = (before, after);
    }
    layout::count(&shape)?;
    let indices = x.shape.iter().zip(margins).map(|(&len, margins)| padded(len, margins, mode));
    let mut offsets = layout::select(&x.shape, indices.collect::<Result<_>>()?);
    let Some(fill) = fill else { return Ok(Outcome::exact(x.take(&shape, &offsets))) };
    offsets.iter_mut().for_each(|at| *at = x.len().min(*at));
    Ok(Outcome::exact(Value::chain(x.element, &[x, fill]).take(&shape, &offsets)))
}

/// The index that each place of a padded axis reads. A negative pad crops before the other repeats.
fn padded(len: usize, (before, after): (i128, i128), mode: &str) -> Result<Vec<usize>> {
    let first = (-before).max(0);
    let kept = len as i128 + after.min(0) - first;
    let places = -before - first..len as i128 + after - first;
    require!(mode == "constant" || kept > 0 || places.is_empty(), "it has nothing to repeat");
    let source = |at: i128| match mode {
        "edge" => Some(at.clamp(0, kept - 1)),
        "wrap" => Some(at.rem_euclid(kept)),
        "reflect" => {
            let period = (2 * (kept - 1)).max(1);
            Some(at.rem_euclid(period).min((-at).rem_euclid(period)))
        }
        _ => (0..kept).contains(&at).then_some(at),
    };
    Ok(places.map(|at| source(at).map_or(OUTSIDE, |at| (first + at) as usize)).collect())
}
