//! Copies the runs of an export or of another store into a store.

use std::collections::{HashMap, HashSet};
use std::iter;
use std::path::Path;

use super::Store;
use crate::disk::catalog::change::Change;
use crate::disk::catalog::{CATALOG_FILE, Catalog};
use crate::disk::data_file::Owner;
use crate::disk::folder::{Folder, Writing};
use crate::disk::manifest::Manifest;
use crate::disk::parts::PartReader;
use crate::disk::place::Place;
use crate::disk::snapshot::{Needs, OpenSnapshot, Snapshot};
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::merge::held::sorted_fingerprints;
use crate::ingest::options::{IngestOptions, Merge, OnConflict};
use crate::ingest::report::{IngestAction, IngestReport, IngestedRun};
use crate::model::run::Run;
use crate::model::source::Source;
use crate::model::tables::Kind;
use crate::words::quoted;

impl Store {
    /// Ingests the export or the store at `from`.
    pub(super) fn restore(&self, from: &Path, options: &IngestOptions) -> Result<IngestReport> {
        check_options(options)?;
        let other = self.open_other(from)?;
        let folder = self.folder()?;
        if options.dry_run {
            return Ok(plan(&other.snapshot, from, folder.catalog()?.as_ref(), options)?.1);
        }

        folder.create(None)?;
        let mut writing = folder.write()?;
        let (change, mut report) = plan(&other.snapshot, from, Some(&writing.catalog), options)?;
        if !change.added.is_empty() {
            report.warnings.extend(writing.change(|writing| self.copy_rows(other, writing, change))?);
        }
        Ok(report)
    }

    fn open_other(&self, path: &Path) -> Result<OpenSnapshot> {
        if path.join(CATALOG_FILE).is_file() {
            return Folder { path, access: self.access }.open_snapshot(&Needs::all());
        }
        let place = Place::at(path, self.access)?;
        let manifest = Manifest::read(&place)?;
        match manifest.altered(&place).into_iter().next() {
            Some(error) => Err(error),
            None => manifest.open(place),
        }
    }

    /// Completes a change with the rows and sources of the runs that it adds.
    fn copy_rows(&self, mut other: OpenSnapshot, writing: &Writing<'_>, change: Change) -> Result<Change> {
        let added: HashSet<i64> = change.added.iter().map(|run| run.id).collect();
        other.snapshot.retain(|run| added.contains(&provisional(run.id)));
        let snapshot = &other.snapshot;
        let reader = PartReader { place: &other.place, files: &snapshot.files };

        let writers: Vec<_> =
            Kind::ALL.into_iter().map(|kind| Ok((kind, writing.writer(kind)?))).collect::<Result<_>>()?;
        let written = self.pool().map(writers.iter(), |(kind, writer)| {
            reader.each_whole_batch(*kind, snapshot.parts(*kind)?, |part, rows| {
                writer.push(Owner { run_id: provisional(part.run_id), suite: part.suite }, rows)
            })?;
            writer.finish()
        })?;

        let sources =
            snapshot.sources()?.iter().map(|source| Source { run_id: provisional(source.run_id), ..source.clone() });
        Ok(Change { written: written.concat(), sources: sources.collect(), ..change })
    }
}

/// The id that a run of the other store has until it is committed.
fn provisional(other_id: i64) -> i64 {
    -other_id
}

fn check_options(options: &IngestOptions) -> Result<()> {
    let IngestOptions { model, dataset, label, pattern, format, batch, tags, settings, .. } = options;
    let changes_runs = [model, dataset, label, pattern, format, batch].iter().any(|option| option.is_some())
        || options.temperature.is_some()
        || options.tasks.is_some()
        || options.reshapes()
        || !(tags.is_empty() && settings.is_empty() && options.keep.is_empty());
    if changes_runs || matches!(options.merge, Merge::Append | Merge::ReplaceSuite) {
        return Err(Error::input("a store or an export is restored as it is")
            .with_hint("only `--replace`, `--on-conflict` and `--dry-run` apply; use `passk edit` afterwards"));
    }
    if options.merge == Merge::Replace && options.on_conflict != OnConflict::Refuse {
        return Err(Error::input("`--replace` settles every conflict, so `--on-conflict` has none to settle"));
    }
    Ok(())
}

