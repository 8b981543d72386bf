//! The pieces of one run, before their rows are put together.

use std::collections::HashSet;
use std::path::PathBuf;

use super::reload::StoredPiece;
use crate::error::{Error, InFile, Result};
use crate::ingest::gather::Gathered;
use crate::ingest::naming::contribution::Contribution;
use crate::ingest::options::Merge;
use crate::ingest::stage::Stage;
use crate::ingest::stage::piece::{PieceId, Summary};
use crate::ingest::stage::row::Row;
use crate::ingest::stage::values::{BASE_ID, EVERY_SUITE, Key, Outcome, PLUS_ID, Sample, SuiteId};
use crate::ingest::stage::writer::StageWriter;
use crate::limits;
use crate::model::verdict::Status;
use crate::words::quoted;

/// Where a piece's rows come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    /// The stored run of this name.
    Stored(String),
    /// The tasks of `--tasks`.
    TaskList,
}

/// One piece of a run.
#[derive(Clone, Debug)]
pub struct DraftPiece {
    pub piece: PieceId,
    pub origin: Origin,
    /// Equal for the pieces of one contribution. A key that one has twice is a repeat; that two have, an overlap.
    pub contribution: usize,
    /// Whether its base suite is really plus.
    pub as_plus: bool,
    pub summary: Summary,
}

impl DraftPiece {
    /// The suite that rows staged under `suite` belong to.
    #[inline]
    pub fn real_suite(&self, suite: SuiteId) -> SuiteId {
        if self.as_plus && suite == BASE_ID { PLUS_ID } else { suite }
    }
}

/// The pieces of one run, and the rules for putting them together.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub pieces: Vec<DraftPiece>,
    /// Base, plus, then the others by name.
    pub suites: Vec<SuiteId>,
    /// The summary of all the pieces, by their real suites.
    pub summary: Summary,
    /// Whether contributions are further samples, whatever their keys.
    pub append: bool,
    /// Whether its plus verdicts are the extra tests alone.
    pub needs_base: bool,
    /// Whether a sample that failed base and has no plus verdict fails plus too.
    pub infer_plus: bool,
}

impl Draft {
    /// The draft of these contributions, after the piece of the `stored` run that they add to.
    pub fn new(
        gathered: &Gathered<'_>,
        contributions: &[Contribution],
        stored: Option<&StoredPiece>,
        task_list: Option<PieceId>,
    ) -> Result<Self> {
        let stage = &gathered.stage;
        let mut draft = Self { append: gathered.options.merge == Merge::Append, ..Self::default() };
        if let Some(stored) = stored {
            draft.add(stage, stored.piece, Origin::Stored(stored.run.clone()), 0, false);
        }
        for (number, contribution) in (1..).zip(contributions) {
            draft.add_contribution(gathered, number, contribution)?;
        }
        if let Some(piece) = task_list {
            draft.add(stage, piece, Origin::TaskList, contributions.len() + 1, false);
        }

        draft.suites = draft.summary.suite_rows.iter().map(|(suite, _)| *suite).collect();
        draft.suites.sort_by_cached_key(|&suite| (suite != BASE_ID, suite != PLUS_ID, stage.suite_name(suite)));
        if draft.suites.is_empty() {
            draft.suites.push(BASE_ID);
        }
        Ok(draft)
    }

    fn add_contribution(&mut self, gathered: &Gathered<'_>, number: usize, contribution: &Contribution) -> Result<()> {
        let as_plus = contribution.as_plus;
        for (piece, file) in contribution.pieces.iter().zip(contribution.files(gathered)) {
            self.add(&gathered.stage, piece.piece, Origin::File(file.entry.shown.clone()), number, as_plus);
            self.needs_base |= as_plus && file.staged.facts.needs_base;
        }
        if contribution.omits_failures(gathered) {
            let path = contribution.shown_paths(gathered).swap_remove(0);
            let piece = stage_omitted_failures(gathered, contribution).in_file(&path)?;
            self.add(&gathered.stage, piece, Origin::File(path), number, as_plus);
        }
        Ok(())
    }

