//! `passk.json`: the catalog of an export.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::catalog::newer;
use super::place::Place;
use super::snapshot::Snapshot;
use crate::error::{Error, InFile, Result};
use crate::limits;
use crate::model::FORMAT;
use crate::model::names::{self, hex};
use crate::model::tables::{self, Kind};

pub const FILE: &str = "passk.json";

/// An empty file that is there while an export is being written. It marks the tables beside it as ours to overwrite.
pub const UNFINISHED: &str = "passk.unfinished";

#[derive(Deserialize, Serialize)]
pub struct Manifest {
    format: u32,
    pub files: Vec<Listed>,
    /// Of `catalog`, as compact JSON.
    catalog_sha256: String,
    catalog: Value,
}

#[derive(Deserialize, Serialize)]
pub struct Listed {
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
}

pub fn file_name(table: &str) -> String {
    format!("{table}.parquet")
}

/// Whether a folder has an export's tables, which would mislead if they were read as plain Parquet files.
pub fn is_unfinished(folder: &Path) -> bool {
    folder.join(UNFINISHED).exists() || ["runs", "sources"].iter().all(|table| folder.join(file_name(table)).is_file())
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::damaged(format!("the export is damaged: {what}")).fix("copy or export it again")
}

pub fn write(place: &Place, files: Vec<Listed>, snapshot: &Snapshot) -> Result<()> {
    let catalog = serde_json::json!(snapshot);
    let manifest =
        Manifest { format: FORMAT, files, catalog_sha256: hex(&Sha256::digest(catalog.to_string())), catalog };
    let mut file = place.create(FILE)?;
    file.write_all(format!("{}\n", serde_json::json!(manifest)).as_bytes())?;
    file.finish()
}

impl Manifest {
    pub fn read(place: &Place) -> Result<Self> {
        let read = || {
            let size = place
                .size(FILE)?
                .ok_or_else(|| Error::input("there is no export here").fix("`passk export` writes one"))?;
            if size > limits::DOCUMENT_BYTES {
                return Err(limits::large_document());
            }
            let mut bytes = Vec::new();
            place.copy(FILE, size, &mut bytes)?;
            let json: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
            if let Some(format) = json["format"].as_i64().filter(|&format| format > FORMAT.into()) {
                return Err(newer(format));
            }
            let manifest: Self = serde_json::from_value(json).map_err(damaged)?;
            // The names are fixed, so that no manifest can point at another file.
            if !manifest.files.iter().map(|file| file.name.clone()).eq(tables::NAMES.map(file_name)) {
                return Err(damaged("it lists other files than its own tables"));
            }
            if hex(&Sha256::digest(manifest.catalog.to_string())) != manifest.catalog_sha256 {
                return Err(damaged("its catalog does not match its hash"));
            }
            Ok(manifest)
        };
        read().in_file(place.path(FILE))
    }

    /// Each file that does not match its hash.
    pub fn altered(&self, place: &Place) -> Vec<Error> {
        let check = |file: &Listed| crate::store::verify::check_hash(place, &file.name, file.bytes, &file.sha256);
        self.files.iter().filter_map(|file| check(file).err()).collect()
    }

    pub fn snapshot(self) -> Result<Snapshot> {
        let snapshot: Snapshot = serde_json::from_value(self.catalog).map_err(damaged)?;
        if snapshot.files.values().any(|file| file.name != file_name(file.kind.name()))
            || !snapshot.parts.keys().eq(&Kind::ALL)
        {
            return Err(damaged("it names other files than its own tables"));
        }
        for temperature in snapshot.runs.iter().filter_map(|run| run.identity.temperature) {
            names::temperature(temperature)?;
        }
        snapshot.check().map(|()| snapshot)
    }
}

pub fn read(place: &Place) -> Result<Snapshot> {
    Manifest::read(place)?.snapshot().in_file(place.path(FILE))
}
