//! Writes one table's rows from many threads. Each thread encodes its own row groups; only the copy to the file
//! takes turns.

use std::io::Write;
use std::sync::{Arc, Mutex};

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;
use sha2::{Digest, Sha256};

use super::place::{NewFile, Place, crc};
use super::snapshot::{DataFile, Part};
use crate::error::Result;
use crate::model::FORMAT;
use crate::model::names::hex;
use crate::model::tables::Kind;
use crate::pool::lock;

pub const CHECKSUMS_KEY: &str = "passk.crc32";
pub const FORMAT_KEY: &str = "passk.format";

/// Smaller batches are gathered into one row group.
const GROUP_ROWS: usize = 64 << 10;
const GROUP_BYTES: usize = 2 << 20;
/// A store's files end here, which keeps the footer that a query must read small.
const FILE_GROUPS: usize = 128;
const FILE_BYTES: i64 = 256 << 20;

/// Whose rows a batch holds: a run, and a position in its suites.
pub type Owner = (i64, u32);

/// The rows of one row group.
type Group = Vec<(Owner, RecordBatch)>;

/// A finished file. The `file_id` of its parts is not yet known.
#[derive(Clone, Debug)]
pub struct Written {
    pub file: DataFile,
    pub parts: Vec<Part>,
}

pub enum Naming {
    /// As many files as it takes, each named by this prefix and a random part.
    Fresh(String),
    /// Exactly one, for other programs to read too.
    Export(String),
}

pub struct TableWriter {
    place: Place,
    kind: Kind,
    naming: Naming,
    schema: SchemaRef,
    factory: ArrowRowGroupWriterFactory,
    /// Batches too small for a row group, with their rows and bytes.
    waiting: Mutex<(Group, usize, usize)>,
    files: Mutex<(Option<OpenFile>, Vec<Written>)>,
}

struct OpenFile {
    /// Writes to memory, from where each row group is checksummed and copied out.
    parquet: SerializedFileWriter<Vec<u8>>,
    out: NewFile,
    hash: Sha256,
    checksums: Vec<u8>,
    written: Written,
}

/// zstd's fastest level, for every Parquet file that passk writes.
pub fn compressed() -> WriterPropertiesBuilder {
    WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()))
}

fn start(schema: &SchemaRef, naming: &Naming) -> Result<SerializedFileWriter<Vec<u8>>> {
    let statistics = if let Naming::Export(_) = naming { EnabledStatistics::Chunk } else { EnabledStatistics::None };
    let properties = compressed()
        .set_statistics_enabled(statistics)
        .set_offset_index_disabled(true)
        .set_data_page_row_count_limit(128 << 10)
        .set_data_page_size_limit(256 << 10)
        .set_write_batch_size(512)
        // Programs seldom repeat, so a dictionary of them only costs time.
        .set_column_dictionary_enabled(ColumnPath::from("code"), false)
        .set_column_statistics_enabled(ColumnPath::from("code"), EnabledStatistics::None);
    let layout = ArrowSchemaConverter::new().convert(schema)?;
    Ok(SerializedFileWriter::new(Vec::new(), layout.root_schema_ptr(), Arc::new(properties.build()))?)
}

impl TableWriter {
    pub fn new(place: &Place, kind: Kind, schema: SchemaRef, naming: Naming) -> Result<Self> {
        let factory = ArrowRowGroupWriterFactory::new(&start(&schema, &naming)?, schema.clone());
        Ok(Self {
            place: place.clone(),
            kind,
            naming,
            schema,
            factory,
            waiting: Mutex::default(),
            files: Mutex::default(),
        })
    }

    pub fn push(&self, owner: Owner, batch: RecordBatch) -> Result<()> {
        let sizes = batch.columns().iter().map(|column| {
            match column.as_any().downcast_ref::<arrow::array::StringViewArray>() {
                // A slice of views shares its buffers with the rest of its row group.
                Some(texts) => texts.total_buffer_bytes_used(),
                None => column.to_data().get_slice_memory_size().unwrap_or(0),
            }
        });
        let (rows, bytes) = (batch.num_rows(), sizes.sum::<usize>());
        if rows >= GROUP_ROWS || bytes >= GROUP_BYTES {
            return self.write_group(vec![(owner, batch)]);
        }
        let mut waiting = lock(&self.waiting);
        waiting.0.extend((rows > 0).then_some((owner, batch)));
        (waiting.1, waiting.2) = (waiting.1 + rows, waiting.2 + bytes);
        if waiting.1 < GROUP_ROWS && waiting.2 < 2 * GROUP_BYTES {
            return Ok(());
        }
        let batches = std::mem::take(&mut *waiting).0;
        drop(waiting);
        self.write_group(batches)
    }

