//! Metrics that harnesses have already reduced over a task's samples.

use crate::error::{Error, Result};
use crate::stats::subsets::pass_at_k;

/// The c that gives this pass@k; the largest, where several do.
pub fn passes_behind(n: i64, k: i64, value: f64) -> Result<i64> {
    crate::limits::check_samples(n)?;
    let mut best = None;
    let mut least_gap = 1e-6;
    for c in 0..=n {
        let gap = pass_at_k(n, c, k)?.map_or(1.0, |chance| (chance - value).abs());
        if gap <= least_gap {
            best = Some(c);
            least_gap = gap;
        }
    }
    best.ok_or_else(|| Error::input(format!("no count of {n} samples gives a pass@{k} of {value}")))
}

/// The warning for tasks whose pass@k of 1 does not tell c.
pub fn hidden_failures(tasks: usize, metric: &str) -> Option<String> {
    (tasks > 0).then(|| {
        let tasks = crate::words::counted(tasks, "task");
        format!(
            "{tasks} with a {metric} of 1, which hides a few failures; c is taken as n, so a smaller k may read high"
        )
    })
}
