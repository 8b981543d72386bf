//! Collects the resolved tasks of one slice as Arrow columns.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanBuilder, Float64Array, Int64Array, ListBuilder, RecordBatch, StringBuilder,
    StringViewArray, new_null_array,
};

use crate::error::Result;
use crate::ingest::merge::resolve::Task;
use crate::ingest::stage::Loaded;
use crate::ingest::stage::row::{Outcome, Sample};
use crate::model::tables::{Kind, Maps, map_builder};
use crate::model::values::repeat;
use crate::model::{Status, Tally};

/// The rows of a table with a `sample` column. Most have no details, so those are kept apart, with their rows.
struct Numbered<D> {
    /// Each task's position, and its rows.
    tasks: Vec<(usize, usize)>,
    samples: Vec<i64>,
    details: Vec<(usize, D)>,
}

impl<D> Default for Numbered<D> {
    fn default() -> Self {
        Self { tasks: Vec::new(), samples: Vec::new(), details: Vec::new() }
    }
}

impl<D> Numbered<D> {
    #[inline]
    fn push(&mut self, task: usize, sample: u32) {
        match self.tasks.last_mut() {
            Some(last) if last.0 == task => last.1 += 1,
            _ => self.tasks.push((task, 1)),
        }
        self.samples.push(sample.into());
    }

    fn detail(&mut self, details: D) {
        self.details.push((self.samples.len() - 1, details));
    }

    /// One field of the details, for every row.
    fn each<'a, T>(&'a self, field: impl Fn(&'a D) -> Option<T>) -> impl Iterator<Item = Option<T>> {
        let mut details = self.details.iter().peekable();
        (0..self.samples.len())
            .map(move |row| details.next_if(|(at, _)| *at == row).and_then(|(_, details)| field(details)))
    }

    fn column<'a, A: Array + FromIterator<Option<T>> + 'static, T>(
        &'a self,
        field: impl Fn(&'a D) -> Option<T>,
    ) -> Option<ArrayRef> {
        let any = self.details.iter().any(|(_, details)| field(details).is_some());
        any.then(|| Arc::new(self.each(field).collect::<A>()) as ArrayRef)
    }

    /// `rest` follows `task_id` and `sample`; none is a column of NULL.
    fn batch(&self, kind: Kind, task_ids: &ArrayRef, rest: Vec<Option<ArrayRef>>) -> Result<RecordBatch> {
        let schema = kind.stored();
        let keys = [repeat(task_ids, &self.tasks)?, Arc::new(Int64Array::from(self.samples.clone()))];
        let rest = rest.into_iter().zip(&schema.fields()[2..]);
        let rest =
            rest.map(|(column, field)| column.unwrap_or_else(|| new_null_array(field.data_type(), self.samples.len())));
        Ok(RecordBatch::try_new(schema.clone(), keys.into_iter().chain(rest).collect())?)
    }
}

#[derive(Default)]
struct Suite<'r> {
    outcomes: Numbered<Outcome<'r>>,
    passed: BooleanBuilder,
    base_passed: BooleanBuilder,
    tallies: Vec<(usize, Tally)>,
}

pub struct Columns<'r> {
    task_ids: Vec<String>,
    attributes: Maps,
    samples: Numbered<Sample<'r>>,
    /// Each sample's code, with its row.
    code: Vec<(usize, &'r [u8])>,
    suites: Vec<Suite<'r>>,
}

impl<'r> Columns<'r> {
    pub fn new(suites: usize) -> Self {
        let suites = std::iter::repeat_with(Suite::default).take(suites).collect();
        Self { task_ids: Vec::new(), attributes: map_builder(), samples: Numbered::default(), code: Vec::new(), suites }
    }

