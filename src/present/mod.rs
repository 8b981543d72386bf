pub mod paper;
pub mod report;
pub mod text;
