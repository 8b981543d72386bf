//! Encodes resolved tasks as data files.

mod columns;
mod sparse;

use self::columns::{Columns, TableRows};
use super::gather::Gathered;
use super::merge::draft::Draft;
use super::merge::passes::{resolve_tasks, total_ranges};
use super::merge::plan::PlannedRun;
use super::report::IngestReport;
use crate::disk::catalog::change::Change;
use crate::disk::data_file::Owner;
use crate::disk::folder::Writing;
use crate::disk::writer::TableWriter;
use crate::error::Result;
use crate::model::run::{Run, Source};
use crate::model::tables::Kind;

/// Writes the rows of the planned runs to new data files, and returns the change that makes them part of the store.
pub fn write_runs(
    gathered: &Gathered<'_>,
    writing: &Writing<'_>,
    planned: Vec<PlannedRun>,
    report: &mut IngestReport,
) -> Result<Change> {
    let provisional_id = |position: usize| -1 - position as i64;
    let writers: Vec<TableWriter> = Kind::ALL.into_iter().map(|kind| writing.writer(kind)).collect::<Result<_>>()?;
    let drafts: Vec<&Draft> = planned.iter().map(|planned| &planned.draft).collect();

    let totals = total_ranges(gathered, &drafts, |at, range| {
        let rows = range.rows();
        let mut columns = Columns::new(drafts[at].suites.len());
        let totals = resolve_tasks(&gathered.stage, drafts[at], &rows, |id, task| columns.push(id, task))?;
        for TableRows { kind, suite, batch } in columns.finish(range)? {
            writers[kind as usize].push(Owner { run_id: provisional_id(at), suite }, batch)?;
        }
        Ok(totals)
    })?;

    let written = gathered.pool.map(writers.iter(), TableWriter::finish)?.concat();
    let mut change = Change { written, ..Change::default() };
    for (at, (mut planned, totals)) in planned.into_iter().zip(totals).enumerate() {
        planned.complete(&gathered.stage, &totals, report);
        let run_id = provisional_id(at);
        change.removed.extend(planned.replaces);
        change.sources.extend(planned.sources.into_iter().map(|source| Source { run_id, ..source }));
        change.added.push(Run { id: run_id, ..planned.run });
    }
    Ok(change)
}
