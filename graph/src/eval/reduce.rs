//! Reductions over axes and over inputs, and running sums.

use std::borrow::Cow;

use super::call::{Call, Outcome};
use super::fold::{Fold, Sum};
use super::layout::{self, Rows};
use super::tolerance::Rule;
use super::value::int_range;
use super::{EvalError, Result, Value, require};

fn fold_named(name: &str) -> Result<Fold> {
    Ok(match name.trim_start_matches("Reduce") {
        "Sum" => Fold::Sum,
        "Mean" => Fold::Mean,
        "SumSquare" => Fold::SumSquare,
        "Prod" => Fold::Product,
        "Min" => Fold::Min,
        "Max" => Fold::Max,
        "L1" => Fold::Norm(1.0),
        "L2" => Fold::Norm(2.0),
        "LogSum" => Fold::LogSum,
        "LogSumExp" => Fold::LogSumExp,
        _ => return Err(EvalError::Lacking(name.to_owned())),
    })
}

/// `fold` over `axes` of `x`, which stay with a length of 1 if `keep`.
pub fn folded<'a>(x: Cow<'a, Value>, fold: Fold, axes: &[usize], keep: bool) -> Outcome<'a> {
    let (rows, shape) = (Rows::new(&x.shape, axes), layout::reduced(&x.shape, axes, keep));
    if !x.is_float() {
        let range = int_range(x.element);
        let through_floats = |row: &[i128]| {
            let row: Vec<f64> = row.iter().map(|&x| x as f64).collect();
            (fold.value(&row) as i128).clamp(*range.start(), *range.end())
        };
        let ints =
            rows.map(&x.ints(), |row| fold.of_ints(row).unwrap_or_else(|| through_floats(row)));
        return Outcome::exact(Value::of_ints(x.element, &shape, ints));
    }
    let value = Value::of_floats(x.element, &shape, rows.map(&x.floats(), |row| fold.value(row)));
    if fold.is_exact() {
        return Outcome::exact(value);
    }
    Outcome::new(
        value,
        Rule::each(move |_, adder| rows.map(&x.floats(), |row| fold.bound(row, adder))),
    )
}

pub fn reduce<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let fold = fold_named(call.op())?;
    let x = if fold.is_exact() && call.opset >= 20 { call.input(0) } else { call.number_input(0) }?;
    let logarithm = matches!(fold, Fold::LogSum | Fold::LogSumExp);
    require!(x.is_float() || !logarithm || call.opset < 28, "it takes only floats from opset 28");
    let since = if fold == Fold::Sum { 13 } else { 18 };
    let mut axes = layout::axes(&call.moved_list("axes", since)?.unwrap_or_default(), x.rank())?;
    let none_means_none = call.opset >= since && call.flag("noop_with_empty_axes", false)?;
    if axes.is_empty() && !none_means_none {
        axes.extend(0..x.rank());
    }
    Ok(folded(Cow::Borrowed(x), fold, &axes, call.flag("keepdims", true)?))
}

/// Min, Max, Sum and Mean: the reduction of their inputs, stacked.
pub fn across_inputs<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (fold, inputs) = (fold_named(call.op())?, call.variadic()?);
    let takes_ints = fold.is_exact() && call.opset >= 12;
    let element = if takes_ints { call.number_input(0) } else { call.float_input(0) }?.element;
    let shape = layout::broadcast(&inputs.iter().map(|x| &x.shape[..]).collect::<Vec<_>>())?;
    let stacked = [&[inputs.len()], &shape[..]].concat();
    layout::count(&stacked)?;
    let layers: Vec<_> = inputs.iter().map(|x| x.broadcast(&shape)).collect::<Result<_>>()?;
    let layers: Vec<&Value> = layers.iter().map(AsRef::as_ref).collect();
    Ok(folded(Cow::Owned(Value::chain(element, &layers).reshaped(&stacked)?), fold, &[0], false))
}

pub fn cumulative_sum<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, axis) = (call.number_input(0)?, call.index_input(1)?);
    require!(axis.len() == 1 && axis.rank() < 2, "its axis is no scalar");
    let rows = Rows::new(&x.shape, &[layout::index(axis.ints()[0] as i64, x.rank())?]);
    let scan = Scan {
        rows,
        exclusive: call.flag("exclusive", false)?,
        reverse: call.flag("reverse", false)?,
    };
    if !x.is_float() {
        let sums = scan.run(&x.ints(), |sum: i128, x| sum + x, |sum| sum);
        return Ok(Outcome::exact(Value::of_ints(x.element, &x.shape, sums)));
    }
    let value = x.with_floats(scan.floats(&x.floats()));
    let rule = Rule::each(move |_, adder| {
        let (terms, totals) = (scan.floats(&vec![1.0; x.len()]), scan.floats(&x.magnitudes()));
        terms.into_iter().zip(totals).map(|(n, total)| adder.sum(n as usize, total)).collect()
    });
    Ok(Outcome::new(value, rule))
}

struct Scan {
    rows: Rows,
    exclusive: bool,
    reverse: bool,
}

impl Scan {
    fn floats(&self, data: &[f64]) -> Vec<f64> {
        self.run(data, Sum::plus, Sum::total)
    }

    fn run<T: Copy, S: Copy + Default>(
        &self,
        data: &[T],
        plus: fn(S, T) -> S,
        total: fn(S) -> T,
    ) -> Vec<T> {
        self.rows.rewrite(data, |row| {
            let mut sum = S::default();
            for step in 0..row.len() {
                let at = if self.reverse { row.len() - 1 - step } else { step };
                let next = plus(sum, row[at]);
                row[at] = total(if self.exclusive { sum } else { next });
                sum = next;
            }
        })
    }
}
