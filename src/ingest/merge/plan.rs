//! Which contributions make one run, and what becomes of the stored one.

use std::collections::HashSet;
use std::mem;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::draft::{Draft, stage_tasks};
use super::passes::{Totals, find_overlap};
use super::plus::{check_suites, settle_missing_plus};
use super::reload::stage_stored_run;
use crate::disk::catalog::Catalog;
use crate::disk::place::Place;
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::gather::Gathered;
use crate::ingest::naming::contribution::Contribution;
use crate::ingest::naming::differences::differences;
use crate::ingest::options::Merge;
use crate::ingest::report::{IngestAction, IngestReport, IngestedRun, RunSize};
use crate::ingest::stage::Stage;
use crate::ingest::stage::piece::PieceId;
use crate::model::run::{Fingerprint, Identity, Run, Source, Suite, Tags, now};
use crate::words::{counted, quoted};

const WAYS_OUT: &str = "tell the runs apart with `--pattern` or `--label`; or `--replace` the stored run; \
    or `--append` the files as further samples of one run";

/// The store that an ingest adds to. Its writers must be kept out.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub catalog: &'a Catalog,
    pub place: &'a Place,
}

/// A run that is to be written.
pub struct PlannedRun {
    /// All but its id, its suites and its task set.
    pub run: Run,
    pub sources: Vec<Source>,
    pub draft: Draft,
    /// The id of the stored run that it takes the place of.
    pub replaces: Option<i64>,
    action: IngestAction,
    files: Vec<PathBuf>,
}

impl PlannedRun {
    /// Gives the run what only its rows could tell, and reports it.
    pub fn complete(&mut self, stage: &Stage, totals: &Totals, report: &mut IngestReport) {
        let suites = self.draft.suites.iter().zip(&totals.suite_task_sets);
        self.run.suites =
            suites.map(|(&suite, tasks)| Suite { name: stage.suite_name(suite), task_set: tasks.name() }).collect();
        self.run.task_set = totals.task_set.name();

        if totals.repeats > 0 {
            let rows = counted(totals.repeats, "row");
            report.warnings.push(format!("{}: {rows} repeated with the same verdict, and counted once", self.run.name));
        }
        let size = Some(RunSize { tasks: totals.tasks, samples: totals.samples });
        report.runs.push(IngestedRun { size, ..IngestedRun::new(&self.run, self.action, self.files.clone()) });
    }
}

/// Plans the runs to write. Those that stay as they are go into the report.
pub fn plan_runs(
    gathered: &Gathered<'_>,
    contributions: Vec<Contribution>,
    target: Option<Target<'_>>,
    report: &mut IngestReport,
) -> Result<Vec<PlannedRun>> {
    let listed = gathered.listed_tasks.as_ref();
    let task_list = listed.map(|ids| stage_tasks(&gathered.stage, ids.iter(), |out| out.describe(&Tags::new())));
    let mut merger = Merger {
        gathered,
        target,
        report,
        task_list: task_list.transpose()?,
        names: HashSet::new(),
        identities: HashSet::new(),
        unchanged: IndexMap::new(),
        planned: Vec::new(),
    };

    for group in merger.group_by_identity(contributions)?.into_values() {
        if let Err(error) = merger.plan_group(group) {
            merger.report.refuse(error, gathered.options)?;
        }
    }

    // A run that some files leave alone has still changed if others add to it.
    let Merger { report, unchanged, planned, .. } = merger;
    let changed: HashSet<i64> = planned.iter().filter_map(|planned| planned.replaces).collect();
    report.runs.extend(unchanged.into_iter().filter(|(id, _)| !changed.contains(id)).map(|(_, run)| run));
    Ok(planned)
}

struct Merger<'a> {
    gathered: &'a Gathered<'a>,
    target: Option<Target<'a>>,
    report: &'a mut IngestReport,
    /// The piece that lists the tasks of `--tasks`.
    task_list: Option<PieceId>,
    /// The names and identities of the runs planned so far.
    names: HashSet<String>,
    identities: HashSet<Identity>,
    /// Stored runs that hold some of the files already, by id.
    unchanged: IndexMap<i64, IngestedRun>,
    planned: Vec<PlannedRun>,
}

/// A stored run that contributions belong to.
struct StoredRun<'a> {
    run: Run,
    sources: Vec<Source>,
    target: Target<'a>,
}

fn sorted_fingerprints<'a>(sources: impl Iterator<Item = &'a Source>) -> Vec<Fingerprint<'a>> {
    let mut fingerprints: Vec<_> = sources.map(Source::fingerprint).collect();
    fingerprints.sort_unstable();
    fingerprints
}

impl<'a> Merger<'a> {
    fn mode(&self) -> Merge {
        self.gathered.options.merge
    }

