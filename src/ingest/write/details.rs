//! The columns of `outcomes` that say more than pass or fail. Each takes memory only for the rows that have a value.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, ListBuilder, StringBuilder, StringViewArray};

use super::sparse::Sparse;
use crate::ingest::merge::resolved::NewVerdict;
use crate::ingest::stage::row::Row;
use crate::model::verdict::Status;

/// The details of one suite's new verdicts.
#[derive(Default)]
pub struct DetailColumns<'r> {
    rows: usize,
    score: Sparse<f64>,
    status: Sparse<&'static str>,
    raw_status: Sparse<Cow<'r, str>>,
    answer: Sparse<Cow<'r, str>>,
    selector: Sparse<f64>,
    failed_tests: Sparse<Vec<Cow<'r, str>>>,
    message: Sparse<Cow<'r, str>>,
}

/// What the `status` column holds. `passed` implies the other two statuses.
pub fn stored_status(status: Status) -> Option<&'static str> {
    status.is_timeout_or_error().then(|| status.name())
}

impl<'r> DetailColumns<'r> {
    /// Adds a row.
    #[inline]
    pub fn push(&mut self, NewVerdict { row, ruling, .. }: &NewVerdict<'r>) {
        self.status.push(stored_status(ruling.status));
        if let Some(staged) = row.filter(|row| row.known.describes_outcome()).map(Row::outcome) {
            self.score.put(self.rows, staged.score.filter(|_| !ruling.is_overruled));
            self.raw_status.put(self.rows, staged.raw_status);
            self.answer.put(self.rows, staged.answer);
            self.selector.put(self.rows, staged.selector);
            self.failed_tests.put(self.rows, staged.failed_tests);
            self.message.put(self.rows, staged.message);
        }
        self.rows += 1;
    }

    /// Each column after its name; none where no row has a value.
    pub fn finish(self) -> [(&'static str, Option<ArrayRef>); 7] {
        let rows = self.rows;
        let numbers = |column: Sparse<f64>| column.with_rows(rows).column::<Float64Array, _>(|number| Some(*number));
        let texts = |column: Sparse<Cow<'r, str>>| column.with_rows(rows).column::<StringViewArray, _>(Some);
        let failed_tests = self.failed_tests.with_rows(rows);
        let failed_tests = failed_tests.field(|tests| Some(tests.iter().map(Some))).map(|lists| {
            let mut column = ListBuilder::with_capacity(StringBuilder::with_capacity(0, 0), rows);
            column.extend(lists);
            Arc::new(column.finish()) as ArrayRef
        });
        [
            ("score", numbers(self.score)),
            ("status", self.status.column::<StringViewArray, _>(|status| Some(*status))),
            ("raw_status", texts(self.raw_status)),
            ("answer", texts(self.answer)),
            ("selector", numbers(self.selector)),
            ("failed_tests", failed_tests),
            ("message", texts(self.message)),
        ]
    }
}
