//! Results for people: text, charts, the report, paper tables and the verdicts of gates.
//!
//! The figures all come from SQL. What is here chooses among them and lays them out.

pub mod chart;
pub mod document;
pub mod gates;
pub mod paper;
pub mod report;
pub mod samples;
pub mod scores;
pub mod test_quality;
pub mod text;
