use clap::Args;

use super::Global;
use super::output::{Output, warn};
use super::reading::Slice;
use crate::error::{Result, counted};
use crate::present::text::grid::Grid;
use crate::present::text::{Format, escape};
use crate::sql::rows::Record;

/// List the reasons to doubt a run, and what to do about each
#[derive(Args)]
#[command(after_help = "Examples:
  passk audit
  passk audit --dataset humaneval --format json")]
pub struct Audit {
    #[command(flatten)]
    slice: Slice,
    #[command(flatten)]
    output: Output,
}

fn place(found: &Record) -> String {
    let fields = [if found.text("run").is_empty() { "dataset" } else { "run" }, "suite", "task_id"];
    fields.map(|field| found.text(field)).into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Audit {
    pub fn run(self, global: &Global) -> Result<()> {
        let reading = self.slice.open(global)?;
        let mut rows = reading
            .session()
            .sql("SELECT * FROM audit ORDER BY finding, dataset, run, suite, task_id, message", &[])?;
        if self.output.style(global).format != Format::Table {
            return self.output.result(global, rows, |rows| {
                let mut grid = Grid::new(&["finding", "where", "what to do"]);
                rows.records()?
                    .iter()
                    .for_each(|found| grid.push([found.shown("finding"), place(found), found.shown("message")]));
                Ok(vec![grid])
            });
        }
        // The messages are sentences, which a column would cut.
        let findings = rows.records()?;
        warn(rows.doubts());
        self.output.write(|out| {
            for found in &findings {
                writeln!(
                    out,
                    "{}: {}\n    {}",
                    found.text("finding"),
                    escape::line(&place(found)),
                    escape::line(found.text("message"))
                )?;
            }
            Ok(writeln!(
                out,
                "{}",
                if findings.is_empty() { "No findings.".into() } else { counted(findings.len(), "finding") + "." }
            )?)
        })
    }
}
