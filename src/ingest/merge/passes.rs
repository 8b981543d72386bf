//! Passes over all the tasks of drafts, a range of tasks to a thread.

use super::draft::{Draft, Origin};
use super::keys::KeyedTask;
use super::verdicts::{ResolvedTask, Resolver};
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::gather::Gathered;
use crate::ingest::stage::Stage;
use crate::ingest::stage::ranges::{LoadedRange, TaskRange};
use crate::ingest::stage::row::Row;
use crate::limits;
use crate::model::names::{TaskSet, natural_order};

/// What the tasks of a run, or some of them, add up to.
#[derive(Clone, Default)]
pub struct Totals {
    pub tasks: i64,
    pub samples: i64,
    pub task_set: TaskSet,
    /// The tasks that each suite judged, by its position in the draft.
    pub suite_task_sets: Vec<TaskSet>,
    /// As in a [`ResolvedTask`].
    pub repeats: u64,
    pub unjudged: u64,
}

impl Totals {
    fn new(draft: &Draft) -> Self {
        Self { suite_task_sets: vec![TaskSet::default(); draft.suites.len()], ..Self::default() }
    }

    fn count(&mut self, task_id: &str, task: &ResolvedTask<'_>) {
        self.tasks += 1;
        self.samples += task.tallies.iter().flatten().map(|tally| tally.n).max().unwrap_or(0);
        self.repeats += task.repeats;
        self.unjudged += task.unjudged;

        let hash = TaskSet::of(task_id);
        self.task_set.add(hash);
        for (set, tally) in self.suite_task_sets.iter_mut().zip(&task.tallies) {
            if tally.is_some() {
                set.add(hash);
            }
        }
    }

    fn add(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.samples += other.samples;
        self.repeats += other.repeats;
        self.unjudged += other.unjudged;
        self.task_set.add(other.task_set);
        for (set, more) in self.suite_task_sets.iter_mut().zip(other.suite_task_sets) {
            set.add(more);
        }
    }
}

/// Has `work` total every range of the drafts, given the draft's position, and returns each draft's totals.
pub fn total_ranges(
    gathered: &Gathered<'_>,
    drafts: &[&Draft],
    work: impl Fn(usize, &LoadedRange) -> Result<Totals> + Sync,
) -> Result<Vec<Totals>> {
    let mut ranges = Vec::new();
    for (at, draft) in drafts.iter().enumerate() {
        ranges.extend(task_ranges(&gathered.stage, draft)?.into_iter().map(|range| (at, range)));
    }
    let shares =
        gathered.pool.map(ranges.into_iter(), |(at, range)| Ok((at, work(at, &gathered.stage.load(range)?)?)))?;

    let mut totals: Vec<Totals> = drafts.iter().map(|draft| Totals::new(draft)).collect();
    for (at, share) in shares {
        totals[at].add(share);
    }
    Ok(totals)
}

/// Resolves the tasks among the rows of one range, and gives each to `each`.
pub fn resolve_tasks<'r>(
    stage: &Stage,
    draft: &Draft,
    rows: &'r [Row<'r>],
    mut each: impl FnMut(&str, &ResolvedTask<'r>) -> Result<()>,
) -> Result<Totals> {
    let tasks = by_task(stage, rows);
    let mut keyed = KeyedTask::default();
    let mut resolver = Resolver::new(draft);
    let mut totals = Totals::new(draft);
    for (id, rows) in &tasks {
        keyed.arrange(draft, rows)?;
        let task = resolver.resolve(id, &keyed)?;
        totals.count(id, task);
        each(id, task)?;
    }
    Ok(totals)
}

/// Resolves every task of the drafts and writes nothing, to find any refusal and the totals.
pub fn check_drafts(gathered: &Gathered<'_>, drafts: &[&Draft]) -> Result<Vec<Totals>> {
    total_ranges(gathered, drafts, |at, range| resolve_tasks(&gathered.stage, drafts[at], &range.rows(), |_, _| Ok(())))
}

/// Why the draft's contributions cannot be one run, if they cannot.
pub fn find_overlap(gathered: &Gathered<'_>, draft: &Draft) -> Result<Option<Error>> {
    // An overlap travels as an error, which stops the other threads.
    let searched = total_ranges(gathered, &[draft], |_, range| {
        let rows = range.rows();
        let mut keyed = KeyedTask::default();
        for (id, rows) in by_task(&gathered.stage, &rows) {
            keyed.arrange(draft, rows)?;
            keyed.overlap(draft, &id).map_or(Ok(()), Err)?;
        }
        Ok(Totals::default())
    });
    match searched {
        Ok(_) => Ok(None),
        Err(error) if error.kind() == ErrorKind::Conflict => Ok(Some(error)),
        Err(error) => Err(error),
    }
}

fn task_ranges(stage: &Stage, draft: &Draft) -> Result<Vec<TaskRange>> {
    // A sample has a row for each suite, and a stored one has one more. Every file may describe the task.
    const DESCRIPTIONS: u64 = 1 << 16;
    let per_sample = draft.suites.len() + usize::from(matches!(draft.pieces[0].origin, Origin::Stored(_)));
    let most_rows = limits::SAMPLES as u64 * per_sample as u64 + DESCRIPTIONS;
    stage
        .task_ranges(draft.pieces.iter().map(|piece| piece.piece), most_rows)
        .map_err(|error| draft.in_first_file(error))
}

/// Each task's id and rows, in natural order.
fn by_task<'r>(stage: &Stage, rows: &'r [Row<'r>]) -> Vec<(Box<str>, &'r [Row<'r>])> {
    let chunks: Vec<&[Row<'r>]> = rows.chunk_by(|a, b| a.task == b.task).collect();
    let ids = stage.task_ids();
    let mut tasks: Vec<_> = chunks.into_iter().map(|rows| (ids[rows[0].task as usize].clone(), rows)).collect();
    drop(ids);
    tasks.sort_by(|(a, _), (b, _)| natural_order(a, b));
    tasks
}
