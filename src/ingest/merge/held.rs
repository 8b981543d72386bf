//! What a stored run holds of some files already, so that nothing is counted twice.

use std::mem;

use super::draft::DraftPiece;
use super::growth::Beginnings;
use crate::disk::catalog::Catalog;
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::gather::Gathered;
use crate::ingest::naming::contribution::{Contribution, FilePiece};
use crate::ingest::options::Merge;
use crate::ingest::stage::Stage;
use crate::model::run::Run;
use crate::model::source::{Fingerprint, Source};
use crate::words::quoted;

/// A stored run that contributions belong to.
pub struct Holder {
    pub run: Run,
    pub sources: Vec<Source>,
}

/// Compares the files of one ingest with the sources in the catalog.
pub struct Held<'a> {
    gathered: &'a Gathered<'a>,
    beginnings: Beginnings<'a>,
}

/// The sources' fingerprints, in order.
pub fn sorted_fingerprints<'a>(sources: impl Iterator<Item = &'a Source>) -> Vec<Fingerprint<'a>> {
    let mut fingerprints: Vec<_> = sources.map(Source::fingerprint).collect();
    fingerprints.sort_unstable();
    fingerprints
}

impl<'a> Held<'a> {
    /// For the files of one ingest.
    pub fn new(gathered: &'a Gathered<'a>) -> Self {
        Self { gathered, beginnings: Beginnings::new(gathered) }
    }

    /// Whether equal bytes at two paths are two results. Workers that write side by side can begin alike.
    pub fn goes_by_path(&self) -> bool {
        self.gathered.options.batch.is_some()
            || (self.gathered.is_watching && self.gathered.options.mode() == Merge::Append)
    }

    /// What was read from the piece's path with the same options, if the file is still that or has grown from it.
    pub fn earlier_reading(&mut self, catalog: &Catalog, piece: &FilePiece) -> Result<Option<Source>> {
        let earlier = catalog.sources_named_like(&piece.source)?;
        if let Some(same) = earlier.iter().rfind(|source| source.sha256 == piece.source.sha256) {
            return Ok(Some(same.clone()));
        }
        Ok(self.beginnings.among(piece, earlier.iter())?.pop().cloned())
    }

    /// Takes out the contributions that the run holds already, from any path, and returns them.
    /// `replaced_suites` are those that the contributions replace, if they do.
    pub fn take_held(
        &self,
        contributions: &mut Vec<Contribution>,
        holder: &Holder,
        replaced_suites: &[String],
    ) -> Vec<Contribution> {
        let options = self.gathered.options;
        if options.batch.is_some() {
            let is_held = holder.sources.iter().any(|source| source.details.batch == options.batch);
            return if is_held { mem::take(contributions) } else { Vec::new() };
        }

        // The same samples can get other verdicts, as once a missing module has been installed.
        let mut files = contributions.iter().flat_map(|contribution| contribution.files(self.gathered));
        if matches!(options.mode(), Merge::Replace | Merge::ReplaceSuite)
            && files.any(|file| file.entry.graded.is_some())
        {
            return Vec::new();
        }
        drop(files);

        // A replacement changes nothing only if it is exactly what it would replace.
        let new = || sorted_fingerprints(contributions.iter().flat_map(Contribution::sources));
        let is_same = match options.mode() {
            // A source with no round was stored by an earlier release, which may have read it differently.
            Merge::Replace => {
                sorted_fingerprints(holder.sources.iter()) == new()
                    && holder.sources.iter().all(|source| source.details.round.is_some())
            }
            Merge::ReplaceSuite => {
                sorted_fingerprints(holder.sources.iter().filter(|source| source.may_have_any(replaced_suites)))
                    == new()
            }
            _ => {
                let is_held = |new: &Source| {
                    holder.sources.iter().any(|old| old.fingerprint() == new.fingerprint() && self.may_match(old, new))
                };
                return contributions.extract_if(.., |contribution| contribution.sources().all(is_held)).collect();
            }
        };
        if is_same { mem::take(contributions) } else { Vec::new() }
    }

