//! Parquet tables, a row group to a thread.

use std::io::{BufReader, Read as _};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::columns::Layout;
use super::rows::Rows;
use crate::decode::cell::Cell;
use crate::decode::input::Cursor;
use crate::error::{Error, Result};
use crate::ingest::formats::file::ResultFile;
use crate::model::values;

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.input.size
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.input.cursor(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.input.size {
            return Err(ParquetError::EOF("a page lies outside the file".into()));
        }
        let mut bytes = vec![0; length];
        self.input.cursor(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::input(format!("the Parquet file is cut off or damaged: {error}")).fix("copy or write it again")
}

pub fn read<'a>(file: &'a ResultFile<'a>) -> Result<super::Read<'a>> {
    let metadata = ArrowReaderMetadata::load(&file.input.cursor(0), Default::default()).map_err(damaged)?;
    let names: Vec<String> = metadata.schema().fields().iter().map(|field| field.name().clone()).collect();
    let layout = Layout::new(file, &names, &[])?;
    let mut read: Vec<usize> = layout.read_columns().collect();
    read.sort_unstable();
    read.dedup();
    let groups = metadata.metadata().row_groups().iter().enumerate().scan(1u64, |line, (index, group)| {
        let first = *line;
        *line = line.saturating_add(group.num_rows() as u64);
        // Batches of about 8 MiB, however long the texts are.
        let rows = (8 << 20) / (group.total_byte_size() / group.num_rows().max(1)).max(1);
        Some(Ok((index, first, rows.clamp(1, 4096) as usize)))
    });
    let start = || Rows::new(file);
    let states = file.context.pool.fold(groups, start, |rows, (group, mut line, batch_rows)| {
        let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(file.input.cursor(0), metadata.clone())
            .with_projection(ProjectionMask::roots(metadata.parquet_schema(), read.iter().copied()))
            .with_row_groups(vec![group])
            .with_batch_size(batch_rows);
        for batch in batches.build().map_err(damaged)? {
            let batch = batch.map_err(damaged)?;
            let mut columns: Vec<Column> = names.iter().map(|_| Column::Unread).collect();
            for (&at, array) in read.iter().zip(batch.columns()) {
                columns[at] = Column::new(array)?;
            }
            for row in 0..batch.num_rows() {
                rows.push(&layout, line, |at| columns[at].cell(row))?;
                line += 1;
            }
        }
        Ok(())
    })?;
    Ok((layout, states))
}

enum Column {
    Unread,
    Bool(BooleanArray),
    Int(Int64Array),
    Float(Float64Array),
    Text(StringArray),
}

impl Column {
    fn new(array: &ArrayRef) -> Result<Self> {
        let to = |kind: DataType| cast(array, &kind).map_err(|error| Error::input(error.to_string()));
        Ok(match array.data_type() {
            DataType::Boolean => Self::Bool(array.as_boolean().clone()),
            DataType::Float64 => Self::Float(array.as_primitive().clone()),
            kind if kind.is_integer() && *kind != DataType::UInt64 => {
                Self::Int(to(DataType::Int64)?.as_primitive().clone())
            }
            kind if kind.is_nested() => {
                let plain: ArrayRef = values::plain(array)?;
                let json =
                    |row: usize| values::json(&plain, row).map(|json| (!json.is_null()).then(|| json.to_string()));
                Self::Text((0..array.len()).map(json).collect::<Result<_>>()?)
            }
            // Through text a float32 0.2 stays 0.2, where widening would give 0.20000000298.
            _ => Self::Text(to(DataType::Utf8)?.as_string().clone()),
        })
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Bool(array) if array.is_valid(row) => Cell::Bool(array.value(row)),
            Self::Int(array) if array.is_valid(row) => Cell::Int(array.value(row)),
            Self::Float(array) if array.is_valid(row) => Cell::Float(array.value(row)),
            Self::Text(array) if array.is_valid(row) => Cell::Text(array.value(row).into()),
            _ => Cell::Null,
        }
    }
}