    pub fn push(&mut self, id: &str, task: &Task<'_, 'r>) -> Result<()> {
        let at = self.task_ids.len();
        self.task_ids.push(id.into());
        self.attributes.push(&task.described.map(|row| row.attributes()).unwrap_or_default())?;
        for (sample, (row, _)) in (0..).zip(&task.samples) {
            self.samples.push(at, sample);
            let Some((usage, code)) = row.map(|row| task.rows[row as usize].sample()) else { continue };
            self.code.extend(code.map(|code| (self.samples.samples.len() - 1, code)));
            if usage.input_tokens.or(usage.output_tokens).is_some() || usage.cost_usd.or(usage.seconds).is_some() {
                self.samples.detail(usage);
            }
        }
        for verdict in &task.verdicts {
            let suite = &mut self.suites[verdict.suite as usize];
            suite.outcomes.push(at, verdict.sample);
            suite.passed.append_value(verdict.status.passed());
            suite.base_passed.append_option(verdict.base_passed);
            let row = verdict.row.map(|row| &task.rows[row as usize]).filter(|row| row.has_outcome_details());
            let number = task.samples[verdict.sample as usize].1;
            if row.is_some() || number.is_some() || matches!(verdict.status, Status::Timeout | Status::Error) {
                let mut outcome =
                    Outcome { status: verdict.status, ..row.map(|row| row.outcome()).unwrap_or_default() };
                outcome.score = outcome.score.filter(|_| !verdict.overruled);
                let name = outcome
                    .sample_id
                    .filter(|id| !task.layered && id.parse::<i64>().ok().is_none_or(|number| number < 0));
                outcome.sample_id = number.map(|number| number.to_string().into()).or(name);
                suite.outcomes.detail(outcome);
            }
        }
        for (suite, tally) in self.suites.iter_mut().zip(&task.tallies) {
            suite.tallies.extend(tally.map(|tally| (at, tally)));
        }
        Ok(())
    }

    /// Calls `write` with each table's rows and their suite's position.
    pub fn finish(self, loaded: &'r Loaded, mut write: impl FnMut(Kind, u32, RecordBatch) -> Result<()>) -> Result<()> {
        let task_ids: ArrayRef = Arc::new(StringViewArray::from_iter_values(&self.task_ids));
        write(
            Kind::TaskInfo,
            0,
            RecordBatch::try_new(Kind::TaskInfo.stored(), vec![task_ids.clone(), self.attributes.finish()])?,
        )?;
        let (samples, mut code) = (&self.samples, self.code.iter().peekable());
        let code = (0..samples.samples.len()).map(|row| code.next_if(|(at, _)| *at == row).map(|(_, code)| *code));
        let details = vec![
            if self.code.is_empty() { None } else { Some(Arc::new(loaded.texts(code)?) as ArrayRef) },
            samples.column::<Int64Array, _>(|sample| sample.input_tokens),
            samples.column::<Int64Array, _>(|sample| sample.output_tokens),
            samples.column::<Float64Array, _>(|sample| sample.cost_usd),
            samples.column::<Float64Array, _>(|sample| sample.seconds),
        ];
        write(Kind::Samples, 0, samples.batch(Kind::Samples, &task_ids, details)?)?;
        for (position, Suite { outcomes, mut passed, mut base_passed, tallies }) in (0..).zip(self.suites) {
            let lists = outcomes.details.iter().any(|(_, outcome)| outcome.failed_tests.is_some()).then(|| {
                let mut lists = ListBuilder::new(StringBuilder::new());
                lists.extend(outcomes.each(|outcome| Some(outcome.failed_tests.as_ref()?.iter().map(Some))));
                Arc::new(lists.finish()) as ArrayRef
            });
            // `passed` implies the other two statuses.
            let broke = |outcome: &Outcome<'_>| {
                matches!(outcome.status, Status::Timeout | Status::Error).then(|| outcome.status.name())
            };
            let details = vec![
                Some(Arc::new(passed.finish()) as ArrayRef),
                Some(Arc::new(base_passed.finish())),
                outcomes.column::<Float64Array, _>(|outcome| outcome.score),
                outcomes.column::<StringViewArray, _>(broke),
                outcomes.column::<StringViewArray, _>(|outcome| outcome.raw_status.as_deref()),
                outcomes.column::<StringViewArray, _>(|outcome| outcome.answer.as_deref()),
                outcomes.column::<Float64Array, _>(|outcome| outcome.selector),
                lists,
                outcomes.column::<StringViewArray, _>(|outcome| outcome.message.as_deref()),
                outcomes.column::<StringViewArray, _>(|outcome| outcome.sample_id.as_deref()),
            ];
            write(Kind::Outcomes, position, outcomes.batch(Kind::Outcomes, &task_ids, details)?)?;
            let mut columns = vec![repeat(&task_ids, &tallies.iter().map(|&(at, _)| (at, 1)).collect::<Vec<_>>())?];
            let counts =
                |column: usize| tallies.iter().map(|(_, tally)| tally.columns()[column]).collect::<Int64Array>();
            columns.extend((0..Tally::default().columns().len()).map(|column| Arc::new(counts(column)) as ArrayRef));
            write(Kind::Tasks, position, RecordBatch::try_new(Kind::Tasks.stored(), columns)?)?;
        }
        Ok(())
    }
}
