//! What a caller tells an ingest, and what it hears back.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::formats::{format_names, table};
use super::read::ReadOptions;
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::model::{Identity, names};

/// How to read files and name their runs. The default takes everything from the files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IngestOptions {
    /// Reads the files as this format, instead of finding it from their content.
    pub format: Option<String>,
    /// The model of every run.
    pub model: Option<String>,
    /// The dataset of every run. `humaneval+` is dataset `humaneval`, suite `plus`.
    pub dataset: Option<String>,
    /// The temperature of every run.
    pub temperature: Option<f64>,
    /// The label of every run.
    pub label: Option<String>,
    /// Tags to add to every run.
    pub tags: BTreeMap<String, String>,
    /// Takes run fields from the end of each path, as in `{model}_temp{temperature}_*.json`.
    pub pattern: Option<String>,
    /// Pairs of a field and the table's own column for it. An empty column leaves the field unread.
    pub columns: Vec<(String, String)>,
    /// A file of the dataset's task ids, one a line.
    pub tasks: Option<PathBuf>,
    /// The number of samples behind each fraction or count of passes, where the table does not say.
    pub samples: Option<u32>,
    /// The encoding of files that are not Unicode, such as `windows-1252`.
    pub encoding: Option<String>,
    /// What to do with samples that overlap a run's.
    pub merge: Merge,
    /// Checks everything and stores nothing. Refusals are listed in the report instead of ending the call.
    pub dry_run: bool,
    /// Bytes read so far, and bytes to read.
    pub(crate) progress: [Arc<AtomicU64>; 2],
}

/// What to do with samples that overlap a run's.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Merge {
    /// Refuse them.
    #[default]
    Refuse,
    /// Take them as further samples of the run.
    Append,
    /// Drop the stored run, and keep its name.
    Replace,
}

/// What an ingest did, or in a dry run would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IngestReport {
    /// The runs that the files belong to.
    pub runs: Vec<IngestedRun>,
    /// Files that were passed over, each with the reason.
    pub skipped: Vec<(PathBuf, String)>,
    /// Things to know that did not stop the ingest.
    pub warnings: Vec<String>,
    /// In a dry run, everything that would have stopped it.
    pub refused: Vec<Error>,
    /// Every file that was looked at.
    pub(crate) files: Vec<PathBuf>,
}

/// One run of an [`IngestReport`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IngestedRun {
    /// The run's name.
    pub run: String,
    /// What happened to it.
    pub action: IngestAction,
    /// The format it was read from.
    pub format: String,
    /// The files of this ingest that belong to it.
    pub files: Vec<PathBuf>,
    pub(crate) identity: Identity,
    /// Tasks and samples, unless the run was left as it was.
    pub(crate) size: Option<(i64, i64)>,
}

/// What happened to a run.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum IngestAction {
    /// It is new.
    Added,
    /// It gained tasks, suites or samples.
    Extended,
    /// It took the place of a stored run.
    Replaced,
    /// It held these files already.
    Unchanged,
}

impl IngestAction {
    pub(crate) fn name(self) -> &'static str {
        ["added", "extended", "replaced", "unchanged"][self as usize]
    }
}

impl IngestOptions {
    /// Checks the options, and returns those that decide what bytes mean.
    pub(super) fn for_reading(&self) -> Result<ReadOptions> {
        for (what, name) in [("model", &self.model), ("dataset", &self.dataset), ("label", &self.label)] {
            limits::check_name(what, name.as_deref().unwrap_or_default())?;
            if what != "label" && name.as_ref().is_some_and(|name| name.trim().is_empty()) {
                return Err(Error::input(format!("the {what} is empty")));
            }
        }
        self.temperature.map(names::temperature).transpose()?;
        if let Some(format) = self.format.as_deref().filter(|format| format_names().all(|name| name != *format)) {
            let known: Vec<&str> = format_names().collect();
            return Err(Error::input(format!("there is no format {}", quoted(format)))
                .fix(format!("the formats are {}", known.join(", "))));
        }
        let encoding = self.encoding.as_ref().map(|label| {
            let respelt = label.to_lowercase().replace("latin-1", "latin1");
            encoding_rs::Encoding::for_label_no_replacement(respelt.as_bytes()).ok_or_else(|| {
                Error::input(format!("there is no encoding {}", quoted(label)))
                    .fix("use a label such as windows-1252, shift_jis or utf-16le")
            })
        });
        Ok(ReadOptions {
            format: self.format.clone(),
            columns: table::columns::Choices::new(&self.columns)?,
            encoding: encoding.transpose()?,
            samples: self.samples.map(i64::from),
        })
    }
}
