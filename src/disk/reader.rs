//! Reads stretches of a data file, checking every byte.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use bytes::{Buf, Bytes};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection, RowSelectionPolicy,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::{ChunkReader, Length};

use super::place::{Place, crc};
use super::snapshot::{DataFile, Part, Snapshot};
use super::writer::{CHECKSUMS_KEY, FORMAT_KEY};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::model::FORMAT;
use crate::model::tables::{self, Kind};

/// Consecutive rows of a batch that belong to one part: the part's position, and how many rows.
pub type Span = (usize, usize);

pub type Batches = Box<dyn Iterator<Item = Result<(RecordBatch, Vec<Span>)>> + Send>;

pub struct FileReader {
    place: Place,
    name: String,
    metadata: ArrowReaderMetadata,
    checksums: String,
    /// The first row of each row group, and the end of the last.
    starts: Vec<i64>,
}

/// What to read of one row group: each stretch's part, and its rows within the group.
pub struct GroupRead {
    group: usize,
    stretches: Vec<(usize, Range<usize>)>,
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::damaged(format!("the data file is damaged: {what}"))
}

impl FileReader {
    pub fn open(place: &Place, file: &DataFile) -> Result<Self> {
        let open = || {
            let range = file.bytes.saturating_sub(file.footer_bytes).max(0) as u64..file.bytes.max(0) as u64;
            let footer = place.read(&file.name, &[range])?.concat();
            if crc(&footer) != file.footer_crc || footer.len() < 8 {
                return Err(damaged("its footer is not the one that was written"));
            }
            let parquet =
                Arc::new(ParquetMetaDataReader::decode_metadata(&footer[..footer.len() - 8]).map_err(damaged)?);
            let mut notes = parquet.file_metadata().key_value_metadata().into_iter().flatten();
            let mut note = |key: &str| notes.find(|note| note.key == key).and_then(|note| note.value.clone());
            if note(FORMAT_KEY).and_then(|format| format.parse::<u32>().ok()).is_none_or(|format| format > FORMAT) {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "the data file has a newer format than this passk reads",
                ));
            }
            let checksums = note(CHECKSUMS_KEY).unwrap_or_default();
            // Parquet has one text type. Ask for the tables' own.
            let found = ArrowReaderMetadata::try_new(parquet.clone(), ArrowReaderOptions::new()).map_err(damaged)?;
            let table = &tables::table(file.kind.name()).schema;
            let typed = found.schema().fields().iter().map(|field| {
                let kind = table.field_with_name(field.name()).map_or(field.data_type(), Field::data_type);
                Field::new(field.name(), kind.clone(), field.is_nullable())
            });
            let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(typed.collect::<Vec<_>>())));
            let ends = parquet.row_groups().iter().scan(0, |end, group| {
                *end += group.num_rows();
                Some(*end)
            });
            let starts: Vec<i64> = [0].into_iter().chain(ends).collect();
            if starts.last() != Some(&file.rows) {
                return Err(damaged("it has not the rows that the catalog gives it"));
            }
            let metadata = ArrowReaderMetadata::try_new(parquet, options).map_err(damaged)?;
            Ok(Self { place: place.clone(), name: file.name.clone(), metadata, checksums, starts })
        };
        open().in_file(place.path(&file.name))
    }

    /// Splits stretches of the file, given in order as (part, rows), by row group.
    pub fn plan(&self, stretches: impl Iterator<Item = (usize, Range<i64>)>) -> Vec<GroupRead> {
        let mut reads: Vec<GroupRead> = Vec::new();
        for (part, rows) in stretches {
            let first = self.starts.partition_point(|&start| start <= rows.start) - 1;
            for (group, ends) in
                self.starts.windows(2).enumerate().skip(first).take_while(|(_, ends)| ends[0] < rows.end)
            {
                let within = (rows.start.max(ends[0]) - ends[0]) as usize..(rows.end.min(ends[1]) - ends[0]) as usize;
                match reads.last_mut() {
                    Some(read) if read.group == group => read.stretches.push((part, within)),
                    _ => reads.push(GroupRead { group, stretches: vec![(part, within)] }),
                }
            }
        }
        reads
    }

    /// Reads the named columns. A batch has them in the file's order.
    pub fn read(&self, read: GroupRead, columns: &[&str], batch_rows: usize) -> Result<Batches> {
        let path = self.place.path(&self.name);
        let roots = columns.iter().map(|name| self.metadata.schema().index_of(name).map_err(damaged));
        let mask =
            ProjectionMask::roots(self.metadata.parquet_schema(), roots.collect::<Result<Vec<_>>>().in_file(&path)?);
        let group = self.metadata.metadata().row_group(read.group);
        let leaves: Vec<usize> = (0..group.num_columns()).filter(|&leaf| mask.leaf_included(leaf)).collect();
        let ranges = leaves.iter().map(|&leaf| group.column(leaf).byte_range());
        let ranges: Vec<Range<u64>> = ranges.map(|(start, length)| start..start + length).collect();
        let chunks = self.place.read(&self.name, &ranges)?;
        for (leaf, chunk) in leaves.iter().zip(&chunks) {
            let at = (read.group * group.num_columns() + leaf) * 8;
            if self.checksums.get(at..at + 8) != Some(&format!("{:08x}", crc(chunk))) {
                return Err(damaged("a checksum does not match").in_file(path));
            }
        }
        let chunks = Chunks(ranges.iter().map(|range| range.start).zip(chunks).collect());
        let rows = read.stretches.iter().map(|(_, rows)| rows.clone());
        let mut batches = ParquetRecordBatchReaderBuilder::new_with_metadata(chunks, self.metadata.clone())
            .with_projection(mask)
            .with_row_groups(vec![read.group])
            .with_batch_size(batch_rows);
        if rows.clone().map(|rows| rows.len()).sum::<usize>() < group.num_rows() as usize {
            let selection = RowSelection::from_consecutive_ranges(rows, group.num_rows() as usize);
            batches = batches.with_row_selection(selection).with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        let mut left: Vec<Span> = read.stretches.into_iter().rev().map(|(part, rows)| (part, rows.len())).collect();
        Ok(Box::new(batches.build().map_err(damaged).in_file(&path)?.map(move |batch| {
            let batch = batch.map_err(damaged).in_file(&path)?;
            let (mut spans, mut wanted) = (Vec::new(), batch.num_rows());
            while wanted > 0
                && let Some((part, rows)) = left.pop()
            {
                spans.push((part, rows.min(wanted)));
                left.extend((rows > wanted).then(|| (part, rows - wanted)));
                wanted -= rows.min(wanted);
            }
            Ok((batch, spans))
        })))
    }
}

