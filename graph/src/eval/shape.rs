//! Ops that make a tensor, tell its shape, or give it another without moving an element.

use super::call::{Call, Outcome};
use super::{EvalError, Result, Value, invalid, layout, require};
use crate::{Attribute, Element};

fn int_value(shape: &[usize], ints: impl IntoIterator<Item = i64>) -> Value {
    Value::of_ints(Element::I64, shape, ints.into_iter().map(i128::from))
}

fn tensor_attribute(call: &Call) -> Result<Option<Value>> {
    let read = |a: &_| if let Attribute::Tensor(x) = a { Some(Value::from(x)) } else { None };
    let value = call.attribute("value", read)?;
    value.iter().try_for_each(Value::check)?;
    Ok(value)
}

pub fn constant<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    require!(call.node.attributes.len() == 1, "it takes exactly one attribute");
    let floats = |attribute: &Attribute| match attribute {
        Attribute::Floats(x) => Some(x.iter().map(|&x| f64::from(x)).collect::<Vec<_>>()),
        _ => None,
    };
    let forms = [
        tensor_attribute(call)?,
        call.optional_float("value_float")?.map(|x| Value::of_floats(Element::F32, &[], vec![x])),
        call.attribute("value_floats", floats)?
            .map(|x| Value::of_floats(Element::F32, &[x.len()], x)),
        call.int("value_int")?.map(|x| int_value(&[], [x])),
        call.ints("value_ints")?.map(|x| int_value(&[x.len()], x.iter().copied())),
    ];
    let value = forms.into_iter().flatten().next();
    value.map(Outcome::exact).ok_or_else(|| invalid("it has no numeric value"))
}

pub fn constant_of_shape<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let zero = || Value::of_floats(Element::F32, &[], vec![0.0]);
    let fill = tensor_attribute(call)?.unwrap_or_else(zero).reshaped(&[])?;
    Ok(Outcome::exact(fill.broadcast(&layout::lengths(&call.list(0)?)?)?.into_owned()))
}

pub fn identity<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    Ok(Outcome::exact(call.input(0)?.clone()))
}

pub fn dropout<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.float_input(0)?;
    if call.opset < 12 {
        call.float("ratio", 0.5)?;
    } else {
        call.int("seed")?;
        let ratio = call.optional(1).map(|_| call.float_input(1)).transpose()?;
        let ratio = ratio.map_or(vec![0.5], |ratio| ratio.floats().into_owned());
        require!(matches!(ratio[..], [0.0..1.0]), "the ratio must be one value in [0, 1)");
        if call.scalar_of(2, Element::Bool)?.is_some_and(|on| on.ints() != [0]) && ratio != [0.0] {
            return Err(EvalError::Lacking("Dropout in training".to_owned()));
        }
    }
    let kept = Value::of_ints(Element::Bool, &x.shape, std::iter::repeat_n(1, x.len()));
    Ok(Outcome::exact(x.clone()).and([kept]))
}

pub fn shape<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let mut dims = &call.input(0)?.shape[..];
    if call.opset >= 15 {
        let rank = dims.len() as i64;
        let clamped = |at: i64| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
        let (start, end) = (call.int("start")?.unwrap_or(0), call.int("end")?.unwrap_or(rank));
        dims = dims.get(clamped(start)..clamped(end)).unwrap_or_default();
    }
    Ok(Outcome::exact(int_value(&[dims.len()], dims.iter().map(|&dim| dim as i64))))
}

fn reshaped<'a>(x: &Value, shape: &[usize]) -> Result<Outcome<'a>> {
    x.clone().reshaped(shape).map(Outcome::exact)
}

pub fn reshape<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, asked) = (call.input(0)?, call.list(1)?);
    let allow_zero = call.opset >= 14 && call.flag("allowzero", false)?;
    let open = asked.iter().position(|&dim| dim == -1);
    let dim = |(axis, &dim): (usize, &i64)| match dim {
        0 if !allow_zero => Ok(x.shape[layout::index(axis as i64, x.rank())?]),
        _ if open == Some(axis) => Ok(1),
        _ => layout::length(dim),
    };
    let mut shape: Vec<usize> = asked.iter().enumerate().map(dim).collect::<Result<_>>()?;
    if let Some(axis) = open {
        let rest = x.len().checked_div(layout::count(&shape)?);
        shape[axis] = rest.ok_or_else(|| invalid("-1 beside a 0 could be any length"))?;
    }
    reshaped(x, &shape)
}

pub fn flatten<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (x, axis) = (call.input(0)?, call.int("axis")?.unwrap_or(1));
    let axis = if axis == x.rank() as i64 { x.rank() } else { layout::index(axis, x.rank())? };
    let (outer, inner) = x.shape.split_at(axis);
    reshaped(x, &[outer.iter().product(), inner.iter().product()])
}

pub fn squeeze<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.input(0)?;
    let axes = match call.moved_list("axes", 13)? {
        Some(axes) => layout::axes(&axes, x.rank())?,
        None => (0..x.rank()).filter(|&axis| x.shape[axis] == 1).collect(),
    };
    require!(axes.iter().all(|&axis| x.shape[axis] == 1), "only a length of 1 can be squeezed");
    reshaped(x, &layout::reduced(&x.shape, &axes, false))
}

pub fn unsqueeze<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.input(0)?;
    let axes = call.moved_list("axes", 13)?.ok_or_else(|| invalid("its axes are missing"))?;
    let mut axes = layout::axes(&axes, x.rank() + axes.len())?;
    axes.sort_unstable();
    let mut shape = x.shape.clone();
    axes.into_iter().for_each(|axis| shape.insert(axis, 1));
    reshaped(x, &shape)
}
