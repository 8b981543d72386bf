//! Copies an export's runs into a store.

use std::collections::{HashMap, HashSet};

use super::Store;
use crate::disk::catalog::Catalog;
use crate::disk::catalog::change::Change;
use crate::disk::folder::Writing;
use crate::disk::manifest::{self, Manifest};
use crate::disk::place::Place;
use crate::disk::reader::each_stored;
use crate::disk::snapshot::Snapshot;
use crate::error::{Error, ErrorKind, InFile, Result, quoted};
use crate::ingest::gather::refuse;
use crate::ingest::options::{IngestAction, IngestOptions, IngestReport, IngestedRun, Merge};
use crate::model::tables::Kind;
use crate::model::{Run, Source, names};

impl Store {
    pub(super) fn restore(&self, from: &Place, options: &IngestOptions) -> Result<IngestReport> {
        let IngestOptions { model, dataset, label, pattern, format, .. } = options;
        let renames = [model, dataset, label, pattern, format].iter().any(|option| option.is_some())
            || options.temperature.is_some();
        if renames || !options.tags.is_empty() || options.tasks.is_some() || options.merge == Merge::Append {
            return Err(Error::input("an export is restored as it is")
                .fix("only `--replace` and `--dry-run` apply; use `passk edit` afterwards"));
        }
        let manifest = Manifest::read(from)?;
        manifest.altered(from).into_iter().next().map_or(Ok(()), Err)?;
        let snapshot = manifest.snapshot().in_file(from.path(manifest::FILE))?;
        let (folder, mut report) = (self.folder()?, IngestReport::default());
        if options.dry_run {
            plan(&snapshot, folder.catalog()?.as_ref(), from, options, &mut report)?;
            return Ok(report);
        }
        folder.create(None)?;
        let mut writing = folder.write()?;
        let change = plan(&snapshot, Some(&writing.catalog), from, options, &mut report)?;
        let stored = self.copy(&mut writing, from, snapshot, change);
        writing.settle(stored, &mut report.warnings).map(|()| report)
    }

    /// Returns whether any run was dropped.
    fn copy(
        &self,
        writing: &mut Writing<'_>,
        from: &Place,
        mut snapshot: Snapshot,
        mut change: Change,
    ) -> Result<bool> {
        let added: HashSet<i64> = change.added.iter().map(|run| -run.id).collect();
        snapshot.retain(|run| added.contains(&run.id));
        let writers =
            Kind::ALL.into_iter().map(|kind| Ok((kind, writing.writer(kind)?))).collect::<Result<Vec<_>>>()?;
        let written = self.pool().map(writers.iter(), |(kind, writer)| {
            each_stored(from, &snapshot, *kind, |part, rows| writer.push((-part.run_id, part.suite), rows))?;
            writer.finish()
        })?;
        change.written = written.concat();
        change.sources =
            snapshot.sources.into_iter().map(|source| Source { run_id: -source.run_id, ..source }).collect();
        writing.commit(&change).map(|()| !change.removed.is_empty())
    }
}

fn plan(
    snapshot: &Snapshot,
    catalog: Option<&Catalog>,
    from: &Place,
    options: &IngestOptions,
    report: &mut IngestReport,
) -> Result<Change> {
    let mut sources: HashMap<i64, Vec<(&str, &str)>> = HashMap::new();
    snapshot
        .sources
        .iter()
        .for_each(|source| sources.entry(source.run_id).or_default().push((&source.sha256, &source.reading)));
    let (mut change, mut taken) = (Change::default(), HashSet::new());
    for run in &snapshot.runs {
        let old = catalog.map(|catalog| catalog.run_with(&run.identity)).transpose()?.flatten();
        let had =
            catalog.zip(old.as_ref()).map(|(catalog, old)| catalog.sources_of(old)).transpose()?.unwrap_or_default();
        let same_files = had
            .iter()
            .map(|source| (&*source.sha256, &*source.reading))
            .eq(sources.remove(&run.id).unwrap_or_default());
        let action = match &old {
            None => IngestAction::Added,
            Some(_) if options.merge == Merge::Replace => IngestAction::Replaced,
            Some(old) if same_files && old.suites == run.suites => IngestAction::Unchanged,
            Some(old) => {
                let error = Error::new(
                    ErrorKind::Conflict,
                    format!("the store already has a different run {}", quoted(&old.name)),
                );
                refuse(
                    error.fix("`--replace` it, or restore into a new store").in_file(from.path("")),
                    options,
                    report,
                )?;
                continue;
            }
        };
        let take = |name: &str| {
            Ok(!catalog.map_or(Ok(false), |catalog| catalog.has_name(name))? && taken.insert(name.to_owned()))
        };
        let name = old
            .as_ref()
            .map_or_else(|| names::run_name(&run.identity, Some(&run.name), take), |old| Ok(old.name.clone()))?;
        let run = Run { id: -run.id, name, ..run.clone() };
        let (format, identity) = (run.format.clone(), run.identity.clone());
        report.runs.push(IngestedRun {
            run: run.name.clone(),
            action,
            format,
            files: vec![from.path("")],
            identity,
            size: None,
        });
        if action != IngestAction::Unchanged {
            change.removed.extend(old.map(|old| old.id));
            change.added.push(run);
        }
    }
    Ok(change)
}
