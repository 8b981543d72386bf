//! Anyone's Parquet file, as cells or as one batch.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::cell::Cell;
use super::input::{Cursor, Input};
use crate::error::{Error, Result};
use crate::model::values::{json_value, plain_column, plain_type};

/// How every Parquet file begins.
pub const PARQUET_MAGIC: &[u8] = b"PAR1";

/// An open Parquet file.
pub struct ParquetFile {
    start: Cursor,
    metadata: ArrowReaderMetadata,
}

/// A row group, which one thread reads.
pub struct RowGroup {
    index: usize,
    /// The number of its first row, from 1.
    pub first_row: u64,
    batch_rows: usize,
}

fn damaged(error: impl Display) -> Error {
    Error::unfinished(format!("the Parquet file is cut off or damaged: {error}")).with_hint("copy or write it again")
}

impl ParquetFile {
    /// Reads the file's footer.
    pub fn open(input: &Arc<Input>) -> Result<Self> {
        let start = input.cursor(0);
        let metadata = ArrowReaderMetadata::load(&start, Default::default()).map_err(damaged)?;
        Ok(Self { start, metadata })
    }

    /// The columns' names.
    pub fn names(&self) -> Vec<String> {
        self.metadata.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// Whether a column holds numbers, truth values, or texts that are not on average far longer than `bytes`.
    pub fn is_small_scalar(&self, column: usize, bytes: usize) -> bool {
        let data_type = plain_type(self.metadata.schema().field(column).data_type());
        if data_type != DataType::Utf8 {
            return data_type.is_numeric() || data_type == DataType::Boolean;
        }
        let leaves = self.metadata.parquet_schema();
        let leaf = (0..leaves.num_columns()).find(|&leaf| leaves.get_column_root_idx(leaf) == column);
        self.metadata.metadata().row_groups().iter().all(|group| {
            // A small group is mostly overhead, and costs nothing to read.
            let allowed = group.num_rows().max(1000).saturating_mul(4 * bytes as i64);
            leaf.is_some_and(|leaf| group.column(leaf).uncompressed_size() <= allowed)
        })
    }

    /// The row groups, in order.
    pub fn row_groups(&self) -> Vec<RowGroup> {
        let mut groups = Vec::new();
        let mut first_row = 1u64;
        for (index, group) in self.metadata.metadata().row_groups().iter().enumerate() {
            // Batches of about 8 MiB, however long the texts are.
            let row_bytes = (group.total_byte_size() / group.num_rows().max(1)).max(1);
            groups.push(RowGroup { index, first_row, batch_rows: ((8 << 20) / row_bytes).clamp(1, 4096) as usize });
            first_row = first_row.saturating_add(group.num_rows() as u64);
        }
        groups
    }

    /// The batches of a row group. Only the `wanted` columns are read.
    pub fn cells(&self, group: &RowGroup, wanted: &BTreeSet<usize>) -> Result<impl Iterator<Item = Result<CellBatch>>> {
        let batches = self
            .reader()
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), wanted.iter().copied()))
            .with_row_groups(vec![group.index])
            .with_batch_size(group.batch_rows)
            .build()
            .map_err(damaged)?;

        Ok(batches.map(|batch| {
            let batch = batch.map_err(damaged)?;
            let mut columns = vec![CellColumn::Unread; self.metadata.schema().fields().len()];
            for (&at, array) in wanted.iter().zip(batch.columns()) {
                columns[at] = CellColumn::new(array)?;
            }
            Ok(CellBatch { rows: batch.num_rows(), columns })
        }))
    }

    /// The whole file, in memory.
    pub fn read_all(&self) -> Result<RecordBatch> {
        let batches: Vec<RecordBatch> =
            self.reader().build().map_err(damaged)?.collect::<Result<_, _>>().map_err(damaged)?;
        Ok(concat_batches(self.metadata.schema(), &batches)?)
    }

    fn reader(&self) -> ParquetRecordBatchReaderBuilder<Cursor> {
        ParquetRecordBatchReaderBuilder::new_with_metadata(self.start.clone(), self.metadata.clone())
    }
}

/// Some rows of a Parquet file.
pub struct CellBatch {
    pub rows: usize,
    columns: Vec<CellColumn>,
}

impl CellBatch {
    /// One cell. It is null in a column that was not read.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        match &self.columns[column] {
            CellColumn::Bool(array) if array.is_valid(row) => Cell::Bool(array.value(row)),
            CellColumn::Int(array) if array.is_valid(row) => Cell::Int(array.value(row)),
            CellColumn::Float(array) if array.is_valid(row) => Cell::Float(array.value(row)),
            CellColumn::Text(array) if array.is_valid(row) => Cell::Text(array.value(row).into()),
            _ => Cell::Null,
        }
    }
}

/// A column in one of the types that a cell can have.
#[derive(Clone)]
enum CellColumn {
    Unread,
    Bool(BooleanArray),
    Int(Int64Array),
    Float(Float64Array),
    Text(StringArray),
}

impl CellColumn {
    fn new(array: &ArrayRef) -> Result<Self> {
        let cast_to = |wanted: DataType| cast(array, &wanted).map_err(|error| Error::input(error.to_string()));
        Ok(match array.data_type() {
            DataType::Boolean => Self::Bool(array.as_boolean().clone()),
            DataType::Float64 => Self::Float(array.as_primitive().clone()),
            given if given.is_integer() && *given != DataType::UInt64 => {
                Self::Int(cast_to(DataType::Int64)?.as_primitive().clone())
            }
            given if given.is_nested() => {
                let plain = plain_column(array)?;
                let as_json =
                    |row: usize| json_value(&plain, row).map(|json| (!json.is_null()).then(|| json.to_string()));
                Self::Text((0..array.len()).map(as_json).collect::<Result<_>>()?)
            }
            // Through text a float32 0.2 stays 0.2, where widening would give 0.20000000298.
            _ => Self::Text(cast_to(DataType::Utf8)?.as_string().clone()),
        })
    }
}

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
