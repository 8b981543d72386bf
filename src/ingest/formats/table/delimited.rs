//! CSV and its relatives.

use std::io::{self, Read as _};

use csv::{ByteRecord, StringRecord};

use super::columns::known_names;
use super::rows::Rows;
use super::{TITLE_ROWS, find_header};
use crate::decode::cell::Cell;
use crate::decode::input::{Stream, not_utf8};
use crate::error::{Error, Result, counted};
use crate::ingest::formats::file::ResultFile;
use crate::ingest::read::no_results;
use crate::limits;

/// A line of our own after the last. A quote that is never closed swallows it, which the csv crate would not report.
const END: &str = "\0end";

fn reader<R: io::Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

fn first_rows(head: &[u8], separator: u8) -> impl Iterator<Item = Vec<String>> {
    let names = |row: ByteRecord| row.iter().map(|name| String::from_utf8_lossy(name).into()).collect();
    reader(head, separator).into_byte_records().map_while(Result::ok).take(TITLE_ROWS).map(names)
}

pub fn read<'a>(file: &'a ResultFile<'a>, head: &[u8]) -> Result<super::Read<'a>> {
    // The separator is the one under which some early row is a header.
    let merit = |&separator: &u8| {
        let known = first_rows(head, separator).map(|names| known_names(&names)).max();
        (find_header(file, first_rows(head, separator)).is_ok(), known)
    };
    let separator = b"|\t;,".iter().copied().max_by_key(merit).unwrap_or(b',');
    let (header_at, layout) = find_header(file, first_rows(head, separator)).or_else(|error| {
        let long = file.named && crate::decode::input::first_line(file.text()?)?.0 > limits::LINE_BYTES;
        Err(if long { limits::long_line().at_line(1) } else { error })
    })?;
    // In a folder, a README that shows a table of examples is still a README.
    if !file.named && [".md", ".py", ".rst", ".html", ".log"].iter().any(|ending| file.name().ends_with(ending)) {
        return Err(no_results("not a result file that passk knows"));
    }
    let mut records = Records::new(file.text()?, separator);
    for _ in 0..=header_at {
        records.next()?;
    }
    let batches = std::iter::from_fn(move || records.batch().transpose());
    let start = || Rows::new(file).with_decimal_comma(separator == b';');
    let width = layout.names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
    let spaced = layout.names.iter().skip(1).all(|name| name.starts_with(' '));
    let states = file.context.pool.fold(batches, start, |rows, batch| {
        for (line, record) in batch {
            let record = StringRecord::from_byte_record(record).map_err(|_| not_utf8().at_line(line))?;
            let blank = |cell: &str| cell.trim().is_empty();
            let header = || record.iter().map(|cell| cell.trim_start_matches('\u{feff}')).eq(&layout.names);
            if record.iter().all(blank) || header() {
                continue;
            }
            if record.len() < width || !record.iter().skip(layout.names.len()).all(blank) {
                let cause = if record.len() < width {
                    "it may be cut off, or a note"
                } else {
                    "quote cells that hold the separator"
                };
                let message = format!("the row has {} where the header has {width}", counted(record.len(), "cell"));
                return Err(Error::input(message).fix(cause).at_line(line));
            }
            rows.push(&layout, line, |column| Cell::Text(unquote(&record[column], spaced)))?;
        }
        Ok(())
    })?;
    Ok((layout, states))
}

/// In `a, "b"` the space hides the quotes from the csv crate. Where the header is `spaced` so, it is part of the separator.
fn unquote(cell: &str, spaced: bool) -> std::borrow::Cow<'_, str> {
    let quoted = cell.strip_prefix(" \"").and_then(|cell| cell.strip_suffix('"'));
    quoted.or(cell.strip_prefix(' ').filter(|_| spaced)).unwrap_or(cell).into()
}

/// Records with the lines they start on.
pub(crate) struct Records {
    reader: csv::Reader<Metered>,
    record: ByteRecord,
    ended: bool,
}

/// The text on its way to the csv crate. It keeps the current record's bytes, to count lines as an editor does
/// and to stop a record that outgrows the limit before it fills the memory.
struct Metered {
    text: Stream,
    pending: Vec<u8>,
    /// How much of `pending` earlier records used, and the line that the rest starts on.
    used: usize,
    line: u64,
    after_return: bool,
}

impl io::Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pending.drain(..std::mem::take(&mut self.used));
        if self.pending.len() > limits::LINE_BYTES + 2 {
            return Err(io::Error::other(limits::long_line()));
        }
        self.text.read(buffer).inspect(|&read| self.pending.extend_from_slice(&buffer[..read]))
    }
}

impl Metered {
    /// Passes over one record's bytes and returns the line it starts on, after any blank ones.
    fn advance(&mut self, length: usize) -> u64 {
        let bytes = &self.pending[self.used..self.used + length];
        let mut start = self.line;
        for (count, at) in memchr::memchr2_iter(b'\n', b'\r', bytes).enumerate() {
            let after_return = if at == 0 { self.after_return } else { bytes[at - 1] == b'\r' };
            self.line += u64::from(bytes[at] == b'\r' || !after_return);
            if at == count {
                start = self.line;
            }
        }
        self.after_return = bytes.ends_with(b"\r");
        self.used += length;
        start
    }
}

impl Records {
    pub fn new(text: Stream, separator: u8) -> Self {
        let text = Box::new(text.chain(io::Cursor::new(format!("\n{END}\n"))));
        let text = Metered { text, pending: Vec::new(), used: 0, line: 1, after_return: false };
        Self { reader: reader(text, separator), record: ByteRecord::new(), ended: false }
    }

    pub fn next(&mut self) -> Result<Option<(u64, ByteRecord)>> {
        if self.ended {
            return Ok(None);
        }
        let before = self.reader.position().byte();
        let found = self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => Error::from(error),
            other => Error::input(format!("{other:?}")),
        });
        let found = found.map_err(|error| error.at_line(self.reader.get_ref().line))?;
        let length = self.reader.position().byte() - before;
        let (line, bytes) = (self.reader.get_mut().advance(length as usize), self.record.as_slice());
        self.ended = !found || bytes == END.as_bytes();
        if bytes.len() > limits::LINE_BYTES {
            return Err(limits::long_line().at_line(line));
        }
        if !self.ended && bytes.trim_ascii_end().ends_with(END.as_bytes()) {
            return Err(Error::input("a quote opens here and is never closed: the file may be cut off").at_line(line));
        }
        let mut copy = ByteRecord::with_capacity(bytes.len(), self.record.len());
        copy.extend(&self.record);
        Ok((!self.ended).then_some((line, copy)))
    }

    fn batch(&mut self) -> Result<Option<Vec<(u64, ByteRecord)>>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < 1 << 19
            && let Some(record) = self.next()?
        {
            bytes += record.1.as_slice().len() + 128;
            batch.push(record);
        }
        Ok((!batch.is_empty()).then_some(batch))
    }
}
