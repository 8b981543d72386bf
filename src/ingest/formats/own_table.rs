//! Anyone's own table.

use super::prelude::*;

/// The reader of any table.
pub struct OwnTable;

impl Format for OwnTable {
    fn name(&self) -> &'static str {
        "table"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["task_id", "example_id", "passed"]
    }

    fn recognises(&self, _: &ResultFile<'_>) -> bool {
        true
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts> {
        read_table(file, &[])
    }
}
