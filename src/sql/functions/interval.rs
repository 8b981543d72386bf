//! The ends of a score's 95% interval: Wilson's when no task has more than one sample, else Student's t.

use arrow::array::{Array, ArrayRef, Float64Array};

use super::Takes::{self, Number, Whole};
use super::{About, numbers, wholes};
use crate::error::Result;
use crate::sql::advice::Notes;
use crate::stats::moments::{t_critical, wilson};

const ARGUMENTS: &[(&str, Takes)] = &[("score", Number), ("stderr", Number), ("tasks", Whole), ("max_n", Whole)];

pub const LOW: About = About { name: "_ci_low", arguments: ARGUMENTS, meaning: "" };
pub const HIGH: About = About { name: "_ci_high", arguments: ARGUMENTS, meaning: "" };

fn ends(arguments: &[ArrayRef]) -> impl Iterator<Item = Option<(f64, f64)>> {
    let (scores, stderrs, tasks, max_n) =
        (numbers(&arguments[0]), numbers(&arguments[1]), wholes(&arguments[2]), wholes(&arguments[3]));
    let mut critical = std::collections::HashMap::new();
    (0..scores.len()).map(move |row| {
        let (score, tasks) = (scores.is_valid(row).then(|| scores.value(row))?, tasks.value(row));
        if max_n.value(row) <= 1 {
            return Some(wilson(score, tasks as f64));
        }
        let stderr = (stderrs.is_valid(row) && tasks > 1).then(|| stderrs.value(row))?;
        let reach = stderr * *critical.entry(tasks).or_insert_with(|| t_critical((tasks - 1) as f64));
        Some(((score - reach).max(0.0), (score + reach).min(1.0)))
    })
}

pub fn low(arguments: &[ArrayRef], _: &Notes) -> Result<Float64Array> {
    Ok(ends(arguments).map(|ends| Some(ends?.0)).collect())
}

pub fn high(arguments: &[ArrayRef], _: &Notes) -> Result<Float64Array> {
    Ok(ends(arguments).map(|ends| Some(ends?.1)).collect())
}