    fn write_group(&self, batches: Group) -> Result<()> {
        let mut columns = self.factory.create_column_writers(0)?;
        for (_, batch) in &batches {
            let mut writers = columns.iter_mut();
            for (field, array) in self.schema.fields().iter().zip(batch.columns()) {
                compute_leaves(field, array)?
                    .iter()
                    .zip(&mut writers)
                    .try_for_each(|(leaf, writer)| writer.write(leaf))?;
            }
        }
        let chunks: Vec<ArrowColumnChunk> =
            columns.into_iter().map(|column| column.close()).collect::<Result<_, _>>()?;
        let mut files = lock(&self.files);
        let mut open = files.0.take().map_or_else(|| self.open(), Ok)?;
        open.append(chunks, batches.iter().map(|(owner, batch)| (*owner, batch.num_rows() as i64)))?;
        let full = open.parquet.flushed_row_groups().len() >= FILE_GROUPS || open.written.file.bytes >= FILE_BYTES;
        if full && matches!(self.naming, Naming::Fresh(_)) {
            drop(files);
            let written = open.finish()?;
            lock(&self.files).1.push(written);
        } else {
            files.0 = Some(open);
        }
        Ok(())
    }

    fn open(&self) -> Result<OpenFile> {
        let name = match &self.naming {
            Naming::Fresh(prefix) => format!("{prefix}{}-{}.parquet", self.kind.name(), random_name()),
            Naming::Export(name) => name.clone(),
        };
        let out = self.place.create(&name)?;
        let file = DataFile {
            name,
            kind: self.kind,
            rows: 0,
            bytes: 0,
            sha256: String::new(),
            footer_bytes: 0,
            footer_crc: 0,
        };
        let written = Written { file, parts: Vec::new() };
        Ok(OpenFile {
            parquet: start(&self.schema, &self.naming)?,
            out,
            hash: Sha256::new(),
            checksums: Vec::new(),
            written,
        })
    }

    /// Writes what is left and syncs each file.
    pub fn finish(&self) -> Result<Vec<Written>> {
        let batches = std::mem::take(&mut *lock(&self.waiting)).0;
        if !batches.is_empty() {
            self.write_group(batches)?;
        }
        let (mut open, mut written) = std::mem::take(&mut *lock(&self.files));
        if open.is_none() && matches!(self.naming, Naming::Export(_)) {
            open = Some(self.open()?);
        }
        written.extend(open.map(OpenFile::finish).transpose()?);
        Ok(written)
    }
}

/// 16 hex digits that no other process will choose.
pub fn random_name() -> String {
    use std::hash::BuildHasher;
    format!("{:016x}", std::hash::RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now())))
}

impl OpenFile {
    fn append(&mut self, chunks: Vec<ArrowColumnChunk>, owners: impl Iterator<Item = (Owner, i64)>) -> Result<()> {
        let mut group = self.parquet.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        let group = group.close()?;
        let offset = self.written.file.bytes as usize;
        let bytes = self.drain()?;
        for (start, length) in group.columns().iter().map(|column| column.byte_range()) {
            self.checksums.extend(crc(&bytes[start as usize - offset..][..length as usize]).to_be_bytes());
        }
        let Written { file, parts } = &mut self.written;
        for ((run_id, suite), rows) in owners {
            match parts.last_mut() {
                Some(last) if (last.run_id, last.suite) == (run_id, suite) => last.rows += rows,
                _ => parts.push(Part { file_id: 0, first_row: file.rows, rows, run_id, suite }),
            }
            file.rows += rows;
        }
        Ok(())
    }

    fn drain(&mut self) -> Result<Vec<u8>> {
        self.parquet.flush()?;
        let bytes = std::mem::take(self.parquet.inner_mut());
        self.hash.update(&bytes);
        self.out.write_all(&bytes)?;
        self.written.file.bytes += bytes.len() as i64;
        Ok(bytes)
    }

    fn finish(mut self) -> Result<Written> {
        self.drain()?;
        self.parquet.append_key_value_metadata(KeyValue::new(FORMAT_KEY.into(), FORMAT.to_string()));
        self.parquet.append_key_value_metadata(KeyValue::new(CHECKSUMS_KEY.into(), hex(&self.checksums)));
        self.parquet.finish()?;
        let footer = self.drain()?;
        let file = &mut self.written.file;
        (file.footer_bytes, file.footer_crc, file.sha256) =
            (footer.len() as i64, crc(&footer), hex(&self.hash.finalize()));
        self.out.finish().map(|()| self.written)
    }
}
