//! A run, and what the catalog knows of it.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::iter;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Names and their values: a run's tags, or a task's attributes.
pub type Tags = BTreeMap<String, String>;

/// What makes a run the run it is. No two runs of a store have the same.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Identity {
    pub model: String,
    pub dataset: String,
    pub dataset_version: Option<String>,
    pub temperature: Option<f64>,
    pub label: Option<String>,
}

// `check_temperature` lets only finite numbers in, and no negative zero.
impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let temperature = self.temperature.map(f64::to_bits);
        (&self.model, &self.dataset, &self.dataset_version, temperature, &self.label).hash(state);
    }
}

impl Identity {
    /// The names that a new run could have, best first and without end: `model@dataset:t0.8:label`, then that with
    /// the dataset's version, then with a number.
    pub fn possible_names(&self) -> impl Iterator<Item = String> + use<> {
        let mut plain = format!("{}@{}", self.model, self.dataset);
        if let Some(temperature) = self.temperature {
            plain += &format!(":t{temperature}");
        }
        if let Some(label) = &self.label {
            plain += &format!(":{label}");
        }
        let versioned = self.dataset_version.as_ref().map(|version| format!("{plain}:{version:.8}"));
        iter::once(plain.clone()).chain(versioned).chain((2..).map(move |number: u64| format!("{plain}:{number}")))
    }
}

/// Refuses what cannot be a temperature, and turns -0 into 0.
pub fn check_temperature(value: f64) -> Result<f64> {
    if !value.is_finite() || value < 0.0 {
        return Err(Error::input(format!("a temperature is a number from 0 up, not {value}")));
    }
    Ok(value.abs())
}

/// One model configuration on one dataset.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Run {
    /// The catalog's number for it. A run that is not yet committed has a negative one.
    pub id: i64,
    pub name: String,
    #[serde(flatten)]
    pub identity: Identity,
    /// The hash of its task ids.
    pub task_set: String,
    /// The format of the files that it was read from.
    pub format: String,
    pub tags: Tags,
    /// Microseconds since 1970, UTC.
    pub ingested_at: i64,
    /// Base, plus, then the others by name. Parts refer to a suite by its position here.
    pub suites: Vec<Suite>,
    pub reported: Vec<Reported>,
}

/// One of a run's suites. It is stored as a JSON list of its fields.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Suite {
    pub name: String,
    /// The hash of the tasks that it judged.
    pub task_set: String,
}

impl Serialize for Suite {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, &self.task_set).serialize(serializer)
    }
}

/// A pass@k that a result file states for itself. It is stored as a JSON list of its fields.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Reported {
    pub suite: String,
    pub k: i64,
    pub score: f64,
}

impl Reported {
    /// The stated pass@`k` of `suite`, as a fraction.
    pub fn new(suite: &str, k: i64, score: f64) -> Self {
        Self { suite: suite.into(), k, score }
    }
}

impl Serialize for Reported {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.suite, self.k, self.score).serialize(serializer)
    }
}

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
}

/// What two sources have in common when they give a run the same rows: the hash of the bytes, and the reading.
pub type Fingerprint<'a> = (&'a str, &'a str);

impl Source {
    /// The hash of which share of the file the run took.
    pub fn share(&self) -> &str {
        self.reading.split('-').next().unwrap_or_default()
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

/// The time, in microseconds since 1970, UTC.
pub fn now() -> i64 {
    chrono::Utc::now().timestamp_micros()
}
