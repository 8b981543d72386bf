//! Tables of JSON records, whose keys may differ from one record to the next.

use super::layout::{Extra, Layout, SHORT_BYTES};
use super::roles::Role;
use super::rows::{ReadTable, RowReader};
use crate::decode::cell::Cell;
use crate::decode::json::value::Object;
use crate::error::{Error, Result};
use crate::ingest::formats::file::ResultFile;
use crate::words::quoted;

/// How many layouts a thread remembers.
const RECENT_LAYOUTS: usize = 32;
/// How far to look for a record with a verdict, when the first has none.
const LOOK_AHEAD: usize = 20;

fn keys(record: &Object<'_>) -> Vec<String> {
    record.keys().map(String::from).collect()
}

/// One thread's reader, and the layouts that it has met, the latest first.
struct RecordReader<'a> {
    rows: RowReader<'a>,
    layouts: Vec<Layout>,
}

/// Reads the records. No role is guessed from an `ignored` key.
pub fn read<'a>(file: &'a ResultFile<'a>, ignored: &[&str]) -> Result<ReadTable<'a>> {
    let first = Layout::new(file, &file.first_record().map(keys).unwrap_or_default(), ignored)
        .map_err(|error| incomplete_first_record(file, ignored).unwrap_or(error))?;

    let start = || RecordReader { rows: RowReader::new(file), layouts: vec![first.clone()] };
    let readers = file.fold_records(file.context.pool, start, |reader, line, record| {
        if record.entries.is_empty() {
            return Ok(());
        }
        if !fits(&reader.layouts[0], record) {
            reader.change_layout(record, || layout_like(&first, file, record, ignored))?;
        }
        let layout = &reader.layouts[0];
        reader.rows.push(layout, line, |column: usize| cell(layout, record, column))
    })?;
    Ok(ReadTable { layout: first, readers: readers.into_iter().map(|reader| reader.rows).collect() })
}

#[inline(always)]
fn cell<'a>(layout: &Layout, record: &Object<'a>, column: usize) -> Cell<'a> {
    // A prompt is too long for `extra` however it is escaped, and undoing its escapes would take most of the time.
    let (_, value) = record.entries[column];
    if value.raw().len() > 6 * SHORT_BYTES + 2 && layout.extras[column] == Some(Extra::Short) {
        return Cell::Null;
    }
    Cell::from_json(value)
}

#[inline]
fn fits(layout: &Layout, record: &Object<'_>) -> bool {
    layout.names.iter().map(String::as_str).eq(record.keys())
}

impl RecordReader<'_> {
    /// Puts the record's layout first, making it with `new` if it is not among the recent ones.
    fn change_layout(&mut self, record: &Object<'_>, new: impl FnOnce() -> Result<Layout>) -> Result<()> {
        match self.layouts.iter().position(|layout| fits(layout, record)) {
            Some(at) => self.layouts[..=at].rotate_right(1),
            None => self.layouts.insert(0, new()?),
        }
        self.layouts.truncate(RECENT_LAYOUTS);
        self.rows.forget_runs();
        Ok(())
    }
}

/// The layout of a record with other keys than the first. It must name its run and task in the same way.
fn layout_like(first: &Layout, file: &ResultFile<'_>, record: &Object<'_>, ignored: &[&str]) -> Result<Layout> {
    let layout = Layout::unchecked(&file.context.options.columns, &keys(record), ignored);
    let differs =
        |&role: &Role| first.has(role) != layout.has(role) || !first.name(role).eq_ignore_ascii_case(layout.name(role));
    let message = match [Role::Task, Role::Model, Role::Dataset, Role::Suite].into_iter().find(differs) {
        None => return Ok(layout),
        Some(role) if first.has(role) => format!("the record lacks {}", quoted(first.name(role))),
        Some(role) => format!("the record has {}, and the first does not", quoted(layout.name(role))),
    };
    Err(Error::input(message).with_hint("give every record the same fields"))
}

/// The error for a first record with no verdict, if a later one has one. The file is then not a stray.
fn incomplete_first_record(file: &ResultFile<'_>, ignored: &[&str]) -> Option<Error> {
    let mut lines = Vec::new();
    let mut is_graded = false;
    // Only an error ends the walk early, and this one is of no further use.
    let _ = file.records(|line, record| {
        lines.push(line);
        is_graded = Layout::new(file, &keys(record), ignored).is_ok();
        if is_graded || lines.len() == LOOK_AHEAD { Err(Error::input("enough")) } else { Ok(()) }
    });

    is_graded.then(|| {
        Error::input("the record lacks the task or the verdict that later ones have")
            .with_hint("complete or remove it")
            .at_line(lines[0])
    })
}
