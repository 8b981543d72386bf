//! A forecast of pass@k for a k past n.
//!
//! Tasks' chances of passing are taken to follow a beta distribution with shapes a and b. Only the hard tasks matter
//! past n, so it is fitted to how many tasks passed 0, 1, 2, 3 and more times. The searches run on the shapes'
//! logarithms.

use statrs::function::gamma::ln_gamma;

use super::distribution::Distribution;
use super::intervals::{Interval, UPPER};
use super::search::{edge, peak};

/// The fewest samples a task that a forecast is made from.
pub const FEWEST_SAMPLES: i64 = 32;

/// How many times n a forecast may reach before it is warned of.
pub const TRUSTED_REACH: i64 = 10;

/// The least and the greatest of each shape.
const A: [f64; 2] = [0.005, 20.0];
const B: [f64; 2] = [0.02, 100_000.0];

/// A fit is plausible if its log-likelihood is this close to the best: half the 95% point of chi-squared.
const PLAUSIBLE: f64 = 1.92;

/// How many values of a are tried among the plausible fits.
const STEPS: usize = 48;

/// How many tasks passed 0, 1, 2, 3 and more times, of `n` each.
#[derive(Clone, Copy, Debug)]
pub struct Bins {
    pub n: i64,
    pub tasks: [i64; 5],
}

/// What pass@k is likely to be on the same tasks.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    pub value: f64,
    pub interval: Interval,
}

/// The logarithms of a beta distribution's shapes.
#[derive(Clone, Copy)]
struct Fit {
    ln_a: f64,
    ln_b: f64,
}

impl Fit {
    /// The logarithm of the chance that a task fails all of so many `samples`: B(a, b + samples) / B(a, b).
    fn ln_unsolved(self, samples: i64) -> f64 {
        let a = self.ln_a.exp();
        let b = self.ln_b.exp();
        ln_rising(b, a) - ln_rising(b + samples as f64, a)
    }

    /// The chance that a task which failed n samples is solved within k.
    fn solved_later(self, n: i64, k: i64) -> f64 {
        (1.0 - (self.ln_unsolved(k) - self.ln_unsolved(n)).exp()).clamp(0.0, 1.0)
    }
}

/// The logarithm of Γ(x + a) / Γ(x).
fn ln_rising(x: f64, a: f64) -> f64 {
    // Far out the two logarithms share nearly all their digits, and the series is closer.
    if x > 1e6 { a * x.ln() + a * (a - 1.0) / (2.0 * x) } else { ln_gamma(x + a) - ln_gamma(x) }
}

impl Bins {
    /// Sorts tasks by their `passes`.
    pub fn of(n: i64, passes: impl IntoIterator<Item = i64>) -> Self {
        let mut tasks = [0; 5];
        passes.into_iter().for_each(|c| tasks[c.clamp(0, 4) as usize] += 1);
        Self { n, tasks }
    }

    /// The forecast for a `k` past n. Some task must have passed, and n is at least [`FEWEST_SAMPLES`].
    pub fn forecast(&self, k: i64) -> Forecast {
        let best = self.best_with(peak(A[0].ln(), A[1].ln(), |ln_a| self.log_likelihood(self.best_with(ln_a))));
        let chance = best.solved_later(self.n, k);
        let chances = self.plausible_edges(best).into_iter().map(|fit| fit.solved_later(self.n, k));
        let range = chances.fold(Interval::around(chance, 0.0), |range, next| range.hull(Interval::around(next, 0.0)));

        // A solved task stays solved. Of the others, luck decides how many join it.
        let unsolved = self.tasks[0];
        let all: i64 = self.tasks.iter().sum();
        let score = |newly_solved: f64| ((all - unsolved) as f64 + newly_solved) / all as f64;
        let end = |chance: f64, share: f64| score(Distribution::binomial(unsolved, chance).quantile(share) as f64);
        let value = score(unsolved as f64 * chance);
        let interval = Interval { low: end(range.low, 1.0 - UPPER), high: end(range.high, UPPER) };
        Forecast { value, interval: interval.hull(Interval::around(value, 0.0)) }
    }

    fn log_likelihood(&self, fit: Fit) -> f64 {
        let a = fit.ln_a.exp();
        let b = fit.ln_b.exp();
        let n = self.n as f64;
        let term = |tasks: i64, chance: f64| tasks as f64 * chance.max(f64::MIN_POSITIVE).ln();

        // Each count's chance follows from the one before, and the last bin has what is left.
        let mut chance = fit.ln_unsolved(self.n).exp();
        let mut left = 1.0;
        let mut total = 0.0;
        for (passes, &tasks) in self.tasks[..4].iter().enumerate() {
            total += term(tasks, chance);
            left -= chance;
            let c = passes as f64;
            chance *= (n - c) * (a + c) / ((c + 1.0) * (b + n - c - 1.0));
        }
        total + term(self.tasks[4], left)
    }

    /// The likeliest fit that has this a.
    fn best_with(&self, ln_a: f64) -> Fit {
        Fit { ln_a, ln_b: peak(B[0].ln(), B[1].ln(), |ln_b| self.log_likelihood(Fit { ln_a, ln_b })) }
    }

    /// Fits along the edge of the plausible ones: for each of many a, those with the least and the greatest b.
    fn plausible_edges(&self, best: Fit) -> Vec<Fit> {
        let least_likelihood = self.log_likelihood(best) - PLAUSIBLE;
        let is_plausible = |fit: Fit| self.log_likelihood(fit) >= least_likelihood;
        let [first, last] = A.map(|limit| edge(best.ln_a, limit.ln(), |ln_a| is_plausible(self.best_with(ln_a))));

        let mut fits = Vec::new();
        for step in 0..=STEPS {
            let ln_a = first + (last - first) * step as f64 / STEPS as f64;
            let inside = self.best_with(ln_a).ln_b;
            let ends = B.map(|limit| edge(inside, limit.ln(), |ln_b| is_plausible(Fit { ln_a, ln_b })));
            fits.extend(ends.map(|ln_b| Fit { ln_a, ln_b }));
        }
        fits
    }
}
