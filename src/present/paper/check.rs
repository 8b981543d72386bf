//! Compares a built table with a published one, cell by cell.

use std::collections::BTreeMap;
use std::path::Path;

use arrow::array::RecordBatch;

use super::spec::{CheckRules, ColumnSpec};
use super::table::{PaperTable, TableRow};
use crate::decode::input::Input;
use crate::decode::plain::{PlainRow, PlainTable};
use crate::error::{Error, InFile, Result};
use crate::model::values::{float_column, named_columns, text_column};
use crate::model::verdict::{BASE, PLUS};
use crate::progress::Progress;
use crate::words::quoted;

/// One published figure, and ours.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComparedCell {
    /// The row's name in the published file.
    pub row: String,
    /// The column's name in the specification.
    pub column: String,
    /// The published figure.
    pub published: f64,
    /// Ours, in the published unit. None where no run matches, or the run has too few samples.
    pub ours: Option<f64>,
    /// Whether the two agree.
    pub verdict: Agreement,
}

/// Whether our figure is the published one.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Agreement {
    /// It is, to the digits that were printed.
    Match,
    /// It is not, or it is unknown.
    Differ,
    /// No run matches the cell.
    NoRun,
}

impl Agreement {
    /// Its word in a result.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Match => "match",
            Self::Differ => "differ",
            Self::NoRun => "no run",
        }
    }
}

/// Compared cells as a result.
pub fn compared_batch(cells: &[ComparedCell]) -> Result<RecordBatch> {
    named_columns([
        ("row", text_column(cells.iter().map(|cell| Some(&cell.row)))),
        ("column", text_column(cells.iter().map(|cell| Some(&cell.column)))),
        ("published", float_column(cells.iter().map(|cell| Some(cell.published)))),
        ("ours", float_column(cells.iter().map(|cell| cell.ours))),
        ("verdict", text_column(cells.iter().map(|cell| Some(cell.verdict.name())))),
    ])
}

impl PaperTable {
    /// Compares every figure of a published table, in CSV or JSON, with ours.
    pub fn check(&self, published: impl AsRef<Path>) -> Result<Vec<ComparedCell>> {
        let path = published.as_ref();
        let input = Input::open(path, &std::env::temp_dir(), Progress::default());
        let published = input.and_then(|input| PlainTable::read(&input)).in_file(path)?;

        let by_first_field = CheckRules { key: format!("{{{}}}", self.spec.rows[0]), rename: BTreeMap::new() };
        // EvalPlus publishes each suite as a file of its own.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let file_suite = if name.contains(PLUS) || name.contains('+') { PLUS } else { BASE };
        let checker = Checker {
            table: self,
            rules: self.spec.check.as_ref().unwrap_or(&by_first_field),
            published: &published,
            file_suite,
        };

        let mut compared = Vec::new();
        for row in &published.rows {
            compared.extend(checker.compare_row(row).in_file(path)?);
        }
        Ok(compared)
    }
}

struct Checker<'a> {
    table: &'a PaperTable,
    rules: &'a CheckRules,
    published: &'a PlainTable,
    /// The suite of the published figures, if no column says.
    file_suite: &'static str,
}

impl Checker<'_> {
    /// A published row's cell under a heading, in any case.
    fn cell<'r>(&self, row: &'r PlainRow, heading: &str) -> Option<&'r str> {
        self.published.header.iter().position(|name| name.eq_ignore_ascii_case(heading)).map(|at| &*row.cells[at])
    }

    /// Our name for a published one, in lower case.
    fn renamed(&self, name: &str) -> String {
        self.rules.rename.get(name).map_or(name, String::as_str).to_lowercase()
    }

    /// The rules' `key`, with each `{heading}` filled in from the row.
    fn name_of(&self, row: &PlainRow) -> Result<String> {
        let mut pieces = self.rules.key.split('{');
        let mut name = pieces.next().unwrap_or_default().to_owned();
        for (heading, rest) in pieces.map(|piece| piece.split_once('}').unwrap_or((piece, ""))) {
            let absent =
                || Error::input(format!("there is no column {}, which the check's `key` names", quoted(heading)));
            name = name + self.cell(row, heading).ok_or_else(absent)? + rest;
        }
        Ok(name)
    }

    /// Whether one of our rows is the published row `name`: by all its fields joined, or field by field.
    fn matches(&self, ours: &TableRow, name: &str, row: &PlainRow) -> bool {
        let wanted = self.renamed(name);
        if ours.key.len() > 1 && [" ", "/"].iter().any(|between| ours.key.join(between).to_lowercase() == wanted) {
            return true;
        }
        let agrees = |(field, value): (&String, &String)| match self.cell(row, field) {
            Some(cell) => {
                self.renamed(cell) == value.to_lowercase()
                    || cell.parse::<f64>().is_ok_and(|number| value.parse() == Ok(number))
            }
            None => field != "suite" || value == self.file_suite,
        };
        ours.key[0].to_lowercase() == wanted && self.table.spec.rows.iter().zip(&ours.key).skip(1).all(agrees)
    }

    fn compare_row(&self, row: &PlainRow) -> Result<Vec<ComparedCell>> {
        let name = self.name_of(row)?;
        let matching: Vec<&TableRow> = self.table.rows.iter().filter(|ours| self.matches(ours, &name, row)).collect();
        if matching.len() > 1 {
            return Err(Error::input(format!("{} matches {} rows of the table", quoted(&name), matching.len()))
                .with_hint("give the published file a column for each of `rows`, or narrow `where`")
                .at_line(row.line));
        }

        let mut compared = Vec::new();
        for (at, column) in self.table.spec.columns.iter().enumerate() {
            let Some(printed) = self.printed(row, column).map_err(|error| error.at_line(row.line))? else { continue };
            let figure = matching.first().and_then(|ours| ours.figures[at].as_ref());
            let ours = figure.and_then(|figure| figure.value).map(|value| value * column.scale());
            let verdict = match figure {
                None => Agreement::NoRun,
                Some(_) if ours.is_some_and(|ours| printed.could_be(ours)) => Agreement::Match,
                Some(_) => Agreement::Differ,
            };
            compared.push(ComparedCell {
                row: name.clone(),
                column: column.name.clone(),
                published: printed.value,
                ours,
                verdict,
            });
        }
        Ok(compared)
    }

    /// The published figure for one of our columns, unless it is blank or a dash.
    fn printed(&self, row: &PlainRow, column: &ColumnSpec) -> Result<Option<Printed>> {
        let text = self.cell(row, column.published.as_ref().unwrap_or(&column.name)).unwrap_or_default();
        let text = text.trim_end_matches(['%', '*', ' ']);
        if ["–", "—", "--"].contains(&text) {
            return Ok(None);
        }
        let decimals = text.rsplit_once(['.', ',']).map_or(0, |(_, digits)| digits.len());
        Ok(self.published.number(text)?.map(|value| Printed { value, decimals }))
    }
}

/// A figure as it was printed.
struct Printed {
    value: f64,
    decimals: usize,
}

impl Printed {
    /// A figure exactly half-way may have been rounded either way.
    fn could_be(&self, exact: f64) -> bool {
        (exact - self.value).abs() <= 0.5 / 10f64.powi(self.decimals as i32) + 1e-9
    }
}
