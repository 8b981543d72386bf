use std::path::PathBuf;

use clap::Args;

use super::Global;
use super::output::{Output, say};
use super::reading::{Slice, require_k};
use crate::error::Result;
use crate::present::report;
use crate::present::report::charts::Chart;

/// Write one self-contained HTML page of tables and charts
#[derive(Args)]
#[command(after_help = "Examples:
  passk report -o report.html
  passk report --input results/ --dataset humaneval -k 10 -o report.html")]
pub struct Report {
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    #[command(flatten)]
    ranking: Ranking,
}

/// Write one chart as SVG
#[derive(Args)]
#[command(after_help = "Examples:
  passk plot curves --dataset humaneval -o curves.svg
  passk plot slope --where \"temperature = 0\" -o slope.svg")]
pub struct Plot {
    /// The chart
    #[arg(value_enum, default_value = "leaderboard")]
    chart: Chart,
    /// The file to write, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    ranking: Ranking,
}

#[derive(Args)]
struct Ranking {
    /// The k of pass@k
    #[arg(short, default_value = "1", value_parser = super::k)]
    k: i64,
    /// The suite to rank on [default: plus if every run has it, else base]
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    slice: Slice,
}

impl Report {
    pub fn run(self, global: &Global) -> Result<()> {
        let Ranking { k, suite, slice } = self.ranking;
        let reading = slice.open(global)?;
        let session = reading.everything()?;
        require_k(&session, k, None)?;
        let page = report::page(&session, k, slice.suite(suite.as_deref()), &slice.in_words())?;
        Output::to_file(Some(self.output.clone())).write(|out| Ok(writeln!(out, "{}", page.trim())?))?;
        say(format_args!("wrote {}", self.output.display()));
        Ok(())
    }
}

impl Plot {
    pub fn run(self, global: &Global) -> Result<()> {
        let Ranking { k, suite, slice } = self.ranking;
        let reading = slice.open(global)?;
        let (svg, left_out) = report::plot(&reading.scores()?, self.chart, k, slice.suite(suite.as_deref()))?;
        left_out.iter().for_each(|what| say(format_args!("left out: {what}")));
        Output::to_file(self.output).write(|out| Ok(writeln!(out, "{svg}")?))
    }
}
