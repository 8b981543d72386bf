//! One consistent view of a store: its runs, and where their rows are.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringViewArray, TimestampMicrosecondArray,
};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, nearest, quoted};
use crate::model::tables::{self, Kind};
use crate::model::{Run, Source};

/// An immutable Parquet file.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct DataFile {
    pub name: String,
    pub kind: Kind,
    pub rows: i64,
    pub bytes: i64,
    pub sha256: String,
    /// The footer holds a checksum for each column chunk, so this one vouches for every byte that a query reads.
    pub footer_bytes: i64,
    pub footer_crc: u32,
}

/// A stretch of one file's rows that belongs to one run and suite.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Part {
    pub file_id: i64,
    pub first_row: i64,
    pub rows: i64,
    pub run_id: i64,
    /// A position in the run's suites; 0 where the table has no suite.
    pub suite: u32,
}

/// Which of the catalog's larger tables a snapshot is to hold.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub kinds: Vec<Kind>,
    pub sources: bool,
}

impl Needs {
    pub fn all() -> Self {
        Self { kinds: Kind::ALL.into(), sources: true }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Snapshot {
    /// In order of id.
    pub runs: Vec<Run>,
    pub sources: Vec<Source>,
    pub files: BTreeMap<i64, DataFile>,
    /// For each kind that was asked for, in order of file and row.
    pub parts: BTreeMap<Kind, Vec<Part>>,
}

impl Snapshot {
    pub fn position(&self, run_id: i64) -> Option<usize> {
        // Ids mostly follow one another.
        let guess = run_id.wrapping_sub(self.runs.first()?.id) as usize;
        if self.runs.get(guess).is_some_and(|run| run.id == run_id) {
            return Some(guess);
        }
        self.runs.binary_search_by_key(&run_id, |run| run.id).ok()
    }

    /// The run with this name, or else the only run of this model.
    pub fn find(&self, name: &str) -> Result<&Run> {
        let of_model: Vec<&Run> = self.runs.iter().filter(|run| run.identity.model == name).collect();
        match (self.runs.iter().find(|run| run.name == name), &of_model[..]) {
            (Some(run), _) | (None, &[run]) => Ok(run),
            (None, []) if self.runs.is_empty() => {
                Err(Error::input(format!("there is no run {}, or any other", quoted(name))))
            }
            (None, []) => Err(Error::input(format!("there is no run {}", quoted(name))).fix(format!(
                "the nearest names are {}; `passk runs` lists all",
                nearest(name, self.runs.iter().map(|run| &*run.name))
            ))),
            (None, several) => Err(Error::input(format!("model {} has {} runs", quoted(name), several.len()))
                .fix(format!("name one, such as {}", nearest(name, several.iter().map(|run| &*run.name))))),
        }
    }

    pub fn parts(&self, kind: Kind) -> Result<&[Part]> {
        let missing = || Error::query(format!("the snapshot was taken without `{}`", kind.name()));
        self.parts.get(&kind).map(Vec::as_slice).ok_or_else(missing)
    }

    /// Keeps only some runs, and what belongs to them.
    pub fn retain(&mut self, keep: impl FnMut(&Run) -> bool) {
        self.runs.retain(keep);
        let kept = |id: i64| self.runs.binary_search_by_key(&id, |run| run.id).is_ok();
        self.sources.retain(|source| kept(source.run_id));
        self.parts.values_mut().for_each(|parts| parts.retain(|part| kept(part.run_id)));
    }

    /// Checks that every reference leads somewhere, so that readers can index without looking.
    pub fn check(&self) -> Result<()> {
        let sound = |kind: Kind, part: &Part, before: Option<&Part>| {
            let (run, file) = (&self.runs[self.position(part.run_id)?], self.files.get(&part.file_id)?);
            let free = before.filter(|before| before.file_id == part.file_id).map_or(0, |b| b.first_row + b.rows);
            let inside = part.first_row >= free && part.rows > 0 && part.first_row.checked_add(part.rows)? <= file.rows;
            (inside && file.kind == kind && (part.suite as usize) < run.suites.len()).then_some(())
        };
        let parts_sound = |(&kind, parts): (&Kind, &Vec<Part>)| {
            (0..parts.len()).all(|at| sound(kind, &parts[at], parts[..at].last()).is_some())
        };
        if self.runs.is_sorted_by(|a, b| a.id < b.id)
            && self.runs.iter().all(|run| run.id > 0)
            && self.parts.iter().all(parts_sound)
            && self.sources.iter().all(|source| self.position(source.run_id).is_some())
        {
            return Ok(());
        }
        Err(Error::damaged("the catalog refers to runs or rows that it does not have"))
    }

    /// The rows of `runs`, `sources` or `reported_scores`.
    pub fn table(&self, name: &str) -> Result<RecordBatch> {
        fn texts<'a>(values: impl Iterator<Item = &'a String>) -> ArrayRef {
            Arc::new(StringViewArray::from_iter_values(values))
        }
        let schema = tables::table(name).schema.clone();
        let columns: Vec<ArrayRef> = match name {
            "runs" => {
                let runs: Vec<&Run> = self.runs.iter().collect();
                schema.fields().iter().map(|field| run_column(&runs, field.name())).collect::<Result<_>>()?
            }
            "sources" => {
                let sources = || self.sources.iter();
                vec![
                    texts(sources().filter_map(|source| Some(&self.runs[self.position(source.run_id)?].name))),
                    texts(sources().map(|source| &source.path)),
                    texts(sources().map(|source| &source.sha256)),
                    Arc::new(Int64Array::from_iter_values(sources().map(|source| source.bytes))),
                ]
            }
            _ => {
                let scores = || self.runs.iter().flat_map(|run| run.reported.iter().map(move |score| (run, score)));
                vec![
                    texts(scores().map(|(run, _)| &run.name)),
                    texts(scores().map(|(_, score)| &score.0)),
                    Arc::new(Int64Array::from_iter_values(scores().map(|(_, score)| score.1))),
                    Arc::new(Float64Array::from_iter_values(scores().map(|(_, score)| score.2))),
                ]
            }
        };
        Ok(RecordBatch::try_new(schema, columns)?)
    }

    /// The rows of `sources` that give two runs the same samples. One file that holds many runs does not, and
    /// nor do two runs' folders that happen to share a small file or two.
    pub fn copies(&self) -> Result<RecordBatch> {
        let (mut runs, mut files) = (HashMap::<_, HashSet<i64>>::new(), HashMap::<i64, (usize, usize)>::new());
        self.sources
            .iter()
            .for_each(|source| runs.entry((&source.sha256, source.content())).or_default().extend([source.run_id]));
        let shared = |source: &Source| runs[&(&source.sha256, source.content())].len() > 1;
        for source in &self.sources {
            let (all, copied) = files.entry(source.run_id).or_default();
            (*all, *copied) = (*all + 1, *copied + usize::from(shared(source)));
        }
        let mostly = |&(all, copied): &(usize, usize)| all < 20 || copied == all;
        let mask: BooleanArray =
            self.sources.iter().map(|source| Some(shared(source) && mostly(&files[&source.run_id]))).collect();
        Ok(arrow::compute::filter_record_batch(&self.table("sources")?, &mask)?)
    }

    /// The value of a column that the catalog holds, for each of `parts`.
    pub fn part_column(&self, kind: Kind, parts: &[Part], name: &str) -> Result<ArrayRef> {
        let runs: Vec<&Run> = parts.iter().filter_map(|part| Some(&self.runs[self.position(part.run_id)?])).collect();
        let suites = runs.iter().zip(parts).map(|(run, part)| &run.suites[part.suite as usize]);
        Ok(match name {
            "suite" => Arc::new(StringViewArray::from_iter_values(suites.map(|suite| &suite.0))),
            "task_set" if kind.has_suite() => Arc::new(StringViewArray::from_iter_values(suites.map(|suite| &suite.1))),
            _ => run_column(&runs, name)?,
        })
    }
}

fn run_column(runs: &[&Run], name: &str) -> Result<ArrayRef> {
    let text =
        |get: fn(&Run) -> Option<&String>| Arc::new(runs.iter().map(|run| get(run)).collect::<StringViewArray>());
    Ok(match name {
        "run" => text(|run| Some(&run.name)),
        "model" => text(|run| Some(&run.identity.model)),
        "dataset" => text(|run| Some(&run.identity.dataset)),
        "label" => text(|run| run.identity.label.as_ref()),
        "task_set" => text(|run| Some(&run.task_set)),
        "dataset_version" => text(|run| run.identity.dataset_version.as_ref()),
        "format" => text(|run| Some(&run.format)),
        "temperature" => Arc::new(runs.iter().map(|run| run.identity.temperature).collect::<Float64Array>()),
        "ingested_at" => {
            let times = TimestampMicrosecondArray::from_iter_values(runs.iter().map(|run| run.ingested_at));
            Arc::new(times.with_timezone("UTC"))
        }
        "tags" => {
            let mut maps = tables::map_builder();
            runs.iter().try_for_each(|run| maps.push(&run.tags))?;
            maps.finish()
        }
        _ => return Err(Error::query(format!("`{name}` is no column of `runs`"))),
    })
}
