//! The first half of a GROUP BY, without a hash table.
//!
//! A scan gives its rows in stretches of one run, suite and task. When a query groups by such columns, comparing
//! each row with the one before finds the groups for a fraction of the cost of hashing it. Each stretch becomes a
//! group of its own; DataFusion's second half merges those with equal keys, as it does for any partial result. So
//! the answer never depends on the order of the rows, only the speed does.

use std::sync::Arc;
use std::{fmt, slice};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{concat, partition, take};
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties};
use futures::TryStreamExt;

use super::exec::ScanExec;
use crate::model::values::stretches;

/// Groups are passed on when there are this many, or their state is this large.
const GROUPS: usize = 4096;
const STATE_BYTES: usize = 4 << 20;

/// Puts a [`ClusteredAggregate`] in place of each partial aggregate that can be one.
#[derive(Debug)]
pub struct ClusteredGrouping;

impl PhysicalOptimizerRule for ClusteredGrouping {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let replace = |node: Arc<dyn ExecutionPlan>| match node
            .downcast_ref::<AggregateExec>()
            .filter(|aggregate| can_be_clustered(aggregate))
        {
            Some(aggregate) => Ok(Transformed::yes(
                Arc::new(ClusteredAggregate(Arc::new(aggregate.clone()))) as Arc<dyn ExecutionPlan>
            )),
            None => Ok(Transformed::no(node)),
        };
        plan.transform_up(replace).data()
    }

    fn name(&self) -> &str {
        "clustered_aggregates"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn can_be_clustered(aggregate: &AggregateExec) -> bool {
    let keys = aggregate.group_expr();
    *aggregate.mode() == AggregateMode::Partial
        && *aggregate.input_order_mode() == InputOrderMode::Linear
        && aggregate.limit_options().is_none()
        && keys.is_single()
        && !keys.is_empty()
        && keys.expr().iter().all(|(key, _)| is_clustered(key, aggregate.input()))
        && aggregate.aggr_expr().iter().all(|call| call.groups_accumulator_supported() && call.order_bys().is_empty())
}

fn is_clustered(key: &Arc<dyn PhysicalExpr>, input: &Arc<dyn ExecutionPlan>) -> bool {
    key.downcast_ref::<Column>().is_some_and(|column| match input.downcast_ref::<ProjectionExec>() {
        Some(projection) => is_clustered(&projection.expr()[column.index()].expr, projection.input()),
        None => input.downcast_ref::<ScanExec>().is_some_and(|scan| scan.is_clustered_by(column.name())),
    })
}

/// Stands in for a partial aggregate.
#[derive(Debug)]
struct ClusteredAggregate(Arc<AggregateExec>);

impl DisplayAs for ClusteredAggregate {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Clustered").and_then(|()| self.0.fmt_as(format, f))
    }
}

