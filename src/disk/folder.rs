//! A store's folder: how it comes to exist, and its two locks.
//!
//! Writers hold `write.lock` alone, from planning to commit. Readers share `read.lock` for as long as they use a
//! snapshot. Files are deleted only by a writer that has `read.lock` to itself. The system frees both on a crash.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use super::catalog::change::Change;
use super::catalog::{self, Catalog};
use super::place::{Access, Place};
use super::snapshot::{Needs, Snapshot};
use super::writer::{Naming, TableWriter, random_name};
use crate::error::{Error, InFile, Result};
use crate::fault;
use crate::model::tables::Kind;
use crate::sql::scope::View;

const READ_LOCK: &str = "read.lock";
const WRITE_LOCK: &str = "write.lock";
const NEW_CATALOG: &str = "catalog.new";
const DATA: &str = "data";

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub path: &'a Path,
    pub access: Access,
}

/// The right to change a store.
pub struct Writing<'a> {
    pub folder: Folder<'a>,
    pub catalog: Catalog,
    pub place: Place,
    _lock: File,
}

impl<'a> Folder<'a> {
    /// The catalog; none if no store has been created here yet.
    pub fn catalog(self) -> Result<Option<Catalog>> {
        let path = self.path.join(catalog::FILE);
        if !path.exists() {
            let names = match fs::read_dir(self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                Err(error) if error.kind() == ErrorKind::NotADirectory => vec![Default::default()],
                entries => entries.in_file(self.path)?.flatten().map(|entry| entry.file_name()).collect(),
            };
            let harmless = [READ_LOCK, WRITE_LOCK, NEW_CATALOG, ".DS_Store", ".gitkeep", ".gitignore", "lost+found"];
            if names.iter().all(|name| harmless.iter().any(|harmless| name == harmless)) {
                return Ok(None);
            }
            // Unless another process has just created it.
            if !path.exists() {
                let error = match names.iter().any(|name| name == DATA) && names.iter().any(|name| name == WRITE_LOCK) {
                    true => Error::damaged("the store's catalog is missing").fix("restore it from a copy"),
                    false => Error::input("this is not a passk store, and it is not an empty folder")
                        .fix("choose another with `--store`"),
                };
                return Err(error.in_file(self.path));
            }
        }
        Catalog::open(&path).map(Some)
    }

    pub fn place(self, catalog: &Catalog) -> Result<Place> {
        catalog
            .data_url
            .as_ref()
            .map_or(Ok(Place::Folder(self.path.join(DATA))), |url| Place::at(Path::new(url), self.access))
    }

    fn lock_file(self, name: &str) -> io::Result<File> {
        File::options().read(true).write(true).create(true).truncate(false).open(self.path.join(name))
    }

    /// Keeps files from being deleted. Where even the lock file cannot be opened, nobody can be deleting.
    pub fn hold(self) -> Result<Option<Arc<File>>> {
        let Ok(file) = File::open(self.path.join(READ_LOCK)).or_else(|_| self.lock_file(READ_LOCK)) else {
            return Ok(None);
        };
        file.lock_shared().in_file(self.path.join(READ_LOCK))?;
        Ok(Some(Arc::new(file)))
    }

    pub fn view(self, needs: &Needs) -> Result<View> {
        let Some(catalog) = self.catalog()? else {
            let snapshot = Snapshot { parts: Kind::ALL.map(|kind| (kind, Vec::new())).into(), ..Snapshot::default() };
            return Ok(View { snapshot, place: Place::Folder(self.path.join(DATA)), _hold: None });
        };
        let _hold = self.hold()?;
        Ok(View { snapshot: catalog.snapshot(needs)?, place: self.place(&catalog)?, _hold })
    }

    fn lock_writers(self) -> Result<File> {
        let file = self.lock_file(WRITE_LOCK).and_then(|file| file.lock().map(|()| file));
        file.map_err(|error| Error::from(error).within("the store cannot be written")).in_file(self.path)
    }

    /// Creates the store unless there is one, and says whether it did. The catalog takes its name last.
    pub fn create(self, data_url: Option<&str>) -> Result<bool> {
        if self.catalog()?.is_some() {
            return Ok(false);
        }
        let create = || -> Result<bool> {
            fault::point("create the store's folder")?;
            let existing = self.path.ancestors().position(Path::exists).unwrap_or(0);
            fs::create_dir_all(self.path)?;
            let _lock = self.lock_writers()?;
            if self.catalog()?.is_some() {
                return Ok(false);
            }
            self.lock_file(READ_LOCK)?;
            let new = self.path.join(NEW_CATALOG);
            let file = File::create(&new)?;
            fault::point("write the first catalog")?;
            Catalog::create(&new, &random_name()[..8], data_url)?;
            file.sync_all()?;
            fault::point("name the first catalog")?;
            fs::rename(&new, self.path.join(catalog::FILE))?;
            if data_url.is_none() {
                fs::create_dir(self.path.join(DATA))?;
            }
            self.path.ancestors().take(existing + 1).try_for_each(|folder| Place::Folder(folder.into()).sync())?;
            Ok(true)
        };
        create().in_file(self.path)
    }

    /// Waits for other writers. There must be a store.
    pub fn write(self) -> Result<Writing<'a>> {
        let catalog = self.catalog()?.ok_or_else(|| Error::input("there is no store here yet").in_file(self.path))?;
        let (_lock, place) = (self.lock_writers()?, self.place(&catalog)?);
        // Git and some archivers drop an empty folder.
        if let Place::Folder(data) = &place
            && !data.exists()
        {
            fs::create_dir(data).in_file(data)?;
            Place::Folder(self.path.into()).sync()?;
        }
        Ok(Writing { folder: self, catalog, place, _lock })
    }
}

impl Writing<'_> {
    /// How the names of this store's data files begin.
    pub fn prefix(&self) -> String {
        format!("{}-", self.catalog.id)
    }

    pub fn writer(&self, kind: Kind) -> Result<TableWriter> {
        TableWriter::new(&self.place, kind, kind.stored(), Naming::Fresh(self.prefix()))
    }

    /// Makes the files of `change` durable, and only then records them.
    pub fn commit(&mut self, change: &Change) -> Result<()> {
        if !change.written.is_empty() {
            self.place.sync()?;
        }
        self.catalog.commit(change)
    }

    /// Keeps readers out, if there are none now.
    pub fn exclude_readers(&self) -> Result<Option<File>> {
        let file = self.folder.lock_file(READ_LOCK)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}
