//! A paper's table: built from a specification, written, and checked against the published one.

mod build;
pub mod check;
mod spec;
pub mod table;
mod write;
