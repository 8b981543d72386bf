//! A table that has been built.

use std::collections::BTreeSet;

use arrow::array::RecordBatch;
use serde::Deserialize;

use super::spec::Spec;
use crate::error::Result;
use crate::model::run::Tags;
use crate::model::values::{named_columns, text_column};
use crate::present::scores::Score;

/// How [`Session::table`](crate::Session::table) builds a table, beyond what its specification says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TableOptions {
    /// Adds each score's 95% interval.
    pub intervals: bool,
}

/// A paper's table. It displays as aligned text.
#[derive(Debug)]
pub struct PaperTable {
    pub(super) spec: Spec,
    pub(super) rows: Vec<TableRow>,
    /// The `run`, `path` and `sha256` of each file behind a figure.
    pub(crate) sources: Vec<TableSource>,
    pub(super) warnings: BTreeSet<String>,
    /// The note on runs behind a figure that have a doubtful reading.
    pub(super) doubt: Option<String>,
}

/// One row of a [`PaperTable`].
#[derive(Debug)]
pub struct TableRow {
    /// The values of the specification's row fields; empty for NULL.
    pub key: Vec<String>,
    /// A figure for each column that a run matches.
    pub figures: Vec<Option<Figure>>,
}

/// One cell of a [`PaperTable`].
#[derive(Clone, Debug)]
pub struct Figure {
    /// None where a run matches but has too few samples.
    pub value: Option<f64>,
    /// The score that it is, unless it was computed from other columns.
    pub score: Option<RunScore>,
}

/// A row of `leaderboard`, with the fields of its run that it lacks.
#[derive(Clone, Debug)]
pub struct RunScore {
    pub row: Score,
    pub dataset_version: Option<String>,
    pub settings: Tags,
}

impl RunScore {
    /// A field or a setting that a specification can name, as people read it.
    pub fn field(&self, name: &str) -> Option<String> {
        let row = &self.row;
        match name {
            "run" => Some(row.run.clone()),
            "model" => Some(row.model.clone()),
            "dataset" => Some(row.dataset.clone()),
            "dataset_version" => self.dataset_version.clone(),
            "temperature" => row.temperature.map(|temperature| temperature.to_string()),
            "label" => row.label.clone(),
            "task_set" => Some(row.task_set.clone()),
            "suite" => Some(row.suite.clone()),
            setting => self.settings.get(setting).cloned(),
        }
    }
}

/// A file behind a figure.
#[derive(Debug, Deserialize)]
pub struct TableSource {
    pub run: String,
    pub path: String,
    pub sha256: String,
}

impl PaperTable {
    /// What the figures hide, such as runs with different tasks in one column.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.iter().chain(&self.doubt).cloned().collect()
    }

    /// The `run`, `path` and `sha256` of each file behind a figure.
    pub fn sources(&self) -> Result<RecordBatch> {
        let column = |get: fn(&TableSource) -> &String| text_column(self.sources.iter().map(get).map(Some));
        named_columns([
            ("run", column(|source| &source.run)),
            ("path", column(|source| &source.path)),
            ("sha256", column(|source| &source.sha256)),
        ])
    }

    /// One column's figures, a row at a time.
    pub(super) fn figures(&self, column: usize) -> impl Iterator<Item = Option<&Figure>> {
        self.rows.iter().map(move |row| row.figures[column].as_ref())
    }

    /// The scores in one column.
    pub(super) fn scores(&self, column: usize) -> impl Iterator<Item = &Score> {
        self.figures(column).filter_map(|figure| Some(&figure?.score.as_ref()?.row))
    }
}
