//! Changes to the catalog, each one transaction.

use std::collections::HashMap;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Transaction, TransactionBehavior, params_from_iter};

use super::{Catalog, checksum};
use crate::disk::writer::Written;
use crate::error::{InFile, Result};
use crate::fault;
use crate::model::{Run, Source};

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
fn sealed(mut values: Vec<Value>) -> Vec<Value> {
    values.push(checksum(values.iter().map(ValueRef::from), &mut Vec::new()).into());
    values
}

fn run_values(run: &Run) -> Vec<Value> {
    let identity = run.identity.clone();
    sealed(vec![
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
    pub fn commit(&mut self, change: &Change) -> Result<()> {
        let mut commit = || -> Result<()> {
            // EXTRA also syncs the folder once the journal is deleted, which is the moment of commit.
            self.connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON")?;
            fault::point("begin a commit")?;
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            apply(&transaction, change)?;
            if cfg!(debug_assertions) {
                // So that a crash at the next point leaves a half-changed file and a journal to recover from.
                transaction.cache_flush()?;
            }
            fault::point("finish a commit")?;
            Ok(transaction.commit()?)
        };
        commit().in_file(&self.path)
    }
}

fn apply(transaction: &Transaction<'_>, change: &Change) -> Result<()> {
    const COLUMNS: &str = "(name, model, dataset, dataset_version, temperature, label, task_set, format, tags, ingested_at, suites, reported, checksum)";
    const VALUES: &str = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let execute = |sql: &str, values: Vec<Value>| transaction.prepare_cached(sql)?.execute(params_from_iter(values));
    for &id in &change.removed {
        execute("DELETE FROM runs WHERE id = ?", vec![id.into()])?;
    }
    for &id in &change.superseded {
        execute(
            "DELETE FROM parts WHERE kind = (SELECT kind FROM files WHERE id = ?1) AND file_id = ?1",
            vec![id.into()],
        )?;
    }
    for run in &change.edited {
        execute(
            &format!("UPDATE runs SET {COLUMNS} = {VALUES} WHERE id = ?"),
            [run_values(run), vec![run.id.into()]].concat(),
        )?;
    }
    let mut ids = HashMap::new();
    for run in &change.added {
        execute(&format!("INSERT INTO runs {COLUMNS} VALUES {VALUES}"), run_values(run))?;
        ids.insert(run.id, transaction.last_insert_rowid());
    }
    let id = |provisional: i64| ids.get(&provisional).copied().unwrap_or(provisional);
    for Source { run_id, path, sha256, bytes, reading, naming } in &change.sources {
        let mut insert = transaction.prepare_cached("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?)")?;
        insert.execute((id(*run_id), path, sha256, bytes, reading, naming))?;
    }
    for Written { file, parts } in &change.written {
        let mut insert = transaction.prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?;
        let file_id = insert.insert((
            &file.name,
            file.kind as i64,
            file.rows,
            file.bytes,
            &file.sha256,
            file.footer_bytes,
            file.footer_crc,
        ))?;
        let count = format!("UPDATE runs SET {0} = {0} + ? WHERE id = ?", file.kind.name());
        for part in parts {
            let values = [file.kind as i64, file_id, part.first_row, part.rows, id(part.run_id), part.suite.into()];
            execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)", sealed(values.map(Value::from).into()))?;
            if ids.contains_key(&part.run_id) {
                execute(&count, vec![part.rows.into(), id(part.run_id).into()])?;
            }
        }
    }
    if !change.removed.is_empty() || !change.superseded.is_empty() {
        let unused = "DELETE FROM files WHERE NOT EXISTS (SELECT 1 FROM parts WHERE parts.kind = files.kind AND file_id = files.id)";
        execute(unused, Vec::new())?;
    }
    if let Some(retired) = &change.retired {
        execute("DELETE FROM retired", Vec::new())?;
        for (name, &at) in retired {
            execute("INSERT INTO retired VALUES (?, ?)", vec![name.clone().into(), at.into()])?;
        }
    }
    Ok(())
}
