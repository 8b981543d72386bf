//! Tables in CSV and its relatives.

use std::iter;

use csv::StringRecord;

use super::layout::{Header, Layout, TITLE_ROWS, find_header};
use super::roles::known_headers;
use super::rows::{ReadTable, RowReader};
use crate::decode::cell::Cell;
use crate::decode::delimited::{Record, Records, first_rows};
use crate::decode::text::{first_line, not_utf8};
use crate::error::{Error, Result};
use crate::ingest::formats::file::ResultFile;
use crate::ingest::formats::helpers::no_results;
use crate::limits;
use crate::words::counted;

/// In a folder, a README that shows a table of examples is still a README.
const PROSE_ENDINGS: [&str; 5] = [".md", ".py", ".rst", ".html", ".log"];

/// Reads the table in a text that begins with `head`.
pub fn read<'a>(file: &'a ResultFile<'a>, head: &[u8]) -> Result<ReadTable<'a>> {
    let separator = choose_separator(file, head);
    let Header { position, layout } = match find_header(file, first_rows(head, separator)) {
        Err(_) if file.named && first_line(file.text()?)?.end > limits::LINE_BYTES => {
            return Err(limits::long_line().at_line(1));
        }
        header => header?,
    };
    if !file.named && PROSE_ENDINGS.iter().any(|ending| file.name().ends_with(ending)) {
        return Err(no_results("not a result file that passk knows"));
    }

    let mut records = Records::new(file.text()?, separator);
    for _ in 0..=position {
        records.next()?;
    }
    let batches = iter::from_fn(move || records.next_batch().transpose());
    let body = Body::new(&layout);
    let start = || RowReader::new(file).with_decimal_comma(separator == b';');
    let readers = file
        .context
        .pool
        .fold(batches, start, |reader, batch| batch.into_iter().try_for_each(|record| body.push(reader, record)))?;
    Ok(ReadTable { layout, readers })
}

/// The separator under which some early row is a header, or else is most like one.
fn choose_separator(file: &ResultFile<'_>, head: &[u8]) -> u8 {
    let merit = |&separator: &u8| {
        let known = first_rows(head, separator).take(TITLE_ROWS).map(|cells| known_headers(&cells)).max();
        (find_header(file, first_rows(head, separator)).is_ok(), known)
    };
    b"|\t;,".iter().copied().max_by_key(merit).unwrap_or(b',')
}

/// What the header says of the rows below it.
struct Body<'a> {
    layout: &'a Layout,
    /// The cells that a row must have. Columns with no name may follow them.
    width: usize,
    /// Whether a space follows each separator.
    is_spaced: bool,
}

impl<'a> Body<'a> {
    fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            width: layout.names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1),
            is_spaced: layout.names.iter().skip(1).all(|name| name.starts_with(' ')),
        }
    }

    fn push(&self, reader: &mut RowReader<'_>, Record { line, cells }: Record) -> Result<()> {
        let cells = StringRecord::from_byte_record(cells).map_err(|_| not_utf8().at_line(line))?;
        let is_blank = |cell: &str| cell.trim().is_empty();

        // Files joined with `cat` repeat their header.
        let is_header = || cells.iter().map(|cell| cell.trim_start_matches('\u{feff}')).eq(&self.layout.names);
        if cells.iter().all(is_blank) || is_header() {
            return Ok(());
        }

        let is_short = cells.len() < self.width;
        if is_short || !cells.iter().skip(self.layout.names.len()).all(is_blank) {
            let message = format!("the row has {} where the header has {}", counted(cells.len(), "cell"), self.width);
            let hint = if is_short { "it may be cut off, or a note" } else { "quote cells that hold the separator" };
            return Err(Error::input(message).with_hint(hint).at_line(line));
        }
        reader.push(self.layout, line, |column: usize| Cell::Text(self.unquote(&cells[column]).into()))
    }

    /// In `a, "b"` the space hides the quotes from the csv crate.
    fn unquote<'c>(&self, cell: &'c str) -> &'c str {
        let quoted = cell.strip_prefix(" \"").and_then(|cell| cell.strip_suffix('"'));
        quoted.or(cell.strip_prefix(' ').filter(|_| self.is_spaced)).unwrap_or(cell)
    }
}
