//! Turns a table's rows into staged rows: a run, a task, and then counts, a list of samples, or one sample.

use std::borrow::Cow;
use std::iter;

use foldhash::HashMap;

use super::cells::{CellSource, Cells};
use super::counts::read_counts;
use super::layout::{Extra, Layout, SHORT_BYTES};
use super::roles::Role;
use super::verdict::read_verdict;
use crate::decode::cell::{Cell, date};
use crate::decode::json::value::Json;
use crate::error::{Error, Result};
use crate::ingest::formats::facts::RunFields;
use crate::ingest::formats::file::ResultFile;
use crate::ingest::formats::helpers::pattern;
use crate::ingest::stage::piece::PieceId;
use crate::ingest::stage::values::{BASE_ID, Key, Outcome, PLUS_ID, Sample, SuiteId};
use crate::ingest::stage::wire::Put;
use crate::ingest::stage::writer::StageWriter;
use crate::model::run::{Tags, check_temperature};
use crate::model::settings::setting_value;
use crate::model::verdict::{BASE, PLUS, Status};
use crate::words::quoted;

/// Task ids that show a row to be a spreadsheet's summary.
const SUMMARY_WORDS: [&str; 5] = ["total", "totals", "grand total", "average", "overall"];

/// A table whose rows have all been given to readers, one for each thread.
pub struct ReadTable<'a> {
    pub layout: Layout,
    pub readers: Vec<RowReader<'a>>,
}

impl ReadTable<'_> {
    /// Stages the last rows, makes the checks that need them all, and returns the warnings.
    pub fn finish(self) -> Result<Vec<String>> {
        let mut seen = FirstLines::default();
        for reader in self.readers {
            seen.add(reader.seen);
            reader.out.finish()?;
        }

        // A run with no plus verdict at all was simply not tested further.
        let gaps = seen.plus_blank.iter().filter(|(piece, _)| seen.plus_given.contains_key(piece));
        if let Some(line) = gaps.map(|(_, line)| *line).min() {
            return Err(Error::input("the plus verdict is empty for a sample that passed base")
                .with_hint("write true or false, or `error` for a sample that was not graded")
                .at_line(line));
        }

        let high_score = seen.high_score.map(|line| {
            format!("line {line} has a score above 1, and every score of at least 1 is a pass; scale scores to 0..1")
        });
        Ok(high_score.into_iter().chain(self.layout.warnings()).collect())
    }
}

/// The first line of each thing that can be judged only once every row is in.
#[derive(Default)]
struct FirstLines {
    high_score: Option<u64>,
    /// By piece: a plus verdict, and a base pass without one.
    plus_given: HashMap<PieceId, u64>,
    plus_blank: HashMap<PieceId, u64>,
}

impl FirstLines {
    fn add(&mut self, other: Self) {
        self.high_score = self.high_score.into_iter().chain(other.high_score).min();
        self.plus_given.extend(other.plus_given);
        for (piece, line) in other.plus_blank {
            let first = self.plus_blank.entry(piece).or_insert(line);
            *first = line.min(*first);
        }
    }
}

/// One thread's progress through a table.
pub struct RowReader<'a> {
    file: &'a ResultFile<'a>,
    out: StageWriter<'a>,
    decimal_comma: bool,
    /// The cells that name the run, as bytes: this row's, and the last row's.
    run_key: Vec<u8>,
    last_run_key: Option<Vec<u8>>,
    pieces: HashMap<Vec<u8>, PieceId>,
    piece: PieceId,
    /// The last row's suite.
    suite_name: String,
    suite: SuiteId,
    seen: FirstLines,
}

impl<'a> RowReader<'a> {
    /// A reader that has met no row yet.
    pub fn new(file: &'a ResultFile<'a>) -> Self {
        Self {
            file,
            out: file.writer(),
            decimal_comma: false,
            run_key: Vec::new(),
            last_run_key: None,
            pieces: HashMap::default(),
            piece: 0,
            suite_name: String::new(),
            suite: BASE_ID,
            seen: FirstLines::default(),
        }
    }

