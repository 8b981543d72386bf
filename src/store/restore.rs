//! Copies an export's runs into a store.

use std::collections::{HashMap, HashSet};
use std::iter;

use super::Store;
use crate::disk::catalog::Catalog;
use crate::disk::catalog::change::Change;
use crate::disk::data_file::Owner;
use crate::disk::folder::Writing;
use crate::disk::manifest::Manifest;
use crate::disk::place::Place;
use crate::disk::reader::each_stored;
use crate::disk::snapshot::OpenSnapshot;
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::options::{IngestOptions, Merge};
use crate::ingest::report::{IngestAction, IngestReport, IngestedRun};
use crate::model::run::{Fingerprint, Run, Source};
use crate::model::tables::Kind;
use crate::words::quoted;

impl Store {
    /// Ingests the export in `from`.
    pub(super) fn restore(&self, from: &Place, options: &IngestOptions) -> Result<IngestReport> {
        check_options(options)?;
        let manifest = Manifest::read(from)?;
        if let Some(error) = manifest.altered(from).into_iter().next() {
            return Err(error);
        }
        let export = manifest.open(from.clone())?;

        let folder = self.folder()?;
        let mut report = IngestReport::default();
        if options.dry_run {
            plan(&export, folder.catalog()?.as_ref(), options, &mut report)?;
            return Ok(report);
        }

        folder.create(None)?;
        let mut writing = folder.write()?;
        let change = plan(&export, Some(&writing.catalog), options, &mut report)?;
        report.warnings.extend(writing.change(|writing| self.copy_rows(export, writing, change))?);
        Ok(report)
    }

    /// Completes a change with the rows and sources of the runs that it adds.
    fn copy_rows(&self, export: OpenSnapshot, writing: &Writing<'_>, change: Change) -> Result<Change> {
        let OpenSnapshot { mut snapshot, place, .. } = export;
        let added: HashSet<i64> = change.added.iter().map(|run| run.id).collect();
        snapshot.retain(|run| added.contains(&provisional(run.id)));

        let writers: Vec<_> =
            Kind::ALL.into_iter().map(|kind| Ok((kind, writing.writer(kind)?))).collect::<Result<_>>()?;
        let written = self.pool().map(writers.iter(), |(kind, writer)| {
            each_stored(&place, &snapshot.files, snapshot.parts(*kind)?, |part, rows| {
                writer.push(Owner { run_id: provisional(part.run_id), suite: part.suite }, rows)
            })?;
            writer.finish()
        })?;

        let sources =
            snapshot.sources()?.iter().map(|source| Source { run_id: provisional(source.run_id), ..source.clone() });
        Ok(Change { written: written.concat(), sources: sources.collect(), ..change })
    }
}

/// The id that a run of the export has until it is committed.
fn provisional(exported_id: i64) -> i64 {
    -exported_id
}

fn check_options(options: &IngestOptions) -> Result<()> {
    let IngestOptions { model, dataset, label, pattern, format, temperature, tags, tasks, merge, .. } = options;
    let renames =
        [model, dataset, label, pattern, format].iter().any(|option| option.is_some()) || temperature.is_some();
    if renames || !tags.is_empty() || tasks.is_some() || *merge == Merge::Append {
        return Err(Error::input("an export is restored as it is")
            .with_hint("only `--replace` and `--dry-run` apply; use `passk edit` afterwards"));
    }
    Ok(())
}

/// Decides which of the export's runs to add, and which stored runs they replace.
fn plan(
    export: &OpenSnapshot,
    catalog: Option<&Catalog>,
    options: &IngestOptions,
    report: &mut IngestReport,
) -> Result<Change> {
    let mut fingerprints: HashMap<i64, Vec<Fingerprint<'_>>> = HashMap::new();
    for source in export.snapshot.sources()? {
        fingerprints.entry(source.run_id).or_default().push(source.fingerprint());
    }

    let mut change = Change::default();
    let mut names = HashSet::new();
    for run in &export.snapshot.runs {
        let stored = catalog.map(|catalog| catalog.run_with(&run.identity)).transpose()?.flatten();
        let (action, name) = match catalog.zip(stored) {
            None => {
                let possible = iter::once(run.name.clone()).chain(run.identity.possible_names());
                (IngestAction::Added, Catalog::free_name(catalog, possible, &mut names)?)
            }
            Some((_, stored)) if options.merge == Merge::Replace => {
                change.removed.push(stored.id);
                (IngestAction::Replaced, stored.name)
            }
            Some((catalog, stored)) => {
                let own = fingerprints.remove(&run.id).unwrap_or_default();
                if stored.suites != run.suites || catalog.sources_of(&stored)?.iter().map(Source::fingerprint).ne(own) {
                    report.refuse(different_run(&stored).in_file(export.place.path("")), options)?;
                    continue;
                }
                (IngestAction::Unchanged, stored.name)
            }
        };

        let run = Run { id: provisional(run.id), name, ..run.clone() };
        report.runs.push(IngestedRun::new(&run, action, vec![export.place.path("")]));
        if action != IngestAction::Unchanged {
            change.added.push(run);
        }
    }
    Ok(change)
}

fn different_run(stored: &Run) -> Error {
    Error::new(ErrorKind::Conflict, format!("the store already has a different run {}", quoted(&stored.name)))
        .with_hint("`--replace` it, or restore into a new store")
}
