//! A paper's table, from a specification: built, written, and checked against the published one.

pub mod check;
pub mod spec;
pub mod write;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use indexmap::IndexMap;

use self::spec::{Column, Spec};
use crate::error::{Error, Result, quoted};
use crate::model::names::natural;
use crate::sql::parse;
use crate::sql::rows::Record;
use crate::sql::session::Session;
use crate::stats::TIE;

/// One figure. A score has the `leaderboard` row that it came from.
#[derive(Clone, Debug)]
pub struct Figure {
    pub value: Option<f64>,
    pub row: Option<Record>,
}

pub struct Table<'a> {
    spec: &'a Spec,
    /// The values of the row fields, and a figure for each column that a run matches.
    rows: Vec<(Vec<String>, Vec<Option<Figure>>)>,
    /// The run, path and hash of each file behind a figure.
    pub sources: Vec<Record>,
    pub warnings: BTreeSet<String>,
}

/// `session` must be pinned, so that every column sees the same runs.
pub fn build<'a>(session: &Session, spec: &'a Spec) -> Result<Table<'a>> {
    let mut table = Table { spec, rows: Vec::new(), sources: Vec::new(), warnings: BTreeSet::new() };
    let mut rows: IndexMap<Vec<String>, Vec<Option<Figure>>> = IndexMap::new();
    let within = |column: &Column| {
        let name = quoted(&column.name);
        move |error: Error| error.within(format_args!("column {name}"))
    };
    for (at, column) in spec.columns.iter().enumerate().filter(|(_, column)| column.k.is_some()) {
        for (key, candidates) in table.candidates(session, column).map_err(within(column))? {
            let figure = choose(column, &key, candidates).map_err(within(column))?;
            rows.entry(key).or_insert_with(|| vec![None; spec.columns.len()])[at] = Some(figure);
        }
    }
    table.rows = rows.into_iter().collect();
    if table.rows.is_empty() {
        return Err(Error::input("no run matches any column").fix("`passk runs` lists what the store has"));
    }
    for (at, column) in spec.columns.iter().enumerate() {
        match &column.sql {
            Some(sql) => table.compute(session, at, sql).map_err(within(column))?,
            None => table.look_over(at),
        }
    }
    if table.figures().all(|figure| figure.value.is_none()) {
        return Err(Error::input("no run has enough samples for any column's k").fix("`passk runs` shows each run's n"));
    }
    table.sort();
    let used: BTreeSet<&str> = table.figures().filter_map(|figure| Some(figure.row.as_ref()?.text("run"))).collect();
    let mut sources = session.records("SELECT run, path, sha256 FROM sources ORDER BY run, path", &[])?;
    sources.retain(|source| used.contains(source.text("run")));
    Ok(Table { sources, ..table })
}

/// The one run for a cell. `best` may choose only among runs that differ in nothing else.
pub fn choose(column: &Column, key: &[String], mut candidates: Vec<Record>) -> Result<Figure> {
    let fields = ["model", "dataset", "dataset_version", "temperature", "label", "suite"];
    let differing = |field: &&str| {
        Some(*field) != column.best.as_deref()
            && candidates.iter().any(|row| row.get(field) != candidates[0].get(field))
    };
    if let Some(field) = fields.into_iter().find(differing) {
        let names: Vec<String> = candidates
            .iter()
            .take(4)
            .map(|row| format!("{} ({})", quoted(row.text("run")), row.text("suite")))
            .collect();
        let best = if field == "suite" || column.best.is_some() {
            String::new()
        } else {
            format!(", or choose with best = \"{field}\"")
        };
        return Err(Error::input(format!(
            "the cell for {} matches several runs: {}",
            quoted(&key.join(" ")),
            names.join(", ")
        ))
        .fix(format!("they differ in {field}: add it to `rows`, or narrow `where`{best}")));
    }
    // Of equal scores the first wins, which is the lowest temperature.
    let score = |row: &Record| row.number("pass_at_k").unwrap_or(f64::NEG_INFINITY);
    let best = (0..candidates.len())
        .fold(0, |best, at| if score(&candidates[at]) > score(&candidates[best]) + TIE { at } else { best });
    let row = candidates.swap_remove(best);
    Ok(Figure { value: row.number("pass_at_k"), row: Some(row) })
}