    /// Says whether a comma in a number is a decimal mark.
    pub fn with_decimal_comma(self, decimal_comma: bool) -> Self {
        Self { decimal_comma, ..self }
    }

    /// Forgets the runs it has met, for when the columns change.
    pub fn forget_runs(&mut self) {
        self.pieces.clear();
        self.last_run_key = None;
    }

    /// Reads the row on `line`, whose cells `source` gives.
    #[inline]
    pub fn push<'c>(&mut self, layout: &Layout, line: u64, source: impl CellSource<'c>) -> Result<()> {
        self.out.line = line;
        self.read_row(&Cells { layout, source, decimal_comma: self.decimal_comma }).map_err(|error| error.at_line(line))
    }

    #[inline]
    fn read_row<'c>(&mut self, cells: &Cells<'_, impl CellSource<'c>>) -> Result<()> {
        let Some(task) = cells.get(Role::Task).name() else {
            return Err(cells.empty(Role::Task).with_hint("every row needs its task; remove notes and totals"));
        };
        self.choose_run(cells)?;
        if self.out.task(&task)? {
            self.describe_task(cells, &task)?;
        }
        self.choose_suite(cells)?;

        let may_be_counts = cells.has(Role::N) || cells.has(Role::C) || cells.has(Role::Rate);
        if may_be_counts && let Some(tally) = read_counts(cells, self.file.context.options.samples)? {
            return self.out.counts(self.suite, tally);
        }

        let grades = [Role::Passed, Role::Status, Role::Score, Role::Rate];
        let grade = grades.into_iter().find(|&role| cells.has(role)).unwrap_or(Role::Passed);
        if let Some(verdicts) = cells.get(grade).list() {
            return self.write_list(cells, grade, verdicts.len());
        }

        match cells.get(Role::Sample) {
            Cell::Int(number @ 0..) => self.write_sample(cells, Key::Number(number as u64)),
            id => self.write_sample(cells, id.name().as_deref().map_or(Key::Next, sample_key)),
        }
    }

    #[inline]
    fn choose_run<'c>(&mut self, cells: &Cells<'_, impl CellSource<'c>>) -> Result<()> {
        // Comparing the cells as bytes is far cheaper than reading them, and most rows have the last row's run.
        self.run_key.clear();
        for &column in &cells.layout.run_columns {
            match cells.at(column) {
                Cell::Float(value) => self.run_key.extend(iter::once(u8::MAX).chain(value.to_le_bytes())),
                other => self.run_key.put_text(&other.text().unwrap_or_default()),
            }
        }
        if self.last_run_key.as_ref() == Some(&self.run_key) {
            return Ok(());
        }

        self.piece = match self.pieces.get(&self.run_key) {
            Some(&piece) => piece,
            None => {
                let piece = self.file.piece(self.run_fields(cells)?)?;
                self.pieces.insert(self.run_key.clone(), piece);
                piece
            }
        };
        self.out.piece(self.piece);
        self.run_key.clone_into(self.last_run_key.get_or_insert_default());
        Ok(())
    }

    fn run_fields<'c>(&self, cells: &Cells<'_, impl CellSource<'c>>) -> Result<RunFields> {
        let temperature =
            cells.read(Role::Temperature, |cell| cell.number(true)?.map(check_temperature).transpose())?;
        let mut settings = Tags::new();
        for (name, column) in &cells.layout.settings {
            if let Some(value) = cells.at(*column).name() {
                settings.insert(name.clone(), setting_value(name, &value)?);
            }
        }
        Ok(RunFields {
            settings,
            model: cells.required(Role::Model)?.map(Cow::into_owned),
            dataset: cells.required(Role::Dataset)?.map(|name| name.to_lowercase()),
            dataset_version: cells.get(Role::Version).name().map(Cow::into_owned),
            temperature: temperature.or_else(|| temperature_in_name(&self.file.name())),
            label: cells.get(Role::Label).name().map(Cow::into_owned),
            tags: as_map(cells.get(Role::Tags)).unwrap_or_default(),
        })
    }

    #[inline]
    fn choose_suite<'c>(&mut self, cells: &Cells<'_, impl CellSource<'c>>) -> Result<()> {
        if let Some(name) = cells.required(Role::Suite)?
            && self.suite_name != name
        {
            let usual = [BASE, PLUS].into_iter().find(|usual| name.eq_ignore_ascii_case(usual));
            self.suite = self.out.suite(usual.unwrap_or(&name))?;
            (*name).clone_into(&mut self.suite_name);
        }
        Ok(())
    }

    fn describe_task<'c>(&mut self, cells: &Cells<'_, impl CellSource<'c>>, task: &str) -> Result<()> {
        if SUMMARY_WORDS.iter().any(|word| task.eq_ignore_ascii_case(word)) {
            return Err(
                Error::input(format!("{} is a summary row, not a task", quoted(task))).with_hint("remove the row")
            );
        }
        if cells.layout.attributes.is_empty() && !cells.has(Role::Attributes) {
            return Ok(());
        }

        let mut attributes = as_map(cells.get(Role::Attributes)).unwrap_or_default();
        for (name, column) in &cells.layout.attributes {
            if let Some(value) = cells.at(*column).name() {
                attributes.insert(name.clone(), if name.ends_with("_date") { date(&value)? } else { value.into() });
            }
        }
        self.out.describe(&attributes)
    }

    /// A row whose `grade` is a list is that many samples. Lists of the same length beside it go with them.
    fn write_list<'c>(&mut self, cells: &Cells<'_, impl CellSource<'c>>, grade: Role, samples: usize) -> Result<()> {
        let Cells { layout, decimal_comma, .. } = *cells;
        let columns = layout.read_columns().chain(layout.extra_columns().map(|(column, _)| column));
        let whole: Vec<(usize, Cell<'c>)> = columns.map(|column| (column, cells.at(column))).collect();
        let mut lists: Vec<Vec<Cell<'_>>> = vec![Vec::new(); layout.names.len()];
        for (column, cell) in &whole {
            lists[*column] = cell.list().filter(|list| list.len() == samples).unwrap_or_default();
        }

        if let Some(plus) = layout.column(Role::Plus)
            && lists[plus].len() != samples
            && !cells.at(plus).or_blank().is_null()
        {
            let [grade, plus] = [grade, Role::Plus].map(|role| quoted(layout.name(role)));
            return Err(Error::input(format!("the lists in {grade} and {plus} differ in length")));
        }

        // An extra that is no list holds for every sample.
        let shared = |column: usize| if layout.extras[column].is_some() { cells.at(column) } else { Cell::Null };

        // Even an empty list says that the task exists.
        self.out.describe(&Tags::new())?;
        for sample in 0..samples {
            let source = |column: usize| lists[column].get(sample).cloned().unwrap_or_else(|| shared(column));
            self.write_sample(&Cells { layout, source, decimal_comma }, Key::Next)?;
        }
        Ok(())
    }

    #[inline]
    fn write_sample<'c>(&mut self, cells: &Cells<'_, impl CellSource<'c>>, key: Key<'_>) -> Result<()> {
        let mut outcome = read_verdict(cells)?;
        if outcome.score.is_some_and(|score| score > 1.0) {
            self.seen.high_score.get_or_insert(self.out.line);
        }
        let mut sample = Sample::code(cells.get(Role::Code).text());
        if cells.layout.has_details {
            read_details(cells, &mut outcome, &mut sample)?;
        }
        if cells.layout.has_extras {
            sample.extra = read_extras(cells);
        }
        self.out.verdict(self.suite, key, &outcome, &sample)?;

        if cells.has(Role::Plus) && self.suite == BASE_ID {
            self.write_plus(cells.read(Role::Plus, Cell::verdict)?, key, outcome)?;
        }
        Ok(())
    }

    /// Writes the plus verdict that stands beside the base one just written.
    fn write_plus(&mut self, plus: Option<Status>, key: Key<'_>, base: Outcome<'_>) -> Result<()> {
        let Some(status) = plus else {
            if base.status.passed() {
                self.seen.plus_blank.entry(self.piece).or_insert(self.out.line);
            }
            return Ok(());
        };
        self.seen.plus_given.entry(self.piece).or_insert(self.out.line);
        let outcome = Outcome { status, answer: base.answer, selector: base.selector, ..Outcome::default() };
        let key = if let Key::Next = key { Key::Same } else { key };
        self.out.verdict(PLUS_ID, key, &outcome, &Sample::UNKNOWN)
    }
}