/// Decides which of the other store's runs to add, and which stored runs they replace.
fn plan(
    other: &Snapshot,
    from: &Path,
    catalog: Option<&Catalog>,
    options: &IngestOptions,
) -> Result<(Change, IngestReport)> {
    let mut sources: HashMap<i64, Vec<&Source>> = HashMap::new();
    for source in other.sources()? {
        sources.entry(source.run_id).or_default().push(source);
    }

    let mut copier = Copier {
        other,
        from,
        sources,
        catalog,
        options,
        names: HashSet::new(),
        change: Change::default(),
        report: IngestReport::default(),
    };
    for run in &other.runs {
        copier.plan_run(run, options.on_conflict)?;
    }
    Ok((copier.change, copier.report))
}

struct Copier<'a> {
    other: &'a Snapshot,
    from: &'a Path,
    /// The other store's sources, by run.
    sources: HashMap<i64, Vec<&'a Source>>,
    catalog: Option<&'a Catalog>,
    options: &'a IngestOptions,
    /// The names that have been given out.
    names: HashSet<String>,
    change: Change,
    report: IngestReport,
}

impl Copier<'_> {
    fn plan_run(&mut self, run: &Run, on_conflict: OnConflict) -> Result<()> {
        let stored = self.catalog.map(|catalog| catalog.run_with(&run.identity)).transpose()?.flatten();
        let Some((catalog, stored)) = self.catalog.zip(stored) else {
            let possible = iter::once(run.name.clone()).chain(run.identity.possible_names());
            let name = Catalog::free_name(self.catalog, possible, &mut self.names)?;
            self.decide(run, name, IngestAction::Added);
            return Ok(());
        };

        if self.options.merge == Merge::Replace {
            self.change.removed.push(stored.id);
            self.decide(run, stored.name, IngestAction::Replaced);
        } else if self.has_same_rows(run, &stored, catalog)? {
            self.decide(run, stored.name, IngestAction::Unchanged);
        } else {
            self.settle_conflict(run, &stored, on_conflict)?;
        }
        Ok(())
    }

    fn has_same_rows(&self, run: &Run, stored: &Run, catalog: &Catalog) -> Result<bool> {
        let own = sorted_fingerprints(self.sources.get(&run.id).into_iter().flatten().copied());
        let same_sources = own == sorted_fingerprints(catalog.sources_of(stored)?.iter());
        Ok(same_sources && stored.suites == run.suites && stored.details == run.details)
    }

    fn settle_conflict(&mut self, run: &Run, stored: &Run, on_conflict: OnConflict) -> Result<()> {
        let reason = format!("the store already has a different run {}", quoted(&stored.name));
        let renamed = self.renamed(run);
        let is_free = || self.other.runs.iter().all(|other| other.identity != renamed.identity);
        match on_conflict {
            OnConflict::Skip => self.report.skipped.push((self.from.into(), reason)),
            OnConflict::Rename if is_free() => self.plan_run(&renamed, OnConflict::Refuse)?,
            _ => {
                let hint =
                    "`--replace` it, keep both with `--on-conflict rename`, or keep it with `--on-conflict skip`";
                let error = Error::new(ErrorKind::Conflict, reason).with_hint(hint);
                self.report.refuse(error.in_file(self.from), self.options)?;
            }
        }
        Ok(())
    }

    /// The run with the other store's name in its label. It is the same each time, so a repeat changes nothing.
    fn renamed(&self, run: &Run) -> Run {
        let whole_path = self.from.canonicalize().unwrap_or_else(|_| self.from.into());
        let names = whole_path.iter().rev().map(|name| name.to_string_lossy());
        let mut visible = names.filter(|name| !name.starts_with('.'));
        let store_name = visible.next().unwrap_or_default();

        let mut run = run.clone();
        run.identity.label = Some(match &run.identity.label {
            Some(label) => format!("{label}/{store_name}"),
            None => store_name.into(),
        });
        run.name = run.identity.possible_names().next().expect("names have no end");
        run
    }

    fn decide(&mut self, run: &Run, name: String, action: IngestAction) {
        let run = Run { id: provisional(run.id), name, ..run.clone() };
        self.report.runs.push(IngestedRun::new(&run, action, vec![self.from.into()]));
        if action != IngestAction::Unchanged {
            self.change.added.push(run);
        }
    }
}
