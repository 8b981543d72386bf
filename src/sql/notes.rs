//! The warnings that one statement gathers while it is planned and run.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::run::{Run, doubt_note};
use crate::pool::lock;
use crate::words::{comma_separated, quoted};

/// The warning for a task with n < k.
pub const TOO_FEW: &str = "some tasks have fewer samples than k (n < k), so their pass@k is NULL. \
    avg() drops those tasks silently; mean_pass_at_k gives NULL instead";

/// What one statement has met.
#[derive(Debug, Default)]
pub struct Notes {
    /// Some task had fewer samples than k.
    too_few: AtomicBool,
    /// Whether a score is averaged with no regard to suite, and if so the suites that were read.
    pools_suites: AtomicBool,
    suites: Mutex<BTreeSet<String>>,
    /// The names of the runs that were read and have a doubtful reading.
    doubted_runs: Mutex<BTreeSet<String>>,
    /// Whether the statement reads `audit`, which lists the doubts itself.
    lists_doubts: AtomicBool,
    others: Mutex<BTreeSet<String>>,
}

impl Notes {
    /// Passes on a task's score, noting if it had none.
    #[inline]
    pub fn score<T>(&self, score: Option<T>) -> Option<T> {
        if score.is_none() {
            self.too_few.store(true, Ordering::Relaxed);
        }
        score
    }

    /// Notes that a score is averaged with no regard to suite. That matters only if several are then read.
    pub fn pools_suites(&self) {
        self.pools_suites.store(true, Ordering::Relaxed);
    }

    /// Notes the suites that a scan reads.
    pub fn read_suites<'a>(&self, suites: impl Iterator<Item = &'a String>) {
        if self.pools_suites.load(Ordering::Relaxed) {
            lock(&self.suites).extend(suites.cloned());
        }
    }

    /// Notes the runs that a scan reads.
    pub fn read_runs<'a>(&self, runs: impl Iterator<Item = &'a Run>) {
        let doubted = runs.filter(|run| run.details.doubtful_readings().next().is_some());
        lock(&self.doubted_runs).extend(doubted.map(|run| run.name.clone()));
    }

    /// Notes that the statement reads `audit`.
    pub fn lists_doubts(&self) {
        self.lists_doubts.store(true, Ordering::Relaxed);
    }

    /// Adds any other warning.
    pub fn warn(&self, warning: impl Into<String>) {
        lock(&self.others).insert(warning.into());
    }

    /// Each warning so far, once.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.too_few.load(Ordering::Relaxed) {
            warnings.push(TOO_FEW.into());
        }
        let suites = lock(&self.suites);
        if suites.len() > 1 {
            let names = comma_separated(suites.iter().take(5).map(|name| quoted(name)));
            warnings
                .push(format!("the score is averaged over several suites ({names}); add `suite` to GROUP BY or WHERE"));
        }
        warnings
            .extend(doubt_note(lock(&self.doubted_runs).iter()).filter(|_| !self.lists_doubts.load(Ordering::Relaxed)));
        warnings.extend(lock(&self.others).iter().cloned());
        warnings
    }
}
