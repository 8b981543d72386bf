//! What a table's row means.

use std::borrow::Cow;

use foldhash::HashMap;

use super::columns::{Layout, Role};
use crate::decode::cell::{self, Cell, verdict_word};
use crate::decode::json::Json;
use crate::error::{Error, Result, quoted};
use crate::ingest::formats::file::ResultFile;
use crate::ingest::read::Claim;
use crate::ingest::stage::row::{Key, Outcome, Sample, SuiteId};
use crate::ingest::stage::writer::Writer;
use crate::ingest::stage::{BASE_ID, PLUS_ID};
use crate::model::{Status, Tags, Tally, names};
use crate::wire::Put;

/// One thread's progress through a table.
pub struct Rows<'a> {
    file: &'a ResultFile<'a>,
    out: Writer<'a>,
    decimal_comma: bool,
    /// The cells that name the run: this row's, the last row's, and all so far.
    run: Vec<u8>,
    last_run: Option<Vec<u8>>,
    pieces: HashMap<Vec<u8>, usize>,
    piece: usize,
    suite: (String, SuiteId),
    seen: Seen,
}

/// What can be judged only once every row is in. Each is the first line where it was met.
#[derive(Default)]
pub struct Seen {
    high_score: Option<u64>,
    /// By piece: a plus verdict, and a base pass without one.
    plus: HashMap<usize, [Option<u64>; 2]>,
}

impl Seen {
    pub fn judge(&self, warnings: &mut Vec<String>) -> Result<()> {
        if let Some(line) = self.plus.values().filter_map(|[given, blank]| given.and(*blank)).min() {
            return Err(Error::input("the plus verdict is empty for a sample that passed base")
                .fix("write true or false, or `error` for a sample that was not graded")
                .at_line(line));
        }
        warnings.extend(self.high_score.map(|line| {
            format!("line {line} has a score above 1, and every score of at least 1 is a pass; scale scores to 0..1")
        }));
        Ok(())
    }
}

fn earliest(first: &mut Option<u64>, line: Option<u64>) {
    *first = first.iter().copied().chain(line).min();
}

/// A row's cells by role.
struct Cells<'l, F> {
    layout: &'l Layout,
    at: F,
}

impl<'c, F: Fn(usize) -> Cell<'c>> Cells<'_, F> {
    #[inline(always)]
    fn get(&self, role: Role) -> Cell<'c> {
        self.layout.column(role).map_or(Cell::Null, &self.at)
    }

    /// Reads a cell, and names its column in an error.
    #[inline(always)]
    fn read<T>(&self, role: Role, read: impl FnOnce(Cell<'c>) -> Result<Option<T>>) -> Result<Option<T>> {
        let Some(column) = self.layout.column(role) else { return Ok(None) };
        read((self.at)(column)).map_err(|error| error.within(format_args!("column {}", quoted(self.layout.name(role)))))
    }

    #[cold]
    fn empty(&self, role: Role) -> Error {
        Error::input(format!("the {} cell is empty", quoted(self.layout.name(role))))
    }

    /// A name that every row must have if the table has the column.
    #[inline]
    fn required(&self, role: Role) -> Result<Option<Cow<'c, str>>> {
        match self.get(role).name() {
            None if self.layout.has(role) => Err(self.empty(role).fix("fill it in on every row, or remove the row")),
            name => Ok(name),
        }
    }
}

impl<'a> Rows<'a> {
    pub fn new(file: &'a ResultFile<'a>) -> Self {
        Self {
            file,
            out: file.writer(),
            decimal_comma: false,
            run: Vec::new(),
            last_run: None,
            pieces: HashMap::default(),
            piece: 0,
            suite: (String::new(), BASE_ID),
            seen: Seen::default(),
        }
    }

    pub fn with_decimal_comma(self, decimal_comma: bool) -> Self {
        Self { decimal_comma, ..self }
    }

    pub fn finish(self, seen: &mut Seen) -> Result<()> {
        earliest(&mut seen.high_score, self.seen.high_score);
        for (piece, lines) in self.seen.plus {
            seen.plus.entry(piece).or_default().iter_mut().zip(lines).for_each(|(first, line)| earliest(first, line));
        }
        self.out.finish()
    }

    /// Forgets the runs it has met, for when the columns change.
    pub fn new_layout(&mut self) {
        self.pieces.clear();
        self.last_run = None;
    }

