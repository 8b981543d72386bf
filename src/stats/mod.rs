//! Estimators on plain numbers: no Arrow and no I/O. docs/statistics.md explains them.
//!
//! A task has `n` samples, `c` of them correct, and `k` are drawn without replacement.

pub mod cover;
pub mod moments;
pub mod paired;
pub mod subsets;
pub mod voting;

/// Scores closer than this are tied: float error must not decide an order.
pub const TIE: f64 = 1e-12;

/// The probabilities of a unimodal distribution on `low..=high`, given `step(i) = P(i + 1) / P(i)`.
/// Walking out from the mode never overflows. Returns the first value kept and the probabilities from there.
pub fn distribution(low: i64, high: i64, mode: i64, step: impl Fn(f64) -> f64) -> (i64, Vec<f64>) {
    const NEGLIGIBLE: f64 = 1e-300;
    let mode = mode.clamp(low, high);
    let walk = |weight: &mut f64, factor: f64| {
        *weight *= factor;
        (*weight > NEGLIGIBLE).then_some(*weight)
    };
    let mut weights: Vec<f64> = (low..mode).rev().map(|i| 1.0 / step(i as f64)).scan(1.0, walk).collect();
    let first = mode - weights.len() as i64;
    weights.reverse();
    weights.push(1.0);
    weights.extend((mode..high).map(|i| step(i as f64)).scan(1.0, walk));
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    (first, weights)
}

/// The binomial distribution, as [`distribution`] returns it.
pub fn binomial(trials: i64, chance: f64) -> (i64, Vec<f64>) {
    if chance >= 1.0 {
        return (trials, vec![1.0]);
    }
    let (n, odds) = (trials as f64, chance / (1.0 - chance));
    distribution(0, trials, ((n + 1.0) * chance) as i64, |i| (n - i) / (i + 1.0) * odds)
}
