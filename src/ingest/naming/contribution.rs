//! What naming hands to merging.

use std::path::PathBuf;

use crate::ingest::gather::{Gathered, GatheredFile};
use crate::ingest::stage::piece::PieceId;
use crate::model::run::{Doubt, Identity, Tags};
use crate::model::source::Source;

/// What one file, or one run's folder, gives one run.
#[derive(Clone, Debug)]
pub struct Contribution {
    pub identity: Identity,
    pub tags: Tags,
    /// The file or the folder.
    pub origin: PathBuf,
    /// Whether a flag or the pattern set the model.
    pub model_was_given: bool,
    /// Whether its base suite is really plus, as with a dataset called `humaneval+`.
    pub as_plus: bool,
    pub pieces: Vec<FilePiece>,
    /// The reasons to think that its files were misread.
    pub doubts: Vec<Doubt>,
}

/// A staged piece, and the file that it came from.
#[derive(Clone, Debug)]
pub struct FilePiece {
    /// The file's position among the gathered ones.
    pub file: usize,
    pub piece: PieceId,
    pub source: Source,
    /// What its run holds of the file already, which merging finds out.
    pub grown_from: Option<HeldBeginning>,
}

/// A source that a file starts with the whole of.
#[derive(Clone, Debug)]
pub struct HeldBeginning {
    pub source: Source,
    /// The lines of the file that it is.
    pub lines: u64,
}

impl Contribution {
    /// The files that it comes from.
    pub fn files<'a>(&self, gathered: &'a Gathered<'_>) -> impl Iterator<Item = &'a GatheredFile> {
        self.pieces.iter().map(|piece| &gathered.files[piece.file])
    }

    /// Those files' paths, as the user would type them.
    pub fn shown_paths(&self, gathered: &Gathered<'_>) -> Vec<PathBuf> {
        self.files(gathered).map(|file| file.entry.shown.clone()).collect()
    }

    /// The catalog's records of its pieces.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.pieces.iter().map(|piece| &piece.source)
    }

    /// Whether its files leave out the tasks that failed.
    pub fn omits_failures(&self, gathered: &Gathered<'_>) -> bool {
        self.files(gathered).any(|file| file.staged.facts.omits_failures)
    }
}
