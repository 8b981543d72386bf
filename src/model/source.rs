//! What the catalog remembers of a run's input files, so that none is counted twice.

use serde::{Deserialize, Serialize};

/// An input file of a run.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Source {
    pub run_id: i64,
    pub path: String,
    pub sha256: String,
    pub bytes: i64,
    /// Two hashes joined by `-`: of which share of the file the run took, and of the options that decided what the
    /// file meant.
    pub reading: String,
    /// A hash of the path and the options that decided which run the rows went to.
    pub naming: String,
    #[serde(default)]
    pub details: SourceDetails,
}

/// What a source gave its run. It is stored as one JSON object, and is empty for a source of format 1.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct SourceDetails {
    /// The id that `--batch` gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    /// The round of its samples: 0 if they met the run's by their keys, and more if they were appended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    /// The suites that it has verdicts in.
    pub suites: Vec<String>,
    /// Whether it gave code or usage too.
    pub describes_samples: bool,
}

/// What two sources have in common when they give a run the same rows: the hash of the bytes, and the reading.
pub type Fingerprint<'a> = (&'a str, &'a str);

impl Source {
    /// The hash of which share of the file the run took.
    pub fn share(&self) -> &str {
        self.reading.split('-').next().unwrap_or_default()
    }

    /// The hash of the options that it was read with; none if the run no longer holds all of it.
    pub fn options(&self) -> Option<&str> {
        self.reading.split_once('-').map(|(_, options)| options)
    }

    /// Whether it gave a verdict in one of these suites. A source of format 1 may have.
    pub fn may_have_any(&self, suites: &[String]) -> bool {
        self.details.suites.is_empty() || self.details.suites.iter().any(|suite| suites.contains(suite))
    }

    /// Equal for the same bytes, read in the same way, from any path.
    pub fn fingerprint(&self) -> Fingerprint<'_> {
        (&self.sha256, &self.reading)
    }

    /// Records that the run no longer holds all that the file gave it, so that the file is not taken for stored.
    pub fn mark_as_partial(&mut self) {
        self.reading = self.share().into();
        self.naming.clear();
    }
}
