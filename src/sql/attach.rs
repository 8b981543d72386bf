//! A user's own CSV or Parquet file, as a table.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, RecordBatchReader, StringArray};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::decode::input::head;
use crate::decode::plain::Plain;
use crate::error::{Error, Result};

pub fn read(path: &Path) -> Result<RecordBatch> {
    if head(&mut File::open(path)?, 4)? == b"PAR1" {
        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?.build()?;
        let (schema, batches) = (reader.schema(), reader.collect::<Result<Vec<_>, _>>()?);
        return Ok(arrow::compute::concat_batches(&schema, &batches)?);
    }
    let table = Plain::read(path)?;
    let columns = table.header.iter().enumerate().map(|(at, name)| {
        // So that `Cost USD` needs no quotes.
        let name = name.to_lowercase().replace(' ', "_");
        let cells: Vec<Option<&str>> =
            table.rows.iter().map(|(_, row)| Some(&*row[at]).filter(|cell| !cell.is_empty())).collect();
        let column = typed(&table, &name, &cells);
        (name, column, true)
    });
    RecordBatch::try_from_iter_with_nullable(columns).map_err(|error| Error::input(error.to_string()))
}

fn typed(table: &Plain, name: &str, cells: &[Option<&str>]) -> ArrayRef {
    fn all<T, A: FromIterator<Option<T>>>(
        cells: &[Option<&str>],
        read: impl Fn(&str) -> Option<Option<T>>,
    ) -> Option<A> {
        cells.iter().map(|cell| cell.map_or(Some(None), &read)).collect()
    }
    // Names stay text so that they join the store's, and so does 007.
    let padded = |cell: &&str| cell.starts_with('0') && cell[1..].starts_with(|next: char| next.is_ascii_digit());
    if !["run", "model", "dataset", "label", "suite", "task_id"].contains(&name) && !cells.iter().flatten().any(padded)
    {
        if let Some(ints) = all::<_, Int64Array>(cells, |cell| cell.parse::<i64>().ok().map(Some)) {
            return Arc::new(ints);
        }
        if let Some(floats) = all::<_, Float64Array>(cells, |cell| table.number(cell).ok()) {
            return Arc::new(floats);
        }
        if let Some(truths) = all::<_, BooleanArray>(cells, |cell| cell.to_lowercase().parse::<bool>().ok().map(Some)) {
            return Arc::new(truths);
        }
    }
    Arc::new(cells.iter().copied().collect::<StringArray>())
}
