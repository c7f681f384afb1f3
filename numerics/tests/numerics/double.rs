//! f64: the reference of many bits, and what the judge sees with it.

use core_math as cm;
use ulpwatch_numerics::Dtype::F64;
use ulpwatch_numerics::Kind::*;
use ulpwatch_numerics::plan::Plan;
use ulpwatch_numerics::{Depth, Kind};

use crate::kernel::{cases, grave, op, sweep_in};

/// Each value was worked out to 200 digits with mpmath, and split into two f64 numbers.
#[test]
fn the_reference_has_over_100_bits() {
    for (name, x, high, low) in [
        ("Erf", 0.3, 0.3286267594591274, 2.2908254446982777e-17),
        ("Erf", 3.4, 0.9999984780066371, 3.398153613777373e-17),
        ("Erf", 3.6, 0.999999644137007, -4.53770073733397e-17),
        ("Gelu", -30.5, -3.973960635193133e-203, 2.4590981587548528e-219),
        ("Gelu", -9.0, -1.0157295653584566e-18, 1.1340387560309001e-36),
        ("Gelu", -5.0, -1.4332578593959695e-06, -5.2039345747350155e-23),
        ("Gelu", -4.0, -0.0001266849673324797, 1.2292762407406755e-20),
        ("Gelu", 1.1, 0.9507673329589792, -3.903966097063217e-17),
        ("GeluTanh", -15.5, -1.1197873667454163e-125, -1.0562353866743487e-142),
        ("GeluTanh", 0.7, 0.5305701347051167, -5.982343408850595e-18),
        ("Mish", -90.0, -7.374611361591464e-38, 3.1183023926478226e-54),
        ("Mish", 2.5, 2.471392304557881, 1.5898716702008711e-16),
        ("Softplus", -100.0, 3.720075976020836e-44, -1.5705024907732008e-60),
        ("Softplus", 20.0, 20.000000002061153, 5.942804456825612e-16),
        ("Sigmoid", -600.1, 2.398177973791773e-261, 1.401323523828551e-277),
        ("Tanh", 1e-07, 9.999999999999966e-08, -2.4610883121208847e-24),
        ("Sin", 1e300, -0.8178819121159085, -4.78135837440326e-17),
        ("Tan", std::f64::consts::FRAC_PI_2, 1.633123935319537e16, -0.24403226295847108),
        ("Acosh", 1.0000000001, 1.4142136208675862e-05, -3.539065447850652e-22),
        ("Selu", -0.1, -0.16730527314729454, 1.1016140927097172e-17),
        ("Celu/alpha=3", -0.1, -0.0983516985539823, 6.515391862880529e-18),
        ("Pow/1.5", 1e100, 1e150, 4.3018740492202503e133),
        ("Pow/a=2", -700.3, 1.5441661804159214e-211, 1.145295268993894e-228),
        ("HardSwish", 0.1, 0.051666666666666666, 3.3306690738754695e-18),
    ] {
        let (near, rest) = op(name).fine_truth(x);
        let error = ((near - high) + (rest - low)) / high;
        assert!(error.abs() < 2_f64.powi(-102), "{name}({x}) is off by {error:e}");
    }
}

#[test]
fn the_reference_agrees_with_the_one_for_narrower_formats() {
    for (op, dtype) in cases().filter(|(_, dtype)| *dtype == F64) {
        let inputs = Plan { op, dtype, depth: Depth::Quick }.batch(0).operands().remove(0);
        for x in inputs.into_iter().step_by(23).map(f64::from_bits) {
            let (fine, plain) = (op.fine_truth(x).0, op.truth(&[x]));
            let scale = if op.edges.is_empty() { 1e-290 } else { 1e-3 };
            let close = (fine - plain).abs() <= 1e-12 * plain.abs().max(scale);
            let beyond = fine.abs().min(plain.abs()) >= 1e300;
            assert!(close || beyond || (fine.is_nan() && plain.is_nan()), "{}({x:e})", op.name);
        }
    }
}

#[test]
fn correctly_rounded_functions_score_just_under_half_an_ulp() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function); 5] = [
        ("Exp", cm::exp),
        ("Log", cm::log),
        ("Sin", cm::sin),
        ("Erf", cm::erf),
        ("Atanh", cm::atanh),
    ];
    for (name, f) in functions {
        let worst = sweep_in(op(name), F64, |x| f(x[0])).max_ulp();
        assert!((0.499..=0.5).contains(&worst), "{name}: {worst}");
    }
}

#[test]
fn faults_are_found_at_their_exact_onsets() {
    let found = |name, kernel: fn(f64) -> f64| -> Vec<(Kind, f64)> {
        let found = grave(&sweep_in(op(name), F64, |x| kernel(x[0])));
        found.iter().map(|finding| (finding.kind, finding.onset.unwrap().get())).collect()
    };
    assert_eq!(found("Softplus", |x| cm::exp(x).ln_1p()), [(InfOnset, 709.7827128933841)]);
    assert_eq!(found("Exp", |x| if x >= 800.0 { 0.0 } else { cm::exp(x) }), [(SilentZero, 800.0)]);
    for in_f32 in
        [found("Tanh", |x| (x as f32).tanh().into()), found("Mul/2", |x| (x as f32 * 2.0).into())]
    {
        assert_eq!(in_f32.iter().map(|found| found.0).collect::<Vec<_>>(), [ReducedPrecision; 2]);
    }
}
