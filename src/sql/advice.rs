//! Warnings about a query that runs but may mislead, and hints for one that fails.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, Operator};

use super::scope::Scope;
use crate::disk::snapshot::Snapshot;
use crate::error::{Error, nearest, quoted};
use crate::model::names::dataset_and_suite;
use crate::pool::lock;

/// What one statement has met.
#[derive(Debug, Default)]
pub struct Notes {
    /// Some task had fewer samples than k.
    too_few: AtomicBool,
    /// A score is averaged with no regard to suite, and the suites that `tasks` was read for.
    pools_suites: AtomicBool,
    suites: Mutex<BTreeSet<String>>,
    others: Mutex<BTreeSet<String>>,
}

pub const TOO_FEW: &str = "some tasks have fewer samples than k (n < k), so their pass@k is NULL. \
    avg() drops those tasks silently; mean_pass_at_k gives NULL instead";

impl Notes {
    /// Passes on a task's score, noting if it had none.
    #[inline]
    pub fn score(&self, score: Option<f64>) -> Option<f64> {
        if score.is_none() {
            self.too_few.store(true, Ordering::Relaxed);
        }
        score
    }

    pub fn read_suites<'a>(&self, suites: impl Iterator<Item = &'a String>) {
        if self.pools_suites.load(Ordering::Relaxed) {
            lock(&self.suites).extend(suites.cloned());
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let suites = lock(&self.suites);
        let pooled = (suites.len() > 1).then(|| {
            let names: Vec<String> = suites.iter().take(5).map(|name| quoted(name)).collect();
            format!(
                "the score is averaged over several suites ({}); add `suite` to GROUP BY or WHERE",
                names.join(", ")
            )
        });
        let too_few = self.too_few.load(Ordering::Relaxed).then(|| TOO_FEW.to_owned());
        too_few.into_iter().chain(pooled).chain(lock(&self.others).iter().cloned()).collect()
    }
}

fn mentions(expression: &Expr, name: &str) -> bool {
    expression.column_refs().iter().any(|column| column.name == name)
}

fn mentions_suite(expression: &Expr) -> bool {
    mentions(expression, "suite")
}

/// Whether rows of `tasks` reach this plan with nothing having chosen or grouped by suite.
fn has_loose_suites(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::TableScan(scan) => ["tasks", "outcomes"].contains(&scan.table_name.table()),
        LogicalPlan::Aggregate(_) => false,
        LogicalPlan::Filter(_) | LogicalPlan::Join(_) if plan.expressions().iter().any(mentions_suite) => false,
        _ => plan.inputs().into_iter().any(has_loose_suites),
    }
}

fn pools_suites(aggregate: &Aggregate) -> bool {
    let averages = |expression: &Expr| {
        let found = expression.exists(|inner| {
            let Expr::AggregateFunction(call) = inner else { return Ok(false) };
            let scores = ["avg", "mean_pass_at_k", "mean_pass_hat_k"].contains(&call.func.name());
            let counts_only =
                || inner.column_refs().iter().all(|column| ["n", "timeouts", "errors"].contains(&&*column.name));
            Ok(scores && !mentions_suite(inner) && !counts_only())
        });
        found.unwrap_or(false)
    };
    aggregate.aggr_expr.iter().any(averages)
        && !aggregate.group_expr.iter().any(mentions_suite)
        && has_loose_suites(&aggregate.input)
}

