//! A small table that holds no results: a price list, or a paper's figures.

use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::cell::Cell;
use super::input::{Input, utf8};
use super::json::{Json, Object};
use crate::error::{Error, Result, counted};
use crate::ingest::formats::table::delimited::Records;

pub struct Plain {
    pub header: Vec<String>,
    /// Each row after its line, with as many cells as the header.
    pub rows: Vec<(u64, Vec<String>)>,
    decimal_comma: bool,
}

impl Plain {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = Input::new(File::open(path)?, Default::default())?.document(None)?;
        let text = utf8(&bytes, 1).map_err(|error| error.fix("save it as UTF-8"))?;
        if text.trim_start().starts_with('{') {
            return Ok(Self::from_json(&Json::parse(text)?.object()?));
        }
        let bytes = bytes::Bytes::from(bytes);
        let split = |separator: u8| {
            let (mut records, mut rows) = (Records::new(Box::new(Cursor::new(bytes.clone())), separator), Vec::new());
            while let Some((line, record)) = records.next()? {
                let cells: Vec<String> =
                    record.iter().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect();
                rows.extend(cells.iter().any(|cell| !cell.is_empty()).then_some((line, cells)));
            }
            Ok::<_, Error>(rows)
        };
        // The header is the first row as wide as the last; a title is narrower. The right separator makes the most
        // rows as wide as the header.
        let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let header = |rows: &[(u64, Vec<String>)]| {
            let width = rows.last()?.1.len();
            rows.iter().position(|(_, cells)| cells.len() >= width && filled(cells) >= width.min(2))
        };
        let readings = b",|\t;".map(|separator| (separator, split(separator)));
        let merit = |(separator, rows): &(u8, Result<Vec<_>>)| {
            let table = rows.as_ref().ok().and_then(|rows| Some(&rows[header(rows)?..])).unwrap_or_default();
            let width = table.first().map_or(0, |(_, cells)| cells.len());
            (table.iter().filter(|(_, cells)| cells.len() == width && width > 1).count(), width, *separator == b',')
        };
        let (separator, rows) = readings.into_iter().max_by_key(merit).unwrap_or((b',', Ok(Vec::new())));
        let mut rows = rows?;
        let mut rows = rows.split_off(header(&rows).unwrap_or(0)).into_iter();
        let (_, header) = rows.next().ok_or_else(|| Error::input("the file is empty"))?;
        let rows: Vec<_> = rows.collect();
        if let Some((line, cells)) = rows.iter().find(|(_, cells)| cells.len() != header.len()) {
            return Err(Error::input(format!(
                "the row has {} where the header has {}",
                counted(cells.len(), "cell"),
                header.len()
            ))
            .at_line(*line));
        }
        Ok(Self { header, rows, decimal_comma: separator == b';' })
    }

    /// An object from a model's name to its figures, at any depth, as leaderboards publish.
    fn from_json(models: &Object<'_>) -> Self {
        fn leaves(value: Json<'_>, found: &mut IndexMap<String, String>) {
            for (name, inner) in value.members().0 {
                if inner.is_object() {
                    leaves(inner, found)
                } else {
                    found.extend([(name.into(), inner.name().unwrap_or_default())])
                }
            }
        }
        let mut rows = Vec::new();
        for (model, figures) in &models.0 {
            leaves(*figures, rows.push_mut(IndexMap::from([("model".to_owned(), model.to_string())])));
        }
        let header: IndexSet<String> = rows.iter().flat_map(IndexMap::keys).cloned().collect();
        let cells = |row: &IndexMap<String, String>| {
            header.iter().map(|name| row.get(name).cloned().unwrap_or_default()).collect()
        };
        Self {
            rows: (1..).zip(rows.iter().map(cells)).collect(),
            header: header.into_iter().collect(),
            decimal_comma: false,
        }
    }

    /// A cell as a number; none if it is blank or a dash.
    pub fn number(&self, cell: &str) -> Result<Option<f64>> {
        Cell::Text(cell.into()).number(self.decimal_comma)
    }
}
