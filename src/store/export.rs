//! Writes a snapshot as plain Parquet tables. With its manifest an export is itself a store that can be read.

use std::io::Write;
use std::path::Path;

use arrow::array::RecordBatch;
use parquet::arrow::ArrowWriter;
use sha2::{Digest, Sha256};

use super::Store;
use crate::disk::manifest::{self, Listed, UNFINISHED, file_name};
use crate::disk::place::{PARTIAL, Place};
use crate::disk::snapshot::{Needs, Part, Snapshot};
use crate::disk::writer::{Naming, TableWriter, Written, compressed};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::model::names::hex;
use crate::model::tables::{self, Kind};
use crate::model::values::plain_batch;
use crate::sql::scope::Scope;
use crate::sql::session::QueryOptions;

impl Store {
    /// Writes one snapshot as `<table>.parquet` for each table, and then `passk.json`, to a folder or to
    /// `s3://bucket/prefix`. Ingesting that restores it.
    ///
    /// The place must be empty, or hold only what an unfinished export left.
    pub fn export(&self, to: impl AsRef<Path>) -> Result<()> {
        self.export_slice(to.as_ref(), &QueryOptions::default()).map(drop)
    }

    /// Returns the number of runs.
    pub(crate) fn export_slice(&self, to: &Path, options: &QueryOptions) -> Result<usize> {
        let place = Place::at(to, self.access)?;
        let scope = self.session(options).scope(&Needs::all())?;
        prepare(&place)?;
        let mut snapshot =
            Snapshot { files: Default::default(), parts: Default::default(), ..scope.view.snapshot.clone() };
        let mut files = Vec::new();
        for table in tables::NAMES {
            let name = file_name(table);
            let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.name() == table) else {
                files.push(write_small(&place, name, &snapshot.table(table)?)?);
                continue;
            };
            for Written { file, parts } in self.write_large(&place, &scope, kind)? {
                files.push(Listed { name: name.clone(), bytes: file.bytes as u64, sha256: file.sha256.clone() });
                snapshot
                    .parts
                    .insert(kind, parts.into_iter().map(|part| Part { file_id: kind as i64, ..part }).collect());
                snapshot.files.insert(kind as i64, file);
            }
        }
        place.sync()?;
        manifest::write(&place, files, &snapshot)?;
        place.sync()?;
        place.delete(UNFINISHED).map(|()| snapshot.runs.len())
    }

    fn write_large(&self, place: &Place, scope: &Scope, kind: Kind) -> Result<Vec<Written>> {
        let (schema, pool) = (tables::table(kind.name()).schema.clone(), self.pool());
        let writer = TableWriter::new(place, kind, schema.clone(), Naming::Export(file_name(kind.name())))?;
        let parts = scope.view.snapshot.parts(kind)?;
        let scan = scope.scan(kind, parts, schema, pool.threads())?;
        pool.map(0..scan.partitions(), |partition| {
            for next in scan.read(partition, None, 64 << 10) {
                let ((batch, spans), mut at) = (next?, 0);
                for (part, rows) in spans {
                    writer.push((parts[part].run_id, parts[part].suite), batch.slice(at, rows))?;
                    at += rows;
                }
            }
            Ok(())
        })?;
        writer.finish()
    }
}

/// Makes sure that nothing but our own leftovers can be overwritten, and clears those away.
fn prepare(place: &Place) -> Result<()> {
    let names: Vec<String> = place.list()?.into_iter().map(|file| file.name).collect();
    let is_table = |name: &str| name == UNFINISHED || tables::NAMES.iter().any(|table| name == file_name(table));
    let begun = names.iter().any(|name| name == UNFINISHED);
    if let Some(name) = names.iter().find(|name| !(name.ends_with(PARTIAL) || begun && is_table(name))) {
        let what = if names.iter().any(|name| name == manifest::FILE) { "an export" } else { name };
        let error = Error::new(ErrorKind::Conflict, format!("the place is not empty: it holds {what}"));
        return Err(error.fix("export to a new folder").in_file(place.path("")));
    }
    let ours = |name: &&String| name.ends_with(PARTIAL) && (name.contains(".parquet.") || name.starts_with("passk."));
    names.iter().filter(ours).try_for_each(|name| place.delete(name))?;
    if let Place::Folder(folder) = place {
        std::fs::create_dir_all(folder).in_file(folder)?;
    }
    place.create(UNFINISHED)?.finish()
}

fn write_small(place: &Place, name: String, rows: &RecordBatch) -> Result<Listed> {
    let rows = plain_batch(rows)?;
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(compressed().build()))?;
    writer.write(&rows)?;
    let (bytes, mut file) = (writer.into_inner()?, place.create(&name)?);
    file.write_all(&bytes)?;
    file.finish().map(|()| Listed { name, bytes: bytes.len() as u64, sha256: hex(&Sha256::digest(&bytes)) })
}
