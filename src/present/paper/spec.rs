//! A table's specification. docs/tables.md describes it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use crate::decode::input::Input;
use crate::decode::text::{line_at, utf8};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::words::{comma_separated, quoted};

const SHIPPED: [(&str, &str); 3] = [
    ("cruxeval", include_str!("../../../queries/tables/cruxeval.toml")),
    ("evalplus", include_str!("../../../queries/tables/evalplus.toml")),
    ("evalplus-leaderboard", include_str!("../../../queries/tables/evalplus-leaderboard.toml")),
];

/// A whole specification.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    pub title: Option<String>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub rows: Vec<String>,
    pub columns: Vec<ColumnSpec>,
    pub sort: Option<String>,
    pub decimals: Option<u8>,
    #[serde(default)]
    pub intervals: bool,
    pub check: Option<CheckRules>,
}

/// One column: a score at `k`, or a `sql` expression over the other columns.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColumnSpec {
    pub name: String,
    pub k: Option<i64>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub suite: Option<String>,
    pub best: Option<String>,
    #[serde(alias = "expr")]
    pub sql: Option<String>,
    percent: Option<bool>,
    /// Its name in the published file.
    pub published: Option<String>,
}

/// How the rows of a published file name ours.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckRules {
    pub key: String,
    #[serde(default)]
    pub rename: BTreeMap<String, String>,
}

impl ColumnSpec {
    fn fault(&self) -> Option<&'static str> {
        Some(match (self.k, &self.sql, self.best.as_deref()) {
            (Some(_), Some(_), _) | (None, None, _) => "needs either `k` or `sql`",
            (Some(..1), _, _) => "needs a k of at least 1",
            (None, _, best) if best.is_some() || self.filter.is_some() || self.suite.is_some() => {
                "has `sql`, so it takes no `where`, `suite` or `best`"
            }
            (_, _, Some(best)) if !BEST_FIELDS.contains(&best) => {
                "can take its `best` over temperature, label, dataset_version, model or step"
            }
            _ => return None,
        })
    }

    /// What a value is multiplied by for people.
    pub fn scale(&self) -> f64 {
        if self.percent == Some(false) { 1.0 } else { 100.0 }
    }
}

/// The fields that can tell a table's rows apart.
pub const ROW_FIELDS: [&str; 10] =
    ["model", "suite", "dataset", "temperature", "label", "dataset_version", "task_set", "run", "step", "seed"];

/// The fields that a column can take its best score over.
pub const BEST_FIELDS: [&str; 5] = ["temperature", "label", "dataset_version", "model", "step"];

/// The text of a file, or else of the shipped specification of that name.
fn text_of(path: &Path) -> Result<Vec<u8>> {
    let name = path.to_string_lossy();
    let shipped = SHIPPED.iter().find(|(shipped, _)| *shipped == name.trim_end_matches(".toml"));
    if let Some((_, text)) = shipped.filter(|_| !path.is_file()) {
        return Ok(text.as_bytes().into());
    }
    let hint = format!("give a file, or one of {}", comma_separated(SHIPPED.map(|(name, _)| name)));
    let input = Input::open(path, &std::env::temp_dir(), Progress::default()).map_err(|error| error.with_hint(hint))?;
    input.document(None)
}

impl Spec {
    /// Reads a file, or else the shipped specification of that name.
    pub fn read(path: &Path) -> Result<Self> {
        let text = text_of(path)?;
        let spec: Self = toml::from_str(utf8(&text, 1)?).map_err(|error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start.min(text.len()));
            Error::input(error.message()).at_line(line_at(&text, start))
        })?;
        spec.check()?;
        Ok(spec)
    }

    fn check(&self) -> Result<()> {
        let wrong = |message: String| Err(Error::input(message));
        if self.rows.is_empty() || self.columns.iter().all(|column| column.k.is_none()) {
            return wrong("a table needs `rows`, and a column with `k`".into());
        }
        if let Some(field) = self.rows.iter().find(|field| !ROW_FIELDS.contains(&field.as_str())) {
            return wrong(format!(
                "{} cannot be one of `rows`; the fields are {}",
                quoted(field),
                ROW_FIELDS.join(", ")
            ));
        }
        let mut names = HashSet::new();
        if let Some(name) =
            self.rows.iter().chain(self.columns.iter().map(|column| &column.name)).find(|name| !names.insert(*name))
        {
            return wrong(format!("the name {} is used twice", quoted(name)));
        }
        if let Some(sort) = self.sort.as_ref().filter(|sort| self.columns.iter().all(|column| column.name != **sort)) {
            return wrong(format!("`sort` names {}, which is no column", quoted(sort)));
        }
        if self.decimals > Some(10) {
            return wrong("`decimals` is at most 10".into());
        }
        for column in &self.columns {
            if let Some(fault) = column.fault() {
                return wrong(format!("column {} {fault}", quoted(&column.name)));
            }
        }
        Ok(())
    }
}
