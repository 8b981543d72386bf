//! Data files: immutable Parquet, in a folder or a bucket. This module is their only writer.
//!
//! A file holds one table's rows for any number of runs, and names none of them: the catalog says which stretch of
//! rows is whose. Its footer lists a CRC-32 for each column chunk and the catalog has the footer's, so every byte
//! is checked as it is read. Files carry no page index and, in a store, no statistics; the catalog prunes instead.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::bucket::Bucket;
use crate::error::{Error, InFile, Result};
use crate::fault;
use crate::model::names::hex;

/// Where some files are.
#[derive(Clone, Debug)]
pub enum Place {
    Folder(PathBuf),
    Bucket(Arc<Bucket>),
}

/// A file as a listing shows it.
pub struct Listed {
    pub name: String,
    pub bytes: u64,
}

/// How to reach buckets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    pub instance_credentials: bool,
}

pub fn is_url(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(b"s3://")
}

impl Place {
    /// A folder, or `s3://bucket/prefix`.
    pub fn at(path: &Path, access: Access) -> Result<Self> {
        if is_url(path) {
            return Bucket::open(&path.to_string_lossy(), access).map(|bucket| Self::Bucket(Arc::new(bucket)));
        }
        Ok(Self::Folder(path.into()))
    }

    /// The path or URL of a file here; of the place itself for an empty name.
    pub fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Bucket(bucket) => bucket.url(name).into(),
        }
    }

    /// The file's size, if there is such a file.
    pub fn size(&self, name: &str) -> Result<Option<u64>> {
        match self {
            Self::Folder(folder) => match folder.join(name).metadata() {
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                    Ok(None)
                }
                found => found.map(|metadata| Some(metadata.len())).in_file(self.path(name)),
            },
            Self::Bucket(bucket) => bucket.size(name).in_file(self.path(name)),
        }
    }

    pub fn read(&self, name: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let local = |folder: &Path| -> io::Result<Vec<Bytes>> {
            let file = File::open(folder.join(name))?;
            let size = file.metadata()?.len();
            let read = |range: &Range<u64>| {
                if range.start > range.end || range.end > size {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                let mut bytes = vec![0; (range.end - range.start) as usize];
                file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())
            };
            ranges.iter().map(read).collect()
        };
        match self {
            Self::Folder(folder) => local(folder).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Error::damaged("the data file is missing"),
                io::ErrorKind::UnexpectedEof => Error::damaged("the data file is damaged: it is cut short"),
                _ => error.into(),
            }),
            Self::Bucket(bucket) => bucket.read(name, ranges),
        }
        .in_file(self.path(name))
    }

    /// Copies a file's first `size` bytes, and returns their hash.
    pub fn copy(&self, name: &str, size: u64, to: &mut dyn Write) -> Result<String> {
        const STEP: u64 = 8 << 20;
        let mut hash = Sha256::new();
        for start in (0..size).step_by(STEP as usize) {
            for bytes in self.read(name, std::slice::from_ref(&(start..size.min(start + STEP))))? {
                hash.update(&bytes);
                to.write_all(&bytes)?;
            }
        }
        Ok(hex(&hash.finalize()))
    }

    /// The files here. In a bucket, those in folders beneath too.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let local = |folder: &Path| -> io::Result<Vec<Listed>> {
            let listed = |entry: fs::DirEntry| Listed {
                name: entry.file_name().to_string_lossy().into(),
                bytes: entry.metadata().map_or(0, |metadata| metadata.len()),
            };
            match fs::read_dir(folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
                entries => entries?.map(|entry| entry.map(listed)).collect(),
            }
        };
        match self {
            Self::Folder(folder) => local(folder).in_file(folder),
            Self::Bucket(bucket) => bucket.list().in_file(self.path("")),
        }
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        fault::point("delete a file")?;
        match self {
            Self::Folder(folder) => fs::remove_file(folder.join(name)).map_err(Error::from),
            Self::Bucket(bucket) => bucket.delete(name),
        }
        .in_file(self.path(name))
    }

    /// Starts a file that takes its name only when it is whole.
    pub fn create(&self, name: &str) -> Result<NewFile> {
        let file = || {
            fault::point("create a file")?;
            let Self::Folder(folder) = self else { return NamedTempFile::new() };
            let ordinary = fs::Permissions::from_mode(0o666);
            tempfile::Builder::new()
                .prefix(&format!("{name}."))
                .suffix(PARTIAL)
                .permissions(ordinary)
                .tempfile_in(folder)
        };
        Ok(NewFile { file: file().in_file(self.path(name))?, place: self.clone(), name: name.into() })
    }

    /// Makes the names of finished files durable.
    pub fn sync(&self) -> Result<()> {
        fault::point("sync a folder")?;
        match self {
            Self::Folder(folder) => File::open(folder).and_then(|folder| folder.sync_all()).in_file(folder),
            Self::Bucket(_) => Ok(()),
        }
    }
}

/// How the name of an unfinished file ends.
pub const PARTIAL: &str = ".partial";

/// Dropped unfinished, it leaves nothing.
pub struct NewFile {
    file: NamedTempFile,
    place: Place,
    name: String,
}

impl NewFile {
    /// A file at any local path.
    pub fn at(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Place::Folder(folder.into()).create(&path.file_name().unwrap_or_default().to_string_lossy())
    }

    pub fn finish(self) -> Result<()> {
        let path = self.place.path(&self.name);
        let finish = || -> Result<()> {
            fault::point("sync a file")?;
            if let Place::Bucket(bucket) = &self.place {
                return bucket.upload(&self.name, self.file.as_file());
            }
            self.file.as_file().sync_all()?;
            fault::point("name a file")?;
            Ok(self.file.persist(&path).map(drop).map_err(|error| error.error)?)
        };
        finish().in_file(&path)
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = fault::point("write a file").and_then(|()| self.file.as_file().write(bytes));
        written.map_err(|error| io::Error::other(Error::from(error).in_file(self.place.path(&self.name))))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn crc(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
