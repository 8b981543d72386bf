//! An inner or left join of one partition. It holds one side, and the other passes by a batch at a time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::{fmt, iter};

use arrow::array::AsArray;
use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, new_empty_array, new_null_array};
use arrow::compute::{concat, filter, take};
use arrow::datatypes::{SchemaRef, UInt32Type};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinSide, JoinType, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::projection::ProjectionExpr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};

use super::exec::unordered;
use super::matching::{Index, IndexBuilder, Keys, Pairs};
use crate::model::values::batch_of;
use crate::sql::errors::to_engine;
use crate::sql::scan::finish::where_true;
use crate::sql::scan::keys::evaluate;

/// What the index takes for each row.
const INDEX_ROW_BYTES: usize = 24;

/// The join.
#[derive(Clone, Debug)]
pub struct StretchJoinExec {
    held: Side,
    passing: Side,
    /// Which of the plan's two sides is held. A left join holds the right one.
    held_side: JoinSide,
    keeps_unmatched: bool,
    filter: Option<JoinFilter>,
    output: Vec<ColumnIndex>,
    properties: Arc<PlanProperties>,
}

#[derive(Clone, Debug)]
struct Side {
    plan: Arc<dyn ExecutionPlan>,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    sample: Option<Arc<dyn PhysicalExpr>>,
}

impl Side {
    fn new(plan: Arc<dyn ExecutionPlan>, mut keys: Vec<Arc<dyn PhysicalExpr>>, sample_key: Option<usize>) -> Self {
        Self { plan, sample: sample_key.map(|at| keys.remove(at)), keys }
    }

    fn keys_of(&self, batch: &RecordBatch) -> Result<Keys> {
        Ok(Keys {
            columns: self.keys.iter().map(|key| evaluate(key, batch)).collect::<Result<_>>()?,
            samples: self.sample.as_ref().map(|key| evaluate(key, batch)).transpose()?,
        })
    }

    /// Its batches that have rows.
    fn batches(
        &self,
        context: &Arc<TaskContext>,
    ) -> Result<impl stream::Stream<Item = Result<RecordBatch>> + Unpin + use<>> {
        Ok(self.plan.execute(0, context.clone())?.try_filter(|batch| std::future::ready(batch.num_rows() > 0)))
    }
}

/// The held side, in memory.
struct Held {
    index: Index,
    /// Its columns; empty where nothing reads them.
    columns: Vec<ArrayRef>,
    _memory: MemoryReservation,
}

impl StretchJoinExec {
    /// Does what `join` does, with these left and right inputs. `sample_key` is the position of its key on samples.
    pub fn new(
        join: &HashJoinExec,
        inputs: [Arc<dyn ExecutionPlan>; 2],
        holds_left: bool,
        sample_key: Option<usize>,
    ) -> Self {
        let columns_of = |side, plan: &Arc<dyn ExecutionPlan>| {
            (0..plan.schema().fields().len()).map(move |index| ColumnIndex { index, side })
        };
        let [left, right] = inputs;
        let output = columns_of(JoinSide::Left, &left).chain(columns_of(JoinSide::Right, &right)).collect();

        let (left_keys, right_keys) = join.on().iter().cloned().unzip();
        let left = Side::new(left, left_keys, sample_key);
        let right = Side::new(right, right_keys, sample_key);
        let (held, passing) = if holds_left { (left, right) } else { (right, left) };
        Self {
            held,
            passing,
            held_side: if holds_left { JoinSide::Left } else { JoinSide::Right },
            keeps_unmatched: *join.join_type() == JoinType::Left,
            filter: join.filter().cloned(),
            output,
            properties: unordered(join.schema(), 1),
        }
    }

    /// A projection of this join, which then makes only the columns that the projection reads.
    pub fn under(&self, projection: &[ProjectionExpr]) -> Result<ProjectionExec> {
        let read = projection.iter().flat_map(|own| collect_columns(&own.expr)).map(|column| column.index());
        let read: Vec<usize> = read.collect::<BTreeSet<_>>().into_iter().collect();
        let renumber = |part: Arc<dyn PhysicalExpr>| match part.downcast_ref::<Column>() {
            Some(column) => {
                let position = read.partition_point(|&other| other < column.index());
                Ok(Transformed::yes(Arc::new(Column::new(column.name(), position)) as Arc<dyn PhysicalExpr>))
            }
            None => Ok(Transformed::no(part)),
        };
        let renumbered =
            |own: &ProjectionExpr| Ok(ProjectionExpr::new(own.expr.clone().transform_up(renumber).data()?, &own.alias));

        let output = read.iter().map(|&at| self.output[at].clone()).collect();
        let narrower =
            Self { output, properties: unordered(Arc::new(self.schema().project(&read)?), 1), ..self.clone() };
        ProjectionExec::try_new(projection.iter().map(renumbered).collect::<Result<Vec<_>>>()?, Arc::new(narrower))
    }

