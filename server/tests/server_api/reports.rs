//! Small made-up reports, in which a test sets the error of each bin.

use serde_json::json;
use ulpwatch_numerics::curve::Evidence;
use ulpwatch_numerics::{Axis, Cell, Curve, Depth, Dtype, Peak, Point, Symptom, WorkingRange};
use ulpwatch_protocol::{Case, Measurement, Report};

/// The inputs of every curve, each in a bin of its own.
const INPUTS: [f64; 4] = [-100.0, -1.0, 1.0, 100.0];
pub const LOST: f64 = 1e5;
pub const NAN: f64 = f64::NAN;
pub const HEALTHY: [f64; 4] = [1.0; 4];
/// NaN at 100.
pub const BROKEN: [f64; 4] = [1.0, 1.0, 1.0, NAN];

/// A case with these errors at [`INPUTS`], where NaN stands for a result of NaN.
pub fn case(name: &str, errors: [f64; 4]) -> Case {
    let (axis, dtype) = (Axis::Binade, Dtype::F32);
    let mut curve = Curve {
        axis: axis.clone(),
        dtype,
        depth: Depth::Quick,
        revision: 1,
        working_range: WorkingRange::usual(),
        cells: Default::default(),
    };
    for (x, error) in INPUTS.into_iter().zip(errors) {
        let first = Point::new(dtype, &[x], dtype.round(x + error * dtype.ulp(x)), x);
        let peak = error.is_finite().then(|| Peak(error, first.clone()));
        let mut cell = Cell { n: 1, ulp: peak.clone(), scaled: peak, ..Cell::default() };
        if error.is_nan() || error >= dtype.limits().lost {
            let symptom = if error.is_nan() { Symptom::Nan } else { Symptom::Lost };
            cell.add(symptom, Evidence { n: 1, first, shape: None, place: None }, &axis);
        }
        curve.merge([(axis.bin(&[x]), cell)]);
    }
    Case::new(name, dtype, 0, Measurement::Curves { curve, quick: None })
}

pub fn report(cases: impl IntoIterator<Item = Case>) -> Report {
    let environment = json!({
        "name": "toy", "runtime": "toy", "version": "1.0", "backend": "cpu",
        "device": { "kind": "x86_64-avx2", "model": "any" },
        "request": { "runtime": "toy", "ops": [], "dtypes": ["f32"], "depth": "quick" },
    });
    let report = Report::new(vec![serde_json::from_value(environment).unwrap()]);
    Report { cases: cases.into_iter().collect(), ..report }
}

pub fn tanh(errors: [f64; 4]) -> Report {
    report([case("Tanh", errors)])
}
