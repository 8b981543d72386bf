//! passk's SQL functions, a family to a file. `scalar` and `fold` fit them to DataFusion, and `stats` does the
//! arithmetic. One whose name starts with `_` serves the analyses, and is no part of the interface.

pub mod best_of_k;
pub mod cover;
pub mod fold;
pub mod interval;
pub mod majority_at_k;
pub mod mean;
pub mod paired;
pub mod pass_at_k;
pub mod pass_at_k_by;
pub mod scalar;
pub mod stderr;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array};
use arrow::datatypes::DataType;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};

use self::fold::aggregate;
use self::scalar::{Kernel, Scalar};
use super::advice::Notes;
use crate::error::{Error, Result};

/// Brackets our message where DataFusion passes it on as text within its own.
pub const MISUSE: char = '\u{1f}';

/// What a function is called, takes and means.
#[derive(Debug)]
pub struct About {
    pub name: &'static str,
    pub arguments: &'static [(&'static str, Takes)],
    pub meaning: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub enum Takes {
    Whole,
    Number,
    Truth,
    /// Anything that can be written as text.
    Key,
    Texts,
}

pub const SCALARS: [(&About, Kernel); 8] = [
    (&pass_at_k::PASS_AT_K, pass_at_k::pass_at_k),
    (&pass_at_k::PASS_HAT_K, pass_at_k::pass_hat_k),
    (&pass_at_k::G_PASS_AT_K, pass_at_k::g_pass_at_k),
    (&pass_at_k::FILTERED_PASS_AT_K, pass_at_k::filtered_pass_at_k),
    (&paired::SIGN_TEST, paired::sign_test),
    (&interval::LOW, interval::low),
    (&interval::HIGH, interval::high),
    (&cover::FINGERPRINT, cover::fingerprint),
];

pub type Make = fn(&Arc<Notes>) -> Arc<AggregateUDF>;

pub const AGGREGATES: [(&About, Make); 9] = [
    aggregate::<mean::Mean<false>>(),
    aggregate::<mean::Mean<true>>(),
    aggregate::<pass_at_k_by::PassAtKBy>(),
    aggregate::<best_of_k::BestOfK>(),
    aggregate::<majority_at_k::MajorityAtK>(),
    aggregate::<stderr::Stderr>(),
    aggregate::<stderr::Clustered>(),
    aggregate::<paired::Paired>(),
    aggregate::<cover::Cover>(),
];

pub(super) fn scalars(notes: &Arc<Notes>) -> Vec<Arc<ScalarUDF>> {
    SCALARS.into_iter().map(|(about, kernel)| Arc::new(Scalar::new(about, kernel, notes.clone()).into())).collect()
}

pub(super) fn aggregates(notes: &Arc<Notes>) -> Vec<Arc<AggregateUDF>> {
    AGGREGATES.into_iter().map(|(_, make)| make(notes)).collect()
}

/// Each function, and whether it is scalar or aggregate.
pub fn public() -> impl Iterator<Item = (&'static About, &'static str)> {
    let all = SCALARS
        .into_iter()
        .map(|(about, _)| (about, "scalar"))
        .chain(AGGREGATES.into_iter().map(|(about, _)| (about, "aggregate")));
    all.filter(|(about, _)| !about.name.starts_with('_'))
}

impl About {
    pub fn argument_names(&self) -> String {
        self.arguments.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }

    /// The types to cast the arguments to. A fraction is never cut down to a count.
    fn coerce(&self, given: &[DataType]) -> datafusion::error::Result<Vec<DataType>> {
        let misuse = |why: String| {
            datafusion::error::DataFusionError::Plan(format!(
                "{MISUSE}{}({}) {why}{MISUSE}",
                self.name,
                self.argument_names()
            ))
        };
        if given.len() != self.arguments.len() {
            return Err(misuse(format!(
                "takes {}, not {}",
                crate::error::counted(self.arguments.len(), "argument"),
                given.len()
            )));
        }
        let coerce = |(&(name, takes), given): (&(&str, Takes), &DataType)| {
            let (fits, kind, wanted) = match takes {
                Takes::Whole => (given.is_integer(), DataType::Int64, "a whole number"),
                Takes::Number => (given.is_numeric() || *given == DataType::Boolean, DataType::Float64, "a number"),
                Takes::Truth => (*given == DataType::Boolean, DataType::Boolean, "true or false"),
                Takes::Key => (!given.is_nested(), DataType::Utf8View, "a text or a number"),
                Takes::Texts => {
                    (matches!(given, DataType::List(_)), DataType::new_list(DataType::Utf8, true), "a list")
                }
            };
            if fits || given.is_null() {
                Ok(kind)
            } else {
                Err(misuse(format!("needs {wanted} for {name}, not {given}")))
            }
        };
        self.arguments.iter().zip(given).map(coerce).collect()
    }
}

pub fn wholes(array: &ArrayRef) -> &Int64Array {
    array.as_primitive()
}

pub fn numbers(array: &ArrayRef) -> &Float64Array {
    array.as_primitive()
}

/// The k of an aggregate, which must be the same on all of a group's rows. 0 is not yet known.
#[derive(Clone, Copy, Debug, Default)]
pub struct SameK(i64);

impl SameK {
    fn see(&mut self, ks: &ArrayRef, rows: std::ops::Range<usize>) -> Result<()> {
        let values = &wholes(ks).values()[rows.clone()];
        if ks.null_count() > 0 && rows.into_iter().any(|row| ks.is_null(row)) {
            return Err(Error::query("k cannot be NULL"));
        }
        crate::stats::subsets::check_k(values[0])?;
        let differences = values.iter().fold(0, |bits, k| bits | (k ^ values[0]));
        self.merge(values[0]).and_then(|()| if differences == 0 { Ok(()) } else { self.merge(-1) })
    }

    fn merge(&mut self, k: i64) -> Result<()> {
        if self.0 != 0 && k != 0 && self.0 != k {
            return Err(Error::query("k must be the same on every row of a group").fix("add it to GROUP BY"));
        }
        self.0 = self.0.max(k);
        Ok(())
    }
}
