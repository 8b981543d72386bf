//! Result files in a bucket. They are copied to a temporary folder, where readers find each file's companions.

use std::fs;
use std::path::{Component, Path};

use tempfile::TempDir;

use crate::disk::place::{Listed, Place};
use crate::error::{Error, Result};
use crate::ingest::walk::Found;

/// Adds the object at `place`, or those beneath it. They last as long as the returned folder.
pub fn fetch(place: &Place, found: &mut Found, is_store: impl Fn(&Path) -> bool) -> Result<TempDir> {
    let (copy, url) = (TempDir::new()?, place.path(""));
    let root = copy.path().join(url.to_string_lossy().trim_start_matches("s3://"));
    let mut objects = place.list()?;
    objects.retain(|object| object.bytes > 0 || object.name.contains('.'));
    if objects.is_empty() {
        objects.extend(place.size("")?.map(|bytes| Listed { name: String::new(), bytes }));
    }
    if objects.is_empty() {
        return Err(Error::input("there is nothing at this address").in_file(url));
    }
    for Listed { name, bytes } in objects {
        let path = if name.is_empty() { root.clone() } else { root.join(&name) };
        if !path.starts_with(copy.path()) || path.components().any(|part| part == Component::ParentDir) {
            return Err(Error::input("an object's name leads out of its prefix").in_file(place.path(&name)));
        }
        fs::create_dir_all(path.parent().unwrap_or(&root))?;
        place.copy(&name, bytes, &mut fs::File::create(&path)?)?;
    }
    let (files, skipped) = (found.files.len(), found.skipped.len());
    found.add(&root, is_store)?;
    let address = |path: &Path| format!("s3://{}", path.strip_prefix(copy.path()).unwrap_or(path).display());
    for entry in &mut found.files[files..] {
        entry.recorded = address(&entry.full);
        entry.shown = entry.recorded.clone().into();
    }
    found.skipped[skipped..].iter_mut().for_each(|(path, _)| *path = address(path).into());
    Ok(copy)
}