/// pandas turns a column of integers into 0.0, 1.0 and so on.
fn sample_key(id: &str) -> Key<'_> {
    Key::parse(id.strip_suffix(".0").unwrap_or(id))
}

/// Adds the row's [`Role::DETAILS`].
fn read_details<'c>(
    cells: &Cells<'_, impl CellSource<'c>>,
    outcome: &mut Outcome<'c>,
    sample: &mut Sample<'_>,
) -> Result<()> {
    outcome.raw_status = cells.get(Role::RawStatus).text().or(outcome.raw_status.take());
    outcome.message = cells.get(Role::Message).text().or(outcome.message.take());
    outcome.answer = cells.get(Role::Answer).text();
    outcome.selector = cells.number(Role::Selector)?;

    // The failing tests are a list, or the name of one.
    let tests = cells.get(Role::FailedTests);
    let owned = |cell: Cell<'_>| cell.text().map(|test| Cow::Owned(test.into_owned()));
    outcome.failed_tests = match tests.list() {
        Some(tests) => Some(tests.into_iter().filter_map(owned).collect()),
        None => owned(tests.clone()).map(|test| vec![test]),
    };

    sample.input_tokens = cells.count(Role::InputTokens)?;
    sample.output_tokens = cells.count(Role::OutputTokens)?;
    sample.cost_usd = cells.number(Role::Cost)?;
    sample.seconds = cells.number(Role::Seconds)?;
    Ok(())
}

