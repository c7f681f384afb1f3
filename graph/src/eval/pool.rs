//! Pools: a fold over each window of each channel.

use std::borrow::Cow;

use super::call::{Call, Outcome};
use super::fold::Fold;
use super::layout::{self, OUTSIDE};
use super::tolerance::Rule;
use super::window::Windows;
use super::{Result, Value, invalid, reduce, require};
use crate::Element;

fn input_and_fold<'a>(call: &Call<'a>) -> Result<(&'a Value, Fold)> {
    let x = call.input(0)?;
    let bytes = call.op() == "MaxPool" && matches!(x.element, Element::I8 | Element::U8);
    require!(x.is_float() || bytes, "input 0 cannot be {}", x.element);
    require!(x.rank() >= 3, "its input has no spatial axis");
    let fold = match call.op().trim_start_matches("Global") {
        "MaxPool" => Fold::Max,
        "AveragePool" => Fold::Mean,
        _ => {
            let p = call.int("p")?.unwrap_or(2);
            require!(p > 0, "`p` is {p}, and must be positive");
            Fold::Norm(p as f64)
        }
    };
    Ok((x, fold))
}

pub fn global<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, fold) = input_and_fold(call)?;
    Ok(reduce::folded(Cow::Borrowed(x), fold, &Vec::from_iter(2..x.rank()), true))
}

struct Pool<'a> {
    x: &'a Value,
    windows: Windows,
    /// Whether padding counts as zeros, or not at all.
    zeros: bool,
}

impl Pool<'_> {
    /// `f` of each window's elements, and of their offsets in the channel.
    fn map<R: Clone + Default>(&self, f: impl Fn(&[f64], &[usize]) -> R) -> Vec<R> {
        let (data, count) = (self.x.floats(), self.windows.count());
        let (channels, area) = (self.x.shape[0] * self.x.shape[1], self.area());
        let (mut results, mut row) = (vec![R::default(); channels * count], Vec::new());
        for window in 0..count {
            let mut taps = self.windows.taps(window);
            taps.retain(|&tap| self.zeros || tap != OUTSIDE);
            for channel in 0..channels {
                let plane = &data[channel * area..][..area];
                row.clear();
                row.extend(taps.iter().map(|&tap| plane.get(tap).copied().unwrap_or(0.0)));
                results[channel * count + window] = f(&row, &taps);
            }
        }
        results
    }

    fn area(&self) -> usize {
        self.x.shape[2..].iter().product()
    }

    /// The offset in `x` of each window's first largest element. No window is empty.
    fn argmax(&self, column_major: bool) -> impl Iterator<Item = i128> {
        let spatial = &self.x.shape[2..];
        let in_channel = self.map(|row, taps| {
            let top = Fold::Max.value(row);
            let tap = taps[row.iter().position(|&x| x == top || x.is_nan()).unwrap_or(0)];
            if !column_major {
                return tap;
            }
            let places = layout::coordinates(spatial, tap).into_iter().zip(spatial);
            places.rev().fold(0, |offset, (at, dim)| offset * dim + at)
        });
        let (count, area) = (self.windows.count(), self.area());
        in_channel.into_iter().enumerate().map(move |(at, tap)| (at / count * area + tap) as i128)
    }
}

pub fn windowed<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, fold) = input_and_fold(call)?;
    let kernel = call.ints("kernel_shape")?.ok_or_else(|| invalid("`kernel_shape` is missing"))?;
    let (dilated, has_ceil, zeros) = match fold {
        Fold::Max => (true, true, false),
        Fold::Mean => (call.opset >= 19, true, call.flag("count_include_pad", false)?),
        _ => (call.opset >= 18, call.opset >= 18, true),
    };
    let ceil = has_ceil && call.flag("ceil_mode", false)?;
    let windows = Windows::new(call, &x.shape[2..], &layout::lengths(kernel)?, dilated, ceil)?;
    let shape = [&x.shape[..2], &windows.shape].concat();
    layout::count(&shape)?;
    let pool = Pool { x, windows, zeros };
    let results = pool.map(|row, _| (!row.is_empty()).then(|| fold.value(row)));
    let results: Option<Vec<f64>> = results.into_iter().collect();
    let results = results.ok_or_else(|| invalid("a window holds nothing but padding"))?;
    let value = Value::of_floats(x.element, &shape, results);
    if fold != Fold::Max {
        let rule = Rule::each(move |_, adder| pool.map(|row, _| fold.bound(row, adder)));
        return Ok(Outcome::new(value, rule));
    }
    let column_major = call.flag("storage_order", false)?;
    let indices = || Value::of_ints(Element::I64, &shape, pool.argmax(column_major));
    Ok(Outcome::exact(value).and((call.node.outputs.len() > 1).then(indices)))
}
