//! Runs plain loops in the vector instructions that were chosen at run time.

pub use pulp::Arch;

/// Compiles `work` once for each instruction set, and runs the one for `arch`. The closure and all
/// that it calls must be `#[inline(always)]`, or they stay scalar.
///
/// The `FnOnce` bound matters: a closure that is inferred to be `Fn` is called through a shim,
/// which is not inlined.
#[inline(always)]
pub fn vectorize<R>(arch: Arch, work: impl FnOnce() -> R) -> R {
    arch.dispatch(work)
}