    #[inline]
    pub fn push<'c>(&mut self, layout: &Layout, line: u64, at: impl Fn(usize) -> Cell<'c>) -> Result<()> {
        self.out.line = line;
        self.row(&Cells { layout, at }).map_err(|error| error.at_line(line))
    }

    #[inline]
    fn row<'c>(&mut self, cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>) -> Result<()> {
        let layout = cells.layout;
        let task = cells.get(Role::Task).name();
        let task =
            task.ok_or_else(|| cells.empty(Role::Task).fix("every row needs its task; remove notes and totals"))?;
        self.choose_run(cells)?;
        if self.out.task(&task)? {
            self.describe(cells, &task)?;
        }
        let suite = self.choose_suite(cells)?;
        if (layout.has(Role::N) || layout.has(Role::C) || layout.has(Role::Rate)) && self.counts(cells, suite)? {
            return Ok(());
        }
        // `pass1` holds 0 or 1 here.
        let main = [Role::Passed, Role::Status, Role::Score, Role::Rate].into_iter().find(|&role| layout.has(role));
        let verdicts = cells.get(main.unwrap_or(Role::Passed));
        if let Some(verdicts) = verdicts.list() {
            return self.list(cells, suite, main, verdicts);
        }
        let id = cells.get(Role::Sample);
        let name;
        let key = match id {
            Cell::Int(number @ 0..) => Key::Number(number as u64),
            Cell::Null if !layout.has(Role::Sample) => Key::Next,
            other => {
                name = other.name();
                // pandas turns a column of integers into 0.0, 1.0 and so on.
                name.as_deref().map_or(Key::Next, |name| Key::parse(name.strip_suffix(".0").unwrap_or(name)))
            }
        };
        self.sample(cells, suite, key)
    }

    #[inline]
    fn choose_run<'c>(&mut self, cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>) -> Result<()> {
        self.run.clear();
        for &column in &cells.layout.run_columns {
            match (cells.at)(column) {
                Cell::Float(value) => self.run.extend([0xff].into_iter().chain(value.to_le_bytes())),
                other => self.run.put_text(&other.text().unwrap_or_default()),
            }
        }
        if self.last_run.as_ref() == Some(&self.run) {
            return Ok(());
        }
        self.piece = match self.pieces.get(&self.run) {
            Some(&piece) => piece,
            None => {
                let piece = self.file.piece(self.claim(cells)?)?;
                *self.pieces.entry(self.run.clone()).or_insert(piece)
            }
        };
        self.out.piece(self.piece);
        self.run.clone_into(self.last_run.get_or_insert_default());
        Ok(())
    }

    fn claim<'c>(&self, cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>) -> Result<Claim> {
        let temperature =
            cells.read(Role::Temperature, |cell| cell.number(true)?.map(names::temperature).transpose())?;
        let tags = cells.get(Role::Tags).name();
        Ok(Claim {
            model: cells.required(Role::Model)?.map(Cow::into_owned),
            dataset: cells.required(Role::Dataset)?.map(|name| name.to_lowercase()),
            dataset_version: cells.get(Role::Version).name().map(Cow::into_owned),
            temperature: temperature.or_else(|| crate::ingest::formats::table::temperature_in_name(&self.file.name())),
            label: cells.get(Role::Label).name().map(Cow::into_owned),
            tags: tags.and_then(|tags| as_map(&tags)).unwrap_or_default(),
        })
    }

    #[inline]
    fn choose_suite<'c>(&mut self, cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>) -> Result<SuiteId> {
        let Some(name) = cells.required(Role::Suite)? else { return Ok(BASE_ID) };
        if self.suite.0 != name {
            let known = ["base", "plus"].into_iter().find(|known| name.eq_ignore_ascii_case(known));
            self.suite.1 = self.out.suite(known.unwrap_or(&name))?;
            (*name).clone_into(&mut self.suite.0);
        }
        Ok(self.suite.1)
    }

    fn describe<'c>(&mut self, cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>, task: &str) -> Result<()> {
        if ["total", "totals", "grand total", "average", "overall"].iter().any(|word| task.eq_ignore_ascii_case(word)) {
            return Err(Error::input(format!("{} is a summary row, not a task", quoted(task))).fix("remove the row"));
        }
        if cells.layout.attributes.is_empty() && !cells.layout.has(Role::Attributes) {
            return Ok(());
        }
        let mut attributes = cells.get(Role::Attributes).name().and_then(|text| as_map(&text)).unwrap_or_default();
        for (name, column) in &cells.layout.attributes {
            if let Some(value) = (cells.at)(*column).name() {
                attributes
                    .insert(name.clone(), if name.ends_with("_date") { cell::date(&value)? } else { value.into() });
            }
        }
        self.out.describe(&attributes)
    }

    /// Writes the row if it holds a task's totals, and says whether it did.
    fn counts<'c>(&mut self, cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>, suite: SuiteId) -> Result<bool> {
        let (layout, comma) = (cells.layout, self.decimal_comma);
        let count = |role: Role| cells.read(role, |cell| cell.count(comma));
        let need = |role: Role| count(role)?.ok_or_else(|| cells.empty(role).fix("write the number of samples"));
        let passed = cells.get(Role::Passed);
        // `correct` beside `count` is a count; beside a sample's id, or as a word, it is a verdict.
        let numeric = || !matches!(passed, Cell::Bool(_)) && passed.clone().count(comma).is_ok();
        let correct = layout.name(Role::Passed).eq_ignore_ascii_case("correct");
        let passes = match layout.has(Role::N) {
            true if correct && !layout.has(Role::C) && !layout.has(Role::Sample) && numeric() => Some(Role::Passed),
            _ if layout.has(Role::Passed) || layout.has(Role::Status) => return Ok(false),
            _ if layout.has(Role::C) => Some(Role::C),
            _ if layout.has(Role::Rate) => None,
            _ => return Ok(false),
        };
        let n = if layout.has(Role::N) { Some(need(Role::N)?) } else { self.file.context.options.samples };
        let uncounted = |what: String| {
            Error::input(format!("{what} with no sample count"))
                .fix("name the column of counts with `--column n=NAME`, or give the count with `--samples N`")
        };
        let (n, c) = match (passes, n) {
            (Some(role), Some(n)) => (n, need(role)?),
            (Some(_), None) => return Err(uncounted("a count of passes".into())),
            (None, n) => {
                let rate = cells.read(Role::Rate, |cell| cell.number(true))?.ok_or_else(|| cells.empty(Role::Rate))?;
                match n {
                    None if rate == 0.0 || rate == 1.0 => return Ok(false),
                    None => return Err(uncounted(format!("{rate} is a fraction of passes, not partial credit,"))),
                    // A rate that was rounded for printing still tells c.
                    Some(n) if rate >= 0.0 && (rate - (rate * n as f64).round() / n.max(1) as f64).abs() < 0.0051 => {
                        (n, (rate * n as f64).round() as i64)
                    }
                    Some(n) => return Err(Error::input(format!("{rate} is no share of {n} samples"))),
                }
            }
        };
        let (timeouts, errors) = (count(Role::Timeouts)?, count(Role::Errors)?);
        self.out.counts(suite, Tally { n, c, timeouts, errors, ..Tally::default() }).map(|()| true)
    }

    /// A row with a list of verdicts is that many samples. Lists of the same length beside it go with them.
    fn list<'c>(
        &mut self,
        cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>,
        suite: SuiteId,
        main: Option<Role>,
        verdicts: Vec<Cell<'_>>,
    ) -> Result<()> {
        let layout = cells.layout;
        let whole: Vec<(usize, Cell<'c>)> = layout.read_columns().map(|column| (column, (cells.at)(column))).collect();
        let mut lists: Vec<Vec<Cell<'_>>> = vec![Vec::new(); layout.names.len()];
        for (column, cell) in &whole {
            lists[*column] = cell.list().filter(|list| list.len() == verdicts.len()).unwrap_or_default();
        }
        if let Some(column) = layout.column(Role::Plus).filter(|&column| lists[column].len() != verdicts.len())
            && !(cells.at)(column).or_blank().is_null()
        {
            let names = (quoted(layout.name(main.unwrap_or(Role::Passed))), quoted(layout.name(Role::Plus)));
            return Err(Error::input(format!("the lists in {} and {} differ in length", names.0, names.1)));
        }
        self.out.describe(&Tags::new())?;
        (0..verdicts.len()).try_for_each(|index| {
            let at = |column: usize| lists[column].get(index).cloned().unwrap_or(Cell::Null);
            self.sample(&Cells { layout, at }, suite, Key::Next)
        })
    }

    #[inline]
    fn sample<'c>(
        &mut self,
        cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>,
        suite: SuiteId,
        key: Key<'_>,
    ) -> Result<()> {
        let mut outcome = self.outcome(cells)?;
        if cells.layout.has_details {
            let comma = self.decimal_comma;
            let number = |role: Role| cells.read(role, |cell| cell.number(comma));
            let count = |role: Role| cells.read(role, |cell| cell.count(comma));
            outcome.raw_status = cells.get(Role::RawStatus).text().or(outcome.raw_status);
            outcome.message = cells.get(Role::Message).text().or(outcome.message);
            outcome.answer = cells.get(Role::Answer).text();
            outcome.selector = number(Role::Selector)?;
            let tests = cells.get(Role::FailedTests);
            let owned = |cell: Cell<'_>| cell.text().map(|test| Cow::Owned(test.into_owned()));
            outcome.failed_tests = match tests.list() {
                Some(tests) => Some(tests.into_iter().filter_map(owned).collect()),
                None => owned(tests.clone()).map(|test| vec![test]),
            };
            let sample = Sample {
                code: cells.get(Role::Code).text(),
                input_tokens: count(Role::InputTokens)?,
                output_tokens: count(Role::OutputTokens)?,
                cost_usd: number(Role::Cost)?,
                seconds: number(Role::Seconds)?,
            };
            self.out.verdict(suite, key, &outcome, &sample)?;
        } else {
            self.out.verdict(suite, key, &outcome, &Sample::code(cells.get(Role::Code).text()))?;
        }
        if !cells.layout.has(Role::Plus) || suite != BASE_ID {
            return Ok(());
        }
        let plus = cells.read(Role::Plus, Cell::verdict)?;
        if plus.is_some() || outcome.status.passed() {
            self.seen.plus.entry(self.piece).or_default()[usize::from(plus.is_none())].get_or_insert(self.out.line);
        }
        let Some(status) = plus else { return Ok(()) };
        let plus = Outcome { status, answer: outcome.answer, selector: outcome.selector, ..Outcome::default() };
        self.out.verdict(PLUS_ID, if let Key::Next = key { Key::Same } else { key }, &plus, &Sample::UNKNOWN)
    }

    /// The verdict, from whichever of `passed`, `status` and `score` the table has. They must agree.
    #[inline]
    fn outcome<'c>(&mut self, cells: &Cells<'_, impl Fn(usize) -> Cell<'c>>) -> Result<Outcome<'c>> {
        let layout = cells.layout;
        let passed = cells.read(Role::Passed, Cell::verdict)?;
        if let (Some(status), false, false) = (passed, layout.has(Role::Status), layout.has(Role::Score)) {
            return Ok(Outcome::new(status, None));
        }
        let score_role = if layout.has(Role::Score) || layout.has(Role::Passed) { Role::Score } else { Role::Rate };
        let score = cells.read(score_role, |cell| match cell.clone().verdict() {
            Ok(Some(status @ (Status::Pass | Status::Fail))) => Ok(Some(f64::from(status.passed()))),
            _ => cell.number(true),
        })?;
        let word = cells.get(Role::Status).or_blank().name();
        let said = word.as_deref().and_then(verdict_word);
        let broke = said.filter(|status| matches!(status, Status::Timeout | Status::Error));
        let conflict = |a: Role, b: Role, ignore: &str| {
            Error::input(format!("{} and {} give conflicting verdicts", quoted(layout.name(a)), quoted(layout.name(b))))
                .fix(format!("a pass is a score of at least 1; to leave a column unread, add `--column {ignore}=`"))
        };
        let main = [Role::Passed, score_role].into_iter().find(|&role| layout.has(role));
        let status = match (passed.or(score.map(|score| Status::of(score >= 1.0))), main) {
            (Some(status), _) if score.is_some_and(|score| (score >= 1.0) != status.passed()) => {
                return Err(conflict(Role::Passed, score_role, "score"));
            }
            // `success` or `ok` may only mean that the call returned; `pass` and `fail` are verdicts.
            (Some(status), Some(main))
                if said.is_some_and(|said| said.passed() != status.passed()) && is_verdict(&word) =>
            {
                return Err(conflict(main, Role::Status, "status"));
            }
            (Some(Status::Fail), _) => broke.unwrap_or(Status::Fail),
            (Some(status), _) => status,
            (None, None) if word.is_some() => cells.read(Role::Status, Cell::verdict)?.unwrap_or_default(),
            (None, _) => said.filter(|_| broke.is_some() || is_verdict(&word)).ok_or_else(|| {
                let hint = "write true or false; for a sample that was not graded, use a `status` column with `error`";
                cells
                    .empty(main.unwrap_or(if layout.has(Role::Status) { Role::Status } else { Role::Passed }))
                    .fix(hint)
            })?,
        };
        if score.is_some_and(|score| score > 1.0) {
            self.seen.high_score.get_or_insert(self.out.line);
        }
        let message = word.as_deref().and_then(|word| word.strip_prefix("failed:")).map(|text| text.trim().to_owned());
        Ok(Outcome {
            score: score.and_then(|score| Outcome::scored(score).score),
            raw_status: if message.is_some() { Some("failed".into()) } else { word },
            message: message.filter(|text| !text.is_empty()).map(Cow::Owned),
            ..Outcome::new(status, None)
        })
    }
}

fn is_verdict(word: &Option<Cow<'_, str>>) -> bool {
    let start = word.as_deref().and_then(|word| word.get(..4));
    start.is_some_and(|start| start.eq_ignore_ascii_case("pass") || start.eq_ignore_ascii_case("fail"))
}

fn as_map(text: &str) -> Option<Tags> {
    let members = Json::parse(text).ok()?.object().ok()?;
    Some(members.0.into_iter().filter_map(|(key, value)| Some((key.into_owned(), value.name()?))).collect())
}
