//! A cubic that stands in for the true function over consecutive f32 values of one bin.

use crate::Dtype;

/// How far from the true value a fit may be, in ULPs, at the points that confirm it.
const TOLERANCE_ULP: f64 = 0.001;

/// Where the fit is pinned, as shares of the block: Chebyshev points, with both ends among them so
/// that a kink near an end bends the whole curve.
const NODES: [f64; 4] = [0.0, 0.25, 0.75, 1.0];
/// Where it is confirmed: at the three peaks of a smooth function's error, and at two points that
/// share no spacing with the rest, which a periodic function could otherwise fool.
const CHECKS: [f64; 5] = [0.5, 0.1047, 0.8953, 0.381_966, 0.671_393];

/// `c[0] + c[1] t + c[2] t^2 + c[3] t^3`, where `t` is an index into the fitted block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cubic {
    c: [f64; 4],
    /// The true value may be this far away.
    pub slack: f64,
}

impl Cubic {
    /// Fits `truth` over the indices `0..len`, or fails if no cubic is close enough.
    pub fn fit(len: usize, truth: impl Fn(usize) -> f64) -> Option<Self> {
        let sample = |share: f64| {
            let at = (share * (len - 1) as f64) as usize;
            (at as f64, truth(at))
        };
        let nodes = NODES.map(sample);
        let first = nodes[0].1;
        let is_first = |(_, y): (f64, f64)| y == first || (y.is_nan() && first.is_nan());
        if nodes.into_iter().chain(CHECKS.into_iter().map(sample)).all(is_first) {
            return Some(Self { c: [first, 0.0, 0.0, 0.0], slack: 0.0 });
        }

        let mut cubic = Self::through(nodes);
        let (least, greatest) = cubic.magnitudes(0, len);
        let tolerance = TOLERANCE_ULP * Dtype::F32.ulp(least);
        for (t, y) in CHECKS.into_iter().map(sample) {
            let miss = (cubic.at(t) - y).abs();
            if miss.is_nan() || miss > tolerance {
                return None;
            }
            cubic.slack = cubic.slack.max(2.0 * miss + 4.0 * f64::EPSILON * greatest);
        }
        Some(cubic)
    }

    /// Newton's divided differences, multiplied out. The first node is at 0.
    fn through([(_, y0), (t1, y1), (t2, y2), (t3, y3)]: [(f64, f64); 4]) -> Self {
        let (d01, d12, d23) = ((y1 - y0) / t1, (y2 - y1) / (t2 - t1), (y3 - y2) / (t3 - t2));
        let (d012, d123) = ((d12 - d01) / t2, (d23 - d12) / (t3 - t1));
        let top = (d123 - d012) / t3;
        let c = [y0, d01 - d012 * t1 + top * t1 * t2, d012 - top * (t1 + t2), top];
        Self { c, slack: 0.0 }
    }

    #[inline(always)]
    pub fn at(&self, t: f64) -> f64 {
        self.c[3].mul_add(t, self.c[2]).mul_add(t, self.c[1]).mul_add(t, self.c[0])
    }

    pub fn is_constant(&self) -> bool {
        self.c[1..] == [0.0; 3]
    }

    /// Bounds on the values at the indices `from..from + len`.
    pub fn bounds(&self, from: usize, len: usize) -> (f64, f64) {
        let (a, b) = (from as f64, (from + len - 1) as f64);
        // A curve strays from its chord by at most max|f''| (b - a)^2 / 8.
        let bend = |t: f64| (2.0 * self.c[2] + 6.0 * self.c[3] * t).abs();
        let stray = bend(a).max(bend(b)) * (b - a) * (b - a) / 8.0;
        let (first, last) = (self.at(a), self.at(b));
        (first.min(last) - stray, first.max(last) + stray)
    }

    /// Bounds on the magnitudes there.
    pub fn magnitudes(&self, from: usize, len: usize) -> (f64, f64) {
        let (low, high) = self.bounds(from, len);
        (low.max(-high).max(0.0), high.max(-low))
    }
}
