//! The words of the domain: runs, verdicts, and the tables that hold them.

pub mod hash;
pub mod names;
pub mod run;
pub mod settings;
pub mod source;
pub mod tables;
pub mod values;
pub mod verdict;
