//! Logarithmic scales that give their room to the values that matter, and squeeze the rest.

use itertools::Itertools;

/// Straight lines between knots, each the logarithm of a magnitude and its share of the length.
pub struct LogScale {
    knots: Vec<(f64, f64)>,
}

impl LogScale {
    /// A scale from `start` through `stretches`. Each ends at a magnitude, and takes the room of
    /// the binades that it spans, or of the given number of binades if that is less.
    pub fn new(start: f64, stretches: &[(f64, f64)]) -> Self {
        let (mut log, mut length) = (start.log2(), 0.0);
        let mut knots = vec![(log, length)];
        for &(end, most) in stretches {
            if end.log2() > log {
                length += (end.log2() - log).min(most);
                log = end.log2();
                knots.push((log, length));
            }
        }
        Self { knots: knots.into_iter().map(|(log, at)| (log, at / length)).collect() }
    }

    /// How far along `magnitude` lies, from 0 to 1.
    pub fn share(&self, magnitude: f64) -> f64 {
        let log = magnitude.log2().max(self.knots[0].0);
        let stretch = self.knots.iter().tuple_windows().find(|(_, end)| log <= end.0);
        stretch.map_or(1.0, |(a, b)| a.1 + (b.1 - a.1) * (log - a.0) / (b.0 - a.0))
    }
}

/// `10^exponent`, and its shortest label.
pub fn decade(exponent: i32) -> (f64, String) {
    let value = 10_f64.powi(exponent);
    (value, if (-1..=2).contains(&exponent) { value.to_string() } else { format!("1e{exponent}") })
}

/// A value for a label, where space is short.
pub fn rough(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        100.0..1e5 => format!("{value:.0}"),
        0.01..100.0 => format!("{value:.2e}").parse().unwrap_or(value).to_string(),
        _ => format!("{value:.0e}"),
    }
}
