//! Tests between runs that were scored on the same tasks.

use statrs::function::beta::beta_reg;

use super::distribution::Distribution;
use super::moments::Moments;
use super::thresholds::TIE;
use crate::error::{Error, Result};

/// The exact two-sided sign test: min(1, 2 * sum for i <= min(w, l) of C(w + l, i) / 2^(w + l)).
pub fn sign_test(wins: i64, losses: i64) -> Result<f64> {
    if wins < 0 || losses < 0 {
        return Err(Error::query(format!("wins and losses cannot be negative, but are {wins} and {losses}")));
    }
    let n = wins.saturating_add(losses);
    let fewer = wins.min(losses);
    if n > 1_000_000_000 {
        return Err(Error::limit("sign_test is over its limit of a billion wins and losses"));
    }
    if n - 2 * fewer <= 1 {
        return Ok(1.0);
    }
    // While 2^-n is a normal double the terms can be built directly, and are exact for small n.
    if n <= 1000 {
        let mut term = 0.5f64.powi(n as i32);
        let mut tail = 0.0;
        for i in 0..=fewer {
            tail += term;
            term = term * (n - i) as f64 / (i + 1) as f64;
        }
        return Ok(2.0 * tail);
    }
    Ok(2.0 * Distribution::binomial(n, 0.5).at_most(fewer))
}

/// The chance that Student's t lies further from 0 than `t`.
fn t_tails(t: f64, freedom: f64) -> f64 {
    beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t))
}

/// Run a against run b, task by task.
#[derive(Clone, Copy, Debug)]
pub struct PairedTest {
    /// The mean of a minus b.
    pub diff: f64,
    pub stderr: Option<f64>,
    /// The tasks on which a is ahead, and those on which it is behind.
    pub wins: i64,
    pub losses: i64,
    pub p: f64,
}

/// Uses the sign test when every score is 0 or 1 or the differences do not vary, else the paired t test.
pub fn paired_test(a: &[f64], b: &[f64]) -> Result<PairedTest> {
    let diffs: Vec<f64> = a.iter().zip(b).map(|(a, b)| a - b).collect();
    let moments = Moments::of(&diffs);
    let wins = diffs.iter().filter(|diff| **diff > TIE).count() as i64;
    let losses = diffs.iter().filter(|diff| **diff < -TIE).count() as i64;

    let binary = a.iter().chain(b).all(|&score| score == 0.0 || score == 1.0);
    let varies = diffs.iter().any(|diff| (diff - diffs[0]).abs() > TIE);
    let diff = if moments.mean.abs() < TIE / 2.0 { 0.0 } else { moments.mean };
    let p = match moments.stderr() {
        Some(stderr) if varies && !binary => t_tails(diff / stderr, moments.count - 1.0),
        _ => sign_test(wins, losses)?,
    };
    Ok(PairedTest { diff, stderr: moments.stderr(), wins, losses, p })
}

/// Holm's step-down correction of each p. An unknown p is no test and stays unknown.
pub fn holm(ps: &[Option<f64>]) -> Vec<Option<f64>> {
    let mut tests: Vec<(usize, f64)> = ps.iter().enumerate().filter_map(|(at, p)| Some((at, (*p)?))).collect();
    tests.sort_by(|a, b| a.1.total_cmp(&b.1));

    // The smallest p is multiplied by the number of tests, the next by one fewer, and none may undercut an earlier one.
    let mut corrected = vec![None; ps.len()];
    let mut highest = 0.0f64;
    for (rank, (at, p)) in tests.iter().enumerate() {
        highest = highest.max(p * (tests.len() - rank) as f64).min(1.0);
        corrected[*at] = Some(highest);
    }
    corrected
}