    fn group_by_identity(&mut self, contributions: Vec<Contribution>) -> Result<IndexMap<Identity, Vec<Contribution>>> {
        let mut groups: IndexMap<Identity, Vec<Contribution>> = IndexMap::new();
        for mut contribution in contributions {
            match self.drop_files_ingested_before(&mut contribution) {
                Err(error) => self.report.refuse(error, self.gathered.options)?,
                Ok(()) if contribution.pieces.is_empty() => {}
                Ok(()) => groups.entry(contribution.identity.clone()).or_default().push(contribution),
            }
        }
        Ok(groups)
    }

    /// Leaves out the files that went into a run before. The rest of their folder follows them there, even if that
    /// run has been renamed since.
    fn drop_files_ingested_before(&mut self, contribution: &mut Contribution) -> Result<()> {
        let Some(target) = self.target.filter(|_| self.mode() != Merge::Replace) else { return Ok(()) };
        let omits_failures = contribution.omits_failures(self.gathered);
        let mut holder = None;
        for piece in mem::take(&mut contribution.pieces) {
            match target.catalog.run_fed_by(&piece.source)? {
                Some(run) => {
                    self.note_unchanged(holder.insert(run), vec![self.gathered.files[piece.file].entry.shown.clone()])
                }
                None => contribution.pieces.push(piece),
            }
        }

        let Some(run) = holder.filter(|_| !contribution.pieces.is_empty()) else { return Ok(()) };
        if omits_failures {
            let message = format!(
                "the folder has changed since run {} counted its missing reports as failures",
                quoted(&run.name)
            );
            let error = Error::new(ErrorKind::Conflict, message).with_hint("read it again with `--replace`");
            return Err(error.in_file(&contribution.origin));
        }
        contribution.identity = run.identity;
        Ok(())
    }

    fn note_unchanged(&mut self, run: &Run, files: Vec<PathBuf>) {
        let new = || IngestedRun::new(run, IngestAction::Unchanged, Vec::new());
        self.unchanged.entry(run.id).or_insert_with(new).files.extend(files);
    }

    /// Plans contributions with one identity: as one run if they can be, or else as several.
    fn plan_group(&mut self, group: Vec<Contribution>) -> Result<()> {
        let group = self.without_copies(&group);
        if group.len() == 1 || self.mode() == Merge::Append {
            return self.plan_run(group);
        }
        let draft = Draft::new(self.gathered, &group, None, self.task_list)?;
        let Some(overlap) = find_overlap(self.gathered, &draft)? else { return self.plan_run(group) };

        // Paths can tell runs apart only if they differ, and the user has not said that it is one run.
        let has_one_origin = group.iter().all(|contribution| contribution.origin == group[0].origin);
        if has_one_origin || group.iter().any(|contribution| contribution.model_was_given) {
            return Err(overlap.with_hint(WAYS_OUT));
        }
        label_by_path(group).into_iter().try_for_each(|smaller| self.plan_group(smaller))
    }

    fn without_copies(&mut self, group: &[Contribution]) -> Vec<Contribution> {
        let mut seen = HashSet::new();
        let (originals, copies): (Vec<_>, Vec<_>) =
            group.iter().partition(|contribution| seen.insert(sorted_fingerprints(contribution.sources())));
        for path in copies.into_iter().flat_map(|copy| copy.shown_paths(self.gathered)) {
            self.report.skipped.push((path, "the same bytes as another file of its run".into()));
        }
        originals.into_iter().cloned().collect()
    }

    /// Plans contributions that are one run.
    fn plan_run(&mut self, mut contributions: Vec<Contribution>) -> Result<()> {
        let first = &contributions[0];
        if !self.identities.insert(first.identity.clone()) {
            let error = Error::new(ErrorKind::Conflict, "the label from this path is another run's already");
            return Err(error.with_hint(WAYS_OUT).in_file(&first.origin));
        }

        let stored = self.stored_run(&first.identity)?;
        if let Some(stored) = &stored {
            self.drop_held_contributions(&mut contributions, stored);
        }
        if contributions.is_empty() {
            return Ok(());
        }

        let extended = stored.as_ref().filter(|_| self.mode() != Merge::Replace);
        let mut draft = self.checked_draft(&contributions, extended)?;
        let warning = settle_missing_plus(self.gathered, &mut draft)?;

        let name = match &stored {
            Some(stored) => stored.run.name.clone(),
            None => {
                let catalog = self.target.map(|target| target.catalog);
                Catalog::free_name(catalog, contributions[0].identity.possible_names(), &mut self.names)?
            }
        };
        self.report.warnings.extend(warning.map(|warning| format!("{name}: {warning}")));

        let held_sources = extended.into_iter().flat_map(|stored| &stored.sources);
        self.planned.push(PlannedRun {
            run: self.describe_run(name, &contributions, extended.map(|stored| &stored.run)),
            sources: held_sources.chain(contributions.iter().flat_map(Contribution::sources)).cloned().collect(),
            draft,
            replaces: stored.as_ref().map(|stored| stored.run.id),
            action: match (&stored, extended) {
                (None, _) => IngestAction::Added,
                (Some(_), Some(_)) => IngestAction::Extended,
                (Some(_), None) => IngestAction::Replaced,
            },
            files: contributions.iter().flat_map(|contribution| contribution.shown_paths(self.gathered)).collect(),
        });
        Ok(())
    }

