//! The catalog's row ops and patterns.

use std::fmt::Write;

use ulpwatch_graph::cases::{REVISION, Trial, input_sets, patterns, row_cases};
use ulpwatch_numerics::Dtype;

const DTYPES: [Dtype; 4] = [Dtype::F32, Dtype::F16, Dtype::Bf16, Dtype::I64];

fn feed(hasher: &mut blake3::Hasher, label: &str, mut trial: Trial) {
    let truth = trial.truth().unwrap_or_else(|error| panic!("{label}: {error}"));
    hasher.update(label.as_bytes()).update(&trial.graph.to_onnx());
    trial.inputs.iter().for_each(|input| _ = hasher.update(&input.data));
    // To 20 bits, since the order of a product's additions follows the CPU's vector width.
    let expected = truth.expected();
    for figures in [expected.want, expected.scale, expected.allowance] {
        let size: f64 = figures.iter().map(|x| x.abs()).filter(|x| x.is_finite()).sum();
        hasher.update(&(size.to_bits() >> 32).to_le_bytes());
    }
}

/// If a line of the snapshot changes, stored curves of that case can no longer be compared with new
/// ones. Raise the revision in the same commit.
#[test]
fn no_method_changes_without_a_new_revision() {
    let mut lines = format!("revision {REVISION}\n");
    for case in row_cases() {
        let mut hasher = blake3::Hasher::new();
        let dtypes = DTYPES.into_iter().filter(|&dtype| case.supports(dtype));
        for (step, trial) in dtypes.flat_map(|dtype| case.steps(dtype)) {
            feed(&mut hasher, &format!("{} at {}", case.name, step.label), trial);
        }
        writeln!(lines, "{}: {}", case.name, &hasher.finalize().to_hex()[..16]).unwrap();
    }
    for pattern in patterns() {
        let (mut hasher, variants) = (blake3::Hasher::new(), pattern.variants(Dtype::F32));
        assert_eq!(variants[0].step.label, "as written", "{} is no valid graph", pattern.name);
        for (_, inputs) in input_sets(&variants[0].graph) {
            feed(&mut hasher, "", Trial { graph: variants[0].graph.clone(), inputs });
        }
        variants.iter().for_each(|variant| _ = hasher.update(&variant.graph.to_onnx()));
        let (misses, hash) = (variants.len() - 1, hasher.finalize().to_hex());
        writeln!(lines, "{}, {misses} near misses: {}", pattern.name, &hash[..16]).unwrap();
    }
    insta::assert_snapshot!(lines);
}
