//! The judge's own cost for each op, in nanoseconds an input, with no runtime involved.
//!
//! `cargo bench --bench judge -- [OP]...`

use std::hint::black_box;
use std::time::Instant;

use ulpwatch_numerics::judge::Judge;
use ulpwatch_numerics::vector::Arch;
use ulpwatch_numerics::{Axis, Dtype, catalog};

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
    for op in catalog::ops().iter().filter(|op| op.axis() == Axis::Binade).filter(chosen) {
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
}
