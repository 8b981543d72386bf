//! Reads a table's parts, and fills in the columns that the files leave to the catalog or to `passed`.

pub mod exec;
pub mod grouping;
pub mod implied;
pub mod table;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::compute::{FilterBuilder, prep_null_mask_filter};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::physical_expr::PhysicalExpr;
use serde::{Deserialize, Serialize};

use super::from_engine;
use super::scope::{Kept, Scope};
use crate::disk::place::Place;
use crate::disk::reader::{Batches, FileReader, Span};
use crate::disk::snapshot::{DataFile, Part};
use crate::error::Result;
use crate::model::tables::Kind;
use crate::model::values::{batch_of, repeat, stretches};

/// Fewer rows than this are not worth another thread.
pub const PARTITION_ROWS: i64 = 16 << 10;

/// All that a scan needs, with no reference to the catalog.
#[derive(Debug)]
pub struct Scan {
    pub place: Place,
    pub schema: SchemaRef,
    /// The columns that the catalog holds, with a row for each part.
    pub constants: RecordBatch,
    pub work: Work,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Work {
    kind: Kind,
    /// For each partition, its files, and in each the stretches to read with their parts.
    partitions: Vec<Vec<(DataFile, Vec<Stretch>)>>,
    /// The sets of tasks that a slice keeps, and which applies to each part.
    task_sets: Vec<foldhash::HashSet<String>>,
    kept: Vec<Option<usize>>,
    drop_errors: bool,
}

/// A part's position, and some of its rows in the file.
pub type Stretch = (usize, Range<i64>);

/// A condition on rows.
#[derive(Debug)]
pub struct RowFilter {
    condition: Arc<dyn PhysicalExpr>,
    /// The scan's columns that the condition reads, and those that are wanted afterwards.
    input: SchemaRef,
    output: SchemaRef,
}

impl Scope {
    /// A scan of the columns in `schema`, with the rows of `parts` dealt evenly to at most `partitions`.
    pub fn scan(&self, kind: Kind, parts: &[Part], schema: SchemaRef, partitions: usize) -> Result<Arc<Scan>> {
        let (snapshot, stored) = (&self.view.snapshot, kind.stored());
        let fields: Vec<_> =
            schema.fields().iter().filter(|field| stored.index_of(field.name()).is_err()).cloned().collect();
        let columns =
            fields.iter().map(|field| snapshot.part_column(kind, parts, field.name())).collect::<Result<_>>()?;
        let constants = batch_of(Arc::new(Schema::new(fields)), columns, parts.len())?;
        let share = (parts.iter().map(|part| part.rows).sum::<i64>() / partitions as i64 + 1).max(PARTITION_ROWS);
        let mut work = Work {
            kind,
            partitions: vec![Vec::new()],
            task_sets: Vec::new(),
            kept: Vec::new(),
            drop_errors: self.drop_errors,
        };
        let (mut room, mut sets) = (share, Vec::<&Kept>::new());
        for (at, part) in parts.iter().enumerate() {
            let (file, mut rows) = (&snapshot.files[&part.file_id], part.first_row..part.first_row + part.rows);
            while !rows.is_empty() {
                if room == 0 {
                    work.partitions.push(Vec::new());
                    room = share;
                }
                let (taken, last) = (room.min(rows.end - rows.start), work.partitions.len() - 1);
                let stretch = (at, rows.start..rows.start + taken);
                match work.partitions[last].last_mut() {
                    Some((open, stretches)) if open.name == file.name => stretches.push(stretch),
                    _ => work.partitions[last].push((file.clone(), vec![stretch])),
                }
                (rows.start, room) = (rows.start + taken, room - taken);
            }
            let kept = self.kept.get(&(part.run_id, kind.has_suite().then_some(part.suite)));
            work.kept.push(kept.map(|kept| {
                sets.iter().position(|set| Arc::ptr_eq(set, kept)).unwrap_or_else(|| {
                    sets.push(kept);
                    sets.len() - 1
                })
            }));
        }
        work.task_sets = sets.into_iter().map(|set| (**set).clone()).collect();
        Ok(Arc::new(Scan { place: self.view.place.clone(), schema, constants, work }))
    }
}

pub fn flatten<T: Send + 'static, I: Iterator<Item = Result<T>> + Send + 'static>(
    items: Result<I>,
) -> Box<dyn Iterator<Item = Result<T>> + Send> {
    items.map_or_else(|error| Box::new(std::iter::once(Err(error))) as Box<_>, |items| Box::new(items) as Box<_>)
}

impl Scan {
    pub fn partitions(&self) -> usize {
        self.work.partitions.len()
    }

    fn rows(&self, partition: Option<usize>) -> usize {
        let chosen = self
            .work
            .partitions
            .iter()
            .enumerate()
            .filter(|(at, _)| partition.is_none_or(|partition| partition == *at));
        chosen
            .flat_map(|(_, files)| files)
            .flat_map(|(_, stretches)| stretches)
            .map(|(_, rows)| (rows.end - rows.start) as usize)
            .sum()
    }

    /// The columns to take from the files.
    fn stored_columns(&self) -> Vec<String> {
        let Work { kind, task_sets, drop_errors, .. } = &self.work;
        let wanted = self.schema.fields().iter().map(|field| field.name().as_str());
        let mut names: Vec<&str> = wanted.chain((!task_sets.is_empty()).then_some("task_id")).collect();
        names.extend(implied::inputs(*kind, &names, *drop_errors));
        kind.stored()
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .filter(|name| names.contains(&name.as_str()))
            .collect()
    }

