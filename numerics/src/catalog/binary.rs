//! Ops of two inputs. Runtimes lower a tensor, a scalar and a constant operand differently, so
//! each is a case.

use super::{Attribute, Op, Scale, functions as f, rows, wide};

pub(super) fn ops() -> Vec<Op> {
    let add = Op::binary("Add", |a, b| a + b).wide(|a, b| a + b).whole(|a, b| Some(a + b));
    let sub = Op::binary("Sub", |a, b| a - b).wide(|a, b| a - b).whole(|a, b| Some(a - b));
    let mul = Op::binary("Mul", |a, b| a * b).wide(|a, b| a * b).whole(|a, b| Some(a * b));
    let div = Op::binary("Div", |a, b| a / b).wide(|a, b| a / b).whole(i128::checked_div);
    let pow = Op::costly("Pow", pxfm::f_pow, rows::pow).wide(wide::pow);
    let min = Op::binary("Min", f::minimum).scale(Scale::Exact).whole(|a, b| Some(a.min(b)));
    let max = Op::binary("Max", |a, b| -f::minimum(-a, -b))
        .scale(Scale::Exact)
        .whole(|a, b| Some(a.max(b)));
    let prelu = Op::binary("PRelu", f::leaky_relu)
        .wide(wide::leaky_relu)
        .scale(Scale::One)
        .opsets(13, 13, 16);
    let modulo = Op::costly("Mod", |a, b| a % b, rows::modulo)
        .variant("Mod", "fmod", Attribute::Int(1))
        .scale(Scale::Divisor)
        .whole(i128::checked_rem);
    let remainder = Op::costly("Remainder", f::remainder, rows::remainder)
        .variant("Mod", "fmod", Attribute::Int(0))
        .scale(Scale::Divisor)
        .whole(|a, b| (a.checked_rem(b)? + b).checked_rem(b))
        .opsets(28, 28, 28)
        .revised(1);

    let constants = [
        // Neutral and absorbing constants, for which the node is dropped.
        add.by(0.0),
        mul.by(0.0),
        // A neutral constant on the side where it is not neutral.
        sub.of(0.0),
        div.of(1.0),
        // Negation, and among integers shifts and masks, which round negative numbers down.
        mul.by(-1.0),
        mul.by(2.0),
        div.by(2.0),
        remainder.by(2.0),
        // Multiplication by a reciprocal that no format holds.
        div.by(3.0),
        modulo.by(7.0),
        remainder.by(-3.0),
        // Products, roots, a reciprocal and exp2. The last exponent has a kernel for any constant.
        pow.by(2.0),
        pow.by(3.0),
        pow.by(0.5),
        pow.by(-0.5),
        pow.by(-1.0),
        pow.of(2.0),
        pow.by(1.5),
        // Relu and Clip; and LeakyRelu, with a slope for which max(x, slope x) is wrong.
        max.by(0.0),
        min.by(6.0).edges(&[6.0]),
        prelu.by(3.0),
    ];
    let tensors = [add, sub, mul, div, pow, min, max, prelu, modulo, remainder];
    let scalars = tensors.each_ref().map(Op::by_scalar);
    tensors.into_iter().chain(scalars).chain(constants).collect()
}
