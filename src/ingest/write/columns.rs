//! Collects the resolved tasks of one range as Arrow columns.

use std::iter;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanBuilder, Float64Array, Int64Array, ListBuilder, RecordBatch, StringBuilder, StringViewArray,
};

use super::sparse::{Sparse, stored_batch};
use crate::error::Result;
use crate::ingest::merge::verdicts::{ResolvedTask, Verdict};
use crate::ingest::stage::ranges::LoadedRange;
use crate::ingest::stage::row::Row;
use crate::ingest::stage::values::{Key, Outcome, Sample};
use crate::model::tables::Kind;
use crate::model::values::{MapColumn, Span, integer_column, repeat, text_view_column};
use crate::model::verdict::Tally;

/// One table's rows for one suite.
pub struct TableRows {
    pub kind: Kind,
    /// A position in the run's suites; 0 where the table has no suite.
    pub suite: u32,
    pub batch: RecordBatch,
}

/// The rows of every table for some tasks of one run.
pub struct Columns<'r> {
    task_ids: Vec<String>,
    attributes: MapColumn,
    samples: SampleColumns<'r>,
    suites: Vec<SuiteColumns<'r>>,
}

/// The `task_id` and `sample` of a table's rows.
#[derive(Default)]
struct KeyColumns {
    /// By position in [`Columns::task_ids`].
    tasks: Vec<Span>,
    samples: Vec<i64>,
}

#[derive(Default)]
struct SampleColumns<'r> {
    keys: KeyColumns,
    code: Sparse<&'r [u8]>,
    usage: Sparse<Sample<'r>>,
}

#[derive(Default)]
struct SuiteColumns<'r> {
    keys: KeyColumns,
    passed: BooleanBuilder,
    base_passed: BooleanBuilder,
    details: Sparse<Outcome<'r>>,
    /// The tasks that the suite judged, and the counts of each.
    tallied_tasks: Vec<Span>,
    tallies: Vec<Tally>,
}

impl<'r> Columns<'r> {
    /// No rows yet, for a run with so many suites.
    pub fn new(suites: usize) -> Self {
        let suites = iter::repeat_with(SuiteColumns::default).take(suites).collect();
        Self { task_ids: Vec::new(), attributes: MapColumn::new(), samples: SampleColumns::default(), suites }
    }

    /// Adds all the rows of one task.
    pub fn push(&mut self, id: &str, task: &ResolvedTask<'r>) -> Result<()> {
        let position = self.task_ids.len();
        self.task_ids.push(id.into());
        self.attributes.push(&task.attributes.map(Row::attributes).unwrap_or_default())?;

        for (number, sample) in task.samples.iter().enumerate() {
            self.samples.keys.push(position, number);
            let details = sample.details.map(Row::sample);
            self.samples.code.push(details.as_ref().and_then(|details| details.code));
            self.samples.usage.push(details.and_then(|details| details.usage));
        }
        for verdict in &task.verdicts {
            let suite = &mut self.suites[verdict.suite];
            suite.keys.push(position, verdict.sample);
            suite.passed.append_value(verdict.status.passed());
            suite.base_passed.append_option(verdict.base_passed);
            suite.details.push(details_of(verdict, task));
        }
        for (suite, tally) in self.suites.iter_mut().zip(&task.tallies) {
            if let Some(tally) = tally {
                suite.tallied_tasks.push(Span { position, rows: 1 });
                suite.tallies.push(*tally);
            }
        }
        Ok(())
    }

    /// The finished batches. Their code points into `range`, which the tasks came from.
    pub fn finish(self, range: &'r LoadedRange) -> Result<Vec<TableRows>> {
        let task_ids = text_view_column(self.task_ids.iter().map(Some));
        let task_info = [("task_id", Some(task_ids.clone())), ("attributes", Some(self.attributes.finish()))];
        let mut tables = vec![
            TableRows {
                kind: Kind::TaskInfo,
                suite: 0,
                batch: stored_batch(Kind::TaskInfo, self.task_ids.len(), &task_info)?,
            },
            TableRows { kind: Kind::Samples, suite: 0, batch: self.samples.finish(&task_ids, range)? },
        ];
        for (suite, columns) in (0..).zip(self.suites) {
            tables.push(TableRows { kind: Kind::Tasks, suite, batch: columns.tasks(&task_ids)? });
            tables.push(TableRows { kind: Kind::Outcomes, suite, batch: columns.outcomes(&task_ids)? });
        }
        Ok(tables)
    }
}

