//! Questions to the catalog.

use super::{checksum, damaged, is_plain_name};
use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::Row;
use rusqlite::types::{FromSql, ValueRef};
use serde::de::DeserializeOwned;

use super::Catalog;
use crate::disk::data_file::{DataFile, Part};
use crate::disk::snapshot::{Needs, Snapshot};
use crate::error::{InFile, Result};
use crate::model::run::{Identity, Run, Source};
use crate::model::tables::Kind;

fn get<T: FromSql>(value: ValueRef<'_>) -> Result<T> {
    T::column_result(value).map_err(damaged)
}

/// A column of JSON. Most are empty, which needs no parser.
fn json<T: DeserializeOwned + Default>(value: ValueRef<'_>) -> Result<T> {
    match value.as_bytes().map_err(damaged)? {
        b"{}" | b"[]" => Ok(T::default()),
        text => serde_json::from_slice(text).map_err(damaged),
    }
}

/// N columns from `first` on, after checking them against the checksum that follows. Each is fetched only once,
/// since with many runs this is most of a small query's time.
fn checked<'a, const N: usize>(row: &'a Row<'_>, first: usize, scratch: &mut Vec<u8>) -> Result<[ValueRef<'a>; N]> {
    let values = std::array::from_fn(|at| row.get_ref(first + at).unwrap_or(ValueRef::Null));
    if checksum(values.into_iter(), scratch) != row.get::<_, i64>(first + N)? {
        return Err(damaged("a row does not match its checksum"));
    }
    Ok(values)
}

