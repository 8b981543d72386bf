//! Chances over the k-subsets of one task's samples. Each is `None` when n < k.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::distribution::Distribution;
use super::moments::Sum;
use crate::error::{Error, Result};
use crate::limits;

/// Refuses a k below 1.
pub fn check_k(k: i64) -> Result<()> {
    if k < 1 {
        return Err(Error::query(format!("k must be at least 1, not {k}")));
    }
    Ok(())
}

/// Whether k can be drawn from n, after checking that the three make sense.
fn drawable(n: i64, c: i64, k: i64) -> Result<bool> {
    check_k(k)?;
    if !(0..=n).contains(&c) {
        return Err(
            Error::query(format!("c must be in 0..n, but n = {n} and c = {c}")).with_hint("the order is n, c, k")
        );
    }
    limits::check_samples(n)?;
    Ok(n >= k)
}

/// C(n - marked, k) / C(n, k): the chance that a draw misses every marked sample.
/// It is symmetric in `marked` and `k`, so the product runs over the smaller.
fn miss(n: i64, marked: i64, k: i64) -> f64 {
    if n - marked < k {
        return 0.0;
    }
    let mut chance = 1.0;
    for i in 0..marked.min(k) {
        chance *= (n - marked.max(k) - i) as f64 / (n - i) as f64;
        if chance < f64::MIN_POSITIVE {
            return 0.0;
        }
    }
    chance
}

/// 1 - C(n - c, k) / C(n, k) (Chen et al. 2021).
pub fn pass_at_k(n: i64, c: i64, k: i64) -> Result<Option<f64>> {
    Ok(drawable(n, c, k)?.then(|| if k == 1 { c as f64 / n as f64 } else { 1.0 - miss(n, c, k) }))
}

/// C(c, k) / C(n, k): all k pass.
pub fn pass_hat_k(n: i64, c: i64, k: i64) -> Result<Option<f64>> {
    Ok(drawable(n, c, k)?.then(|| miss(n, n - c, k)))
}

/// The hypergeometric chance that at least a share `tau` of k pass (Liu et al. 2024).
pub fn g_pass_at_k(n: i64, c: i64, k: i64, tau: f64) -> Result<Option<f64>> {
    if !(0.0..=1.0).contains(&tau) {
        return Err(Error::query(format!("tau must be between 0 and 1, not {tau}")));
    }
    Ok(drawable(n, c, k)?.then(|| {
        // 0.28 * 25 is a hair over 7 in floating point.
        let needed = ((tau * k as f64 * (1.0 - 1e-14)).ceil() as i64).max(1);
        Distribution::hypergeometric(n, c, k).at_least(needed)
    }))
}

/// Draw k and submit one that the weak tests accept: pass@k(n, accepted) * correct / accepted.
pub fn filtered_pass_at_k(n: i64, accepted: i64, correct: i64, k: i64) -> Result<Option<f64>> {
    if !(0..=accepted).contains(&correct) {
        let message = format!("correct must be in 0..accepted, but accepted = {accepted} and correct = {correct}");
        return Err(Error::query(message).with_hint("the order is n, accepted, correct, k"));
    }
    Ok(pass_at_k(n, accepted, k)?.map(|any| any * correct as f64 / accepted.max(1) as f64))
}

/// A sample that a reward model may pick.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Candidate {
    /// Its ranking score, which is never NaN.
    pub selector: Option<f64>,
    pub passed: bool,
}

/// The chance that the sample with the highest selector among k passes. Ties split evenly; no selector ranks last.
pub fn best_of_k(samples: &mut [Candidate], k: i64) -> Option<f64> {
    let mut left = samples.len() as i64;
    if left < k {
        return None;
    }
    samples.sort_by(|a, b| b.selector.partial_cmp(&a.selector).unwrap_or(Ordering::Equal));

    // From the highest down. `within` is C(left, k) / C(n, k): the chance that the draw lies among the `left` lowest.
    let mut within = 1.0;
    let mut total = 0.0;
    for tied in samples.chunk_by(|a, b| a.selector == b.selector) {
        let mut picked = 0.0;
        for _ in tied {
            picked += within * k as f64 / left as f64;
            within *= (left - k).max(0) as f64 / left as f64;
            left -= 1;
        }
        total += picked * tied.iter().filter(|sample| sample.passed).count() as f64 / tied.len() as f64;
    }
    Some(total.min(1.0))
}

/// The expected highest score among k samples: each score, times the chance that it is the highest drawn.
pub fn max_at_k(scores: &mut [f64], k: i64) -> Option<f64> {
    if (scores.len() as i64) < k {
        return None;
    }
    scores.sort_by(f64::total_cmp);

    // From the highest down. `within` is the chance that the draw lies among the `left` lowest.
    let mut within = 1.0;
    let mut total = Sum::default();
    for left in (k as usize..=scores.len()).rev() {
        total.add(scores[left - 1] * within * k as f64 / left as f64);
        within *= (left as f64 - k as f64) / left as f64;
    }
    Some(total.value())
}

/// How much a task's pass@k would vary if its n samples were drawn again: an unbiased estimate, which needs n ≥ 2k.
pub fn sampling_variance(n: i64, c: i64, k: i64) -> Result<Option<f64>> {
    let has_two_draws = drawable(n, c, k)? && n / 2 >= k;
    // Two draws with no sample in common both fail with the square of the true chance that one does.
    Ok(has_two_draws.then(|| (miss(n, c, k).powi(2) - miss(n, c, 2 * k)).max(0.0)))
}
