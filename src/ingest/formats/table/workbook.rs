//! Tables in xlsx workbooks.

use super::layout::{Header, find_header};
use super::rows::{ReadTable, RowReader};
use crate::decode::workbook::{Sheet, SheetRow, Workbook};
use crate::error::{Error, Result, Skip};
use crate::ingest::formats::file::ResultFile;
use crate::ingest::formats::helpers::no_results;
use crate::words::quoted;

/// A sheet that holds results.
struct ResultSheet {
    name: String,
    rows: Sheet,
    header: Header,
}

/// Reads the one sheet that holds results.
pub fn read<'a>(file: &'a ResultFile<'a>) -> Result<ReadTable<'a>> {
    let ResultSheet { rows, header: Header { position, layout }, .. } = only_result_sheet(file)?;
    let mut reader = RowReader::new(file);
    for (&number, row) in rows.iter().skip(position + 1).filter(|(_, row)| row.texts() != layout.names) {
        reader.push(&layout, number, |column: usize| row.cell(column))?;
    }
    Ok(ReadTable { layout, readers: vec![reader] })
}

fn only_result_sheet(file: &ResultFile<'_>) -> Result<ResultSheet> {
    let mut workbook = Workbook::open(&file.input)?;
    let mut sheets = Vec::new();
    let mut first_refusal = None;
    for name in workbook.sheet_names() {
        let rows = workbook.sheet(&name)?;
        match find_header(file, rows.values().map(SheetRow::texts)) {
            Ok(header) => sheets.push(ResultSheet { name, rows, header }),
            Err(error) if error.skip() == Skip::Never => {
                return Err(error.within(format_args!("sheet {}", quoted(&name))));
            }
            Err(error) => first_refusal = first_refusal.or(Some(error)),
        }
    }

    if let [first, second, ..] = &sheets[..] {
        let message = format!("sheets {} and {} both hold results", quoted(&first.name), quoted(&second.name));
        return Err(Error::input(message).with_hint(
            "they could be one run or two; put the rows on one sheet with a `model` column, or save each as a file",
        ));
    }
    sheets.pop().ok_or_else(|| first_refusal.unwrap_or_else(|| no_results("a workbook with no sheets")))
}
