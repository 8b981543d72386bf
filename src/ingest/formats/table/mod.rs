//! Anyone's own table: CSV, TSV, JSON records, Parquet or a workbook, holding one run or many.
//!
//! Each container turns its rows into cells. `layout` says which column has which of the `roles`, and `rows` gives
//! the cells their meaning, so every container reads alike.

mod cells;
mod counts;
mod delimited;
mod layout;
mod parquet;
pub mod read;
mod records;
pub mod roles;
mod rows;
mod verdict;
mod workbook;