impl Table<'_> {
    fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.rows.iter().flat_map(|(_, figures)| figures).flatten()
    }

    /// The `leaderboard` rows that a column's conditions leave, by row of the table.
    fn candidates(&mut self, session: &Session, column: &Column) -> Result<IndexMap<Vec<String>, Vec<Record>>> {
        let (mut session, mut conditions) = (session.clone(), String::new());
        for condition in [&self.spec.filter, &column.filter].into_iter().flatten() {
            // A condition on tasks changes the scores; any other only chooses among them.
            if parse::words(condition).iter().any(|word| word == "task_id" || word == "attributes") {
                session = session.narrowed(condition)?;
            } else {
                conditions += &format!(" AND ({condition}\n)");
            }
        }
        let sql = format!(
            "SELECT * FROM (SELECT l.*, r.dataset_version, r.format, r.tags FROM leaderboard($k) l JOIN runs r ON r.run = l.run)
            WHERE ($suite IS NULL OR suite = $suite){conditions} ORDER BY temperature, run"
        );
        let mut found = session.sql(&sql, &[("k", column.k.into()), ("suite", column.suite.as_deref().into())])?;
        let mut rows: IndexMap<Vec<String>, Vec<Record>> = IndexMap::new();
        for row in found.records()? {
            rows.entry(self.spec.rows.iter().map(|field| row.shown(field)).collect()).or_default().push(row);
        }
        self.warnings.extend(found.doubts());
        Ok(rows)
    }

    /// Warns of what a column of scores hides.
    fn look_over(&mut self, at: usize) {
        let (column, mut sets) = (&self.spec.columns[at], HashMap::new());
        let name = quoted(&column.name);
        let rows: Vec<&Record> =
            self.rows.iter().filter_map(|(_, figures)| figures[at].as_ref()?.row.as_ref()).collect();
        if rows
            .iter()
            .any(|row| *sets.entry(row.text("dataset")).or_insert(row.text("task_set")) != row.text("task_set"))
        {
            self.warnings.insert(format!(
                "column {name} mixes runs with different tasks; `--shared-tasks` makes them comparable"
            ));
        }
        if let Some(row) = rows.iter().find(|row| row.number("pass_at_k").is_none()) {
            let (run, n) = (quoted(row.text("run")), row.count("min_n"));
            self.warnings.insert(format!("column {name} has a dash where n < k, as for {run} with n = {n}"));
        }
    }

    /// Fills a column from a SQL expression over the row fields and the other columns.
    fn compute(&mut self, session: &Session, at: usize, expression: &str) -> Result<()> {
        let mut columns: Vec<(&str, ArrayRef)> =
            vec![("_row", Arc::new(Int64Array::from_iter_values(0..self.rows.len() as i64)))];
        for (field, name) in self.spec.rows.iter().enumerate() {
            let values = self.rows.iter().map(|(key, _)| Some(&key[field]).filter(|value| !value.is_empty()));
            columns.push(match name.as_str() {
                "temperature" => (name, Arc::new(values.map(|value| value?.parse().ok()).collect::<Float64Array>())),
                _ => (name, Arc::new(values.collect::<StringArray>())),
            });
        }
        for (other, column) in
            self.spec.columns.iter().enumerate().filter(|&(other, column)| other < at || column.k.is_some())
        {
            columns.push((
                &column.name,
                Arc::new(self.rows.iter().map(|(_, figures)| figures[other].as_ref()?.value).collect::<Float64Array>()),
            ));
        }
        session.attach_rows(
            "cells",
            RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, values)| (name, values, true)))?,
        )?;
        let values = session
            .records(&format!("SELECT CAST(({expression}\n) AS DOUBLE) AS value FROM cells ORDER BY _row"), &[])?;
        for ((_, figures), value) in self.rows.iter_mut().zip(values) {
            figures[at] = value.number("value").map(|value| Figure { value: Some(value), row: None });
        }
        Ok(())
    }

    /// By name, or with `sort` by each first field's highest figure, so that a model's rows stay together.
    fn sort(&mut self) {
        let by = self.spec.columns.iter().position(|column| Some(&column.name) == self.spec.sort.as_ref());
        let mut highest: HashMap<String, f64> = HashMap::new();
        for (key, figures) in &self.rows {
            let entry = highest.entry(key[0].clone()).or_insert(f64::NEG_INFINITY);
            *entry = entry.max(
                by.and_then(|at| figures[at].as_ref()?.value).map_or(f64::NEG_INFINITY, |value| (value / TIE).round()),
            );
        }
        let by_name =
            |a: &[String], b: &[String]| a.iter().zip(b).map(|(a, b)| natural(a, b)).find(|order| order.is_ne());
        self.rows.sort_by(|(a, _), (b, _)| {
            highest[&b[0]].total_cmp(&highest[&a[0]]).then(by_name(a, b).unwrap_or(std::cmp::Ordering::Equal))
        });
    }
}
