//! Distributions over counts, worked out without factorials.

/// Chances smaller than this, beside the commonest count's, are left out.
const NEGLIGIBLE: f64 = 1e-300;

/// The chance of each count.
pub struct Distribution {
    /// The least count whose chance is kept.
    pub first: i64,
    /// The chances of that count and those after it.
    pub chances: Vec<f64>,
}

impl Distribution {
    /// A distribution on `low..=high` with one peak near `mode`, given `step(i) = P(i + 1) / P(i)`.
    pub fn unimodal(low: i64, high: i64, mode: i64, step: impl Fn(f64) -> f64) -> Self {
        // Walking out from the peak in both directions never overflows.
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
        Self { first, chances: weights.into_iter().map(|weight| weight / total).collect() }
    }

    /// The successes among `trials`, each with the same `chance`.
    pub fn binomial(trials: i64, chance: f64) -> Self {
        if chance >= 1.0 {
            return Self { first: trials, chances: vec![1.0] };
        }
        let n = trials as f64;
        let odds = chance / (1.0 - chance);
        Self::unimodal(0, trials, ((n + 1.0) * chance) as i64, |i| (n - i) / (i + 1.0) * odds)
    }

    /// The correct samples among `k` that are drawn from `n`, of which `c` are correct.
    pub fn hypergeometric(n: i64, c: i64, k: i64) -> Self {
        let [all, correct, drawn] = [n, c, k].map(|count| count as f64);
        let step = |i: f64| (correct - i) * (drawn - i) / ((i + 1.0) * (all - correct - drawn + i + 1.0));
        Self::unimodal((k - (n - c)).max(0), c.min(k), (k + 1) * (c + 1) / (n + 2), step)
    }

    /// The chance of exactly `count`.
    pub fn exactly(&self, count: usize) -> f64 {
        count.checked_sub(self.first as usize).and_then(|at| self.chances.get(at)).copied().unwrap_or(0.0)
    }

    /// The counts that are likely enough to change a result, each with its chance.
    pub fn likely_counts(&self) -> impl Iterator<Item = (usize, f64)> {
        (self.first as usize..).zip(self.chances.iter().copied()).filter(|&(_, chance)| chance > 1e-24)
    }

    /// The least count that has at least this `share` of the chance at or below it.
    pub fn quantile(&self, share: f64) -> i64 {
        let mut below = 0.0;
        let is_short = |chance: &&f64| {
            below += **chance;
            below < share
        };
        self.first + self.chances.iter().take_while(is_short).count() as i64
    }

    /// The chance of `count` or fewer.
    pub fn at_most(&self, count: i64) -> f64 {
        let kept = (count + 1 - self.first).max(0) as usize;
        self.chances.iter().take(kept).fold(0.0, |sum, chance| sum + chance)
    }

    /// The chance of `count` or more.
    pub fn at_least(&self, count: i64) -> f64 {
        if count <= self.first {
            return 1.0;
        }
        let skipped = (count - self.first) as usize;
        self.chances.iter().skip(skipped).fold(0.0, |sum, chance| sum + chance).min(1.0)
    }
}
