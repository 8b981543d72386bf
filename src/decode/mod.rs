pub mod cell;
pub mod input;
pub mod json;
pub mod lines;
pub mod plain;