impl Catalog {
    fn runs_where(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Run>> {
        let mut scratch = Vec::new();
        self.rows(&format!("SELECT * FROM runs WHERE {condition} ORDER BY id"), params, |row| {
            let [name, model, dataset, version, temperature, label, task_set, format, tags, time, suites, reported] =
                checked(row, 1, &mut scratch)?;
            Ok(Run {
                id: row.get(0)?,
                name: get(name)?,
                identity: Identity {
                    model: get(model)?,
                    dataset: get(dataset)?,
                    dataset_version: get(version)?,
                    temperature: get(temperature)?,
                    label: get(label)?,
                },
                task_set: get(task_set)?,
                format: get(format)?,
                tags: json(tags)?,
                ingested_at: get(time)?,
                suites: json(suites)?,
                reported: json(reported)?,
            })
        })
    }

    fn sources_where(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Source>> {
        self.rows(&format!("SELECT * FROM sources WHERE {condition} ORDER BY run_id, rowid"), params, |row| {
            let (run_id, path, sha256, bytes, reading, naming) = row.try_into()?;
            Ok(Source { run_id, path, sha256, bytes, reading, naming })
        })
    }

    /// Parts of one kind, in order of file and row.
    fn parts_where(&self, kind: Kind, condition: &str, value: i64) -> Result<Vec<Part>> {
        let sql = format!("SELECT * FROM parts {condition} AND kind = ?2");
        let mut scratch = Vec::new();
        let mut parts = self.rows(&sql, (value, kind as i64), |row| {
            let [_, file, first, rows, run, suite] = checked(row, 0, &mut scratch)?;
            Ok(Part {
                file_id: get(file)?,
                first_row: get(first)?,
                rows: get(rows)?,
                run_id: get(run)?,
                suite: get(suite)?,
            })
        })?;
        parts.sort_by_key(|part| (part.file_id, part.first_row));
        Ok(parts)
    }

    /// Every data file, by id.
    pub fn files(&self) -> Result<BTreeMap<i64, DataFile>> {
        let files = self.rows("SELECT * FROM files", [], |row| {
            let name: String = row.get("name")?;
            let kind = Kind::ALL.get(usize::from(row.get::<_, u8>("kind")?)).filter(|_| is_plain_name(&name));
            let file = DataFile {
                kind: *kind.ok_or_else(|| damaged("a data file has an impossible name or kind"))?,
                name,
                rows: row.get("rows")?,
                bytes: row.get("bytes")?,
                sha256: row.get("sha256")?,
                footer_bytes: row.get("footer_bytes")?,
                footer_crc: row.get("footer_crc")?,
            };
            Ok((row.get("id")?, file))
        })?;
        Ok(files.into_iter().collect())
    }

    /// Every run, as of one moment.
    pub fn snapshot(&self, needs: &Needs) -> Result<Snapshot> {
        let _moment = self.connection.unchecked_transaction().in_file(&self.path)?;
        let parts = needs.kinds.iter().map(|&kind| Ok((kind, self.parts_where(kind, "WHERE ?1", 1)?)));
        let snapshot = Snapshot {
            runs: self.runs_where("true", [])?,
            sources: needs.sources.then(|| self.sources_where("true", [])).transpose()?,
            files: if needs.kinds.is_empty() { BTreeMap::new() } else { self.files()? },
            parts: parts.collect::<Result<_>>()?,
        };
        self.checked_whole(snapshot, "")
    }

    /// Checks a snapshot of the runs that `condition` leaves. A lost part would otherwise only make a run smaller.
    fn checked_whole(&self, snapshot: Snapshot, condition: &str) -> Result<Snapshot> {
        snapshot.check().in_file(&self.path)?;
        for (kind, parts) in &snapshot.parts {
            let mut found = vec![0; snapshot.runs.len()];
            for part in parts {
                found[snapshot.position(part.run_id).unwrap_or(0)] += part.rows;
            }
            let sql = format!("SELECT {} FROM runs {condition} ORDER BY id", kind.name());
            if self.rows(&sql, [], |row| Ok(row.get::<_, i64>(0)?))? != found {
                return Err(damaged("a run has lost some of its rows").in_file(&self.path));
            }
        }
        Ok(snapshot)
    }

    /// One run's files and parts. The caller keeps writers out.
    pub fn snapshot_of(&self, run: &Run) -> Result<Snapshot> {
        let parts =
            Kind::ALL.map(|kind| Ok((kind, self.parts_where(kind, "INDEXED BY parts_run WHERE run_id = ?1", run.id)?)));
        let parts = parts.into_iter().collect::<Result<_>>()?;
        let snapshot = Snapshot { runs: vec![run.clone()], sources: None, files: self.files()?, parts };
        self.checked_whole(snapshot, &format!("WHERE id = {}", run.id))
    }

    /// The parts of one file, in order.
    pub fn parts_in(&self, kind: Kind, file_id: i64) -> Result<Vec<Part>> {
        self.parts_where(kind, "WHERE file_id = ?1", file_id)
    }

    /// The run that has this identity.
    pub fn run_with(&self, identity: &Identity) -> Result<Option<Run>> {
        let Identity { model, dataset, dataset_version, temperature, label } = identity;
        let condition = "model = ? AND dataset = ? AND dataset_version IS ? AND temperature IS ? AND label IS ?";
        Ok(self.runs_where(condition, (model, dataset, dataset_version, temperature, label))?.pop())
    }

    /// The run that these bytes went to before, from the same path with the same options.
    pub fn run_fed_by(&self, source: &Source) -> Result<Option<Run>> {
        let condition = "id IN (SELECT run_id FROM sources WHERE sha256 = ? AND naming = ?)";
        Ok(self.runs_where(condition, (&source.sha256, &source.naming))?.pop())
    }

    /// A run's input files, in the order that they came.
    pub fn sources_of(&self, run: &Run) -> Result<Vec<Source>> {
        self.sources_where("run_id = ?", [run.id])
    }

    /// The first of `names` that no run has and that is not `taken` by a run of the same change, which it then is.
    pub fn free_name(
        catalog: Option<&Self>,
        names: impl Iterator<Item = String>,
        taken: &mut HashSet<String>,
    ) -> Result<String> {
        for name in names {
            let is_stored = catalog.map_or(Ok(false), |catalog| catalog.has_name(&name))?;
            if !is_stored && taken.insert(name.clone()) {
                return Ok(name);
            }
        }
        unreachable!("a run has endless possible names")
    }

    /// Whether any run is called `name`.
    pub fn has_name(&self, name: &str) -> Result<bool> {
        Ok(!self.rows("SELECT 1 FROM runs WHERE name = ?", [name], |_| Ok(()))?.is_empty())
    }

    /// When each file in the bucket was first found to be out of use.
    pub fn retired(&self) -> Result<HashMap<String, i64>> {
        Ok(self.rows("SELECT name, at FROM retired", [], |row| Ok(row.try_into()?))?.into_iter().collect())
    }
}
