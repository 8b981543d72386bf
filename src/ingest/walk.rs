//! Turns the paths of a command into files.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::error::{Error, Result};

/// A file to read.
#[derive(Clone, Debug)]
pub struct Entry {
    /// As the user would type it.
    pub shown: PathBuf,
    /// From the root, with links left as they are: their names are the ones the user chose.
    pub full: PathBuf,
    pub named: bool,
    pub size: u64,
    /// For `sources.path`.
    pub recorded: String,
    /// The bytes, where they are at no path.
    pub content: Option<Arc<File>>,
}

impl Entry {
    /// Input that has a name but no place.
    pub fn placeless(shown: &str, name: &str, content: Option<File>) -> Self {
        let (size, content) = (0, content.map(Arc::new));
        Self { shown: shown.into(), full: name.into(), named: true, size, recorded: name.into(), content }
    }
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<Entry>,
    pub skipped: Vec<(PathBuf, &'static str)>,
    folders: HashSet<PathBuf>,
}

impl Found {
    /// Adds a file, or the files under a folder. `is_store` tells a folder that passk wrote.
    pub fn add(&mut self, path: &Path, is_store: impl Fn(&Path) -> bool) -> Result<()> {
        if path == Path::new("-") {
            self.files.push(Entry::placeless("standard input", "-", None));
            return Ok(());
        }
        let metadata = path.metadata().map_err(|error| Error::input(error.to_string()).in_file(path))?;
        if !metadata.is_dir() {
            return self.push(path, true, metadata.len());
        }
        let mut walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let at = error.path().unwrap_or(path);
                    let dangling = at.is_symlink() && !at.exists();
                    if error.loop_ancestor().is_none() && !dangling {
                        return Err(Error::input(error.to_string()).in_file(at));
                    }
                    self.skipped.push((at.into(), "a link that leads nowhere, or in a loop"));
                    continue;
                }
            };
            if entry.file_type().is_file() {
                self.push(entry.path(), false, entry.metadata().map_or(0, |metadata| metadata.len()))?;
                continue;
            }
            let reason = if !entry.file_type().is_dir() {
                "not a regular file"
            } else if is_store(entry.path()) {
                "a passk store or export"
            } else if entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".") {
                // .git, and the copies in .ipynb_checkpoints.
                "a hidden folder"
            } else if !self.folders.insert(entry.path().canonicalize()?) {
                "a folder that was read under another name"
            } else {
                continue;
            };
            self.skipped.push((entry.path().into(), reason));
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
        }
        Ok(())
    }

    fn push(&mut self, path: &Path, named: bool, size: u64) -> Result<()> {
        let mut full = PathBuf::new();
        for component in std::path::absolute(path)?.components() {
            match component {
                Component::ParentDir => full = full.join("..").canonicalize()?,
                other => full.push(other),
            }
        }
        let recorded = full.to_string_lossy().into();
        self.files.push(Entry { shown: path.into(), full, named, size, recorded, content: None });
        Ok(())
    }
}
