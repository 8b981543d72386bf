//! The files in queries/. Each opens with a comment that gives its name, its parameters and what it is.
//! One whose name starts with `_` is a building block, and no part of the interface.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;

use super::parse::{Bindings, Param};
use super::scope::Scope;
use crate::disk::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::model::{BASE, names};
use crate::stats::subsets::check_k;

#[derive(Debug)]
pub struct Analysis {
    pub name: &'static str,
    pub sql: &'static str,
}

macro_rules! analyses {
    ($($name:literal,)*) => {
        &[$(Analysis { name: $name, sql: include_str!(concat!("../../queries/", $name, ".sql")) },)*]
    };
}

pub static ALL: &[Analysis] = analyses![
    "leaderboard",
    "false_positives",
    "false_positive_tasks",
    "false_positive_samples",
    "ranking_flips",
    "flips_between",
    "comparisons",
    "rank_intervals",
    "task_diffs",
    "selection",
    "costs",
    "minimal_tests",
    "audit",
    "_scores",
    "_pairs",
    "_leads",
    "_compare",
    "_verify",
];

pub fn find(name: &str) -> Option<&'static Analysis> {
    ALL.iter().find(|analysis| analysis.name == name)
}

pub fn public() -> impl Iterator<Item = &'static Analysis> {
    ALL.iter().filter(|analysis| !analysis.name.starts_with('_'))
}

impl Analysis {
    /// Such as `leaderboard(k)`.
    pub fn signature(&self) -> &'static str {
        self.sql.lines().next().unwrap_or_default().trim_start_matches("-- ")
    }

    pub fn parameters(&self) -> Vec<&'static str> {
        self.signature()
            .split_once('(')
            .map(|(_, list)| list.trim_end_matches(')').split(", ").collect())
            .unwrap_or_default()
    }

    /// The rest of the opening comment's first paragraph.
    pub fn summary(&self) -> String {
        self.sql.lines().skip(1).map_while(|line| line.strip_prefix("-- ")).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn misuse(&self) -> Error {
        Error::query(format!("{} takes other arguments", self.name))
            .fix(format!("call it as {}, with a whole number for k and names in single quotes", self.signature()))
    }

    /// A parameter's name says what it is: `k...`, `run...`, or `dataset...`, which sets `suite...` too.
    pub(super) fn bind(&self, arguments: &[Expr], snapshot: &Snapshot) -> Result<Bindings> {
        let (parameters, mut values) = (self.parameters(), Vec::new());
        if arguments.len() != parameters.len() {
            return Err(self.misuse());
        }
        for (name, argument) in parameters.into_iter().zip(arguments) {
            let Expr::Literal(value, _) = argument else { return Err(self.misuse()) };
            match (value, value.try_as_str().flatten()) {
                (&ScalarValue::Int64(Some(k)), _) if name.starts_with('k') => {
                    values.push((name.into(), check_k(k).map(|()| Param::Int(k))?))
                }
                (_, Some(run)) if name.starts_with("run") => {
                    values.push((name.into(), snapshot.find(run)?.name.as_str().into()))
                }
                (_, Some(dataset)) if name.starts_with("dataset") => {
                    let (dataset, suite) = names::dataset_and_suite(dataset);
                    Scope::check_dataset(snapshot, &dataset)?;
                    values.extend([
                        (name.into(), Param::Text(dataset)),
                        (name.replace("dataset", "suite"), suite.unwrap_or(BASE).into()),
                    ]);
                }
                _ => return Err(self.misuse()),
            }
        }
        Ok(values.into_iter().map(|(name, value): (String, Param)| (name, value.expression())).collect())
    }
}
