//! The merging rules: which members make one run, and what becomes of the stored one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::reload;
use super::resolve::{Draft, Feed, Origin};
use crate::disk::catalog::Catalog;
use crate::disk::place::Place;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ingest::gather::{Batch, refuse};
use crate::ingest::naming::{Member, differences};
use crate::ingest::options::{IngestAction, IngestReport, IngestedRun, Merge};
use crate::ingest::stage::BASE_ID;
use crate::ingest::stage::row::{Key, Outcome, Sample};
use crate::ingest::stage::writer::Writer;
use crate::ingest::write::build;
use crate::model::{Identity, Run, Source, Status, Tags, names, now};

/// A run that is to be written.
pub struct Planned {
    /// All but its id, its suites and its task set, which the build gives.
    pub run: Run,
    pub sources: Vec<Source>,
    pub draft: Draft,
    pub action: IngestAction,
    pub replaces: Option<i64>,
    pub files: Vec<PathBuf>,
}

pub struct Planner<'a> {
    batch: &'a Batch<'a>,
    stored: Option<(&'a Catalog, &'a Place)>,
    report: &'a mut IngestReport,
    /// The piece that lists the tasks of `--tasks`.
    listing: Option<usize>,
    names: HashSet<String>,
    identities: HashSet<Identity>,
    unchanged: IndexMap<i64, IngestedRun>,
    planned: Vec<Planned>,
}

const WAYS_OUT: &str = "tell the runs apart with `--pattern` or `--label`; or `--replace` the stored run; \
    or `--append` the files as further samples of one run";

pub fn plan<'a>(
    batch: &'a Batch<'a>,
    members: Vec<Member>,
    stored: Option<(&'a Catalog, &'a Place)>,
    report: &'a mut IngestReport,
) -> Result<Vec<Planned>> {
    let listing = batch
        .listed
        .as_ref()
        .map(|ids| stage_tasks(batch, ids.iter(), |out| out.describe(&Tags::new())))
        .transpose()?;
    let (names, identities, unchanged, planned) = Default::default();
    let mut planner = Planner { batch, stored, report, listing, names, identities, unchanged, planned };
    let mut groups: IndexMap<Identity, Vec<Member>> = IndexMap::new();
    for member in members {
        match planner.without_stored_files(member) {
            Ok(member) => {
                member.into_iter().for_each(|member| groups.entry(member.identity.clone()).or_default().push(member))
            }
            Err(error) => refuse(error, batch.options, planner.report)?,
        }
    }
    for members in groups.into_values() {
        planner.group(members).or_else(|error| refuse(error, batch.options, planner.report))?;
    }
    let changed: HashSet<i64> = planner.planned.iter().filter_map(|planned| planned.replaces).collect();
    planner
        .report
        .runs
        .extend(planner.unchanged.into_iter().filter(|(id, _)| !changed.contains(id)).map(|(_, run)| run));
    Ok(planner.planned)
}

/// A new piece with one row for each of `ids`.
fn stage_tasks<'a>(
    batch: &Batch<'_>,
    ids: impl Iterator<Item = &'a String>,
    write: impl Fn(&mut Writer<'_>) -> Result<()>,
) -> Result<usize> {
    let (mut out, piece) = (Writer::new(&batch.stage), batch.stage.new_piece());
    out.piece(piece);
    for id in ids {
        out.task(id)?;
        write(&mut out)?;
    }
    out.finish().map(|()| piece)
}

fn fingerprints<'a>(sources: impl Iterator<Item = &'a Source>) -> Vec<(&'a str, &'a str)> {
    let mut prints: Vec<(&str, &str)> = sources.map(|source| (&*source.sha256, &*source.reading)).collect();
    prints.sort_unstable();
    prints
}

fn prints_of(member: &Member) -> Vec<(&str, &str)> {
    fingerprints(member.offers.iter().map(|offer| &offer.source))
}

