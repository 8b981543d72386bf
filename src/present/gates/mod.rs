//! Gates: questions with a yes or a no, for a job that must fail when a model gets worse.
//!
//! A gate that cannot tell is an error, and never a pass.

pub mod check;
pub mod compare;
mod conditions;
mod coverage;
mod findings;
mod pull_request;
mod sentences;
