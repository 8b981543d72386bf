//! Warnings about a query that runs but may mislead.

use std::collections::HashMap;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, Operator};

use super::notes::Notes;
use crate::disk::snapshot::Snapshot;
use crate::model::names::dataset_and_suite;
use crate::words::quoted;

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

/// Whether an aggregate averages scores over whatever suites there are.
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

/// Looks over a statement's plan before it is optimised. `store` is the snapshot before any slice.
pub fn inspect(plan: &LogicalPlan, store: &Snapshot, notes: &Notes) {
    // The visitors never fail.
    let _ = plan.apply_with_subqueries(|node| {
        if let LogicalPlan::Aggregate(aggregate) = node
            && pools_suites(aggregate)
        {
            notes.pools_suites();
        }
        node.apply_expressions(|expression| {
            expression.apply(|inner| {
                inspect_expression(inner, node, store, notes);
                Ok(TreeNodeRecursion::Continue)
            })
        })
    });
}

fn inspect_expression(expression: &Expr, node: &LogicalPlan, store: &Snapshot, notes: &Notes) {
    let is_whole = |side: &Expr| {
        node.inputs().iter().any(|input| side.get_type(input.schema()).is_ok_and(|data_type| data_type.is_integer()))
    };
    match expression {
        // `sample / 10` makes buckets on purpose; one count over another is meant as a share.
        Expr::BinaryExpr(both)
            if both.op == Operator::Divide
                && is_whole(&both.left)
                && is_whole(&both.right)
                && !mentions(&both.left, "sample") =>
        {
            notes.warn("integer division rounds down, so 3 / 10 is 0; write 1.0 * c / n, or use pass_at_k");
        }
        Expr::BinaryExpr(both) if both.op == Operator::Eq => check_dataset(&both.left, &both.right, store, notes),
        Expr::InList(within) => within.list.iter().for_each(|value| check_dataset(&within.expr, value, store, notes)),
        _ => {}
    }
}

/// Warns of `dataset = 'HumanEval+'`, which is how people say it and matches nothing.
fn check_dataset(column: &Expr, value: &Expr, store: &Snapshot, notes: &Notes) {
    let (Expr::Column(column), Expr::Literal(value, _)) = (column, value) else { return };
    let Some(typed) = value.try_as_str().flatten().filter(|_| column.name == "dataset") else { return };
    let (dataset, suite) = dataset_and_suite(typed);
    if dataset != typed && store.runs.iter().all(|run| run.identity.dataset != typed) {
        let suite = suite.map(|suite| format!(" AND suite = '{suite}'")).unwrap_or_default();
        notes.warn(format!("no dataset is called {}; write dataset = '{dataset}'{suite}", quoted(typed)));
    }
}

/// Warns when runs that share a ranking were graded by different versions of their dataset.
pub fn check_versions(snapshot: &Snapshot, notes: &Notes) {
    let mut first_versions: HashMap<(&str, &str), &str> = HashMap::new();
    for run in &snapshot.runs {
        let Some(version) = run.identity.dataset_version.as_deref() else { continue };
        if *first_versions.entry((&run.identity.dataset, &run.task_set)).or_insert(version) != version {
            notes.warn(format!(
                "runs of {} with different dataset versions share a ranking, though their tests may differ; \
                 choose one with --where \"dataset_version = '...'\"",
                quoted(&run.identity.dataset)
            ));
        }
    }
}
