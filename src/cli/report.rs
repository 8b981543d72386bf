//! `passk report` and `passk plot`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::global::{Global, parse_k};
use super::output::{Output, say, warn};
use super::reading::SliceArgs;
use crate::error::Result;
use crate::present::report::ReportOptions;
use crate::present::report::charts::Chart;

/// Write one self-contained HTML page of tables and charts
#[derive(Args)]
#[command(after_help = "Examples:
  passk report -o report.html
  passk report --input results/ --dataset humaneval -k 10 -o report.html")]
pub struct ReportCommand {
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    #[command(flatten)]
    ranking: RankingArgs,
}

/// Write one chart as SVG
#[derive(Args)]
#[command(after_help = "Examples:
  passk plot curves --dataset humaneval -o curves.svg
  passk plot slope --where \"temperature = 0\" -o slope.svg")]
pub struct PlotCommand {
    /// The chart
    #[arg(default_value = "leaderboard", value_parser = chart_parser())]
    chart: Chart,
    /// The file to write, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    ranking: RankingArgs,
}

#[derive(Args)]
struct RankingArgs {
    /// The k of pass@k
    #[arg(short, default_value = "1", value_parser = parse_k)]
    k: i64,
    /// The suite to rank on [default: the one that most runs have; of equals, plus]
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    slice: SliceArgs,
}

fn chart_parser() -> impl TypedValueParser<Value = Chart> {
    let charts = Chart::ALL.map(|chart| PossibleValue::new(chart.name()).help(chart.heading()));
    PossibleValuesParser::new(charts).try_map(|name| name.parse::<Chart>())
}

impl ReportCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        let RankingArgs { k, suite, slice } = self.ranking;
        let page = slice.open(global)?.session().report(&ReportOptions { k, suite })?;
        warn(page.warnings);
        Output::to_file(Some(self.output.clone())).write(|out| Ok(writeln!(out, "{}", page.text)?))?;
        say(format_args!("wrote {}", self.output.display()));
        Ok(())
    }
}

impl PlotCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        let RankingArgs { k, suite, slice } = self.ranking;
        let chart = slice.open(global)?.session().plot(self.chart, &ReportOptions { k, suite })?;
        chart.warnings.iter().for_each(say);
        Output::to_file(self.output).write(|out| Ok(writeln!(out, "{}", chart.text)?))
    }
}
