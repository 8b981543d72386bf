use clap::Args;

use super::Global;
use super::output::Output;
use super::reading::Slice;
use crate::error::Result;
use crate::present::text::grid::Grid;
use crate::present::text::range;

/// List the runs
#[derive(Args)]
#[command(after_help = "Examples:
  passk runs
  passk runs --where \"model LIKE 'llama%'\" --format json")]
pub struct Runs {
    #[command(flatten)]
    slice: Slice,
    #[command(flatten)]
    output: Output,
}

const SQL: &str = "
    SELECT r.*, s.suites, s.tasks, s.min_n, s.max_n
    FROM runs r
    JOIN (
        SELECT run, array_agg(suite ORDER BY suite) AS suites, max(tasks) AS tasks, min(min_n) AS min_n, max(max_n) AS max_n
        FROM (SELECT run, suite, count(*) AS tasks, min(nullif(n, 0)) AS min_n, max(n) AS max_n FROM tasks GROUP BY run, suite)
        GROUP BY run
    ) s ON s.run = r.run
    ORDER BY r.dataset, r.model, r.temperature, r.run";

impl Runs {
    pub fn run(self, global: &Global) -> Result<()> {
        let reading = self.slice.open(global)?;
        self.output.result(global, reading.session().sql(SQL, &[])?, |rows| {
            let mut grid = Grid::new(&["run", ">tasks", ">n", "suites", "task set", "format"]);
            for run in rows.records()? {
                let suites: Vec<&str> =
                    run.get("suites").as_array().into_iter().flatten().filter_map(|suite| suite.as_str()).collect();
                let n = range(run.count("min_n"), run.count("max_n"));
                grid.push([
                    run.shown("run"),
                    run.shown("tasks"),
                    n,
                    suites.join(", "),
                    run.shown("task_set"),
                    run.shown("format"),
                ]);
            }
            Ok(vec![grid])
        })
    }
}
