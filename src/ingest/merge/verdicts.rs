//! One task's keyed rows become numbered samples, verdicts and counts, or a refusal.

use super::counts::beside_base;
use super::draft::Draft;
use super::keys::{KeyedRow, KeyedTask};
use crate::error::{Error, Result};
use crate::ingest::stage::row::{Body, KeyKind, Row};
use crate::ingest::stage::values::{BASE_ID, FIRST_NAME, PLUS_ID};
use crate::limits;
use crate::model::verdict::{Status, Tally};
use crate::words::quoted;

/// One sample of a task. Its number is its position.
pub struct NumberedSample<'r> {
    /// The row that has its code and its usage.
    pub details: Option<&'r Row<'r>>,
    /// The file's own id for it, where that is a number other than its own.
    pub numeric_id: Option<u64>,
}

/// One suite's verdict on one sample.
pub struct Verdict<'r> {
    /// The row that has its details; none if it is inferred from a base failure.
    pub row: Option<&'r Row<'r>>,
    /// A position in the draft's suites.
    pub suite: usize,
    pub sample: usize,
    pub status: Status,
    pub base_passed: Option<bool>,
    /// Whether base failed the sample, whatever plus said.
    pub is_overruled: bool,
}

/// All that is stored of one task.
#[derive(Default)]
pub struct ResolvedTask<'r> {
    /// The row that has its attributes.
    pub attributes: Option<&'r Row<'r>>,
    pub samples: Vec<NumberedSample<'r>>,
    pub verdicts: Vec<Verdict<'r>>,
    /// By position in the draft's suites; none for a suite that did not judge the task.
    pub tallies: Vec<Option<Tally>>,
    /// Whether samples were appended, after which their own ids no longer tell them apart.
    pub was_appended: bool,
    /// Rows that were dropped as repeats.
    pub repeats: u64,
    /// Samples that passed base and have no plus verdict.
    pub unjudged: u64,
}

/// Resolves one task of a draft after another.
pub struct Resolver<'d, 'r> {
    draft: &'d Draft,
    /// The positions of base and plus in the draft's suites.
    base: Option<usize>,
    plus: Option<usize>,
    task_id: &'d str,
    /// A plus row of the task that has only its position to pair it with base.
    plus_by_position: Option<&'r Row<'r>>,
    task: ResolvedTask<'r>,
}

impl<'d, 'r> Resolver<'d, 'r> {
    /// A resolver for the tasks of this draft.
    pub fn new(draft: &'d Draft) -> Self {
        Self {
            draft,
            base: draft.position(BASE_ID),
            plus: draft.position(PLUS_ID),
            task_id: "",
            plus_by_position: None,
            task: ResolvedTask::default(),
        }
    }

    /// Numbers the task's samples, gives each suite its verdict, and counts.
    pub fn resolve(&mut self, task_id: &'d str, keyed: &KeyedTask<'r>) -> Result<&ResolvedTask<'r>> {
        self.start(task_id, keyed);

        // A task that was listed and never attempted has n = 0 in every suite.
        let Some(first) = keyed.rows.first() else {
            self.task.tallies.fill(Some(Tally::empty(self.base.is_some())));
            return Ok(&self.task);
        };
        if self.draft.has_task_list() && !keyed.is_listed {
            let error = Error::input(format!("task {} is not in the list of `--tasks`", quoted(task_id)))
                .with_hint("the list must be that of the dataset which was run");
            return Err(self.draft.locate(first.row, error));
        }

