//! xlsx workbooks.

use std::collections::BTreeMap;
use std::io::BufReader;

use calamine::{Data, Reader, Xlsx};

use super::find_header;
use super::rows::Rows;
use crate::decode::cell::Cell;
use crate::error::{Error, Result, Skip, quoted};
use crate::ingest::formats::file::ResultFile;
use crate::ingest::read::no_results;
use crate::limits;

/// The cells that hold something, by row and column.
type Sheet = BTreeMap<u32, BTreeMap<usize, Data>>;

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::input(format!("the workbook is damaged: {error}")).fix("open it and save it again, or save it as CSV")
}

pub fn read<'a>(file: &'a ResultFile<'a>) -> Result<super::Read<'a>> {
    let mut archive = file.zip()?;
    (0..archive.names()?.len())
        .try_fold(limits::DOCUMENT_BYTES, |left, at| archive.measure(at, left).map(|size| left - size))?;
    let mut workbook = Xlsx::new(BufReader::new(file.input.cursor(0))).map_err(damaged)?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let (mut tables, mut refusal) = (Vec::new(), None);
    for name in sheets.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let (mut cells, mut sheet) = (workbook.worksheet_cells_reader(&name).map_err(damaged)?, Sheet::new());
        while let Some(found) = cells.next_cell().map_err(damaged)? {
            let ((row, column), value) = (found.get_position(), Data::from(found.get_value().clone()));
            if cell(&value).name().is_some() && column < 1 << 14 {
                sheet.entry(row).or_default().insert(column as usize, value);
            }
        }
        match find_header(file, sheet.values().map(texts)) {
            Ok((header_at, layout)) => tables.push((name, sheet, header_at, layout)),
            Err(error) if error.skip() == Skip::Never => {
                return Err(error.within(format_args!("sheet {}", quoted(&name))));
            }
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    if let [first, second, ..] = &tables[..] {
        return Err(Error::input(format!("sheets {} and {} both hold results", quoted(&first.0), quoted(&second.0)))
            .fix(
                "they could be one run or two; put the rows on one sheet with a `model` column, or save each as a file",
            ));
    }
    let Some((_, sheet, header_at, layout)) = tables.pop() else {
        return Err(refusal.unwrap_or_else(|| no_results("a workbook with no sheets")));
    };
    let mut rows = Rows::new(file);
    for (&number, row) in sheet.iter().skip(header_at + 1).filter(|(_, row)| texts(row) != layout.names) {
        rows.push(&layout, u64::from(number) + 1, |column| row.get(&column).map_or(Cell::Null, cell))?;
    }
    Ok((layout, vec![rows]))
}

fn texts(row: &BTreeMap<usize, Data>) -> Vec<String> {
    let width = row.last_key_value().map_or(0, |(last, _)| last + 1);
    (0..width).map(|column| row.get(&column).and_then(|value| cell(value).text()).unwrap_or_default().into()).collect()
}

fn cell(value: &Data) -> Cell<'_> {
    match value {
        Data::Empty => Cell::Null,
        Data::Bool(value) => Cell::Bool(*value),
        Data::Int(value) => Cell::Int(*value),
        Data::Float(value) => Cell::Float(*value),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => Cell::Text(text.into()),
        Data::DateTime(time) => time.as_datetime().map_or(Cell::Null, |time| Cell::Text(time.to_string().into())),
        Data::Error(error) => Cell::Text(error.to_string().into()),
    }
}