    async fn hold(&self, context: &Arc<TaskContext>) -> Result<Held> {
        let schema = self.held.plan.schema();
        let read = self.output.iter().chain(self.filter.iter().flat_map(|filter| filter.column_indices()));
        let read: BTreeSet<usize> =
            read.filter(|column| column.side == self.held_side).map(|column| column.index).collect();
        let types = self.held.keys.iter().map(|key| key.data_type(&schema)).collect::<Result<Vec<_>>>()?;

        let memory = MemoryConsumer::new(self.name()).register(context.memory_pool());
        let mut index = IndexBuilder::new(types.into_iter())?;
        let mut pieces: Vec<Vec<ArrayRef>> = vec![Vec::new(); schema.fields().len()];
        let mut batches = self.held.batches(context)?;
        while let Some(batch) = batches.try_next().await? {
            let bytes: usize = read.iter().map(|&at| batch.column(at).get_buffer_memory_size()).sum();
            memory.try_grow(bytes + batch.num_rows() * INDEX_ROW_BYTES)?;
            index.add(&self.held.keys_of(&batch)?)?;
            read.iter().for_each(|&at| pieces[at].push(batch.column(at).clone()));
        }

        let whole = |(pieces, field): (Vec<ArrayRef>, &arrow::datatypes::FieldRef)| match pieces.is_empty() {
            true => Ok(new_empty_array(field.data_type())),
            false => concat(&pieces.iter().map(|piece| &**piece).collect::<Vec<_>>()),
        };
        let columns = pieces.into_iter().zip(schema.fields()).map(whole).collect::<Result<_, _>>()?;
        Ok(Held { index: index.finish(), columns, _memory: memory })
    }

    /// The rows that one passing batch gives, in batches of at most `batch_rows`.
    fn pass(
        self: Arc<Self>,
        held: Arc<Held>,
        batch: RecordBatch,
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let mut matches = held.index.find(&self.passing.keys_of(&batch)?)?;
        let mut is_unmatched = self.keeps_unmatched.then(|| vec![true; batch.num_rows()]);
        Ok(iter::from_fn(move || {
            let Some(pairs) = held.index.next_pairs(&mut matches, batch_rows) else {
                return Some(self.unmatched(&batch, &is_unmatched.take()?));
            };
            Some(self.meeting_filter(pairs, &held, &batch).and_then(|pairs| {
                if let Some(is_unmatched) = &mut is_unmatched {
                    pairs.passing.values().iter().for_each(|&row| is_unmatched[row as usize] = false);
                }
                self.gather(&self.output, self.schema(), &pairs, &held, &batch)
            }))
        }))
    }

    fn meeting_filter(&self, pairs: Pairs, held: &Held, batch: &RecordBatch) -> Result<Pairs> {
        let Some(condition) = &self.filter else { return Ok(pairs) };
        let rows = self.gather(condition.column_indices(), condition.schema().clone(), &pairs, held, batch)?;
        let mask = where_true(condition.expression(), &rows).map_err(to_engine)?;
        let kept = |rows: &UInt32Array| filter(rows, &mask).map(|kept| kept.as_primitive::<UInt32Type>().clone());
        Ok(Pairs { held: kept(&pairs.held)?, passing: kept(&pairs.passing)? })
    }

    /// Some columns of both sides, for each pair.
    fn gather(
        &self,
        columns: &[ColumnIndex],
        schema: SchemaRef,
        pairs: &Pairs,
        held: &Held,
        batch: &RecordBatch,
    ) -> Result<RecordBatch> {
        let column = |column: &ColumnIndex| match column.side == self.held_side {
            true => take(&held.columns[column.index], &pairs.held, None),
            false => take(batch.column(column.index), &pairs.passing, None),
        };
        batch_of(schema, columns.iter().map(column).collect::<Result<_, _>>()?, pairs.held.len()).map_err(to_engine)
    }

    /// The passing rows that had no match, with NULL for the held side.
    fn unmatched(&self, batch: &RecordBatch, is_unmatched: &[bool]) -> Result<RecordBatch> {
        let rows = UInt32Array::from_iter_values((0..).zip(is_unmatched).filter(|(_, is)| **is).map(|(row, _)| row));
        let schema = self.schema();
        let columns =
            self.output.iter().zip(schema.fields()).map(|(column, field)| match column.side == self.held_side {
                true => Ok(new_null_array(field.data_type(), rows.len())),
                false => take(batch.column(column.index), &rows, None),
            });
        batch_of(self.schema(), columns.collect::<Result<_, _>>()?, rows.len()).map_err(to_engine)
    }
}

impl DisplayAs for StretchJoinExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StretchJoinExec: {}", if self.keeps_unmatched { "left" } else { "inner" })?;
        self.passing.keys.iter().chain(&self.passing.sample).try_for_each(|key| write!(f, ", {key}"))?;
        self.filter.iter().try_for_each(|filter| write!(f, ", filter={}", filter.expression()))
    }
}

impl ExecutionPlan for StretchJoinExec {
    fn name(&self) -> &str {
        "StretchJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.held.plan, &self.passing.plan]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let mut join = Self::clone(&self);
        join.held.plan = children[0].clone();
        join.passing.plan = children[1].clone();
        Ok(Arc::new(join))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let join = Arc::new(self.clone());
        let batch_rows = context.session_config().batch_size();
        let joined = async move {
            let held = Arc::new(join.hold(&context).await?);
            let passing = join.passing.batches(&context)?;
            let pass =
                move |batch: Result<RecordBatch>| join.clone().pass(held.clone(), batch?, batch_rows).map(stream::iter);
            Result::<_>::Ok(passing.map(pass).try_flatten())
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::once(joined).try_flatten())))
    }
}
