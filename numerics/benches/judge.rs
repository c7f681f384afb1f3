//! The judge's own cost for each op, in nanoseconds an input, with no runtime involved.
//!
//! `cargo bench --bench judge -- [OP]...`

use std::hint::black_box;
use std::time::Instant;

use ulpwatch_numerics::judge::Judge;
use ulpwatch_numerics::plan::Plan;
use ulpwatch_numerics::vector::Arch;
use ulpwatch_numerics::{Axis, Depth, Dtype, catalog};

const BATCH_LEN: usize = 1 << 20;
/// One batch in this many is judged. It is odd, so that every part of a binade comes up.
const EVERY: usize = 67;

fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|a| !a.starts_with('-')).collect();
    let mut archs = vec![("widest", Arch::new())];
    #[cfg(target_arch = "x86_64")]
    archs.extend(pulp::x86::V3::try_new().map(|simd| ("avx2", Arch::V3(simd))));

    println!("{:16}{:8}{:>9}{:>9}{:>9}", "op", "vectors", "healthy", "wrong", "nan");
    let chosen = |op: &&catalog::Op| names.is_empty() || names.iter().any(|name| name == op.name);
    let ops = || catalog::ops().iter().filter(chosen);
    for op in ops().filter(|op| op.axis() == Axis::Binade && op.node.cast_to.is_none()) {
        let mut seconds = vec![[0.0; 3]; archs.len()];
        let starts = (0..=u32::MAX).step_by(BATCH_LEN * EVERY);
        for start in starts.clone() {
            let inputs = (start..).take(BATCH_LEN).map(|bits| f64::from(f32::from_bits(bits)));
            let healthy: Vec<f32> = inputs.map(|x| op.truth(&[x]) as f32).collect();
            let wrong = healthy.iter().map(|y| y * 1.01 + 0.5).collect();
            let kernels = [healthy, wrong, vec![f32::NAN; BATCH_LEN]];
            for ((_, arch), seconds) in archs.iter().zip(&mut seconds) {
                let mut judge = Judge::with_arch(op, Dtype::F32, *arch);
                for (got, seconds) in kernels.iter().zip(seconds) {
                    let began = Instant::now();
                    black_box(judge.consecutive(start, got));
                    *seconds += began.elapsed().as_secs_f64();
                }
            }
        }
        for ((vectors, _), seconds) in archs.iter().zip(seconds) {
            let [healthy, wrong, nan] =
                seconds.map(|s| s * 1e9 / (starts.clone().count() * BATCH_LEN) as f64);
            println!("{:16}{vectors:8}{healthy:9.3}{wrong:9.3}{nan:9.3}", op.name);
        }
    }

    println!("\n{:16}{:8}{:>9}{:>9}", "op", "dtype", "inputs", "judge");
    for op in ops().filter(|op| op.axis() == Axis::Plane && !op.node.has_scalar) {
        for dtype in [Dtype::F16, Dtype::Bf16] {
            let [inputs, judge] = pairs(Plan { op, dtype, depth: Depth::Full });
            println!("{:16}{:8}{inputs:9.3}{judge:9.3}", op.name, dtype.to_string());
        }
    }
}

/// Nanoseconds a pair to lay out the inputs, and to judge a correctly rounded kernel.
fn pairs(plan: Plan<'_>) -> [f64; 2] {
    let Plan { op, dtype, .. } = plan;
    let (mut judge, mut seconds) = (Judge::new(op, dtype), [0.0; 2]);
    let mut tensors = Vec::new();
    let indices = (0..plan.batches()).step_by(2 * EVERY + 1);
    for batch in indices.clone().map(|index| plan.batch(index)) {
        let operands = batch.operands();
        let right = |(&a, &b)| dtype.encode(op.truth(&[a, b].map(|bits| dtype.decode(bits))));
        let output = dtype.write_bits(operands[0].iter().zip(&operands[1]).map(right));
        seconds[0] += fastest(|| batch.write(op, dtype, &mut tensors));
        seconds[1] += fastest(|| judge.batch(&batch, &output));
    }
    seconds.map(|seconds| seconds * 1e9 / (indices.len() * plan.batch(0).results()) as f64)
}

/// The seconds of the fastest of a few tries, which a busy host disturbs least.
fn fastest<T>(mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let began = Instant::now();
        black_box(work());
        began.elapsed().as_secs_f64()
    };
    (0..4).map(time).fold(f64::INFINITY, f64::min)
}
