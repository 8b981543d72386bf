//! Columns that most rows have no value in.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};

use crate::error::Result;
use crate::model::tables::Kind;
use crate::model::values::null_column;

/// Values for some rows of a table. Rows without one cost nothing.
pub struct Sparse<T> {
    /// Each value, after its row.
    values: Vec<(usize, T)>,
    rows: usize,
}

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Self { values: Vec::new(), rows: 0 }
    }
}

impl<T> Sparse<T> {
    /// Adds a row.
    #[inline]
    pub fn push(&mut self, value: Option<T>) {
        if let Some(value) = value {
            self.values.push((self.rows, value));
        }
        self.rows += 1;
    }

    /// Adds a row at this position, and before it any that are missing.
    #[inline]
    pub fn put(&mut self, row: usize, value: Option<T>) {
        self.rows = row;
        self.push(value);
    }

    /// Adds rows with no value, to make so many.
    pub fn with_rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    /// One field of the value, for every row. None if no row has it.
    pub fn field<'a, F>(&'a self, field: impl Fn(&'a T) -> Option<F>) -> Option<impl Iterator<Item = Option<F>>> {
        if self.values.iter().all(|(_, value)| field(value).is_none()) {
            return None;
        }
        let mut values = self.values.iter().peekable();
        Some((0..self.rows).map(move |row| values.next_if(|(at, _)| *at == row).and_then(|(_, value)| field(value))))
    }

    /// [`Sparse::field`] as an Arrow column of type `A`.
    pub fn column<'a, A, F>(&'a self, field: impl Fn(&'a T) -> Option<F>) -> Option<ArrayRef>
    where
        A: Array + FromIterator<Option<F>> + 'static,
    {
        Some(Arc::new(self.field(field)?.collect::<A>()))
    }
}

/// A batch of a table's stored columns, given by name. One that is none, or is not given, is all NULL.
pub fn stored_batch(kind: Kind, rows: usize, columns: &[(&str, Option<ArrayRef>)]) -> Result<RecordBatch> {
    let schema = kind.stored();
    debug_assert!(columns.iter().all(|(name, _)| schema.index_of(name).is_ok()));
    let columns = schema.fields().iter().map(|field| {
        let given = columns.iter().find(|(name, _)| name == field.name()).and_then(|(_, column)| column.clone());
        given.unwrap_or_else(|| null_column(field.data_type(), rows))
    });
    Ok(RecordBatch::try_new(schema.clone(), columns.collect())?)
}
