//! Merging small files, and deleting those that nothing needs. Clean-up deletes nothing when unsure.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::Store;
use crate::disk::catalog::change::Change;
use crate::disk::folder::Writing;
use crate::disk::place::{PARTIAL, Place};
use crate::disk::reader::each_stored;
use crate::disk::snapshot::{DataFile, Needs, Snapshot};
use crate::error::{Error, Result};
use crate::model::now;
use crate::model::tables::Kind;

/// Files are merged when this many of one size have piled up, so each row is copied only a few times.
const PILE: usize = 8;
/// A file this large costs more to read than to open.
const LARGE_ROWS: i64 = 256 << 10;
const LARGE_BYTES: i64 = 4 << 20;
/// A bucket's readers may be on other machines, where our locks do not reach.
const GRACE: Duration = Duration::from_secs(3600);

/// What [`Store::compact`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compaction {
    /// Files whose rows were written again, into fewer.
    pub merged_files: usize,
    /// Files deleted.
    pub deleted_files: usize,
    /// Their size.
    pub deleted_bytes: u64,
    /// Unneeded files that were kept for a reader, or for a bucket's grace period. A later call deletes them.
    pub waiting_files: usize,
}

impl Store {
    /// Merges small files, and deletes what removed runs and crashed writers left.
    pub fn compact(&self) -> Result<Compaction> {
        self.compact_after(GRACE)
    }

    pub(crate) fn compact_after(&self, grace: Duration) -> Result<Compaction> {
        let folder = self.folder()?;
        if folder.catalog()?.is_none() {
            return Ok(Compaction::default());
        }
        let mut writing = folder.write()?;
        let snapshot = writing.catalog.snapshot(&Needs::all())?;
        let mut live: HashMap<i64, i64> = HashMap::new();
        snapshot.parts.values().flatten().for_each(|part| *live.entry(part.file_id).or_default() += part.rows);
        let has_gaps = |id: &i64, file: &DataFile| live.get(id) != Some(&file.rows);
        let mut merged_files = 0;
        for kind in Kind::ALL {
            let worth =
                snapshot.files.iter().filter(|(id, file)| file.kind == kind && (is_small(file) || has_gaps(id, file)));
            let files: BTreeMap<i64, DataFile> = worth.map(|(id, file)| (*id, file.clone())).collect();
            if files.len() > 1 || files.iter().any(|(id, file)| has_gaps(id, file)) {
                merged_files += files.len();
                writing.merge(vec![(kind, files)])?;
            }
        }
        Ok(Compaction { merged_files, ..writing.sweep(grace, 100)? })
    }
}

fn is_small(file: &DataFile) -> bool {
    file.rows < LARGE_ROWS && file.bytes < LARGE_BYTES
}

impl Writing<'_> {
    /// Follows a change, given its result: whether it dropped a run. Trouble here is only a warning, because the
    /// change itself is committed.
    pub fn settle(&mut self, change: Result<bool>, warnings: &mut Vec<String>) -> Result<()> {
        let local = matches!(self.place, Place::Folder(_));
        let dropped = change.inspect_err(|_| drop(local.then(|| self.sweep(GRACE, 1))))?;
        let tidy = self
            .merge_piles()
            .and_then(|merged| if merged || dropped { self.sweep(GRACE, 1).map(drop) } else { Ok(()) });
        warnings
            .extend(tidy.err().map(|error| format!("the change is stored, but tidying up after it failed: {error}")));
        Ok(())
    }

    /// Merges at most one pile of each kind, so that no ingest pays for several. Returns whether it merged any.
    fn merge_piles(&mut self) -> Result<bool> {
        let mut piles: BTreeMap<(Kind, u32), BTreeMap<i64, DataFile>> = BTreeMap::new();
        for (id, file) in self.catalog.files()?.into_iter().filter(|(_, file)| is_small(file)) {
            piles.entry((file.kind, (file.rows.max(1) as u64).ilog(PILE as u64))).or_default().insert(id, file);
        }
        let mut full: Vec<_> = piles
            .into_iter()
            .filter(|(_, files)| files.len() >= PILE)
            .map(|((kind, _), files)| (kind, files))
            .collect();
        full.dedup_by_key(|(kind, _)| *kind);
        let any = !full.is_empty();
        if any { self.merge(full).map(|()| true) } else { Ok(false) }
    }

    fn merge(&mut self, piles: Vec<(Kind, BTreeMap<i64, DataFile>)>) -> Result<()> {
        let mut change = Change::default();
        for (kind, files) in piles {
            let parts = files.keys().map(|&id| self.catalog.parts_in(kind, id)).collect::<Result<Vec<_>>>()?.concat();
            if parts.iter().any(|part| part.first_row + part.rows > files[&part.file_id].rows) {
                return Err(Error::damaged("the catalog refers to rows that it does not have"));
            }
            change.superseded.extend(files.keys());
            let (snapshot, writer) =
                (Snapshot { files, parts: [(kind, parts)].into(), ..Snapshot::default() }, self.writer(kind)?);
            each_stored(&self.place, &snapshot, kind, |part, rows| writer.push((part.run_id, part.suite), rows))?;
            change.written.extend(writer.finish()?);
        }
        self.commit(&change)
    }

    /// Whether this store's writers could have made this name.
    fn is_ours(&self, name: &str) -> bool {
        let Some((file, rest)) = name.strip_prefix(&self.prefix()).and_then(|name| name.split_once(".parquet")) else {
            return false;
        };
        let named = file.split_once('-').is_some_and(|(kind, random)| {
            Kind::ALL.iter().any(|known| known.name() == kind)
                && random.len() == 16
                && random.bytes().all(|byte| byte.is_ascii_hexdigit())
        });
        named && (rest.is_empty() || rest.ends_with(PARTIAL))
    }

    /// Deletes our files that the catalog does not name, if within `tries` there is a moment with no readers.
    fn sweep(&mut self, grace: Duration, tries: usize) -> Result<Compaction> {
        let needed: HashSet<String> = self.catalog.files()?.into_values().map(|file| file.name).collect();
        let mut unneeded = self.place.list()?;
        // If a file that the catalog names is not there, the fault may be the catalog's, and one of these the file.
        let sure = unneeded.iter().filter(|file| needed.contains(&file.name)).count() == needed.len();
        unneeded.retain(|file| self.is_ours(&file.name) && !needed.contains(&file.name));
        let mut done = Compaction { waiting_files: unneeded.len(), ..Compaction::default() };
        if let Place::Bucket(_) = self.place {
            let (before, now) = (self.catalog.retired()?, now());
            let since: HashMap<String, i64> =
                unneeded.iter().map(|file| (file.name.clone(), *before.get(&file.name).unwrap_or(&now))).collect();
            unneeded.retain(|file| (now - since[&file.name]) as i128 >= grace.as_micros() as i128);
            if since != before {
                self.commit(&Change { retired: Some(since), ..Change::default() })?;
            }
        }
        for attempt in (0..tries).take_while(|_| sure && !unneeded.is_empty()) {
            std::thread::sleep(Duration::from_millis(if attempt == 0 { 0 } else { 20 }));
            // Whoever reads after this moment sees a catalog without these files, so the lock need not be kept.
            if self.exclude_readers()?.is_some() {
                unneeded.iter().try_for_each(|file| self.place.delete(&file.name))?;
                (done.deleted_files, done.deleted_bytes) =
                    (unneeded.len(), unneeded.iter().map(|file| file.bytes).sum());
                done.waiting_files -= unneeded.len();
                break;
            }
        }
        Ok(done)
    }
}
