//! `passk table`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::global::Global;
use super::output::{Output, say, warn};
use super::reading::SliceArgs;
use crate::error::{Error, Result};
use crate::present::paper::check::{Agreement, ComparedCell, compared_batch};
use crate::present::paper::table::{PaperTable, TableOptions};
use crate::present::text::grid::Grid;
use crate::present::text::numbers::rounded;
use crate::present::text::style::{OutputFormat, Style};
use crate::words::counted;

/// Build a paper's table from a specification, or check a published one
#[derive(Args)]
#[command(after_help = "Examples:
  passk table evalplus
  passk table mine.toml --intervals -o table.tex
  passk table cruxeval --check published.csv")]
pub struct TableCommand {
    /// A TOML file, or one of cruxeval, evalplus and evalplus-leaderboard
    spec: PathBuf,
    /// Compare every cell with these published figures, and exit with 1 if any differs
    #[arg(long, value_name = "PUBLISHED", num_args = 1..)]
    check: Vec<PathBuf>,
    /// Add each score's 95% interval
    #[arg(long)]
    intervals: bool,
    /// Also write the runs and source hashes behind the table to this CSV file
    #[arg(long, value_name = "FILE")]
    sources: Option<PathBuf>,
    #[command(flatten)]
    slice: SliceArgs,
    #[command(flatten)]
    output: Output,
}

impl TableCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        let table =
            self.slice.open(global)?.session().table(&self.spec, &TableOptions { intervals: self.intervals })?;
        warn(table.warnings());

        let style = self.output.style(global);
        let sources_file = self.sources_file(style);
        if sources_file.is_some() {
            let csv = Style { format: OutputFormat::Csv, window: None, ..style };
            Output::to_file(sources_file.clone()).batch(csv, &table.sources()?)?;
        }

        if !self.check.is_empty() {
            let compared: Vec<Vec<ComparedCell>> =
                self.check.iter().map(|path| table.check(path)).collect::<Result<_>>()?;
            return self.judge(style, &compared.concat());
        }
        self.output.write(|out| table.write(out, style))?;
        if !PaperTable::lists_sources(style) {
            mention_sources(&table, sources_file.as_deref(), style);
        }
        Ok(())
    }

    /// A file for programs has no room for notes, so unless `--sources` says otherwise its sources go beside it.
    fn sources_file(&self, style: Style) -> Option<PathBuf> {
        let needs_one = !style.format.is_for_people() && self.check.is_empty();
        let table_file = self.output.output.as_ref().filter(|path| needs_one && path.extension().is_some());
        self.sources.clone().or(table_file.map(|path| path.with_extension("sources.csv")))
    }

    /// Shows the cells, and fails if any differs or none was compared.
    fn judge(&self, style: Style, cells: &[ComparedCell]) -> Result<()> {
        let count = |verdict: Agreement| cells.iter().filter(|cell| cell.verdict == verdict).count();
        let matching = count(Agreement::Match);
        let differing = count(Agreement::Differ);
        let summary = format!("{matching} match, {differing} differ, {} have no run", count(Agreement::NoRun));

        if style.format.is_for_people() {
            self.output.write(|out| {
                if differing > 0 {
                    differing_cells(cells).write(out, style)?;
                }
                Ok(writeln!(out, "{summary}")?)
            })?;
        } else {
            self.output.batch(style, &compared_batch(cells)?)?;
            say(summary);
        }

        match (matching, differing) {
            (0, 0) => Err(Error::input("no cell was compared")
                .with_hint("check the specification's `key`, `rename` and column names against the file")),
            (_, 0) => Ok(()),
            _ => {
                Err(Error::input(format!("the table differs from the published one in {}", counted(differing, "cell"))))
            }
        }
    }
}

fn differing_cells(cells: &[ComparedCell]) -> Grid {
    let mut grid = Grid::new(&["row", "column", ">published", ">ours"]);
    for cell in cells.iter().filter(|cell| cell.verdict == Agreement::Differ) {
        let ours = cell.ours.map_or("- (n < k)".into(), |ours| rounded(ours, 2));
        grid.push([cell.row.clone(), cell.column.clone(), cell.published.to_string(), ours]);
    }
    grid
}

/// Says where the sources are, for an output that does not list them.
fn mention_sources(table: &PaperTable, file: Option<&Path>, style: Style) {
    if let Some(path) = file {
        say(format_args!("the runs and source hashes are in {}", path.display()));
    } else if style.window.is_some() {
        let files = counted(table.sources.len(), "source file");
        say(format_args!("from {files}; `-o FILE` or `--sources FILE` records their hashes"));
    } else {
        for source in &table.sources {
            say(format_args!("source: {}  {}", source.sha256, source.run));
        }
    }
}
