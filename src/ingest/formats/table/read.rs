//! Reads a table in any container.

use super::{delimited, parquet, records, workbook};
use crate::decode::shape::Shape;
use crate::error::Result;
use crate::ingest::formats::facts::Facts;
use crate::ingest::formats::file::ResultFile;
use crate::ingest::formats::helpers::no_results;

/// Reads a table. `ignored` names columns that a harness lets through but that mean nothing to it.
pub fn read_table(file: &ResultFile<'_>, ignored: &[&str]) -> Result<Facts> {
    let table = match file.shape {
        Shape::Object(_) | Shape::Records { .. } | Shape::Lines(_) => records::read(file, ignored)?,
        Shape::Text(head) => delimited::read(file, head)?,
        Shape::Parquet => parquet::read(file)?,
        Shape::Zip(names) if names.iter().any(|name| name == "xl/workbook.xml") => workbook::read(file)?,
        Shape::Zip(_) => return Err(no_results("a zip archive").with_hint("unpack it, and ingest the folder")),
    };
    let sample_keys = table.layout.sample_keys(&file.context.options.columns);
    Ok(Facts { warnings: table.finish()?, sample_keys, ..Facts::default() })
}
