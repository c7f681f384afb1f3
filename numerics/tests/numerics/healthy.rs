//! Kernels that must raise no alarm.

use ulpwatch_numerics::diagnose::findings;
use ulpwatch_numerics::{Axis, Dtype};

use crate::kernel::{cases, grave, op, right, sweep_bits, sweep_in};

#[test]
fn a_correctly_rounded_kernel_gets_no_finding() {
    for (op, dtype) in cases() {
        let curve = sweep_bits(op, dtype, |bits| right(op, dtype, bits));
        assert_eq!(findings(&curve), [], "{} {dtype}", op.name);
        assert!(curve.max_ulp() <= 0.5, "{} {dtype}: {}", op.name, curve.max_ulp());
        assert_eq!(curve.validate(), Ok(()));
        assert!(serde_json::to_vec(&curve).unwrap().len() < 600_000, "{} {dtype}", op.name);
    }
}

#[test]
fn a_narrow_kernel_may_work_in_f32_and_flush_its_subnormals() {
    let flush = |x: f64| if Dtype::F32.is_subnormal(x) { 0.0_f64.copysign(x) } else { x };
    for (op, dtype) in cases().filter(|(_, dtype)| dtype.size() == 2) {
        let curve = sweep_in(op, dtype, |input| {
            let input = [0, input.len() - 1].map(|at| flush(input[at]));
            flush(Dtype::F32.round(op.truth(&input[..op.axis().arity()])))
        });
        assert_eq!(grave(&curve), [], "{} {dtype}", op.name);
    }
}

#[test]
fn plain_formulas_are_not_grave() {
    type Formula = fn(f64, f64, &dyn Fn(f64) -> f64) -> f64;
    let formulas: [(&str, Formula); 11] = [
        ("Div", |a, b, round| a * round(1.0 / b)),
        ("Div/scalar", |a, b, round| a * round(1.0 / b)),
        ("Div/3", |x, _, round| x * round(1.0 / 3.0)),
        ("Pow", |a, b, _| (a as f32).powf(b as f32).into()),
        ("Pow/3", |x, _, round| round(x * x) * x),
        ("Pow/0.5", |x, _, _| x.sqrt()),
        ("Pow/-0.5", |x, _, round| 1.0 / round(x.sqrt())),
        ("PRelu", |x, slope, round| x.max(0.0) + round(slope * x.min(0.0))),
        ("Max", |a, b, _| a.max(b)),
        (
            "Elu/alpha=-2",
            |x, _, round| if x < 0.0 { -2.0 * round(round(x.exp()) - 1.0) } else { x },
        ),
        ("HardSigmoid/beta=-2", |x, _, round| (round(round(0.2) * x) - 2.0).clamp(0.0, 1.0)),
    ];
    for (name, formula) in formulas {
        for dtype in [Dtype::F32, Dtype::F16, Dtype::Bf16] {
            let second = usize::from(op(name).axis() == Axis::Plane);
            let curve =
                sweep_in(op(name), dtype, |x| formula(x[0], x[second], &|y| dtype.round(y)));
            assert_eq!(grave(&curve), [], "{name} {dtype}");
        }
    }
}

#[test]
fn a_cast_may_pass_through_a_wider_float() {
    let curve = sweep_in(op("Cast/f16"), Dtype::F64, |x| (x[0] as f32).into());
    assert_eq!(findings(&curve), []);
    let through_f64 = |bits: &[u64]| (bits[0] as i64 as f64 as f32).to_bits().into();
    assert_eq!(findings(&sweep_bits(op("Cast/f32"), Dtype::I64, through_f64)), []);
}