/// Looks over a statement's plan before it is optimised.
pub fn inspect(plan: &LogicalPlan, scope: &Scope, notes: &Notes) {
    let warn = |warning: String| lock(&notes.others).extend([warning]);
    let check_dataset = |column: &Expr, value: &Expr| {
        let (Expr::Column(column), Expr::Literal(value, _)) = (column, value) else { return };
        let Some(typed) = value.try_as_str().flatten().filter(|_| column.name == "dataset") else { return };
        let (dataset, suite) = dataset_and_suite(typed);
        if dataset != typed && scope.whole.snapshot.runs.iter().all(|run| run.identity.dataset != typed) {
            let suite = suite.map(|suite| format!(" AND suite = '{suite}'")).unwrap_or_default();
            warn(format!("no dataset is called {}; write dataset = '{dataset}'{suite}", quoted(typed)));
        }
    };
    let _ = plan.apply_with_subqueries(|node| {
        if let LogicalPlan::Aggregate(aggregate) = node
            && pools_suites(aggregate)
        {
            notes.pools_suites.store(true, Ordering::Relaxed);
        }
        node.apply_expressions(|expression| {
            expression.apply(|inner| {
                let whole = |side: &Expr| {
                    node.inputs().iter().any(|input| side.get_type(input.schema()).is_ok_and(|kind| kind.is_integer()))
                };
                match inner {
                    // `sample / 10` makes buckets on purpose; one count over another is meant as a share.
                    Expr::BinaryExpr(both)
                        if both.op == Operator::Divide
                            && whole(&both.left)
                            && whole(&both.right)
                            && !mentions(&both.left, "sample") =>
                    {
                        warn(
                            "integer division rounds down, so 3 / 10 is 0; write 1.0 * c / n, or use pass_at_k".into(),
                        );
                    }
                    Expr::BinaryExpr(both) if both.op == Operator::Eq => check_dataset(&both.left, &both.right),
                    Expr::InList(within) => within.list.iter().for_each(|value| check_dataset(&within.expr, value)),
                    _ => {}
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    });
}

/// Warns when runs that share a ranking were graded by different versions of their dataset.
pub fn check_versions(snapshot: &Snapshot, notes: &Notes) {
    let mut first: HashMap<(&str, &str), &str> = HashMap::new();
    for run in &snapshot.runs {
        let Some(version) = run.identity.dataset_version.as_deref() else { continue };
        if *first.entry((&run.identity.dataset, &run.task_set)).or_insert(version) != version {
            let dataset = quoted(&run.identity.dataset);
            lock(&notes.others).insert(format!(
                "runs of {dataset} with different dataset versions share a ranking, though their tests may differ; \
                 choose one with --where \"dataset_version = '...'\""
            ));
        }
    }
}

/// Makes DataFusion's message a user's.
pub fn explain(message: &str) -> Error {
    if let Some((_, ours)) = message.split_once(super::functions::MISUSE) {
        return Error::query(ours.split(super::functions::MISUSE).next().unwrap_or(ours));
    }
    if let Some(column) = message.strip_prefix("Ambiguous reference to unqualified field ") {
        let error = Error::query(format!("several tables have a column {}", quoted(column)));
        return error.fix(format!("say whose, as in `tasks.{column}`, even after USING"));
    }
    let lower = message.to_lowercase();
    if ["'avg'", "'sum'", "avg(", "sum("].iter().any(|call| lower.contains(call)) && lower.contains("boolean") {
        return Error::query("avg and sum cannot take true and false")
            .fix("use avg(score), or count(*) FILTER (WHERE passed); for a benchmark's score, mean_pass_at_k(n, c, 1) over tasks");
    }
    if let Some((column, rest)) =
        message.strip_prefix("No field named ").map(|rest| rest.split_once(". ").unwrap_or((rest, "")))
    {
        let column = column.lines().next().unwrap_or(column).trim_end_matches('.');
        let known = message
            .split_once("Valid fields are ")
            .map(|(_, list)| list.trim_end_matches('.').split(", ").filter_map(|name| name.rsplit('.').next()));
        let hint = match known {
            _ if column.starts_with('"') => "text goes in single quotes; double quotes name a column".into(),
            Some(known) => format!("did you mean {}?", nearest(column.rsplit('.').next().unwrap_or(column), known)),
            None => rest.into(),
        };
        let error = Error::query(format!("there is no column {}", quoted(column)));
        return if hint.is_empty() { error } else { error.fix(hint) };
    }
    Error::query(message.split("\nThis issue was likely caused by a bug").next().unwrap_or(message))
}