/// The values that go into `extra`, each after its column's name.
fn read_extras<'a, 'c: 'a>(cells: &Cells<'a, impl CellSource<'c>>) -> Vec<(Cow<'a, str>, Cow<'a, str>)> {
    let is_short_scalar =
        |text: &str| text.len() <= SHORT_BYTES && !(text.starts_with(['[', '{']) && text.ends_with([']', '}']));
    let layout = cells.layout;
    let kept = layout.extra_columns().filter_map(|(column, extra)| {
        let value = cells.at(column).text().filter(|value| extra == Extra::All || is_short_scalar(value))?;
        Some((layout.names[column].trim().into(), value))
    });
    kept.collect()
}

/// The members of a cell that holds a JSON object.
fn as_map(cell: Cell<'_>) -> Option<Tags> {
    let text = cell.name()?;
    let members = Json::parse(&text).ok()?.object().ok()?;
    Some(members.entries.into_iter().filter_map(|(key, value)| Some((key.into_owned(), value.name()?))).collect())
}

/// Qwen's math evaluation puts the temperature in the name: `test_cot_-1_seed0_t0.6_s0_e-1.jsonl`.
fn temperature_in_name(name: &str) -> Option<f64> {
    // Compiling the pattern takes longer than reading a small file.
    if !name.contains("_seed") {
        return None;
    }
    pattern!(r"_seed[0-9]+_t([0-9.]{1,8})_").captures(name)?[1].parse().ok()
}