/// Calls `each` with the stored columns of every part of one kind in a snapshot, a piece at a time.
pub fn each_stored(
    place: &Place,
    snapshot: &Snapshot,
    kind: Kind,
    mut each: impl FnMut(&Part, RecordBatch) -> Result<()>,
) -> Result<()> {
    let stored: SchemaRef = kind.stored();
    let names: Vec<&str> = stored.fields().iter().map(|field| field.name().as_str()).collect();
    for parts in snapshot.parts(kind)?.chunk_by(|a, b| a.file_id == b.file_id) {
        let reader = FileReader::open(place, &snapshot.files[&parts[0].file_id])?;
        for read in reader.plan(parts.iter().map(|part| part.first_row..part.first_row + part.rows).enumerate()) {
            for next in reader.read(read, &names, 64 << 10)? {
                let (batch, spans) = next?;
                let (batch, mut at) =
                    (RecordBatch::try_new(stored.clone(), batch.columns().to_vec()).map_err(damaged)?, 0);
                for (part, rows) in spans {
                    each(&parts[part], batch.slice(at, rows))?;
                    at += rows;
                }
            }
        }
    }
    Ok(())
}

/// Column chunks in memory, by where they start in the file.
struct Chunks(Vec<(u64, Bytes)>);

impl Chunks {
    fn from(&self, start: u64) -> Result<Bytes, ParquetError> {
        let chunk = self.0.iter().find(|(at, bytes)| (*at..at + bytes.len() as u64).contains(&start));
        chunk
            .map(|(at, bytes)| bytes.slice((start - at) as usize..))
            .ok_or(ParquetError::EOF("outside its column".into()))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.last().map_or(0, |(at, bytes)| at + bytes.len() as u64)
    }
}

impl ChunkReader for Chunks {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.from(start).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length == 0 { Ok(Bytes::new()) } else { self.from(start)?.get_bytes(0, length) }
    }
}
