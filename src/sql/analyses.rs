//! The files in queries/. Each opens with a comment that gives its name, its parameters and what it is.
//! One whose name starts with `_` is a building block, and no part of the interface.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;

use super::param::{Bindings, Param, bindings_of};
use crate::disk::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::model::names::dataset_and_suite;
use crate::model::verdict::BASE;
use crate::stats::subsets::check_k;
use crate::stats::thresholds::{ALPHA, DETECTABLE_STDERRS, TIE};

/// One SQL file, which queries use as a table.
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

/// Every analysis, in the order that the manual lists them.
pub static ANALYSES: &[Analysis] = analyses![
    "leaderboard",
    "rankings",
    "run_summaries",
    "false_positives",
    "false_positive_tasks",
    "false_positive_samples",
    "ranking_flips",
    "flips_between",
    "compare",
    "differing_conditions",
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
    "_verify",
];

impl Analysis {
    /// The analysis with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        ANALYSES.iter().find(|analysis| analysis.name == name)
    }

    /// The analyses that are part of the interface.
    pub fn public() -> impl Iterator<Item = &'static Self> {
        ANALYSES.iter().filter(|analysis| !analysis.name.starts_with('_'))
    }

    /// Such as `leaderboard(k)`.
    fn signature(&self) -> &'static str {
        self.sql.lines().next().unwrap_or_default().trim_start_matches("-- ")
    }

    /// The names of its parameters.
    pub fn parameters(&self) -> Vec<&'static str> {
        match self.signature().split_once('(') {
            Some((_, list)) => list.trim_end_matches(')').split(", ").collect(),
            None => Vec::new(),
        }
    }

    /// The rest of the opening comment's first paragraph.
    pub fn summary(&self) -> String {
        self.sql.lines().skip(1).map_while(|line| line.strip_prefix("-- ")).collect::<Vec<_>>().join(" ")
    }

    /// The error for a call with the wrong arguments.
    pub fn misuse(&self) -> Error {
        Error::query(format!("{} takes other arguments", self.name))
            .with_hint(format!("call it as {}, with a whole number for k and names in single quotes", self.signature()))
    }

    /// The values of the file's parameters, and the thresholds that every file may use.
    /// A parameter's name says what it is: `k...`, `run...`, or `dataset...`, which sets `suite...` too.
    pub fn bind(&self, arguments: &[Expr], snapshot: &Snapshot) -> Result<Bindings> {
        let parameters = self.parameters();
        if arguments.len() != parameters.len() {
            return Err(self.misuse());
        }
        let mut bindings =
            bindings_of(&[("alpha", ALPHA.into()), ("tie", TIE.into()), ("detectable", DETECTABLE_STDERRS.into())]);
        let mut set = |name: &str, value: Param| bindings.insert(name.into(), value.expression());

        for (name, argument) in parameters.into_iter().zip(arguments) {
            let Expr::Literal(value, _) = argument else { return Err(self.misuse()) };
            match (value, value.try_as_str().flatten()) {
                (&ScalarValue::Int64(Some(k)), _) if name.starts_with('k') => {
                    check_k(k)?;
                    set(name, k.into());
                }
                (_, Some(run)) if name.starts_with("run") => {
                    set(name, snapshot.find(run)?.name.as_str().into());
                }
                (_, Some(dataset)) if name.starts_with("dataset") => {
                    let (dataset, suite) = dataset_and_suite(dataset);
                    snapshot.check_dataset(&dataset)?;
                    set(name, Param::Text(dataset));
                    set(&name.replace("dataset", "suite"), suite.unwrap_or(BASE).into());
                }
                _ => return Err(self.misuse()),
            }
        }
        Ok(bindings)
    }
}
