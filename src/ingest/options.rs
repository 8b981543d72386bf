//! What a caller tells an ingest.

use std::collections::BTreeMap;
use std::path::PathBuf;

use encoding_rs::Encoding;

use super::formats::file::ReadOptions;
use super::formats::format_names;
use super::formats::table::roles::Choices;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::names::check_given_name;
use crate::model::run::check_temperature;
use crate::progress::Progress;
use crate::words::{comma_separated, quoted};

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
    /// Shows how far the ingest has come while it runs.
    pub progress: Progress,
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

impl Merge {
    /// What the flags `append` and `replace` ask for.
    pub(crate) fn from_flags(append: bool, replace: bool) -> Option<Self> {
        match (append, replace) {
            (false, false) => Some(Self::Refuse),
            (true, false) => Some(Self::Append),
            (false, true) => Some(Self::Replace),
            (true, true) => None,
        }
    }
}

impl IngestOptions {
    /// Checks the options, and returns those that decide what bytes mean.
    pub(crate) fn for_reading(&self) -> Result<ReadOptions> {
        self.check_run_fields()?;
        if let Some(format) = self.format.as_deref().filter(|format| format_names().all(|name| name != *format)) {
            return Err(Error::input(format!("there is no format {}", quoted(format)))
                .with_hint(format!("the formats are {}", comma_separated(format_names()))));
        }
        Ok(ReadOptions {
            format: self.format.clone(),
            columns: Choices::new(&self.columns)?,
            encoding: self.encoding.as_deref().map(encoding_named).transpose()?,
            samples: self.samples.map(i64::from),
        })
    }

    fn check_run_fields(&self) -> Result<()> {
        for (what, name) in [("model", &self.model), ("dataset", &self.dataset)] {
            name.iter().try_for_each(|name| check_given_name(what, name))?;
        }
        limits::check_name("label", self.label.as_deref().unwrap_or_default())?;
        self.temperature.map(check_temperature).transpose()?;
        Ok(())
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    // Python's spelling is not among the standard's.
    let respelt = label.to_lowercase().replace("latin-1", "latin1");
    Encoding::for_label_no_replacement(respelt.as_bytes()).ok_or_else(|| {
        Error::input(format!("there is no encoding {}", quoted(label)))
            .with_hint("use a label such as windows-1252, shift_jis or utf-16le")
    })
}
