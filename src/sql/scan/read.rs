//! Reads one partition of a scan, and turns the stored batches into the table's.

use std::iter;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder};
use arrow::compute::{FilterBuilder, filter_record_batch, prep_null_mask_filter};
use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::PhysicalExpr;

use super::implied;
use super::work::{FileWork, Scan};
use crate::disk::reader::{FileReader, PartBatches, PartRows};
use crate::error::Result;
use crate::model::values::{Span, batch_of, repeat, stretches};
use crate::sql::errors::from_engine;

/// A condition on rows.
#[derive(Debug)]
pub struct RowFilter {
    pub condition: Arc<dyn PhysicalExpr>,
    /// The scan's columns that the condition reads.
    pub input: SchemaRef,
    /// The columns that are wanted of the rows that meet it.
    pub output: SchemaRef,
}

impl Scan {
    /// The rows of one partition that the slice and `filter` keep.
    pub fn read(self: &Arc<Self>, partition: usize, filter: Option<Arc<RowFilter>>, batch_rows: usize) -> PartBatches {
        let scan = self.clone();
        let files = 0..self.work.partitions[partition].len();
        let stored =
            files.flat_map(move |file| or_error(scan.read_file(&scan.work.partitions[partition][file], batch_rows)));

        let mut finisher = Finisher { scan: self.clone(), filter, repeated: vec![None; self.constants.num_columns()] };
        Box::new(stored.map(move |rows| finisher.finish(rows?)))
    }

    fn read_file(&self, FileWork { file, stretches }: &FileWork, batch_rows: usize) -> Result<PartBatches> {
        let reader = FileReader::open(&self.place, file)?;
        let columns = self.stored_columns();
        let groups = reader.plan(stretches.iter().cloned());
        Ok(Box::new(groups.into_iter().flat_map(move |group| or_error(reader.read(group, &columns, batch_rows)))))
    }

    /// The columns to take from the files.
    fn stored_columns(&self) -> Vec<String> {
        let mut names: Vec<&str> = self.schema.fields().iter().map(|field| field.name().as_str()).collect();
        if !self.work.task_sets.is_empty() {
            names.push("task_id");
        }
        names.extend(implied::inputs(self.work.kind, &names, self.work.drop_errors));
        let stored = self.work.kind.stored();
        stored
            .fields()
            .iter()
            .map(|field| field.name())
            .filter(|name| names.contains(&name.as_str()))
            .cloned()
            .collect()
    }
}

/// The batches, or else only the error.
fn or_error(batches: Result<PartBatches>) -> PartBatches {
    batches.unwrap_or_else(|error| Box::new(iter::once(Err(error))))
}

/// Turns stored batches into a table's.
struct Finisher {
    scan: Arc<Scan>,
    filter: Option<Arc<RowFilter>>,
    /// For each of the scan's constants. Batches within one part take a slice of it, at no cost.
    repeated: Vec<Option<RepeatedValue>>,
}

/// One part's value of a constant, many times over.
#[derive(Clone)]
struct RepeatedValue {
    part: usize,
    values: ArrayRef,
}

impl Finisher {
    fn finish(&mut self, mut stored: PartRows) -> Result<PartRows> {
        if let Some(mask) = self.in_slice(&stored)? {
            stored =
                PartRows { batch: filter_record_batch(&stored.batch, &mask)?, spans: recount(&stored.spans, &mask) };
        }
        let Some(filter) = self.filter.clone() else {
            return self.complete(self.scan.schema.clone(), &stored, None);
        };

        // Only the condition's own columns are made for every row.
        let input = self.complete(filter.input.clone(), &stored, None)?.batch;
        let mask = filter
            .condition
            .evaluate(&input)
            .and_then(|mask| mask.into_array(input.num_rows()))
            .map_err(from_engine)?;
        let mask =
            if mask.null_count() > 0 { prep_null_mask_filter(mask.as_boolean()) } else { mask.as_boolean().clone() };
        self.complete(filter.output.clone(), &stored, Some(&mask))
    }

    /// The columns of `schema`, for the rows that `mask` keeps.
    fn complete(&mut self, schema: SchemaRef, stored: &PartRows, mask: Option<&BooleanArray>) -> Result<PartRows> {
        let spans = mask.map_or_else(|| stored.spans.clone(), |mask| recount(&stored.spans, mask));
        let mask = mask.map(|mask| FilterBuilder::new(mask).optimize().build());

        let mut columns = Vec::new();
        for field in schema.fields() {
            if let Some((constant, _)) = self.scan.constants.schema_ref().column_with_name(field.name()) {
                columns.push(self.constant(constant, &spans, stored.batch.num_rows())?);
                continue;
            }
            let column = implied::column(self.scan.work.kind, &stored.batch, field.name(), self.scan.work.drop_errors)?;
            columns.push(mask.as_ref().map_or(Ok(column.clone()), |mask| mask.filter(&column))?);
        }
        Ok(PartRows { batch: batch_of(schema, columns, spans.iter().map(|span| span.rows).sum())?, spans })
    }

    /// A constant's column for these spans. `batch_rows` is how many rows later batches are likely to need.
    fn constant(&mut self, constant: usize, spans: &[Span], batch_rows: usize) -> Result<ArrayRef> {
        let by_part = self.scan.constants.column(constant);
        let &[Span { position: part, rows }] = spans else { return repeat(by_part, spans) };
        if let Some(repeated) = &self.repeated[constant]
            && repeated.part == part
            && repeated.values.len() >= rows
        {
            return Ok(repeated.values.slice(0, rows));
        }

        let values = repeat(by_part, &[Span { position: part, rows: batch_rows }])?;
        self.repeated[constant] = Some(RepeatedValue { part, values: values.clone() });
        Ok(values.slice(0, rows))
    }

    /// Which rows the session's slice keeps, unless it keeps all.
    fn in_slice(&self, stored: &PartRows) -> Result<Option<BooleanArray>> {
        let work = &self.scan.work;
        let judged = if work.drop_errors { implied::without_errors(work.kind, &stored.batch)? } else { None };
        let Some(task_ids) = stored.batch.column_by_name("task_id").filter(|_| !work.task_sets.is_empty()) else {
            return Ok(judged);
        };

        let task_ids = task_ids.as_string_view();
        let mut mask = BooleanBufferBuilder::new(task_ids.len());
        for span in &stored.spans {
            let Some(kept) = work.task_set_of_part[span.position].map(|set| &work.task_sets[set]) else {
                mask.append_n(span.rows, true);
                continue;
            };
            for same in stretches(task_ids, mask.len()..mask.len() + span.rows) {
                mask.append_n(same.len(), kept.contains(task_ids.value(same.start)));
            }
        }
        let mask = mask.finish();
        Ok(Some(judged.map_or(mask.clone(), |judged| judged.values() & &mask).into()))
    }
}

/// What is left of `spans` under a mask with no NULLs.
fn recount(spans: &[Span], mask: &BooleanArray) -> Vec<Span> {
    let mut start = 0;
    let mut left = Vec::new();
    for &Span { position, rows } in spans {
        let kept = mask.values().slice(start, rows).count_set_bits();
        left.extend((kept > 0).then_some(Span { position, rows: kept }));
        start += rows;
    }
    left
}
