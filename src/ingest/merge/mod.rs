//! The merging rules, which docs/runs.md states.
//!
//! Between files: `plan` decides which contributions make one run and what becomes of the stored one, and lists
//! each run's pieces as a `draft`. A stored run that grows is one more piece, which `reload` stages.
//!
//! Within a task: `keys` finds which sample each row is about, and `verdicts` numbers the samples, gives each suite
//! its verdict and counts them. `passes` takes every task of a draft through those two.

mod counts;
pub mod draft;
mod keys;
pub mod passes;
pub mod plan;
mod plus;
mod reload;
pub mod verdicts;
