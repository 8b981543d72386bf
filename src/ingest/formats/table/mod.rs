//! Anyone's own table: CSV, TSV, JSON records, Parquet or a workbook, holding one run or many.
//!
//! Each container turns its rows into [`cell::Cell`]s. [`columns::Layout`] says which column is which, and
//! [`rows::Rows`] gives the cells their meaning, so every container reads alike.

pub mod columns;
pub mod delimited;
pub mod parquet;
pub mod records;
pub mod rows;
pub mod workbook;

use self::columns::Layout;
use self::rows::Rows;
use super::file::{ResultFile, Shape};
use crate::error::{Error, Result};
use crate::ingest::read::{Facts, no_results};

/// Reads a table. `ignored` names columns that a harness lets through but that mean nothing to it.
pub(crate) fn read(file: &ResultFile<'_>, ignored: &[&str]) -> Result<Facts> {
    let (layout, states) = match &file.shape {
        Shape::Object(_) | Shape::Records(..) | Shape::Lines(_) => records::read(file, ignored)?,
        Shape::Text(head) => delimited::read(file, head)?,
        Shape::Parquet => parquet::read(file)?,
        Shape::Zip(names) if names.iter().any(|name| name == "xl/workbook.xml") => workbook::read(file)?,
        Shape::Zip(_) => return Err(no_results("a zip archive").fix("unpack it, and ingest the folder")),
    };
    let mut warnings = Vec::new();
    let mut seen = rows::Seen::default();
    for rows in states {
        rows.finish(&mut seen)?;
    }
    seen.judge(&mut warnings)?;
    warnings.extend(layout.doubts());
    Ok(Facts { warnings, ..Facts::default() })
}

pub type Read<'a> = (Layout, Vec<Rows<'a>>);

/// How many rows of titles and notes may come before the header.
pub const TITLE_ROWS: usize = 50;

/// The first of `rows` that is a header, with its position. Otherwise the error of the row that came nearest.
pub fn find_header(file: &ResultFile<'_>, rows: impl Iterator<Item = Vec<String>>) -> Result<(usize, Layout)> {
    let mut nearest: Option<(usize, Error)> = None;
    for (at, names) in rows.take(TITLE_ROWS).enumerate() {
        match Layout::new(file, &names, &[]) {
            Ok(layout) => return Ok((at, layout)),
            Err(error) => {
                let known = columns::known_names(&names);
                if nearest.as_ref().is_none_or(|nearest| known > nearest.0) {
                    nearest = Some((known, error));
                }
            }
        }
    }
    Err(nearest.map_or_else(|| no_results("no table of results"), |nearest| nearest.1))
}

/// Qwen's math evaluation puts the temperature in the name: `test_cot_-1_seed0_t0.6_s0_e-1.jsonl`.
pub fn temperature_in_name(name: &str) -> Option<f64> {
    let name = name.contains("_seed").then_some(name)?;
    crate::ingest::formats::pattern!(r"_seed[0-9]+_t([0-9.]{1,8})_").captures(name)?[1].parse().ok()
}
