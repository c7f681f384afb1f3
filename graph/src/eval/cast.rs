//! Casts: the one place where the reference rounds.

use ulpwatch_numerics::Dtype;

use super::call::{Call, Outcome};
use super::value::int_range;
use super::{Result, Value, invalid, require};
use crate::Element;

pub fn cast<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.input(0)?;
    let to = match call.op() {
        "CastLike" => call.input(1)?.element,
        _ => call.element("to")?.ok_or_else(|| invalid("attribute `to` is missing"))?,
    };
    // These two apply to 8-bit floats alone.
    if call.opset >= 19 {
        call.flag("saturate", true)?;
    }
    if call.opset >= 24 {
        call.choice("round_mode", &["up", "down", "nearest"])?;
    }
    let floats = |floats| Value::of_floats(to, &x.shape, floats);
    Ok(Outcome::exact(match (x.element.float(), to.float()) {
        (Some(from), Some(to)) if holds(to, from) => floats(x.floats().into_owned()),
        (Some(_), Some(to)) => floats(x.floats().iter().map(|&x| to.round(x)).collect()),
        (None, Some(to)) => floats(x.ints().into_iter().map(|x| to.round_int(x)).collect()),
        _ if to == Element::Bool => floats(x.floats().iter().map(|&x| (x != 0.0).into()).collect()),
        (Some(_), None) => {
            let range = int_range(to);
            let fits = x.floats().iter().all(|&x| !x.is_nan() && range.contains(&(x as i128)));
            require!(fits, "a value is outside the range of {to}, so the result is undefined");
            Value::of_ints(to, &x.shape, x.ints())
        }
        (None, None) => Value::of_ints(to, &x.shape, x.ints()),
    }))
}

/// Whether `wide` has every value of `narrow`.
fn holds(wide: Dtype, narrow: Dtype) -> bool {
    wide.precision() >= narrow.precision() && wide.largest() >= narrow.largest()
}
