//! `passk compare`.

use clap::{Args, ValueEnum};

use super::global::{Global, parse_k, parse_points};
use super::output::{Output, warn};
use super::reading::SliceArgs;
use crate::error::{Error, Result};
use crate::present::gates::compare::CompareOptions;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Over {
    #[value(alias = "seeds")]
    Seed,
    #[value(alias = "datasets")]
    Dataset,
}

/// Say whether one run is really ahead of another
#[derive(Args)]
#[command(after_help = "Examples:
  passk compare model-a model-b
  passk compare last-release candidate --fail-on-regression --max-drop 2 --format markdown
  passk compare old-recipe new-recipe --over seed --over dataset")]
pub struct CompareCommand {
    /// The baseline: a run, or a model that has one run
    run_a: String,
    /// The candidate
    run_b: String,
    /// The k of pass@k
    #[arg(short, default_value = "1", value_parser = parse_k)]
    k: i64,
    /// Only this suite, instead of each that both runs have
    #[arg(long)]
    suite: Option<String>,
    /// Compare means over training seeds or over datasets; each side is then a model, or any one of its runs
    #[arg(long, value_enum, value_delimiter = ',')]
    over: Vec<Over>,
    /// Exit with 1 if the candidate lacks tasks or is significantly behind, on new tasks or on these
    #[arg(long)]
    fail_on_regression: bool,
    /// Exit with 1 if the candidate lacks tasks or is more than this many points behind, significantly or not
    #[arg(long, value_name = "POINTS", value_parser = parse_points)]
    max_drop: Option<f64>,
    #[command(flatten)]
    slice: SliceArgs,
    #[command(flatten)]
    output: Output,
}

impl CompareCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        let reading = self.slice.open(global)?;
        let options = CompareOptions {
            k: self.k,
            suite: self.suite,
            over_seeds: self.over.contains(&Over::Seed),
            over_datasets: self.over.contains(&Over::Dataset),
            max_drop: self.max_drop,
        };
        let comparison = reading.session().compare(&self.run_a, &self.run_b, &options)?;
        warn(&comparison.warnings);

        let style = self.output.style(global)?;
        if style.format.is_for_people() {
            self.output.write(|out| Ok(writeln!(out, "{}", comparison.summary(style.format))?))?;
        } else {
            self.output.batch(style, &comparison.rows)?;
        }
        let failure = match self.fail_on_regression {
            true => comparison.regression,
            false => comparison.over_limit.filter(|_| self.max_drop.is_some()),
        };
        failure.map_or(Ok(()), |reason| Err(Error::input(reason)))
    }
}