/// What is stored of a verdict beyond `passed` and `base_passed`, if anything.
#[inline]
fn details_of<'r>(verdict: &Verdict<'r>, task: &ResolvedTask<'r>) -> Option<Outcome<'r>> {
    let row = verdict.row.filter(|row| row.known.describes_outcome());
    let numeric_id = task.samples[verdict.sample].numeric_id;
    if row.is_none() && numeric_id.is_none() && !verdict.status.is_timeout_or_error() {
        return None;
    }

    let staged = row.map(Row::outcome).unwrap_or_default();
    let name = staged.sample_id.filter(|id| !task.was_appended && matches!(Key::parse(id), Key::Name(_)));
    Some(Outcome {
        status: verdict.status,
        score: staged.score.filter(|_| !verdict.is_overruled),
        sample_id: numeric_id.map(|id| id.to_string().into()).or(name),
        ..staged
    })
}

impl KeyColumns {
    #[inline]
    fn push(&mut self, task: usize, sample: usize) {
        match self.tasks.last_mut() {
            Some(last) if last.position == task => last.rows += 1,
            _ => self.tasks.push(Span { position: task, rows: 1 }),
        }
        self.samples.push(sample as i64);
    }

    /// A batch of these keys and the `other` columns.
    fn finish(self, kind: Kind, task_ids: &ArrayRef, others: &[(&str, Option<ArrayRef>)]) -> Result<RecordBatch> {
        let rows = self.samples.len();
        let keys = [
            ("task_id", Some(repeat(task_ids, &self.tasks)?)),
            ("sample", Some(Arc::new(Int64Array::from(self.samples)) as ArrayRef)),
        ];
        stored_batch(kind, rows, &[&keys, others].concat())
    }
}

impl<'r> SampleColumns<'r> {
    fn finish(self, task_ids: &ArrayRef, range: &'r LoadedRange) -> Result<RecordBatch> {
        let code = self.code.field(|code| Some(*code)).map(|code| range.column_of(code)).transpose()?;
        let columns = [
            ("code", code.map(|code| Arc::new(code) as ArrayRef)),
            ("input_tokens", self.usage.column::<Int64Array, _>(|usage| usage.input_tokens)),
            ("output_tokens", self.usage.column::<Int64Array, _>(|usage| usage.output_tokens)),
            ("cost_usd", self.usage.column::<Float64Array, _>(|usage| usage.cost_usd)),
            ("seconds", self.usage.column::<Float64Array, _>(|usage| usage.seconds)),
        ];
        self.keys.finish(Kind::Samples, task_ids, &columns)
    }
}

impl SuiteColumns<'_> {
    fn tasks(&self, task_ids: &ArrayRef) -> Result<RecordBatch> {
        let counts = |count: fn(&Tally) -> Option<i64>| Some(integer_column(self.tallies.iter().map(count)));
        let columns = [
            ("task_id", Some(repeat(task_ids, &self.tallied_tasks)?)),
            ("n", counts(|tally| Some(tally.n))),
            ("c", counts(|tally| Some(tally.c))),
            ("timeouts", counts(|tally| tally.timeouts)),
            ("errors", counts(|tally| tally.errors)),
            ("accepted", counts(|tally| tally.accepted)),
            ("false_positives", counts(|tally| tally.false_positives)),
            ("accepted_errors", counts(|tally| tally.accepted_errors)),
        ];
        stored_batch(Kind::Tasks, self.tallies.len(), &columns)
    }

    fn outcomes(mut self, task_ids: &ArrayRef) -> Result<RecordBatch> {
        let details = &self.details;
        let failed_tests =
            details.field(|outcome| Some(outcome.failed_tests.as_ref()?.iter().map(Some))).map(|lists| {
                let mut column = ListBuilder::new(StringBuilder::new());
                column.extend(lists);
                Arc::new(column.finish()) as ArrayRef
            });
        // `passed` implies the other two statuses.
        let status = |outcome: &Outcome<'_>| outcome.status.is_timeout_or_error().then(|| outcome.status.name());

        let columns = [
            ("passed", Some(Arc::new(self.passed.finish()) as ArrayRef)),
            ("base_passed", Some(Arc::new(self.base_passed.finish()))),
            ("score", details.column::<Float64Array, _>(|outcome| outcome.score)),
            ("status", details.column::<StringViewArray, _>(status)),
            ("raw_status", details.column::<StringViewArray, _>(|outcome| outcome.raw_status.as_deref())),
            ("answer", details.column::<StringViewArray, _>(|outcome| outcome.answer.as_deref())),
            ("selector", details.column::<Float64Array, _>(|outcome| outcome.selector)),
            ("failed_tests", failed_tests),
            ("message", details.column::<StringViewArray, _>(|outcome| outcome.message.as_deref())),
            ("sample_id", details.column::<StringViewArray, _>(|outcome| outcome.sample_id.as_deref())),
        ];
        self.keys.finish(Kind::Outcomes, task_ids, &columns)
    }
}