    fn may_match(&self, old: &Source, new: &Source) -> bool {
        !self.goes_by_path() || old.path == new.path
    }

    /// Notes on a piece what the run holds of its file, if that has grown. Returns whether the piece has new rows.
    pub fn find_growth(&mut self, piece: &mut FilePiece, holder: &Holder) -> Result<bool> {
        if self.gathered.options.batch.is_some() {
            return Ok(true);
        }
        let file = &self.gathered.files[piece.file];
        let new = &piece.source;

        // A file's share changes when it comes to hold a second run. In a run's folder it says which file it is.
        let is_comparable = |old: &&Source| {
            let same_share = file.staged.facts.folder.is_none() || old.share() == new.share();
            same_share && self.may_match(old, new) && old.options().is_none_or(|options| Some(options) == new.options())
        };
        let candidates: Vec<&Source> = holder.sources.iter().filter(is_comparable).collect();
        let mut begun_with = self.beginnings.among(piece, candidates.iter().copied())?;
        begun_with.extend(candidates.iter().filter(|old| old.options().is_none() && old.sha256 == new.sha256));

        let best =
            begun_with.into_iter().max_by_key(|old| (old.path == new.path, old.bytes, old.share() == new.share()));
        let Some(source) = best else {
            if self.gathered.is_watching && candidates.iter().any(|old| old.path == new.path) {
                return Err(conflict("has been written again, and no longer starts with what", holder)
                    .in_file(&file.entry.shown));
            }
            return Ok(true);
        };
        if source.options().is_none() {
            return Err(conflict("was stored only in part, so there is no telling which of its rows", holder)
                .in_file(&file.entry.shown));
        }

        if self.gathered.options.select.is_some() {
            return Err(conflict("has grown, and after `--select` there is no telling which rows", holder)
                .in_file(&file.entry.shown));
        }

        let held = self.beginnings.held(piece, source)?;
        let has_new_rows =
            self.gathered.stage.summary(piece.piece).lines.is_some_and(|lines| *lines.end() > held.lines);
        piece.grown_from = Some(held);
        Ok(has_new_rows)
    }
}

fn conflict(what: &str, holder: &Holder) -> Error {
    Error::new(ErrorKind::Conflict, format!("the file {what} run {} holds", quoted(&holder.run.name)))
        .with_hint("read all the run's files again with `passk ingest --replace`")
}

/// How a run's list of sources changes when it is extended.
#[derive(Default)]
pub struct SourceChanges {
    pub dropped: Vec<Source>,
    pub added: Vec<Source>,
}

impl SourceChanges {
    /// Adds a piece's source. A file that has grown takes the place of its earlier self.
    pub fn add(&mut self, stage: &Stage, piece: &FilePiece, drafted: &DraftPiece) {
        let mut source = piece.source.clone();
        source.details.round = Some(drafted.round);
        source.details.suites = drafted.suite_rows().map(|(suite, _)| stage.suite_name(suite)).collect();
        source.details.suites.sort();
        source.details.describes_samples = drafted.summary.describes_samples;
        self.dropped
            .extend(piece.grown_from.iter().map(|held| held.source.clone()).filter(|old| old.path == source.path));
        self.added.push(source);
    }

    /// Forgets the sources that gave nothing but these suites, and marks those that gave more as partial.
    pub fn replace_suites(&mut self, holder: &Holder, suites: &[String]) {
        for old in holder.sources.iter().filter(|old| old.may_have_any(suites)) {
            self.dropped.push(old.clone());
            let gave_more = old.details.describes_samples
                || old.details.suites.is_empty()
                || old.details.suites.iter().any(|suite| !suites.contains(suite));
            if gave_more && self.added.iter().all(|new| new.sha256 != old.sha256) {
                let mut partial = old.clone();
                partial.mark_as_partial();
                self.added.push(partial);
            }
        }
    }
}
