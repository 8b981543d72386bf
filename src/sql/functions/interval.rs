//! The ends of a score's 95% interval: Wilson's when no task has more than one sample, else Student's t.

use std::collections::HashMap;

use arrow::array::{Array, ArrayRef, Float64Array};

use super::about::Takes::{self, Number, Whole};
use super::about::{About, numbers, wholes};
use crate::error::Result;
use crate::sql::notes::Notes;
use crate::stats::intervals::{Interval, t_critical, wilson};

const ARGUMENTS: &[(&str, Takes)] = &[("score", Number), ("stderr", Number), ("tasks", Whole), ("max_n", Whole)];

/// See [`low`].
pub const LOW: About = About { name: "_ci_low", arguments: ARGUMENTS, meaning: "" };
/// See [`high`].
pub const HIGH: About = About { name: "_ci_high", arguments: ARGUMENTS, meaning: "" };

fn intervals(arguments: &[ArrayRef]) -> impl Iterator<Item = Option<Interval>> {
    let [scores, stderrs] = [&arguments[0], &arguments[1]].map(numbers);
    let [tasks, max_n] = [&arguments[2], &arguments[3]].map(wholes);
    // Most rows have the same number of tasks, and the quantile is slow to find.
    let mut critical = HashMap::new();

    (0..scores.len()).map(move |row| {
        let score = scores.is_valid(row).then(|| scores.value(row))?;
        let tasks = tasks.value(row);
        if max_n.value(row) <= 1 {
            return Some(wilson(score, tasks as f64));
        }
        let stderr = (stderrs.is_valid(row) && tasks > 1).then(|| stderrs.value(row))?;
        let reach = stderr * *critical.entry(tasks).or_insert_with(|| t_critical((tasks - 1) as f64));
        Some(Interval { low: (score - reach).max(0.0), high: (score + reach).min(1.0) })
    })
}

/// The interval's lower end.
pub fn low(arguments: &[ArrayRef], _: &Notes) -> Result<Float64Array> {
    Ok(intervals(arguments).map(|interval| Some(interval?.low)).collect())
}

/// The interval's upper end.
pub fn high(arguments: &[ArrayRef], _: &Notes) -> Result<Float64Array> {
    Ok(intervals(arguments).map(|interval| Some(interval?.high)).collect())
}
