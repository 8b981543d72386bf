//! The words of the domain: runs, verdicts, the tables, and one consistent view of a store.

pub mod names;
pub mod tables;
pub mod values;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// The version of the catalog, the data files and the export.
pub const FORMAT: u32 = 1;

pub const BASE: &str = "base";
pub const PLUS: &str = "plus";

pub type Tags = BTreeMap<String, String>;

/// One suite's verdict on one sample.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Status {
    Pass,
    #[default]
    Fail,
    Timeout,
    /// No verdict: the harness broke.
    Error,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Pass, Self::Fail, Self::Timeout, Self::Error];

    pub fn of(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }

    pub fn passed(self) -> bool {
        self == Self::Pass
    }

    pub fn name(self) -> &'static str {
        ["pass", "fail", "timeout", "error"][self as usize]
    }
}

/// What makes a run the run it is.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Identity {
    pub model: String,
    pub dataset: String,
    pub dataset_version: Option<String>,
    pub temperature: Option<f64>,
    pub label: Option<String>,
}

// `names::temperature` lets only finite numbers in, and no negative zero.
impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.model, &self.dataset, &self.dataset_version, self.temperature.map(f64::to_bits), &self.label)
            .hash(state);
    }
}

/// One model configuration on one dataset.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Run {
    pub id: i64,
    pub name: String,
    #[serde(flatten)]
    pub identity: Identity,
    pub task_set: String,
    pub format: String,
    pub tags: Tags,
    /// Microseconds since 1970, UTC.
    pub ingested_at: i64,
    pub suites: Vec<Suite>,
    pub reported: Vec<Reported>,
}

/// A suite's name, and the hash of the tasks it judged.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Suite(pub String, pub String);

/// A score that a result file states for itself: suite, k and pass@k.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Reported(pub String, pub i64, pub f64);

/// An input file of a run.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Source {
    pub run_id: i64,
    pub path: String,
    pub sha256: String,
    pub bytes: i64,
    /// Hashes of which share of the file the run took, and after a `-`, of the options that decided what it meant.
    pub reading: String,
    /// A hash of the path and the options that decided which run they went to.
    pub naming: String,
}

impl Source {
    /// Which share of the file the run took.
    pub fn content(&self) -> &str {
        self.reading.split('-').next().unwrap_or_default()
    }
}

/// One row of `tasks`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub n: i64,
    pub c: i64,
    pub timeouts: Option<i64>,
    pub errors: Option<i64>,
    pub accepted: Option<i64>,
    pub false_positives: Option<i64>,
    pub accepted_errors: Option<i64>,
}

impl Tally {
    /// In the order of the table's columns.
    pub fn columns(&self) -> [Option<i64>; 7] {
        let Self { n, c, timeouts, errors, accepted, false_positives, accepted_errors } = *self;
        [Some(n), Some(c), timeouts, errors, accepted, false_positives, accepted_errors]
    }
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp_micros()
}
