use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use clap::Args;

use super::Global;
use super::output::{Output, say, warn};
use super::reading::Slice;
use crate::error::{Error, InFile, Result, counted};
use crate::present::paper;
use crate::present::paper::check::{Compared, Verdict};
use crate::present::paper::spec::Spec;
use crate::present::text::grid::Grid;
use crate::present::text::stream::write_rows;
use crate::present::text::{Format, Style, rounded};

/// Build a paper's table from a specification, or check a published one
#[derive(Args)]
#[command(after_help = "Examples:
  passk table evalplus
  passk table mine.toml --intervals -o table.tex
  passk table cruxeval --check published.csv")]
pub struct Table {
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
    slice: Slice,
    #[command(flatten)]
    output: Output,
}

fn texts<T>(rows: &[T], get: impl Fn(&T) -> &str) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(rows.iter().map(get)))
}

fn write(output: &Output, style: Style, rows: RecordBatch) -> Result<()> {
    output.write(|out| write_rows(out, style, rows.schema(), &mut [Ok(rows)].into_iter()))
}

impl Table {
    pub fn run(self, global: &Global) -> Result<()> {
        let (spec, reading, style) = (Spec::read(&self.spec)?, self.slice.open(global)?, self.output.style(global));
        let table = paper::build(&reading.everything()?, &spec).in_file(&self.spec)?;
        warn(table.warnings.clone());
        // A file for programs has no room for notes, so its sources go beside it.
        let beside = self
            .output
            .output
            .as_ref()
            .filter(|path| !style.format.is_for_people() && self.check.is_empty() && path.extension().is_some());
        let sources = self.sources.clone().or(beside.map(|path| path.with_extension("sources.csv")));
        if sources.is_some() {
            let rows = RecordBatch::try_from_iter(
                ["run", "path", "sha256"].map(|name| (name, texts(&table.sources, |source| source.text(name)))),
            )?;
            write(&Output::to_file(sources.clone()), Style { format: Format::Csv, window: None, ..style }, rows)?;
        }
        if !self.check.is_empty() {
            let compared =
                self.check.iter().map(|path| paper::check::check(&table, path)).collect::<Result<Vec<_>>>()?;
            return self.judge(style, &compared.into_iter().flatten().collect::<Vec<_>>());
        }
        let mut recorded = true;
        self.output.write(|out| table.write(out, style, self.intervals).map(|within| recorded = within))?;
        match (recorded, sources) {
            (true, _) => {}
            (_, Some(path)) => say(format_args!("the runs and source hashes are in {}", path.display())),
            _ if style.window.is_some() => say(format_args!(
                "from {}; `-o FILE` or `--sources FILE` records their hashes",
                counted(table.sources.len(), "source file")
            )),
            _ => table
                .sources
                .iter()
                .for_each(|source| say(format_args!("source: {}  {}", source.text("sha256"), source.text("run")))),
        }
        Ok(())
    }

    fn judge(&self, style: Style, compared: &[Compared]) -> Result<()> {
        let [matching, differing, absent] = [Verdict::Match, Verdict::Differ, Verdict::NoRun]
            .map(|verdict| compared.iter().filter(|cell| cell.verdict == verdict).count());
        let summary = format!("{matching} match, {differing} differ, {absent} have no run");
        if style.format.is_for_people() {
            let mut grid = Grid::new(&["row", "column", ">published", ">ours"]);
            for cell in compared.iter().filter(|cell| cell.verdict == Verdict::Differ) {
                grid.push([
                    cell.row.clone(),
                    cell.column.clone(),
                    cell.published.to_string(),
                    cell.ours.map_or("- (n < k)".into(), |ours| rounded(ours, 2)),
                ]);
            }
            self.output.write(|out| {
                (differing > 0).then(|| grid.write(out, style)).transpose()?;
                Ok(writeln!(out, "{summary}")?)
            })?;
        } else {
            let rows = RecordBatch::try_from_iter([
                ("row", texts(compared, |cell| &cell.row)),
                ("column", texts(compared, |cell| &cell.column)),
                ("published", Arc::new(Float64Array::from_iter_values(compared.iter().map(|cell| cell.published)))),
                ("ours", Arc::new(compared.iter().map(|cell| cell.ours).collect::<Float64Array>())),
                ("verdict", texts(compared, |cell| ["match", "differ", "no run"][cell.verdict as usize])),
            ])?;
            write(&self.output, style, rows)?;
            say(summary);
        }
        match (matching, differing) {
            (0, 0) => Err(Error::input("no cell was compared")
                .fix("check the specification's `key`, `rename` and column names against the file")),
            (_, 0) => Ok(()),
            _ => {
                Err(Error::input(format!("the table differs from the published one in {}", counted(differing, "cell"))))
            }
        }
    }
}
