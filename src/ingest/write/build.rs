//! Passes over the rows of drafts, a slice to a thread: to look for overlap, to check, and to write.

use super::columns::Columns;
use crate::disk::writer::TableWriter;
use crate::error::{Error, ErrorKind, Result, counted};
use crate::ingest::gather::Batch;
use crate::ingest::merge::plan::Planned;
use crate::ingest::merge::resolve::{Draft, Task};
use crate::ingest::options::{IngestReport, IngestedRun};
use crate::ingest::stage::row::Row;
use crate::ingest::stage::{BASE_ID, PLUS_ID, Slice, Stage};
use crate::limits;
use crate::model::Suite;
use crate::model::names::{TaskSet, natural};

/// What some tasks of a run add up to.
#[derive(Clone, Default)]
pub struct Totals {
    tasks: i64,
    samples: i64,
    task_set: TaskSet,
    suite_sets: Vec<TaskSet>,
    repeats: u64,
    unjudged: u64,
}

impl Totals {
    fn add(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.samples += other.samples;
        self.repeats += other.repeats;
        self.unjudged += other.unjudged;
        self.task_set.add(other.task_set);
        self.suite_sets.resize(other.suite_sets.len(), TaskSet::default());
        self.suite_sets.iter_mut().zip(other.suite_sets).for_each(|(set, more)| set.add(more));
    }
}

fn slices(stage: &Stage, draft: &Draft) -> Result<Vec<Slice>> {
    // A row for each suite's verdict; a stored sample has one more, and every file may describe the task.
    let per_sample = draft.suites.len() + usize::from(draft.feeds[0].member == 0);
    stage.slices(draft.feeds.iter().map(|feed| feed.piece), limits::SAMPLES as u64 * per_sample as u64 + (1 << 16))
}

/// Each task's id and rows, in natural order.
fn by_task<'a, 'r>(stage: &Stage, rows: &'a mut [Row<'r>]) -> Vec<(Box<str>, &'a [Row<'r>])> {
    rows.sort_by_key(|row| (row.task, row.feed, row.line));
    let ids = stage.tasks();
    let mut tasks: Vec<_> =
        rows.chunk_by(|a, b| a.task == b.task).map(|rows| (ids[rows[0].task as usize].clone(), rows)).collect();
    drop(ids);
    tasks.sort_by(|a, b| natural(&a.0, &b.0));
    tasks
}

/// Why the draft's members cannot be one run, if they cannot.
pub fn overlap(batch: &Batch<'_>, draft: &Draft) -> Result<Option<Error>> {
    let found = batch.pool.map(slices(&batch.stage, draft)?.into_iter(), |slice| {
        let loaded = batch.stage.load(slice)?;
        let mut task = Task::new(draft);
        by_task(&batch.stage, &mut loaded.rows()).into_iter().try_for_each(|(id, rows)| {
            task.arrange(rows)?;
            task.overlap(&id).map_or(Ok(()), Err)
        })
    });
    match found {
        Err(error) if error.kind() == ErrorKind::Conflict => Ok(Some(error)),
        other => other.map(|_| None),
    }
}

/// Refuses suites that do not go together, and decides what a sample with no plus verdict means.
/// Returns a warning if that leaves plus with fewer samples than base.
pub fn settle_plus(batch: &Batch<'_>, draft: &mut Draft) -> Result<Option<String>> {
    if draft.has_counts && draft.has_samples {
        return Err(
            Error::input("a run cannot hold both samples and bare counts").fix("give one of them its own `--label`")
        );
    }
    let rows = |suite| draft.position(suite).map(|at| draft.suites[at].1);
    match (rows(BASE_ID), rows(PLUS_ID)) {
        (None, _) if draft.needs_base => Err(Error::input("a `+` file records the extra tests alone, and its base file is missing")
            .fix("plus means base AND the extra tests: ingest both files, as in `passk ingest humaneval.jsonl humaneval+.jsonl`")),
        (Some(base), Some(plus)) if base != plus => {
            // People often run the extra tests only on what passed base. Nothing is then unknown.
            let unjudged = pass(batch, &[draft], None)?[0].unjudged;
            draft.fill_plus = unjudged == 0;
            Ok((unjudged > 0).then(|| format!("{} passed base with no plus verdict, so plus has fewer samples", counted(unjudged, "sample"))))
        }
        _ => Ok(None),
    }
}

/// Resolves every task of the drafts. With `writers`, one for each kind, the rows are written too, the first
/// draft's as run -1, the second's as run -2 and so on.
pub fn pass(batch: &Batch<'_>, drafts: &[&Draft], writers: Option<&[TableWriter]>) -> Result<Vec<Totals>> {
    let mut work = Vec::new();
    for (at, draft) in drafts.iter().enumerate() {
        work.extend(
            slices(&batch.stage, draft).map_err(|error| draft.blame(error))?.into_iter().map(|slice| (at, slice)),
        );
    }
    let shares = batch.pool.map(work.into_iter(), |(at, slice)| {
        let (draft, loaded) = (drafts[at], batch.stage.load(slice)?);
        let (mut task, mut columns) = (Task::new(draft), Columns::new(draft.suites.len()));
        let mut totals = Totals { suite_sets: vec![TaskSet::default(); draft.suites.len()], ..Totals::default() };
        for (id, rows) in by_task(&batch.stage, &mut loaded.rows()) {
            task.arrange(rows)?;
            task.judge(&id)?;
            let hash = TaskSet::of(&id);
            totals.tasks += 1;
            totals.samples += task.tallies.iter().flatten().map(|tally| tally.n).max().unwrap_or(0);
            totals.task_set.add(hash);
            totals
                .suite_sets
                .iter_mut()
                .zip(&task.tallies)
                .filter(|(_, tally)| tally.is_some())
                .for_each(|(set, _)| set.add(hash));
            if writers.is_some() {
                columns.push(&id, &task)?;
            }
        }
        (totals.repeats, totals.unjudged) = (task.repeats, task.unjudged);
        drop(task);
        if let Some(writers) = writers {
            columns.finish(&loaded, |kind, suite, rows| writers[kind as usize].push((-1 - at as i64, suite), rows))?;
        }
        Ok((at, totals))
    })?;
    let mut totals = vec![Totals::default(); drafts.len()];
    shares.into_iter().for_each(|(at, share)| totals[at].add(share));
    Ok(totals)
}

/// Gives a planned run what only its rows could tell, and reports it.
pub fn complete(stage: &Stage, planned: &mut Planned, totals: &Totals, report: &mut IngestReport) {
    let run = &mut planned.run;
    run.task_set = totals.task_set.name();
    let suites = planned.draft.suites.iter().zip(&totals.suite_sets);
    run.suites = suites.map(|(&(suite, _), set)| Suite(stage.suite_name(suite), set.name())).collect();
    if totals.repeats > 0 {
        report.warnings.push(format!(
            "{}: {} repeated with the same verdict, and counted once",
            run.name,
            counted(totals.repeats, "row")
        ));
    }
    report.runs.push(IngestedRun {
        run: run.name.clone(),
        action: planned.action,
        format: run.format.clone(),
        files: planned.files.clone(),
        identity: run.identity.clone(),
        size: Some((totals.tasks, totals.samples)),
    });
}
