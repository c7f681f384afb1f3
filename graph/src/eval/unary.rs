//! Ops of one element at a time, with the catalog's true functions.

use ulpwatch_numerics::catalog::{self, functions as f};

use super::call::{Call, Outcome};
use super::tolerance::{Bound, Rule};
use super::value::int_range;
use super::{EvalError, Result, Value, require};
use crate::Element;

/// For functions that a kernel can keep relatively accurate everywhere.
pub const RELATIVE: Rule = Rule::Scale(0.0);

/// For activations, and functions with a zero.
pub const ABSOLUTE: Rule = Rule::Scale(1.0);

type Function = Box<dyn Fn(f64) -> f64>;

pub fn apply<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.number_input(0)?;
    if !x.is_float() && call.op() != "Shrink" {
        let signed = *int_range(x.element).start() < 0;
        let f: fn(i128) -> i128 = match call.op() {
            "Abs" => i128::abs,
            "Sign" => i128::signum,
            "Neg" if signed => |x| -x,
            "Relu" if signed && call.opset >= 14 => |x| x.max(0),
            _ => return Err(super::invalid(format!("input 0 cannot be {}", x.element))),
        };
        let ints = x.ints().into_iter().map(f);
        return Ok(Outcome::exact(Value::of_ints(x.element, &x.shape, ints)));
    }
    let (f, rule) = function(call)?;
    Ok(Outcome::new(x.with_floats(x.floats().iter().map(|&x| f(x)).collect()), rule))
}

fn function(call: &Call) -> Result<(Function, Rule<'static>)> {
    let alpha = |default: f64| call.float("alpha", default as f32);
    let with = |f: fn(f64, f64) -> f64, a| -> Function { Box::new(move |x| f(x, a)) };
    let with_two =
        |f: fn(f64, f64, f64) -> f64, a, b| -> Function { Box::new(move |x| f(x, a, b)) };
    Ok(match call.op() {
        "Abs" => (Box::new(f64::abs), Rule::Exact),
        "Ceil" => (Box::new(f64::ceil), Rule::Exact),
        "Floor" => (Box::new(f64::floor), Rule::Exact),
        "Neg" => (Box::new(|x| -x), Rule::Exact),
        "Relu" => (Box::new(f::relu), Rule::Exact),
        "Round" => (Box::new(f64::round_ties_even), Rule::Exact),
        "Sign" => (Box::new(f::sign), Rule::Exact),
        "ThresholdedRelu" => (with(f::thresholded_relu, alpha(1.0)?), Rule::Exact),
        "Shrink" => {
            let (lambda, bias) = (call.float("lambd", 0.5)?, call.float("bias", 0.0)?);
            // Under a negative threshold the two branches overlap, and the lower one comes first.
            let lower_first =
                move |x| if x < -lambda { x + bias } else { f::shrink(x, lambda, bias) };
            (Box::new(lower_first), if bias == 0.0 { Rule::Exact } else { ABSOLUTE })
        }
        "Cosh" => (Box::new(pxfm::f_cosh), RELATIVE),
        "Exp" => (Box::new(pxfm::f_exp), RELATIVE),
        "Reciprocal" => (Box::new(f64::recip), RELATIVE),
        "Sqrt" => (Box::new(f64::sqrt), RELATIVE),
        "Tan" => {
            let slope = |want: &f64| Bound::scale(1.0 + want * want);
            (Box::new(pxfm::f_tan), Rule::each(move |want, _| want.iter().map(slope).collect()))
        }
        "Celu" => {
            let alpha = alpha(1.0)?;
            require!(alpha != 0.0, "it divides by `alpha`, which is 0");
            (with(f::celu, alpha), ABSOLUTE)
        }
        "Elu" => (with(f::elu, alpha(1.0)?), ABSOLUTE),
        "LeakyRelu" => (with(f::leaky_relu, alpha(catalog::LEAKY_RELU_ALPHA)?), ABSOLUTE),
        "Swish" => (with(f::swish, alpha(1.0)?), ABSOLUTE),
        "HardSigmoid" => {
            let (alpha, beta) = (alpha(catalog::HARD_SIGMOID_ALPHA)?, call.float("beta", 0.5)?);
            (with_two(f::hard_sigmoid, alpha, beta), ABSOLUTE)
        }
        "Selu" => {
            let gamma = call.float("gamma", catalog::SELU_GAMMA as f32)?;
            (with_two(f::selu, alpha(catalog::SELU_ALPHA)?, gamma), ABSOLUTE)
        }
        _ => (Box::new(without_parameters(call)?), ABSOLUTE),
    })
}

fn without_parameters(call: &Call) -> Result<fn(f64) -> f64> {
    Ok(match call.op() {
        "Acos" => pxfm::f_acos,
        "Acosh" => pxfm::f_acosh,
        "Asin" => pxfm::f_asin,
        "Asinh" => pxfm::f_asinh,
        "Atan" => pxfm::f_atan,
        "Atanh" => pxfm::f_atanh,
        "Cos" => pxfm::f_cos,
        "Erf" => pxfm::f_erf,
        "Expm1" => pxfm::f_expm1,
        "Gelu" if call.choice("approximate", &["none", "tanh"])? == "tanh" => f::gelu_tanh,
        "Gelu" => f::gelu,
        "HardSwish" => f::hard_swish,
        "Log" => pxfm::f_log,
        "Log1p" => pxfm::f_log1p,
        "Mish" => f::mish,
        "Sigmoid" => f::sigmoid,
        "Sin" => pxfm::f_sin,
        "Sinh" => pxfm::f_sinh,
        "Softplus" => f::softplus,
        "Softsign" => f::softsign,
        "Tanh" => pxfm::f_tanh,
        op => return Err(EvalError::Lacking(op.to_owned())),
    })
}

pub fn clip<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.number_input(0)?;
    require!(x.is_float() || call.opset >= 12, "it takes only floats before opset 12");
    let (low, high) = (call.scalar_of(1, x.element)?, call.scalar_of(2, x.element)?);
    Ok(Outcome::exact(if x.is_float() {
        let low = low.map_or(f64::NEG_INFINITY, |low| low.floats()[0]);
        let high = high.map_or(f64::INFINITY, |high| high.floats()[0]);
        x.with_floats(x.floats().iter().map(|&x| f::clip(x, low, high)).collect())
    } else {
        let low = low.map_or(i128::MIN, |low| low.ints()[0]);
        let high = high.map_or(i128::MAX, |high| high.ints()[0]);
        Value::of_ints(x.element, &x.shape, x.ints().into_iter().map(|x| x.max(low).min(high)))
    }))
}

pub fn not<'a>(call: &'a Call) -> Result<Outcome<'a>> {
    let x = call.input_of(0, Element::Bool)?;
    let flipped = x.ints().into_iter().map(|x| (x == 0).into());
    Ok(Outcome::exact(Value::of_ints(x.element, &x.shape, flipped)))
}
