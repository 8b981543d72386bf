//! SQL over a snapshot. This module is the only user of DataFusion.
//!
//! 1. `parse` checks a statement's size and depth, and puts parameters into its syntax tree as values.
//! 2. `scope` takes a snapshot and narrows it to the session's slice.
//! 3. `schema` gives the planner tables; `analyses` plans the files in queries/ as views of them.
//! 4. `scan` turns filters on run fields into a list of parts, reads only those, and attaches the run fields.
//! 5. `clustered` groups those rows without hashing them, since they come in stretches of one run and task.
//! 6. `rows` hands the batches to the caller as they come, with the warnings that `advice` found.

pub mod advice;
pub mod analyses;
pub mod attach;
pub mod describe;
#[cfg(feature = "cluster")]
pub mod distributed;
pub mod engine;
pub mod functions;
pub mod parse;
pub mod rows;
pub mod scan;
pub mod schema;
pub mod scope;
pub mod session;

use datafusion::error::DataFusionError;

use crate::error::Error;

pub fn to_engine(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// A function, and not `From`, to keep DataFusion out of the public API.
pub fn from_engine(error: DataFusionError) -> Error {
    let mut causes = std::iter::successors(Some(&error as &(dyn std::error::Error + 'static)), |cause| cause.source());
    if let Some(ours) = causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        return ours.clone();
    }
    match error.find_root() {
        DataFusionError::ResourcesExhausted(_) => Error::limit("the query does not fit in the memory limit")
            .fix("raise `--memory-limit`, or narrow the query with `--where`"),
        DataFusionError::IoError(error) => Error::new(crate::ErrorKind::Io, error.to_string()),
        DataFusionError::SQL(error, _) => parse::syntax((**error).clone()),
        root => advice::explain(&root.message()),
    }
}