impl ExecutionPlan for ClusteredAggregate {
    fn name(&self) -> &str {
        "ClusteredAggregateExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![self.0.input()]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        datafusion::physical_plan::execution_plan::replace_children_if_necessary(self.0.clone(), children)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.0.apply_expressions(visit)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let start = (self.0.input().execute(partition, context)?, Groups::new(self.0.clone())?);
        let batches = futures::stream::try_unfold(Some(start), |state| async {
            let Some((mut input, mut groups)) = state else { return Ok(None) };
            while let Some(batch) = input.try_next().await? {
                groups.update(&batch)?;
                if groups.is_full() {
                    return Ok(Some((groups.emit()?, Some((input, groups)))));
                }
            }
            Ok(if groups.count == 0 { None } else { Some((groups.emit()?, None)) })
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

/// The groups since the last were passed on.
struct Groups {
    aggregate: Arc<AggregateExec>,
    schema: SchemaRef,
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    /// For each key column, the groups' values, in pieces.
    keys: Vec<Vec<ArrayRef>>,
    count: usize,
    /// For the batch at hand.
    group_of_row: Vec<usize>,
}

impl Groups {
    fn new(aggregate: Arc<AggregateExec>) -> Result<Self> {
        let accumulators =
            aggregate.aggr_expr().iter().map(|call| call.create_groups_accumulator()).collect::<Result<_>>()?;
        let keys = vec![Vec::new(); aggregate.group_expr().expr().len()];
        Ok(Self { schema: aggregate.schema(), aggregate, accumulators, keys, count: 0, group_of_row: Vec::new() })
    }

    fn update(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let keys = self.aggregate.group_expr().expr().iter().map(|(key, _)| evaluate(key, batch));
        self.assign_groups(&keys.collect::<Result<Vec<_>>>()?, batch.num_rows())?;

        let calls = self.aggregate.aggr_expr().iter().zip(self.aggregate.filter_expr());
        for ((call, filter), accumulator) in calls.zip(&mut self.accumulators) {
            let mask = filter.as_ref().map(|filter| evaluate(filter, batch)).transpose()?;
            let mask = mask.as_ref().map(|mask| mask.as_boolean());
            let argument = |expression: &Arc<dyn PhysicalExpr>| match mask {
                // An argument may fail on rows that the filter leaves out, as c / n does where n is 0.
                Some(mask) if !expression.children().is_empty() => {
                    expression.evaluate_selection(batch, mask)?.into_array(batch.num_rows())
                }
                _ => evaluate(expression, batch),
            };
            let arguments: Vec<ArrayRef> = call.expressions().iter().map(argument).collect::<Result<_>>()?;
            accumulator.update_batch(&arguments, &self.group_of_row, mask, self.count)?;
        }
        Ok(())
    }

    /// Makes each stretch of equal keys a group, and fills `group_of_row`.
    fn assign_groups(&mut self, keys: &[ArrayRef], rows: usize) -> Result<()> {
        let mut starts = stretch_starts(keys, rows)?;

        // The first stretch may go on from the last batch.
        let same_as_last = |(key, pieces): (&ArrayRef, &Vec<ArrayRef>)| {
            pieces.last().is_some_and(|last| *last.slice(last.len() - 1, 1) == *key.slice(0, 1))
        };
        let continued = usize::from(keys.iter().zip(&self.keys).all(same_as_last));

        self.group_of_row.clear();
        let ends = starts[1..].iter().map(|&end| end as usize).chain([rows]);
        for (group, end) in (self.count - continued..).zip(ends) {
            self.group_of_row.resize(end, group);
        }

        let first_rows = UInt32Array::from(starts.split_off(continued));
        if !first_rows.is_empty() {
            self.count += first_rows.len();
            for (key, pieces) in keys.iter().zip(&mut self.keys) {
                pieces.push(take(key, &first_rows, None)?);
            }
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.count >= GROUPS
            || self.accumulators.iter().map(|accumulator| accumulator.size()).sum::<usize>() > STATE_BYTES
    }

    fn emit(&mut self) -> Result<RecordBatch> {
        let Self { accumulators, keys, .. } = std::mem::replace(self, Self::new(self.aggregate.clone())?);
        let mut columns = Vec::new();
        for pieces in keys {
            let values = concat(&pieces.iter().map(|piece| &**piece).collect::<Vec<_>>())?;
            // Each piece brought the buffers of its whole batch.
            columns.push(values.as_string_view_opt().map_or(values.clone(), |texts| Arc::new(texts.gc())));
        }
        for mut accumulator in accumulators {
            columns.extend(accumulator.state(EmitTo::All)?);
        }
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

fn evaluate(expression: &Arc<dyn PhysicalExpr>, batch: &RecordBatch) -> Result<ArrayRef> {
    expression.evaluate(batch)?.into_array(batch.num_rows())
}

/// The first row, and each at which any key changes.
fn stretch_starts(keys: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
    let mut starts = vec![0];
    for key in keys.iter().filter(|key| key.null_count() < rows) {
        match key.as_string_view_opt().filter(|texts| texts.null_count() == 0) {
            Some(texts) => starts.extend(stretches(texts, 0..rows).map(|same| same.start as u32)),
            None => starts.extend(partition(slice::from_ref(key))?.ranges().iter().map(|same| same.start as u32)),
        }
    }
    starts.sort();
    starts.dedup();
    Ok(starts)
}
