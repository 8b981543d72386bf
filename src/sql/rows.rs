//! A query's result.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use serde_json::{Map, Value};
use tokio::sync::mpsc::Receiver;
use tokio::task::AbortHandle;

use super::advice::Notes;
use super::engine::{Engine, block_on, broke};
use crate::error::Result;
use crate::model::values;

/// The rows of a query, as Arrow batches that arrive while it runs. Dropping it stops the query.
///
/// Text is `Utf8`. An error can come after some batches, and is then the last item.
#[derive(Debug)]
pub struct Rows {
    pub(super) schema: SchemaRef,
    /// Ends with `Ok(None)`, so that a query which dies is never taken for one that finished.
    pub(super) batches: Option<Receiver<Result<Option<RecordBatch>>>>,
    pub(super) task: AbortHandle,
    pub(super) notes: Arc<Notes>,
    pub(super) _engine: Arc<Engine>,
}

impl Rows {
    /// The columns. A statement that returns nothing, such as `CREATE VIEW`, has none.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Reasons to doubt the result. They are complete once the last batch has been read.
    pub fn warnings(&self) -> Vec<String> {
        self.notes.warnings()
    }

    /// The warnings, for a command that explains an unknown score in its own words.
    pub(crate) fn doubts(&self) -> Vec<String> {
        self.warnings().into_iter().filter(|warning| warning != super::advice::TOO_FEW).collect()
    }

    /// All the rows, for a result that is known to be small.
    pub(crate) fn records(&mut self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for batch in self {
            let batch = batch?;
            for row in 0..batch.num_rows() {
                let cells = batch.schema_ref().fields().iter().zip(batch.columns());
                records.push(Record(
                    cells
                        .map(|(field, column)| Ok((field.name().clone(), values::json(column, row)?)))
                        .collect::<Result<_>>()?,
                ));
            }
        }
        Ok(records)
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = block_on(self.batches.as_mut()?.recv()).unwrap_or_else(|| Err(broke())).transpose();
        if !matches!(next, Some(Ok(_))) {
            self.batches = None;
        }
        next
    }
}

impl Drop for Rows {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// One row, by column name.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Record(pub Map<String, Value>);

impl Record {
    pub fn get(&self, column: &str) -> &Value {
        self.0.get(column).unwrap_or(&Value::Null)
    }

    /// Empty for NULL.
    pub fn text(&self, column: &str) -> &str {
        self.get(column).as_str().unwrap_or_default()
    }

    pub fn number(&self, column: &str) -> Option<f64> {
        self.get(column).as_f64()
    }

    /// 0 for NULL.
    pub fn count(&self, column: &str) -> i64 {
        self.get(column).as_i64().unwrap_or(0)
    }

    pub fn is(&self, column: &str) -> bool {
        self.get(column).as_bool() == Some(true)
    }

    /// Any value as people read it; empty for NULL.
    pub fn shown(&self, column: &str) -> String {
        match self.get(column) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Number(number) => {
                number.as_f64().filter(|_| number.is_f64()).map_or(number.to_string(), |float| float.to_string())
            }
            other => other.to_string(),
        }
    }
}