    fn add(&mut self, stage: &Stage, piece: PieceId, origin: Origin, contribution: usize, as_plus: bool) {
        let piece = DraftPiece { piece, origin, contribution, as_plus, summary: stage.summary(piece) };
        let own_rows = piece.summary.suite_rows.iter().filter(|(suite, _)| *suite != EVERY_SUITE);
        let suite_rows = own_rows.map(|&(suite, rows)| (piece.real_suite(suite), rows)).collect();
        self.summary.add(&Summary { suite_rows, ..piece.summary.clone() });
        self.pieces.push(piece);
    }

    /// Where a suite is in `suites`.
    #[inline]
    pub fn position(&self, suite: SuiteId) -> Option<usize> {
        self.suites.iter().position(|&known| known == suite)
    }

    /// The staged verdicts or counts of a suite, if it has any.
    pub fn rows_of(&self, suite: SuiteId) -> Option<u64> {
        self.summary.suite_rows.iter().find(|(known, _)| *known == suite).map(|(_, rows)| *rows)
    }

    /// Whether it has single samples, and not only counts.
    pub fn has_samples(&self) -> bool {
        self.summary.has_ids || self.summary.has_positions
    }

    /// Whether `--tasks` gave the list of all tasks.
    pub fn has_task_list(&self) -> bool {
        self.pieces.last().is_some_and(|piece| piece.origin == Origin::TaskList)
    }

    /// Whether its rows could still hold a reason to refuse. One piece of one suite with no ids cannot.
    pub fn can_be_refused(&self) -> bool {
        let is_large = self.summary.suite_rows.iter().any(|(_, rows)| *rows > limits::SAMPLES as u64);
        self.summary.has_ids || self.summary.has_counts || self.pieces.len() > 1 || self.suites.len() > 1 || is_large
    }

    /// The piece that a row is from.
    #[inline]
    pub fn piece_of(&self, row: &Row<'_>) -> &DraftPiece {
        &self.pieces[row.piece as usize]
    }

    /// Gives an error the place that `row` came from.
    pub fn locate(&self, row: &Row<'_>, error: Error) -> Error {
        match &self.piece_of(row).origin {
            Origin::File(path) if row.line > 0 => error.in_file(path).at_line(row.line),
            Origin::File(path) => error.in_file(path),
            Origin::Stored(name) => error.within(format_args!("the stored run {}", quoted(name))),
            Origin::TaskList => error,
        }
    }

    /// Gives an error about the whole draft its first file.
    pub fn in_first_file(&self, error: Error) -> Error {
        let mut files = self
            .pieces
            .iter()
            .filter_map(|piece| if let Origin::File(path) = &piece.origin { Some(path) } else { None });
        match files.next() {
            Some(path) => error.in_file(path),
            None => error,
        }
    }
}

/// A new piece, in which `write` gives each of the tasks one row.
pub fn stage_tasks<'a>(
    stage: &Stage,
    task_ids: impl Iterator<Item = &'a String>,
    write: impl Fn(&mut StageWriter<'_>) -> Result<()>,
) -> Result<PieceId> {
    let piece = stage.new_piece();
    let mut out = StageWriter::new(stage);
    out.piece(piece);
    for id in task_ids {
        out.task(id)?;
        write(&mut out)?;
    }
    out.finish()?;
    Ok(piece)
}

/// A piece with one failed sample for each listed task that the contribution does not name.
fn stage_omitted_failures(gathered: &Gathered<'_>, contribution: &Contribution) -> Result<PieceId> {
    let Some(listed) = &gathered.listed_tasks else {
        return Err(Error::input("the file leaves out instances that failed, so read alone it would score too high").with_hint(
            "list the dataset's instance ids, one a line, with `--tasks FILE`. For SWE-bench Verified: python -c \"import datasets; \
             print(*datasets.load_dataset('princeton-nlp/SWE-bench_Verified', split='test')['instance_id'], sep='\\n')\" > FILE",
        ));
    };

    let stage = &gathered.stage;
    let mut named = HashSet::new();
    for range in stage.task_ranges(contribution.pieces.iter().map(|piece| piece.piece), u64::MAX)? {
        named.extend(stage.load(range)?.rows().iter().map(|row| stage.task_ids()[row.task as usize].to_string()));
    }

    let failure = Outcome::new(Status::Fail, Some("unlisted".into()));
    let omitted = listed.iter().filter(|id| !named.contains(*id));
    stage_tasks(stage, omitted, |out| out.verdict(BASE_ID, Key::Number(0), &failure, &Sample::UNKNOWN))
}
