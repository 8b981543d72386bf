//! What a scan reads, shared out among partitions.

use std::mem;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::disk::data_file::{DataFile, Part};
use crate::disk::place::Place;
use crate::disk::reader::Stretch;
use crate::disk::snapshot::Snapshot;
use crate::error::Result;
use crate::model::tables::Kind;
use crate::model::values::schema_of;
use crate::sql::scope::{RunSuite, Scope, TaskIds};

/// Fewer rows than this are not worth another thread.
const PARTITION_ROWS: i64 = 16 << 10;

/// All that a scan needs, with no reference to the catalog.
#[derive(Debug)]
pub struct Scan {
    pub place: Place,
    pub schema: SchemaRef,
    /// The columns that the catalog holds, with a row for each part.
    pub constants: RecordBatch,
    pub work: Work,
}

/// The rows to read, and which of them the slice keeps.
#[derive(Debug, Deserialize, Serialize)]
pub struct Work {
    pub kind: Kind,
    pub partitions: Vec<Vec<FileWork>>,
    /// The distinct sets of tasks that the slice keeps.
    pub task_sets: Vec<TaskIds>,
    /// For each part, its position in `task_sets`; none if it keeps every task.
    pub task_set_of_part: Vec<Option<usize>>,
    pub drop_errors: bool,
}

/// What one partition reads of one file.
#[derive(Debug, Deserialize, Serialize)]
pub struct FileWork {
    pub file: DataFile,
    pub stretches: Vec<Stretch>,
}

impl Scan {
    /// A scan of the columns in `schema`, with the rows of `parts` dealt evenly to at most `partitions`.
    pub fn new(scope: &Scope, kind: Kind, parts: &[Part], schema: SchemaRef, partitions: usize) -> Result<Arc<Self>> {
        let stored = kind.stored();
        let of_catalog = schema.fields().iter().filter(|field| stored.index_of(field.name()).is_err());
        let constants = scope.snapshot().part_columns(kind, parts, schema_of(of_catalog.cloned()))?;

        // Many parts share one set of tasks, which is then copied only once.
        let mut sets: IndexMap<*const TaskIds, &TaskIds> = IndexMap::new();
        let task_set_of_part = parts.iter().map(|part| {
            let kept = scope
                .kept_tasks
                .get(&RunSuite { run_id: part.run_id, suite: kind.has_suite().then_some(part.suite) })?;
            Some(sets.insert_full(Arc::as_ptr(kept), kept).0)
        });
        let work = Work {
            kind,
            partitions: deal(scope.snapshot(), parts, partitions),
            task_set_of_part: task_set_of_part.collect(),
            task_sets: sets.into_values().cloned().collect(),
            drop_errors: scope.drop_errors,
        };
        Ok(Arc::new(Self { place: scope.narrowed.place.clone(), schema, constants, work }))
    }

    /// How many partitions it has; at least one.
    pub fn partitions(&self) -> usize {
        self.work.partitions.len()
    }

    /// The rows that one partition reads, or all do.
    pub fn rows(&self, partition: Option<usize>) -> usize {
        let partitions = partition.map_or(&self.work.partitions[..], |at| &self.work.partitions[at..=at]);
        let stretches = partitions.iter().flatten().flat_map(|file| &file.stretches);
        stretches.map(|stretch| (stretch.rows.end - stretch.rows.start) as usize).sum()
    }
}

/// Cuts the rows of `parts`, in their order, into equal shares.
fn deal(snapshot: &Snapshot, parts: &[Part], partitions: usize) -> Vec<Vec<FileWork>> {
    let total: i64 = parts.iter().map(|part| part.rows).sum();
    let share = (total / partitions as i64 + 1).max(PARTITION_ROWS);
    let mut dealt = Vec::new();
    let mut current: Vec<FileWork> = Vec::new();
    let mut room = share;

    for (position, part) in parts.iter().enumerate() {
        let file = &snapshot.files[&part.file_id];
        let mut rows = part.range();
        while !rows.is_empty() {
            if room == 0 {
                dealt.push(mem::take(&mut current));
                room = share;
            }
            let taken = room.min(rows.end - rows.start);
            let stretch = Stretch { part: position, rows: rows.start..rows.start + taken };
            match current.last_mut() {
                Some(last) if last.file.name == file.name => last.stretches.push(stretch),
                _ => current.push(FileWork { file: file.clone(), stretches: vec![stretch] }),
            }
            rows.start += taken;
            room -= taken;
        }
    }
    dealt.push(current);
    dealt
}