        for rows in keyed.rows.chunk_by(|a, b| a.key == b.key) {
            self.add_sample(rows)?;
        }
        for tally in self.task.tallies.iter().flatten() {
            limits::check_samples(tally.n).map_err(|error| self.draft.locate(first.row, error))?;
        }
        Ok(&self.task)
    }

    fn start(&mut self, task_id: &'d str, keyed: &KeyedTask<'r>) {
        let task = &mut self.task;
        task.attributes = keyed.attributes;
        task.samples.clear();
        task.verdicts.clear();
        task.tallies.clear();
        task.tallies.resize(self.draft.suites.len(), None);
        task.was_appended = keyed.round > 0;
        task.repeats = 0;
        task.unjudged = 0;

        self.task_id = task_id;
        self.plus_by_position = self.plus.filter(|_| !task.was_appended).and_then(|plus| {
            keyed
                .rows
                .iter()
                .find(|keyed| keyed.suite == plus && keyed.row.key_kind == KeyKind::Next)
                .map(|keyed| keyed.row)
        });
    }

    /// Takes all the rows of one sample. They are in order of suite, so base comes first.
    #[inline]
    fn add_sample(&mut self, rows: &[KeyedRow<'r>]) -> Result<()> {
        let graded = &rows[..rows.partition_point(|keyed| keyed.row.body != Body::Sample)];
        let base = graded.first().filter(|keyed| Some(keyed.suite) == self.base).map(|keyed| keyed.row);

        for of_suite in graded.chunk_by(|a, b| a.suite == b.suite) {
            self.drop_repeats(of_suite)?;
            let KeyedRow { suite, row, .. } = of_suite[0];
            self.add_graded(suite, row, base).map_err(|error| self.draft.locate(row, error))?;
        }

        if let Some(plus) = self.plus
            && let Some(base_status) = base.and_then(Row::verdict)
            && graded.iter().all(|keyed| keyed.suite != plus)
        {
            self.add_missing_plus(plus, base_status)?;
        }

        if self.draft.has_samples() {
            let id = rows[0].key.id;
            let keeps_id = id < FIRST_NAME && id != self.task.samples.len() as u64 && !self.task.was_appended;
            let details = rows.iter().map(|keyed| keyed.row).find(|row| row.known.describes_sample());
            self.task.samples.push(NumberedSample { details, numeric_id: keeps_id.then_some(id) });
        }
        Ok(())
    }

    /// A row that is given twice counts once, unless the two disagree.
    #[inline]
    fn drop_repeats(&mut self, rows: &[KeyedRow<'r>]) -> Result<()> {
        for [earlier, later] in rows.array_windows() {
            check_repeat(earlier.row, later.row, self.task_id).map_err(|error| self.draft.locate(later.row, error))?;
            self.task.repeats += 1;
        }
        Ok(())
    }

    /// Takes one suite's verdict or counts. `base` is the same sample's row in suite base.
    #[inline]
    fn add_graded(&mut self, suite: usize, row: &'r Row<'r>, base: Option<&Row<'_>>) -> Result<()> {
        let is_plus = Some(suite) == self.plus;
        if is_plus && self.base.is_some() && base.is_none() {
            let message =
                format!("task {} has a plus verdict for a sample that has no base verdict", quoted(self.task_id));
            return Err(
                Error::input(message).with_hint("plus means base AND the extra tests; ingest the base results with it")
            );
        }

        let Some(own_status) = row.verdict() else {
            let base = base.filter(|_| is_plus || Some(suite) == self.base);
            self.tally(suite).add(beside_base(row.counts(), base.map(Row::counts))?);
            return Ok(());
        };

        // The extra tests run even when base fails, but plus is a pass only when both are.
        let base_status = base.and_then(Row::verdict);
        let overruling = base_status.filter(|status| is_plus && !status.passed());
        self.add_verdict(Verdict {
            row: Some(row),
            suite,
            sample: self.task.samples.len(),
            status: overruling.unwrap_or(own_status),
            base_passed: base_status.map(Status::passed),
            is_overruled: overruling.is_some(),
        });
        Ok(())
    }

    /// Deals with a sample that has a base verdict and no plus verdict, in a run that has plus.
    fn add_missing_plus(&mut self, plus: usize, base_status: Status) -> Result<()> {
        if let Some(row) = self.plus_by_position {
            let message = format!(
                "task {} has fewer plus rows than base rows, so positions cannot pair them",
                quoted(self.task_id)
            );
            return Err(self.draft.locate(row, Error::input(message).with_hint("add a `sample` column")));
        }
        if base_status.passed() {
            self.task.unjudged += 1;
        } else if self.draft.infer_plus {
            self.add_verdict(Verdict {
                row: None,
                suite: plus,
                sample: self.task.samples.len(),
                status: base_status,
                base_passed: Some(false),
                is_overruled: true,
            });
        }
        Ok(())
    }

    #[inline]
    fn add_verdict(&mut self, verdict: Verdict<'r>) {
        self.tally(verdict.suite).count(verdict.status, verdict.base_passed);
        self.task.verdicts.push(verdict);
    }

    #[inline]
    fn tally(&mut self, suite: usize) -> &mut Tally {
        self.task.tallies[suite].get_or_insert_with(|| Tally::empty(self.base.is_some()))
    }
}

fn check_repeat(first: &Row<'_>, second: &Row<'_>, task_id: &str) -> Result<()> {
    if second.body != Body::Counts && first.status == second.status && first.outcome().score == second.outcome().score {
        return Ok(());
    }

    let task = quoted(task_id);
    let has_line = first.line > 0 && first.piece == second.piece;
    let earlier = if has_line { format!(" (the first is on line {})", first.line) } else { String::new() };
    Err(if second.body == Body::Counts {
        Error::input(format!("task {task} has counts twice{earlier}"))
            .with_hint("if the rows are different runs, add `--column label=NAME`; if they are batches, add them up")
    } else {
        Error::input(format!("a sample of task {task} appears twice, with conflicting verdicts{earlier}"))
            .with_hint("remove the stale row; if the rows are different runs, add `--column label=NAME`")
    })
}