impl Planner<'_> {
    fn shown(&self, member: &Member) -> Vec<PathBuf> {
        member.offers.iter().map(|offer| self.batch.files[offer.file].entry.shown.clone()).collect()
    }

    fn omits_failures(&self, member: &Member) -> bool {
        member.offers.iter().any(|offer| self.batch.files[offer.file].staged.facts.omits_failures)
    }

    fn note_unchanged(&mut self, run: &Run, files: Vec<PathBuf>) {
        let entry = self.unchanged.entry(run.id).or_insert_with(|| IngestedRun {
            run: run.name.clone(),
            action: IngestAction::Unchanged,
            format: run.format.clone(),
            files: Vec::new(),
            identity: run.identity.clone(),
            size: None,
        });
        entry.files.extend(files);
    }

    /// Leaves out the files that went into a run before, even if that run has been renamed since.
    fn without_stored_files(&mut self, mut member: Member) -> Result<Option<Member>> {
        let Some((catalog, _)) = self.stored.filter(|_| self.batch.options.merge != Merge::Replace) else {
            return Ok(Some(member));
        };
        let (mut fresh, mut fed) = (Vec::new(), None);
        for (offer, shown) in member.offers.iter().zip(self.shown(&member)) {
            match catalog.run_fed_by(&offer.source)? {
                Some(run) => self.note_unchanged(fed.insert(run), vec![shown]),
                None => fresh.push(offer.clone()),
            }
        }
        if let Some(run) = fed.filter(|_| !fresh.is_empty()) {
            if self.omits_failures(&member) {
                let message = format!(
                    "the folder has changed since run {} counted its missing reports as failures",
                    quoted(&run.name)
                );
                return Err(Error::new(ErrorKind::Conflict, message)
                    .fix("read it again with `--replace`")
                    .in_file(&member.origin));
            }
            member.identity = run.identity;
        }
        member.offers = fresh;
        Ok(Some(member).filter(|member| !member.offers.is_empty()))
    }

    /// Members with one identity: one run if they can be, else several.
    fn group(&mut self, all: Vec<Member>) -> Result<()> {
        let (mut members, mut seen) = (Vec::new(), HashSet::new());
        for member in &all {
            if seen.insert(prints_of(member)) {
                members.push(member.clone());
            } else {
                let copies = self
                    .shown(member)
                    .into_iter()
                    .map(|path| (path, "the same bytes as another file of its run".into()));
                self.report.skipped.extend(copies);
            }
        }
        if members.len() == 1 || self.batch.options.merge == Merge::Append {
            return self.run(members);
        }
        let Some(overlap) = build::overlap(self.batch, &self.draft(&members, None)?)? else { return self.run(members) };
        let origins: IndexSet<&Path> = members.iter().map(|member| &*member.origin).collect();
        if origins.len() == 1 || members.iter().any(|member| member.insisted) {
            return Err(overlap.fix(WAYS_OUT));
        }
        // By folder first, so that each folder's base and plus files stay together.
        let folders: IndexSet<&Path> = origins.iter().filter_map(|origin| origin.parent()).collect();
        let by_folder = folders.len() > 1;
        let places: Vec<&Path> = if by_folder { folders } else { origins }.into_iter().collect();
        for (place, difference) in places.iter().zip(differences(&places)) {
            let here = members.iter().filter(|member| {
                if by_folder { member.origin.parent() == Some(place) } else { member.origin == *place }
            });
            let mut here: Vec<Member> = here.cloned().collect();
            for Member { identity, .. } in here.iter_mut().filter(|_| !difference.is_empty()) {
                identity.label =
                    Some(identity.label.as_ref().map_or(difference.clone(), |label| format!("{label}/{difference}")));
            }
            self.group(here)?;
        }
        Ok(())
    }

    /// Members that are one run.
    fn run(&mut self, mut members: Vec<Member>) -> Result<()> {
        let (identity, merge) = (members[0].identity.clone(), self.batch.options.merge);
        if !self.identities.insert(identity.clone()) {
            let error = Error::new(ErrorKind::Conflict, "the label from this path is another run's already");
            return Err(error.fix(WAYS_OUT).in_file(&members[0].origin));
        }
        let (mut old, mut sources, mut kept) = (None, Vec::new(), None);
        if let Some((catalog, place)) = self.stored
            && let Some(run) = catalog.run_with(&identity)?
        {
            let had = catalog.sources_of(&run)?;
            let prints = fingerprints(had.iter());
            let all_same =
                prints == fingerprints(members.iter().flat_map(|member| &member.offers).map(|offer| &offer.source));
            let known = |member: &mut Member| match merge {
                Merge::Replace => all_same,
                _ => prints_of(member).iter().all(|print| prints.binary_search(print).is_ok()),
            };
            for member in members.extract_if(.., known).collect::<Vec<_>>() {
                self.note_unchanged(&run, self.shown(&member));
            }
            if members.is_empty() {
                return Ok(());
            }
            if merge != Merge::Replace {
                kept = Some((reload::stage(&self.batch.stage, place, &catalog.snapshot_of(&run)?)?, run.name.clone()));
                sources = had;
            }
            old = Some(run);
        }
        let mut draft = self.draft(&members, kept.clone())?;
        if kept.is_some() && merge != Merge::Append {
            build::overlap(self.batch, &draft)?.map_or(Ok(()), |overlap| Err(overlap.fix(WAYS_OUT)))?;
        }
        let files: Vec<PathBuf> = members.iter().flat_map(|member| self.shown(member)).collect();
        let warning = build::settle_plus(self.batch, &mut draft).map_err(|error| error.in_file(&files[0]))?;
        let staged =
            || members.iter().flat_map(|member| &member.offers).map(|offer| &self.batch.files[offer.file].staged);
        let name = match &old {
            Some(old) => old.name.clone(),
            None => names::run_name(&identity, None, |name| {
                Ok(!self.stored.map_or(Ok(false), |(catalog, _)| catalog.has_name(name))?
                    && self.names.insert(name.into()))
            })?,
        };
        self.report.warnings.extend(warning.map(|warning| format!("{name}: {warning}")));
        let earlier = old.as_ref().filter(|_| kept.is_some());
        let mut reported: Vec<_> = staged().flat_map(|staged| staged.facts.reported.clone()).collect();
        // A file's own score speaks of that file alone.
        let mut stated = HashSet::new();
        reported.retain(|score| kept.is_none() && members.len() == 1 && stated.insert((score.0.clone(), score.1)));
        let run = Run {
            id: 0,
            name,
            identity,
            task_set: String::new(),
            format: earlier
                .map(|old| old.format.clone())
                .or(staged().next().map(|staged| staged.format.into()))
                .unwrap_or_default(),
            tags: earlier
                .iter()
                .flat_map(|old| old.tags.clone())
                .chain(members.iter().flat_map(|member| member.tags.clone()))
                .collect(),
            ingested_at: now(),
            suites: Vec::new(),
            reported,
        };
        for offer in members.iter().flat_map(|member| &member.offers) {
            sources.push(offer.source.clone());
        }
        let action = match (&old, kept) {
            (None, _) => IngestAction::Added,
            (_, Some(_)) => IngestAction::Extended,
            (_, None) => IngestAction::Replaced,
        };
        self.planned.push(Planned { run, sources, draft, action, replaces: old.map(|old| old.id), files });
        Ok(())
    }

    /// The pieces of a run: the stored one's, each member's, and the list of tasks.
    fn draft(&self, members: &[Member], kept: Option<(usize, String)>) -> Result<Draft> {
        let feed = |piece: usize, member: usize, origin: Origin| Feed {
            piece,
            member,
            origin,
            as_plus: false,
            mixed_ids: false,
        };
        let mut feeds: Vec<Feed> = kept.into_iter().map(|(piece, name)| feed(piece, 0, Origin::Stored(name))).collect();
        let mut needs_base = false;
        for (number, member) in (1..).zip(members) {
            let first = feeds.len();
            for (offer, shown) in member.offers.iter().zip(self.shown(member)) {
                feeds.push(Feed { as_plus: member.as_plus, ..feed(offer.piece, number, Origin::File(shown)) });
                needs_base |= member.as_plus && self.batch.files[offer.file].staged.facts.needs_base;
            }
            if self.omits_failures(member) {
                let shown = self.shown(member).swap_remove(0);
                let piece = self.omitted_failures(&feeds[first..]).map_err(|error| error.in_file(&shown))?;
                feeds.push(Feed { as_plus: member.as_plus, ..feed(piece, number, Origin::File(shown)) });
            }
        }
        feeds.extend(self.listing.map(|piece| feed(piece, members.len() + 1, Origin::Listing)));
        Ok(Draft::new(&self.batch.stage, feeds, self.batch.options.merge == Merge::Append, needs_base))
    }

    /// A piece with one failed sample for each listed task that `feeds` do not name.
    fn omitted_failures(&self, feeds: &[Feed]) -> Result<usize> {
        let Some(listed) = &self.batch.listed else {
            return Err(Error::input("the file leaves out instances that failed, so read alone it would score too high").fix(
                "list the dataset's instance ids, one a line, with `--tasks FILE`. For SWE-bench Verified: python -c \"import datasets; \
                 print(*datasets.load_dataset('princeton-nlp/SWE-bench_Verified', split='test')['instance_id'], sep='\\n')\" > FILE",
            ));
        };
        let (stage, mut named) = (&self.batch.stage, HashSet::new());
        for slice in stage.slices(feeds.iter().map(|feed| feed.piece), u64::MAX)? {
            named.extend(stage.load(slice)?.rows().iter().map(|row| stage.tasks()[row.task as usize].to_string()));
        }
        let failure = Outcome::new(Status::Fail, Some("unlisted".into()));
        let omitted = listed.iter().filter(|id| !named.contains(*id));
        stage_tasks(self.batch, omitted, |out| out.verdict(BASE_ID, Key::Number(0), &failure, &Sample::UNKNOWN))
    }
}
