//! How datasets, names and task sets are spelt, compared and ordered.

use std::cmp::Ordering;

use icu_normalizer::ComposingNormalizerBorrowed;

use super::hash::hash_64;
use super::verdict::PLUS;
use crate::error::{Error, Result};
use crate::limits;

/// Splits a dataset as people write it: `HumanEval+` is dataset `humaneval`, suite `plus`.
/// The `+` of `humaneval-c++` is part of the name.
pub fn dataset_and_suite(name: &str) -> (String, Option<&'static str>) {
    let name = name.trim().to_lowercase();
    match name.strip_suffix('+') {
        Some(dataset) if !dataset.is_empty() && !dataset.ends_with('+') => (dataset.into(), Some(PLUS)),
        _ => (name, None),
    }
}

/// The name in Unicode's composed form, so that `é` is equal however it was typed.
pub fn composed(name: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(name).into()
}

/// What is left of a name without case, letter forms or a stray mark at its end.
pub fn folded(name: &str) -> String {
    ComposingNormalizerBorrowed::new_nfkc().normalize(name).trim_end_matches(['.', ',', ';']).to_lowercase()
}

/// Whether digits start with a zero that a number would lose, as in `007`.
pub fn is_zero_padded(digits: &str) -> bool {
    digits.strip_prefix('0').is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_digit()))
}

/// [`hash_64`] in hex. Stores hold these, so it must never change.
pub fn short_hash(text: &str) -> String {
    format!("{:016x}", hash_64(text))
}

/// The hash of a set of task ids: the sum of their hashes, so that shares of the set can be added in any order.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct TaskSet(u64);

impl TaskSet {
    /// The set of one task.
    pub fn of(task_id: &str) -> Self {
        Self(hash_64(task_id))
    }

    /// Adds tasks that the set does not have yet.
    pub fn add(&mut self, other: Self) {
        self.0 = self.0.wrapping_add(other.0);
    }

    /// Takes out tasks that the set has.
    pub fn remove(&mut self, other: Self) {
        self.0 = self.0.wrapping_sub(other.0);
    }

    /// The 12 hex digits of the `task_set` column.
    pub fn name(self) -> String {
        format!("{:012x}", self.0 >> 16)
    }
}

/// Orders `Task/2` before `Task/10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    /// Splits a text into digits and other words. Digits sort by their length first, and before any other word.
    fn words(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let words = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        words.map(|word| (if word[0].is_ascii_digit() { word.len() } else { usize::MAX }, word))
    }
    words(a).cmp(words(b))
}

/// Refuses a name that is blank or too long. `what` says what it is the name of.
pub fn check_given_name(what: &str, name: &str) -> Result<()> {
    limits::check_name(what, name)?;
    if name.trim().is_empty() {
        return Err(Error::input(format!("the {what} is empty")));
    }
    Ok(())
}

/// A header without case or punctuation: `Task ID`, `task-id` and `taskId` are all `taskid`.
pub fn plain_header(name: &str) -> String {
    name.chars().filter(|&c| c.is_alphanumeric() || "@+".contains(c)).flat_map(char::to_lowercase).collect()
}

/// Whether a [`plain_header`] is one of `headers`, which have spaces between them.
pub fn is_among(plain: &str, headers: &str) -> bool {
    headers.split(' ').any(|header| header.bytes().filter(|&byte| byte != b'_').eq(plain.bytes()))
}

/// A header as a column of SQL, so that `Cost USD` needs no quotes.
pub fn column_name(header: &str) -> String {
    header.trim().to_lowercase().replace(' ', "_")
}

/// Columns of a user's file that stay text whatever they hold, so that they join the store's.
pub const NAME_COLUMNS: [&str; 6] = ["run", "model", "dataset", "label", "suite", "task_id"];
