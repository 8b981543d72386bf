use clap::{Args, ValueEnum};

use super::Global;
use super::output::Output;
use super::reading::Slice;
use crate::error::Result;
use crate::present::text::grid::Grid;
use crate::present::text::percent;

/// Show the samples that passed the base tests and fail the extra ones
#[derive(Args)]
#[command(after_help = "Examples:
  passk false-positives
  passk false-positives --by task
  passk false-positives --by sample --where \"task_id = 'HumanEval/22'\" --format jsonl")]
pub struct FalsePositives {
    /// What a row is
    #[arg(long, value_enum, default_value = "run")]
    by: By,
    #[command(flatten)]
    slice: Slice,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum By {
    Run,
    Task,
    Sample,
}

impl FalsePositives {
    pub fn run(self, global: &Global) -> Result<()> {
        let (reading, for_people) = (self.slice.open(global)?, self.output.style(global).format.is_for_people());
        let sql = match self.by {
            By::Run => "SELECT * FROM false_positives ORDER BY dataset, share_of_accepted DESC, run",
            By::Task => {
                "SELECT * FROM false_positive_tasks WHERE false_positives > 0 ORDER BY dataset, false_positives DESC, task_id"
            }
            By::Sample if for_people => {
                "SELECT run, task_id, sample, status, failed_tests[1] AS failing_input, code FROM false_positive_samples ORDER BY 1, 2, 3"
            }
            By::Sample => "SELECT * FROM false_positive_samples ORDER BY run, task_id, sample",
        };
        let mut rows = reading.session().sql(sql, &[])?;
        if self.by == By::Sample {
            return self.output.rows(global, &mut rows);
        }
        self.output.result(global, rows, |rows| {
            let (rows, mut grid) = (
                rows.records()?,
                Grid::new(&["run", "dataset", "task", ">passed base", ">false positives", ">per cent"]),
            );
            for row in &rows {
                let dataset = if self.by == By::Task { row.shown("dataset") } else { String::new() };
                grid.push([
                    row.shown("run"),
                    dataset,
                    row.shown("task_id"),
                    row.shown("accepted"),
                    row.shown("false_positives"),
                    percent(row.number("share_of_accepted")),
                ]);
            }
            let [wrong, accepted] =
                ["false_positives", "accepted"].map(|column| rows.iter().map(|row| row.count(column)).sum::<i64>());
            grid.notes.push(match self.by {
                By::Run if rows.is_empty() => "No run has a plus suite.".into(),
                By::Run => format!(
                    "{wrong} of {accepted} base passes fail the extra tests. `--by task` and `--by sample` show which."
                ),
                _ => format!("{wrong} false positives in {} tasks.", rows.len()),
            });
            Ok(vec![grid.without_empty_columns()])
        })
    }
}
