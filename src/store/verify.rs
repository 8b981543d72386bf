//! Checks a store against itself.

use std::collections::{BTreeMap, HashSet};

use super::Store;
use crate::disk::manifest::Manifest;
use crate::disk::place::Place;
use crate::disk::snapshot::Needs;
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::sql::scope::View;
use crate::sql::session::{QueryOptions, Session};

/// What [`Store::verify`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// The runs that were checked.
    pub runs: usize,
    /// The data files that were checked.
    pub files: usize,
    /// Each fault, after the name of the run it harms, if it harms one. None means that the store is sound.
    pub problems: Vec<(Option<String>, String)>,
}

pub(crate) fn check_hash(place: &Place, name: &str, bytes: u64, sha256: &str) -> Result<()> {
    match place.size(name)? {
        None => Err(Error::damaged("the data file is missing")),
        Some(size) if size == bytes && place.copy(name, size, &mut std::io::sink())? == sha256 => Ok(()),
        Some(_) => Err(Error::damaged("the data file is damaged: it does not match its hash")),
    }
    .in_file(place.path(name))
}

fn line(error: &Error) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}

impl Store {
    /// Checks the catalog, the hash of every file, and each run's `tasks` against its `outcomes`.
    pub fn verify(&self) -> Result<Verification> {
        let View { mut snapshot, place, _hold } = self.view(&Needs::all())?;
        let mut found = Verification { runs: snapshot.runs.len(), files: snapshot.files.len(), problems: Vec::new() };
        let general = match self.is_export() {
            true => Manifest::read(&place)?.altered(&place).iter().map(line).collect(),
            false => self.folder()?.catalog()?.map_or(Ok(Vec::new()), |catalog| catalog.integrity())?,
        };
        found.problems.extend(general.into_iter().map(|problem| (None, problem)));
        let hashed = self.pool().map(snapshot.files.iter(), |(&id, file)| {
            match check_hash(&place, &file.name, file.bytes as u64, &file.sha256) {
                Err(error) if error.kind() == ErrorKind::Damaged => Ok(Some((id, line(&error)))),
                other => other.map(|()| None),
            }
        })?;
        let altered: BTreeMap<i64, String> = hashed.into_iter().flatten().collect();
        let mut harmed = BTreeMap::new();
        for part in snapshot.parts.values().flatten() {
            harmed.extend(altered.get(&part.file_id).map(|problem| ((part.run_id, part.file_id), problem)));
        }
        for (&(run_id, _), &problem) in &harmed {
            found.problems.push((snapshot.position(run_id).map(|at| snapshot.runs[at].name.clone()), problem.clone()));
        }
        let harmed: HashSet<i64> = harmed.keys().map(|&(run_id, _)| run_id).collect();
        snapshot.retain(|run| !harmed.contains(&run.id));
        let view = View { snapshot, place, _hold };
        let session = Session::new(
            self.engine.clone(),
            std::sync::Arc::new(move |_: &Needs| Ok(view.clone())),
            QueryOptions::default(),
        );
        for row in session.records("SELECT run, problem FROM _verify ORDER BY run, problem", &[])? {
            found.problems.push((Some(row.text("run").into()), row.text("problem").into()));
        }
        Ok(found)
    }
}
