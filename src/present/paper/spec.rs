//! A table's specification. docs/tables.md describes it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use crate::decode::input::{Input, utf8};
use crate::decode::json::line_at;
use crate::error::{Error, InFile, Result, quoted};

const SHIPPED: [(&str, &str); 3] = [
    ("cruxeval", include_str!("../../../queries/tables/cruxeval.toml")),
    ("evalplus", include_str!("../../../queries/tables/evalplus.toml")),
    ("evalplus-leaderboard", include_str!("../../../queries/tables/evalplus-leaderboard.toml")),
];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    pub title: Option<String>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub rows: Vec<String>,
    pub columns: Vec<Column>,
    pub sort: Option<String>,
    pub decimals: Option<u8>,
    #[serde(default)]
    pub intervals: bool,
    pub check: Option<Check>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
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

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub key: String,
    #[serde(default)]
    pub rename: BTreeMap<String, String>,
}

impl Column {
    /// What a value is multiplied by for people.
    pub fn scale(&self) -> f64 {
        if self.percent == Some(false) { 1.0 } else { 100.0 }
    }
}

impl Spec {
    /// Reads a file, or else the shipped specification of that name.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        let text = match SHIPPED
            .iter()
            .find(|(shipped, _)| *shipped == name.trim_end_matches(".toml"))
            .filter(|_| !path.is_file())
        {
            Some((_, text)) => text.as_bytes().into(),
            None => {
                let hint = format!("give a file, or one of {}", SHIPPED.map(|(name, _)| name).join(", "));
                let file = std::fs::File::open(path)
                    .map_err(|error| Error::input(error.to_string()).fix(hint).in_file(path))?;
                Input::new(file, Default::default())?.document(None).in_file(path)?
            }
        };
        let spec: Self = toml::from_str(utf8(&text, 1).in_file(path)?).map_err(|error: toml::de::Error| {
            let line = line_at(&text, error.span().map_or(0, |span| span.start.min(text.len())));
            Error::input(error.message()).at_line(line).in_file(path)
        })?;
        spec.check().map(|()| spec).in_file(path)
    }

    fn check(&self) -> Result<()> {
        const FIELDS: [&str; 8] =
            ["model", "suite", "dataset", "temperature", "label", "dataset_version", "task_set", "run"];
        let wrong = |message: String| Err(Error::input(message));
        if self.rows.is_empty() || self.columns.iter().all(|column| column.k.is_none()) {
            return wrong("a table needs `rows`, and a column with `k`".into());
        }
        if let Some(field) = self.rows.iter().find(|field| !FIELDS.contains(&field.as_str())) {
            return wrong(format!("{} cannot be one of `rows`; the fields are {}", quoted(field), FIELDS.join(", ")));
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
            let fault = match (column.k, &column.sql, column.best.as_deref()) {
                (Some(_), Some(_), _) | (None, None, _) => "needs either `k` or `sql`",
                (Some(..1), _, _) => "needs a k of at least 1",
                (None, _, best) if best.is_some() || column.filter.is_some() || column.suite.is_some() => {
                    "has `sql`, so it takes no `where`, `suite` or `best`"
                }
                (_, _, Some(best)) if !["temperature", "label", "dataset_version", "model"].contains(&best) => {
                    "can take its `best` over temperature, label, dataset_version or model"
                }
                _ => continue,
            };
            return wrong(format!("column {} {fault}", quoted(&column.name)));
        }
        Ok(())
    }
}
