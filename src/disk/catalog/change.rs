//! Changes to the catalog, each one transaction.

use super::checksum;
use std::collections::HashMap;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Transaction, TransactionBehavior, params_from_iter};

use super::Catalog;
use crate::disk::data_file::Written;
use crate::error::{InFile, Result};
use crate::fault;
use crate::model::run::{Run, Source};

/// Everything that one command does to the catalog.
#[derive(Default)]
pub struct Change {
    /// Runs to forget, with their sources and parts.
    pub removed: Vec<i64>,
    /// Runs whose catalog row is to be rewritten.
    pub edited: Vec<Run>,
    /// New runs. Their ids are provisional and negative; `sources` and `written` refer to them by those.
    pub added: Vec<Run>,
    pub sources: Vec<Source>,
    pub written: Vec<Written>,
    /// Files whose rows `written` holds again.
    pub superseded: Vec<i64>,
    /// The whole new list of files that are out of use, with since when.
    pub retired: Option<HashMap<String, i64>>,
}

/// Appends the checksum of the values.
fn with_checksum(mut values: Vec<Value>) -> Vec<Value> {
    values.push(checksum(values.iter().map(ValueRef::from), &mut Vec::new()).into());
    values
}

fn run_values(run: &Run) -> Vec<Value> {
    let identity = run.identity.clone();
    with_checksum(vec![
        run.name.clone().into(),
        identity.model.into(),
        identity.dataset.into(),
        identity.dataset_version.into(),
        identity.temperature.into(),
        identity.label.into(),
        run.task_set.clone().into(),
        run.format.clone().into(),
        serde_json::json!(run.tags).to_string().into(),
        run.ingested_at.into(),
        serde_json::json!(run.suites).to_string().into(),
        serde_json::json!(run.reported).to_string().into(),
    ])
}

impl Catalog {
    /// Applies all of `change`, or on any error none of it.
    pub fn commit(&mut self, change: &Change) -> Result<()> {
        self.transact(change).in_file(&self.path)
    }

    fn transact(&mut self, change: &Change) -> Result<()> {
        // EXTRA also syncs the folder once the journal is deleted, which is the moment of commit.
        self.connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON")?;
        fault::point("begin a commit")?;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        Applier { transaction: &transaction, new_ids: HashMap::new() }.apply(change)?;
        if cfg!(debug_assertions) {
            // A crash at the next point then leaves a half-changed file, and a journal to recover from.
            transaction.cache_flush()?;
        }
        fault::point("finish a commit")?;
        Ok(transaction.commit()?)
    }
}

const RUN_COLUMNS: &str = "(name, model, dataset, dataset_version, temperature, label, task_set, format, tags, \
    ingested_at, suites, reported, checksum)";
const RUN_VALUES: &str = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

/// Runs the statements of one change.
struct Applier<'a> {
    transaction: &'a Transaction<'a>,
    /// The real id of each added run, by its provisional one.
    new_ids: HashMap<i64, i64>,
}

impl Applier<'_> {
    fn apply(&mut self, change: &Change) -> Result<()> {
        for id in &change.removed {
            self.execute("DELETE FROM runs WHERE id = ?", [id])?;
        }
        for id in &change.superseded {
            self.execute(
                "DELETE FROM parts WHERE kind = (SELECT kind FROM files WHERE id = ?1) AND file_id = ?1",
                [id],
            )?;
        }

        for run in &change.edited {
            let values = run_values(run).into_iter().chain([run.id.into()]);
            self.execute(
                &format!("UPDATE runs SET {RUN_COLUMNS} = {RUN_VALUES} WHERE id = ?"),
                params_from_iter(values),
            )?;
        }
        for run in &change.added {
            self.execute(
                &format!("INSERT INTO runs {RUN_COLUMNS} VALUES {RUN_VALUES}"),
                params_from_iter(run_values(run)),
            )?;
            self.new_ids.insert(run.id, self.transaction.last_insert_rowid());
        }
        for Source { run_id, path, sha256, bytes, reading, naming } in &change.sources {
            let values = (self.real_id(*run_id), path, sha256, bytes, reading, naming);
            self.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?)", values)?;
        }
        for written in &change.written {
            self.add_file(written)?;
        }

        if !change.removed.is_empty() || !change.superseded.is_empty() {
            let has_parts = "EXISTS (SELECT 1 FROM parts WHERE parts.kind = files.kind AND file_id = files.id)";
            self.execute(&format!("DELETE FROM files WHERE NOT {has_parts}"), [])?;
        }
        if let Some(retired) = &change.retired {
            self.execute("DELETE FROM retired", [])?;
            for name_and_time in retired {
                self.execute("INSERT INTO retired VALUES (?, ?)", name_and_time)?;
            }
        }
        Ok(())
    }

    fn add_file(&self, Written { file, parts }: &Written) -> Result<()> {
        let kind = file.kind as i64;
        let values = (&file.name, kind, file.rows, file.bytes, &file.sha256, file.footer_bytes, file.footer_crc);
        self.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)?;
        let file_id = self.transaction.last_insert_rowid();

        let count_rows = format!("UPDATE runs SET {0} = {0} + ? WHERE id = ?", file.kind.name());
        for part in parts {
            let run_id = self.real_id(part.run_id);
            let values = [kind, file_id, part.first_row, part.rows, run_id, part.suite.into()].map(Value::from);
            self.execute(
                "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)",
                params_from_iter(with_checksum(values.into())),
            )?;
            // The rows of an older run have only moved here from another file.
            if self.new_ids.contains_key(&part.run_id) {
                self.execute(&count_rows, [part.rows, run_id])?;
            }
        }
        Ok(())
    }

    fn real_id(&self, run_id: i64) -> i64 {
        self.new_ids.get(&run_id).copied().unwrap_or(run_id)
    }

    fn execute(&self, sql: &str, params: impl rusqlite::Params) -> Result<()> {
        self.transaction.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}
