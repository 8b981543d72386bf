//! What every reading command takes: which runs and tasks, from which store.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tempfile::TempDir;

use super::Global;
use super::output::{say, warn};
use crate::disk::snapshot::Needs;
use crate::error::{Error, Result};
use crate::ingest::options::IngestOptions;
use crate::model::names::dataset_and_suite;
use crate::model::tables::Kind;
use crate::sql::parse::Param;
use crate::sql::session::{QueryOptions, Session};
use crate::store::Store;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Errors {
    /// Count them in n, as failures
    #[default]
    #[value(alias = "fail", alias = "keep")]
    Count,
    /// Leave them out of n
    Drop,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Which runs and tasks")]
pub struct Slice {
    /// Only this dataset; `humaneval+` also chooses suite plus
    #[arg(long, value_name = "D")]
    dataset: Option<String>,
    /// A SQL condition on the columns of `runs`, `task_id` and `attributes`
    #[arg(long = "where", value_name = "EXPR")]
    filter: Option<String>,
    /// Only tasks that all selected runs of a dataset have
    #[arg(long)]
    shared_tasks: bool,
    /// What to do with samples that have no verdict [default: count]
    #[arg(long, value_enum)]
    errors: Option<Errors>,
    /// Answer from these result files, through a temporary store
    #[arg(long, value_name = "PATH")]
    input: Vec<PathBuf>,
}

/// A store to read. A temporary one lasts as long as this does.
pub struct Reading {
    pub store: Store,
    pub options: QueryOptions,
    _temporary: Option<TempDir>,
}

impl Slice {
    pub fn filtered(filter: &str) -> Self {
        Self { filter: Some(filter.into()), ..Self::default() }
    }

    /// The suite that `--dataset` names, unless `chosen` does.
    pub fn suite<'a>(&self, chosen: Option<&'a str>) -> Option<&'a str> {
        chosen.or_else(|| dataset_and_suite(self.dataset.as_deref()?).1)
    }

    pub fn in_words(&self) -> String {
        let mut words = String::from("all runs");
        words.extend(self.dataset.as_ref().map(|dataset| format!(" of {dataset}")));
        words.extend(self.filter.as_ref().map(|filter| format!(" where {filter}")));
        words.extend(self.shared_tasks.then_some(", on the tasks they share"));
        words.extend((self.errors == Some(Errors::Drop)).then_some(", with errors left out"));
        words
    }

    pub fn open(&self, global: &Global) -> Result<Reading> {
        let _temporary = (!self.input.is_empty()).then(|| TempDir::with_prefix("passk-")).transpose()?;
        let store = _temporary.as_ref().map_or_else(|| global.open(), |folder| global.open_at(folder.path()))?;
        if _temporary.is_some() {
            let options = IngestOptions::default();
            warn(super::ingest::with_progress(&options, || store.ingest(&self.input, &options))?.warnings);
        } else if !store.exists() {
            say(format_args!(
                "hint: there is no store at {} yet; `passk ingest PATH` creates one",
                global.store_path().display()
            ));
        }
        let options = QueryOptions {
            filter: self.filter.clone(),
            shared_tasks: self.shared_tasks,
            drop_errors: self.errors == Some(Errors::Drop),
            datasets: self.dataset.iter().map(|dataset| dataset_and_suite(dataset).0).collect(),
            ..QueryOptions::default()
        };
        Ok(Reading { store, options, _temporary })
    }
}

impl Reading {
    pub fn session(&self) -> Session {
        self.store.session(&self.options)
    }

    /// One snapshot of the scores, for a command that asks several questions.
    pub fn scores(&self) -> Result<Session> {
        self.session().pin(&Needs { kinds: vec![Kind::Tasks], sources: false })
    }

    pub fn everything(&self) -> Result<Session> {
        self.session().pin(&Needs::all())
    }
}

/// Refuses a k that no run can support, and warns of the runs that cannot.
pub fn require_k(session: &Session, k: i64, dataset: Option<&str>) -> Result<()> {
    let sql = "SELECT count(*) AS runs, count(*) FILTER (WHERE n < $k) AS short, max(n) AS most FROM (
        SELECT min(n) AS n FROM tasks WHERE n > 0 AND ($dataset IS NULL OR dataset = $dataset) GROUP BY run)";
    let dataset = dataset.map(|name| Param::Text(dataset_and_suite(name).0));
    let found = session
        .records(sql, &[("k", k.into()), ("dataset", dataset.unwrap_or(Param::Null))])?
        .pop()
        .unwrap_or_default();
    match (found.count("short"), found.count("runs")) {
        (0, _) => {}
        (short, runs) if short < runs => warn([format!(
            "{short} of {runs} runs have fewer than {k} samples for some task, so they have no pass@{k}"
        )]),
        _ => {
            return Err(Error::input(format!("no run has the {k} samples a task that pass@{k} needs"))
                .fix(format!("use a k of at most {}", found.count("most"))));
        }
    }
    Ok(())
}

/// One query for each k, as one result with a column `k`.
pub fn for_each_k(ks: &[i64], query: impl Fn(i64) -> String) -> String {
    let ks: std::collections::BTreeSet<i64> = ks.iter().copied().collect();
    ks.into_iter().map(|k| format!("SELECT *, {k} AS k FROM ({})", query(k))).collect::<Vec<_>>().join(" UNION ALL ")
}
