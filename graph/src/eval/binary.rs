//! Ops on pairs of elements, broadcast against each other.

use std::borrow::Cow;
use std::cmp::Ordering;

use ulpwatch_numerics::catalog::functions;

use super::call::{Call, Outcome};
use super::tolerance::{Bound, Rule};
use super::unary::{ABSOLUTE, RELATIVE};
use super::{Result, Value, invalid, layout, require};
use crate::Element;

/// Two operands of one shape.
struct Pair<'a> {
    a: Cow<'a, Value>,
    b: Cow<'a, Value>,
}

impl<'a> Pair<'a> {
    fn new(a: &'a Value, b: &'a Value) -> Result<Self> {
        let shape = layout::broadcast(&[&a.shape, &b.shape])?;
        Ok(Self { a: a.broadcast(&shape)?, b: b.broadcast(&shape)? })
    }

    /// The call's two inputs, which are numbers of one type.
    fn of_numbers(call: &Call<'a>) -> Result<Self> {
        let a = call.number_input(0)?;
        Self::new(a, call.input_of(1, a.element)?)
    }

    fn floats<T>(&self, f: impl Fn(f64, f64) -> T) -> Vec<T> {
        self.a.floats().iter().zip(self.b.floats().iter()).map(|(&a, &b)| f(a, b)).collect()
    }

    fn ints<T>(&self, f: impl Fn(i128, i128) -> T) -> Vec<T> {
        self.a.ints().into_iter().zip(self.b.ints()).map(|(a, b)| f(a, b)).collect()
    }

    /// The result, of the first operand's type. `int` gives `None` where it would divide by zero.
    fn map(
        &self,
        float: impl Fn(f64, f64) -> f64,
        int: impl Fn(i128, i128) -> Option<i128>,
    ) -> Result<Value> {
        if self.a.is_float() || self.b.is_float() {
            return Ok(self.a.with_floats(self.floats(float)));
        }
        let ints: Option<Vec<i128>> = self.ints(int).into_iter().collect();
        let ints = ints.ok_or_else(|| invalid("it divides an integer by zero"))?;
        Ok(Value::of_ints(self.a.element, &self.a.shape, ints))
    }
}

pub fn arithmetic<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let pair = Pair::of_numbers(call)?;
    let value = match call.op() {
        "Add" => pair.map(|a, b| a + b, i128::checked_add),
        "Sub" => pair.map(|a, b| a - b, i128::checked_sub),
        "Mul" => pair.map(|a, b| a * b, |a, b| Some(a.wrapping_mul(b))),
        _ => pair.map(|a, b| a / b, i128::checked_div),
    };
    Ok(Outcome::new(value?, RELATIVE))
}

pub fn modulo<'a>(call: &'a Call<'a>) -> Result<Outcome<'a>> {
    let pair = Pair::of_numbers(call)?;
    let value = if call.flag("fmod", false)? {
        pair.map(|a, b| a % b, i128::checked_rem)?
    } else {
        require!(!pair.a.is_float() || call.opset >= 28, "floats need `fmod` before opset 28");
        pair.map(functions::remainder, |a, b| Some((a.checked_rem(b)? + b) % b))?
    };
    Ok(Outcome::new(value, Rule::each(move |_, _| pair.floats(|_, b| Bound::scale(b)))))
}

pub fn pow<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (base, exponent) = (call.number_input(0)?, call.number_input(1)?);
    let alike = base.is_float() && base.element == exponent.element;
    require!(alike || call.opset >= 12, "it takes floats of one type before opset 12");
    // Squares are most of the powers in a model, and one product is correctly rounded too.
    let float = |a: f64, b| if b == 2.0 { a * a } else { pxfm::f_pow(a, b) };
    Ok(Outcome::new(Pair::new(base, exponent)?.map(float, int_pow)?, RELATIVE))
}

/// By squaring, modulo 2^128. A negative exponent gives the truncated reciprocal.
fn int_pow(base: i128, exponent: i128) -> Option<i128> {
    let mut square = if exponent < 0 { 1_i128.checked_div(base)? } else { base };
    let (mut bits, mut power) = (exponent.unsigned_abs(), 1_i128);
    while bits > 0 {
        if bits & 1 == 1 {
            power = power.wrapping_mul(square);
        }
        (square, bits) = (square.wrapping_mul(square), bits >> 1);
    }
    Some(power)
}

pub fn prelu<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let pair = Pair::of_numbers(call)?;
    require!(pair.a.shape == call.input(0)?.shape, "the slope does not broadcast to the input");
    let int = |x: i128, slope| Some(if x < 0 { x.wrapping_mul(slope) } else { x });
    Ok(Outcome::new(pair.map(functions::leaky_relu, int)?, ABSOLUTE))
}

/// Ops that give a bool.
pub fn compare<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let a = match call.op() {
        "And" | "Or" => call.input_of(0, Element::Bool)?,
        "Equal" => call.input(0)?,
        _ => call.number_input(0)?,
    };
    let pair = Pair::new(a, call.input_of(1, a.element)?)?;
    let ordered = |holds: fn(Ordering) -> bool| match a.is_float() {
        true => pair.floats(|a, b| a.partial_cmp(&b).is_some_and(holds)),
        false => pair.ints(|a, b| holds(a.cmp(&b))),
    };
    let truths = match call.op() {
        "And" => pair.ints(|a, b| a != 0 && b != 0),
        "Or" => pair.ints(|a, b| a != 0 || b != 0),
        "Equal" => ordered(Ordering::is_eq),
        "Less" => ordered(Ordering::is_lt),
        "LessOrEqual" => ordered(Ordering::is_le),
        "Greater" => ordered(Ordering::is_gt),
        _ => ordered(Ordering::is_ge),
    };
    let truths = truths.into_iter().map(i128::from);
    Ok(Outcome::exact(Value::of_ints(Element::Bool, &pair.a.shape, truths)))
}

pub fn select<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let (condition, yes) = (call.input_of(0, Element::Bool)?, call.input(1)?);
    let no = call.input_of(2, yes.element)?;
    let shape = layout::broadcast(&[&condition.shape, &yes.shape, &no.shape])?;
    let offsets = |of: &Value| layout::broadcast_offsets(&of.shape, &shape);
    let (mut chosen, others) = (offsets(yes)?, offsets(no)?);
    let conditions = condition.floats();
    for ((chosen, other), at) in chosen.iter_mut().zip(others).zip(offsets(condition)?) {
        if conditions[at] == 0.0 {
            *chosen = yes.len() + other;
        }
    }
    Ok(Outcome::exact(Value::chain(yes.element, &[yes, no]).take(&shape, &chosen)))
}
