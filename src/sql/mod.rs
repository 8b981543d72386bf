//! SQL over a snapshot. This module is the only user of DataFusion.
//!
//! 1. `parse` checks a statement's size and depth, and puts parameters into its syntax tree as values.
//! 2. `needs` reads from that tree which tables the snapshot must hold, and `slice` narrows it to a `scope`.
//! 3. `planner` plans the statement. `schema` gives it tables, and the files in queries/ as views of them.
//! 4. `scan` turns filters on run fields into a list of parts, reads only those, and attaches the run fields.
//! 5. `functions` hand each task's counts to `stats`.
//! 6. `rows` hands the batches to the caller as they come, with the warnings in `notes`.
//!
//! `session` is the way in, and `statement` takes each statement through those steps.

mod advice;
pub mod analyses;
mod attach;
pub mod configurations;
mod describe;
#[cfg(feature = "cluster")]
pub mod distributed;
pub mod engine;
mod errors;
mod files;
pub mod functions;
mod needs;
mod notes;
pub mod param;
mod parse;
mod planner;
pub mod rows;
pub mod scan;
mod schema;
pub mod scope;
pub mod script;
pub mod select;
pub mod session;
pub mod slice;
mod statement;
mod task_sets;
mod temporary;
mod typed;
