//! Tables in Parquet, a row group to a thread.

use std::collections::BTreeSet;

use super::layout::{Extra, Layout, SHORT_BYTES};
use super::rows::{ReadTable, RowReader};
use crate::decode::columnar::{ParquetFile, RowGroup};
use crate::error::Result;
use crate::ingest::formats::file::ResultFile;

/// Reads the table. A row's number stands in for its line.
pub fn read<'a>(file: &'a ResultFile<'a>) -> Result<ReadTable<'a>> {
    let parquet = ParquetFile::open(&file.input)?;
    let layout = Layout::new(file, &parquet.names(), &[])?;
    let extras = layout
        .extra_columns()
        .filter(|&(column, extra)| extra == Extra::All || parquet.is_small_scalar(column, SHORT_BYTES));
    let wanted: BTreeSet<usize> = layout.read_columns().chain(extras.map(|(column, _)| column)).collect();

    let read_group = |reader: &mut RowReader<'a>, group: RowGroup| {
        let mut line = group.first_row;
        for batch in parquet.cells(&group, &wanted)? {
            let batch = batch?;
            for row in 0..batch.rows {
                reader.push(&layout, line, |column: usize| batch.cell(row, column))?;
                line += 1;
            }
        }
        Ok(())
    };
    let readers =
        file.context.pool.fold(parquet.row_groups().into_iter().map(Ok), || RowReader::new(file), read_group)?;
    Ok(ReadTable { layout, readers })
}
