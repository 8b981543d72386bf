//! One ingest, as one transaction.

use std::path::{Path, PathBuf};

use arrow::array::RecordBatchReader;
use parquet::arrow::ArrowWriter;

use super::{Store, remote};
use crate::disk::catalog::change::Change;
use crate::disk::folder::Writing;
use crate::disk::place::{Place, is_url};
use crate::disk::{catalog, manifest};
use crate::error::{Error, Result};
use crate::ingest::gather::{Batch, gather, refuse};
use crate::ingest::merge::plan::{Planned, plan};
use crate::ingest::naming;
use crate::ingest::options::{IngestOptions, IngestReport};
use crate::ingest::walk::{Entry, Found};
use crate::ingest::write::build;
use crate::model::Source;
use crate::model::tables::Kind;

impl Store {
    /// Reads result files into the store: all of them, or on any error none.
    ///
    /// A path is a file, a folder, `-` for standard input, or `s3://bucket/prefix`. A folder that holds an export
    /// is restored.
    pub fn ingest<P: AsRef<Path>>(
        &self,
        paths: impl IntoIterator<Item = P>,
        options: &IngestOptions,
    ) -> Result<IngestReport> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let (mut found, mut report, mut copies) = (Found::default(), IngestReport::default(), Vec::new());
        let is_ours = |folder: &Path| [catalog::FILE, manifest::FILE].iter().any(|name| folder.join(name).is_file());
        self.folder()?;
        for path in &paths {
            let place = Place::at(path, self.access)?;
            if path != Path::new("-") && place.size(manifest::FILE)?.is_some() {
                if paths.len() > 1 {
                    return Err(Error::input("an export is restored on its own")
                        .fix("ingest it in a separate command")
                        .in_file(path));
                }
                return self.restore(&place, options);
            }
            if !is_url(path) && manifest::is_unfinished(path) {
                let error = Error::input("this export is unfinished: it has no passk.json").fix("export it again");
                return Err(error.in_file(path));
            }
            let added = match is_url(path) {
                true => remote::fetch(&place, &mut found, is_ours).map(|copy| copies.push(copy)),
                false => found.add(path, is_ours),
            };
            added.or_else(|error| refuse(error, options, &mut report))?;
        }
        self.ingest_found(found, options, report)
    }

    /// Reads a table in memory, as if it were a Parquet file.
    pub fn ingest_batches(&self, batches: impl RecordBatchReader, options: &IngestOptions) -> Result<IngestReport> {
        let properties = crate::disk::writer::compressed().build();
        let mut writer = ArrowWriter::try_new(tempfile::tempfile()?, batches.schema(), Some(properties))?;
        for batch in batches {
            writer.write(&batch?)?;
        }
        let mut found = Found::default();
        found.files.push(Entry::placeless("the table", "table", Some(writer.into_inner()?)));
        self.ingest_found(found, options, IngestReport::default())
    }

    pub(crate) fn ingest_found(
        &self,
        found: Found,
        options: &IngestOptions,
        mut report: IngestReport,
    ) -> Result<IngestReport> {
        let (folder, pool) = (self.folder()?, self.pool());
        let near = self.path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&self.path);
        let batch = gather(found, near.into(), &pool, options, &mut report)?;
        let members = naming::members(&batch, &mut report)?;
        let catalog = folder.catalog()?;
        if options.dry_run {
            // Writers are kept out while the plan is made, where this user may do that.
            let _still = catalog.as_ref().map(|_| folder.write());
            let place = catalog.as_ref().map(|catalog| folder.place(catalog)).transpose()?;
            for mut planned in plan(&batch, members, catalog.as_ref().zip(place.as_ref()), &mut report)? {
                match build::pass(&batch, &[&planned.draft], None) {
                    Ok(totals) => build::complete(&batch.stage, &mut planned, &totals[0], &mut report),
                    Err(error) => report.refused.push(error),
                }
            }
            return Ok(report);
        }
        if catalog.is_none() {
            // Input that is refused must not leave even an empty store.
            let planned = plan(&batch, members.clone(), None, &mut IngestReport::default())?;
            build::pass(
                &batch,
                &planned.iter().map(|planned| &planned.draft).filter(|draft| draft.can_fail).collect::<Vec<_>>(),
                None,
            )?;
            folder.create(None)?;
        }
        let mut writing = folder.write()?;
        let planned = plan(&batch, members, Some((&writing.catalog, &writing.place)), &mut report)?;
        if !planned.is_empty() {
            let stored = store(&mut writing, &batch, planned, &mut report);
            writing.settle(stored, &mut report.warnings)?;
        }
        Ok(report)
    }
}

/// Returns whether any run was dropped.
fn store(
    writing: &mut Writing<'_>,
    batch: &Batch<'_>,
    planned: Vec<Planned>,
    report: &mut IngestReport,
) -> Result<bool> {
    let writers = Kind::ALL.into_iter().map(|kind| writing.writer(kind)).collect::<Result<Vec<_>>>()?;
    let totals = build::pass(batch, &planned.iter().map(|planned| &planned.draft).collect::<Vec<_>>(), Some(&writers))?;
    let mut change =
        Change { written: batch.pool.map(writers.iter(), |writer| writer.finish())?.concat(), ..Change::default() };
    for ((mut planned, totals), number) in planned.into_iter().zip(totals).zip(1..) {
        build::complete(&batch.stage, &mut planned, &totals, report);
        planned.run.id = -number;
        change.removed.extend(planned.replaces);
        change.sources.extend(planned.sources.into_iter().map(|source| Source { run_id: -number, ..source }));
        change.added.push(planned.run);
    }
    writing.commit(&change).map(|()| !change.removed.is_empty())
}
