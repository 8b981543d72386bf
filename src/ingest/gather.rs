//! Reads all the files of one ingest into the stage.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use indexmap::IndexSet;

use super::options::{IngestOptions, IngestReport};
use super::read::{Context, Staged};
use super::stage::Stage;
use super::walk::{Entry, Found};
use crate::decode::input::{Input, utf8};
use crate::error::{Error, InFile, Result, Skip};
use crate::pool::Pool;

/// A file and what it held.
pub struct Gathered {
    pub entry: Entry,
    pub staged: Staged,
}

/// The staged files, and what is needed to go on with them.
pub struct Batch<'a> {
    pub stage: Stage,
    pub pool: &'a Pool,
    pub options: &'a IngestOptions,
    pub files: Vec<Gathered>,
    /// From `--tasks`.
    pub listed: Option<IndexSet<String>>,
}

/// Ends the ingest, or in a dry run notes the refusal and goes on.
pub fn refuse(error: Error, options: &IngestOptions, report: &mut IngestReport) -> Result<()> {
    if !options.dry_run {
        return Err(error);
    }
    report.refused.push(error);
    Ok(())
}

pub fn gather<'a>(
    found: Found,
    spill_folder: PathBuf,
    pool: &'a Pool,
    options: &'a IngestOptions,
    report: &mut IngestReport,
) -> Result<Batch<'a>> {
    let reading = options.for_reading()?;
    let mut entries = found.files;
    let mut seen = std::collections::HashSet::new();
    entries.retain(|entry| seen.insert(entry.full.clone()));
    report.files = entries.iter().map(|entry| entry.shown.clone()).collect();
    report.skipped.extend(found.skipped.into_iter().map(|(path, reason)| (path, reason.into())));
    // Rows stay in memory up to the size of the largest file, so that many small files do not add up to much.
    let largest = entries.iter().map(|entry| entry.size).max().unwrap_or(0);
    let stage = Stage::new(spill_folder, (largest as usize).clamp(16 << 20, 256 << 20), pool.threads());
    let listed = options.tasks.as_ref().map(|path| read_tasks(path, &stage, &reading).in_file(path)).transpose()?;
    let context = Context { stage: &stage, pool, options: &reading, paths: seen.into_iter().collect() };
    let [done, total] = &options.progress;
    total.store(entries.iter().map(|entry| entry.size).sum(), Ordering::Relaxed);
    let results = pool.map(entries.into_iter(), |entry| {
        let input = match &entry.content {
            Some(content) => Input::new(content.try_clone()?, done.clone()),
            None => Input::open(&entry.full, &stage, done.clone()),
        };
        let staged =
            input.and_then(|input| super::read::read(&entry.full, entry.named, &input, &context)).in_file(&entry.shown);
        match staged {
            Err(error) if error.skip() == Skip::Never && !options.dry_run => Err(error),
            staged => Ok((entry, staged)),
        }
    })?;
    let is_list = |entry: &Entry| {
        options.tasks.as_ref().is_some_and(|list| list.canonicalize().ok() == entry.full.canonicalize().ok())
    };
    let any_results = results.iter().any(|(_, staged)| staged.is_ok());
    let mut files = Vec::new();
    for (entry, staged) in results {
        match staged {
            Ok(staged) => files.push(Gathered { entry, staged }),
            Err(error) if error.skip() != Skip::Never && (!entry.named || is_list(&entry)) => {
                report.skipped.push((entry.shown, error.message().into()));
            }
            Err(error) if error.skip() == Skip::BesideResults && any_results => {
                report.skipped.push((entry.shown, error.message().into()))
            }
            Err(error) => refuse(error, options, report)?,
        }
    }
    if files.is_empty() && report.refused.is_empty() {
        let first = report.skipped.first().map(|(path, reason)| format!("{} was skipped: {reason}", path.display()));
        let error = Error::input("no result files were found").fix(first.unwrap_or("the folder is empty".into()));
        refuse(error, options, report)?;
    }
    for Gathered { entry, staged } in &files {
        report
            .warnings
            .extend(staged.facts.warnings.iter().map(|warning| format!("{}: {warning}", entry.shown.display())));
    }
    let batch = Batch { stage, pool, options, files, listed };
    report.warnings.extend(super::lookalikes::warnings(&batch));
    Ok(batch)
}

fn read_tasks(path: &Path, stage: &Stage, reading: &super::read::ReadOptions) -> Result<IndexSet<String>> {
    let bytes = Input::open(path, stage, Arc::default())?.document(reading.encoding)?;
    let ids: IndexSet<String> =
        utf8(&bytes, 1)?.split(['\n', '\r']).map(str::trim).filter(|id| !id.is_empty()).map(Into::into).collect();
    if ids.is_empty() {
        return Err(Error::input("the list of tasks is empty").fix("write one task id a line"));
    }
    Ok(ids)
}