    pub fn read(self: &Arc<Self>, partition: usize, filter: Option<Arc<RowFilter>>, batch_rows: usize) -> Batches {
        let (scan, columns) = (self.clone(), Arc::new(self.stored_columns()));
        let stored = (0..self.work.partitions[partition].len()).flat_map(move |at| {
            let ((file, stretches), columns) = (&scan.work.partitions[partition][at], columns.clone());
            flatten(FileReader::open(&scan.place, file).map(|reader| {
                reader.plan(stretches.iter().cloned()).into_iter().flat_map(move |group| {
                    flatten(reader.read(group, &columns.iter().map(String::as_str).collect::<Vec<_>>(), batch_rows))
                })
            }))
        });
        let mut finisher = Finisher { scan: self.clone(), filter, repeated: vec![None; self.constants.num_columns()] };
        Box::new(stored.map(move |next| next.and_then(|(batch, spans)| finisher.finish(&batch, spans))))
    }
}

/// Turns stored batches into a table's.
pub struct Finisher {
    scan: Arc<Scan>,
    filter: Option<Arc<RowFilter>>,
    /// For each constant, a part and its value repeated. Batches within that part take a slice, at no cost.
    repeated: Vec<Option<(usize, ArrayRef)>>,
}

impl Finisher {
    fn finish(&mut self, stored: &RecordBatch, mut spans: Vec<Span>) -> Result<(RecordBatch, Vec<Span>)> {
        let scan = self.scan.clone();
        let mut stored = stored.clone();
        if let Some(mask) = self.in_slice(&stored, &spans)? {
            spans = recount(&spans, &mask);
            stored = arrow::compute::filter_record_batch(&stored, &mask)?;
        }
        let Some(filter) = self.filter.clone() else {
            return Ok((self.complete(&scan.schema, &stored, &spans, None)?, spans));
        };
        let input = self.complete(&filter.input, &stored, &spans, None)?;
        let mask = filter
            .condition
            .evaluate(&input)
            .and_then(|mask| mask.into_array(input.num_rows()))
            .map_err(from_engine)?;
        let mask =
            if mask.null_count() > 0 { prep_null_mask_filter(mask.as_boolean()) } else { mask.as_boolean().clone() };
        spans = recount(&spans, &mask);
        Ok((self.complete(&filter.output, &stored, &spans, Some(&mask))?, spans))
    }

    /// The columns of `schema` for the rows that `mask` keeps, which `spans` counts.
    fn complete(
        &mut self,
        schema: &SchemaRef,
        stored: &RecordBatch,
        spans: &[Span],
        mask: Option<&BooleanArray>,
    ) -> Result<RecordBatch> {
        let (scan, rows) = (&self.scan, spans.iter().map(|span| span.1).sum());
        let mask = mask.map(|mask| FilterBuilder::new(mask).optimize().build());
        let columns = schema.fields().iter().map(|field| {
            match (scan.constants.schema_ref().column_with_name(field.name()), spans) {
                (Some((at, _)), &[(part, _)]) => {
                    let repeated =
                        match self.repeated[at].take().filter(|(of, values)| *of == part && values.len() >= rows) {
                            Some((_, values)) => values,
                            None => repeat(scan.constants.column(at), &[(part, stored.num_rows())])?,
                        };
                    Ok(self.repeated[at].insert((part, repeated)).1.slice(0, rows))
                }
                (Some((at, _)), _) => repeat(scan.constants.column(at), spans),
                (None, _) => {
                    let column = implied::column(scan.work.kind, stored, field.name(), scan.work.drop_errors)?;
                    Ok(mask.as_ref().map_or(Ok(column.clone()), |mask| mask.filter(&column))?)
                }
            }
        });
        batch_of(schema.clone(), columns.collect::<Result<_>>()?, rows)
    }

    /// Which rows the session's slice keeps, unless it keeps all.
    fn in_slice(&self, stored: &RecordBatch, spans: &[Span]) -> Result<Option<BooleanArray>> {
        let Work { kind, task_sets, kept, drop_errors, .. } = &self.scan.work;
        let judged = drop_errors.then(|| implied::without_errors(*kind, stored)).transpose()?.flatten();
        let Some(task_ids) = stored.column_by_name("task_id").filter(|_| !task_sets.is_empty()) else {
            return Ok(judged);
        };
        let (task_ids, mut mask) = (task_ids.as_string_view(), BooleanBufferBuilder::new(stored.num_rows()));
        for &(part, rows) in spans {
            let Some(set) = kept[part].map(|at| &task_sets[at]) else {
                mask.append_n(rows, true);
                continue;
            };
            for same in stretches(task_ids, mask.len()..mask.len() + rows) {
                mask.append_n(same.len(), set.contains(task_ids.value(same.start)));
            }
        }
        let mask = mask.finish();
        Ok(Some(judged.map_or(mask.clone(), |judged| judged.values() & &mask).into()))
    }
}

/// The spans that are left of `spans` under a mask with no NULLs.
pub fn recount(spans: &[Span], mask: &BooleanArray) -> Vec<Span> {
    let counted = spans.iter().scan(0, |at, &(part, rows)| {
        *at += rows;
        Some((part, mask.values().slice(*at - rows, rows).count_set_bits()))
    });
    counted.filter(|span| span.1 > 0).collect()
}