    fn stored_run(&self, identity: &Identity) -> Result<Option<StoredRun<'a>>> {
        let Some(target) = self.target else { return Ok(None) };
        let Some(run) = target.catalog.run_with(identity)? else { return Ok(None) };
        Ok(Some(StoredRun { sources: target.catalog.sources_of(&run)?, run, target }))
    }

    /// Leaves out what the stored run holds already, from any path. A replacement is left out only as a whole.
    fn drop_held_contributions(&mut self, contributions: &mut Vec<Contribution>, stored: &StoredRun<'_>) {
        let held = sorted_fingerprints(stored.sources.iter());
        let is_same_run = held == sorted_fingerprints(contributions.iter().flat_map(Contribution::sources));
        let mode = self.mode();
        let is_held = |contribution: &mut Contribution| match mode {
            Merge::Replace => is_same_run,
            _ => contribution.sources().all(|source| held.binary_search(&source.fingerprint()).is_ok()),
        };
        for contribution in contributions.extract_if(.., is_held) {
            self.note_unchanged(&stored.run, contribution.shown_paths(self.gathered));
        }
    }

    /// The draft of the contributions and the run that they extend, unless they do not go together.
    fn checked_draft(&self, contributions: &[Contribution], extended: Option<&StoredRun<'_>>) -> Result<Draft> {
        let reload = |stored: &StoredRun<'_>| {
            stage_stored_run(
                &self.gathered.stage,
                stored.target.place,
                &stored.target.catalog.snapshot_of(&stored.run)?,
            )
        };
        let stored = extended.map(reload).transpose()?;
        let draft = Draft::new(self.gathered, contributions, stored.as_ref(), self.task_list)?;
        if stored.is_some()
            && !draft.append
            && let Some(overlap) = find_overlap(self.gathered, &draft)?
        {
            return Err(overlap.with_hint(WAYS_OUT));
        }
        check_suites(&draft)?;
        Ok(draft)
    }

    /// The catalog's row for the run, as far as it is known before the rows are resolved.
    fn describe_run(&self, name: String, contributions: &[Contribution], extended: Option<&Run>) -> Run {
        let first = &contributions[0];
        let mut tags = extended.map(|run| run.tags.clone()).unwrap_or_default();
        tags.extend(contributions.iter().flat_map(|contribution| contribution.tags.clone()));

        // A file's own score speaks of that file alone.
        let mut reported = Vec::new();
        if extended.is_none() && contributions.len() == 1 {
            let mut seen = HashSet::new();
            let stated = first.files(self.gathered).flat_map(|file| &file.staged.facts.reported);
            reported.extend(stated.filter(|score| seen.insert((&score.suite, score.k))).cloned());
        }

        let own_format = self.gathered.files[first.pieces[0].file].staged.format;
        Run {
            id: 0,
            name,
            identity: first.identity.clone(),
            task_set: String::new(),
            format: extended.map_or(own_format, |run| &run.format).into(),
            tags,
            ingested_at: now(),
            suites: Vec::new(),
            reported,
        }
    }
}

/// Splits contributions by where they are, and labels each group by the part of its path that differs.
fn label_by_path(contributions: Vec<Contribution>) -> Vec<Vec<Contribution>> {
    // By folder first, so that each folder's base and plus files stay together.
    let by_folder = contributions.iter().any(|other| other.origin.parent() != contributions[0].origin.parent());
    let mut groups: IndexMap<PathBuf, Vec<Contribution>> = IndexMap::new();
    for contribution in contributions {
        let place = contribution.origin.parent().filter(|_| by_folder).unwrap_or(&contribution.origin);
        groups.entry(place.into()).or_default().push(contribution);
    }

    let differences = differences(&groups.keys().map(PathBuf::as_path).collect::<Vec<_>>());
    for (group, difference) in groups.values_mut().zip(differences).filter(|(_, difference)| !difference.is_empty()) {
        for Contribution { identity, .. } in group {
            identity.label =
                Some(identity.label.as_ref().map_or(difference.clone(), |label| format!("{label}/{difference}")));
        }
    }
    groups.into_values().collect()
}
