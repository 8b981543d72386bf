//! `passk compare`.

use clap::Args;

use super::global::{Global, parse_k};
use super::output::{Output, warn};
use super::reading::SliceArgs;
use crate::error::{Error, Result};
use crate::present::gates::compare::CompareOptions;

/// Say whether one run is really ahead of another
#[derive(Args)]
#[command(after_help = "Examples:
  passk compare model-a model-b
  passk compare last-release candidate --suite plus --fail-on-regression")]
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
    /// Exit with 1 if the candidate is significantly behind the baseline
    #[arg(long)]
    fail_on_regression: bool,
    #[command(flatten)]
    slice: SliceArgs,
    #[command(flatten)]
    output: Output,
}

impl CompareCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        let reading = self.slice.open(global)?;
        let options = CompareOptions { k: self.k, suite: self.suite };
        let comparison = reading.session().compare(&self.run_a, &self.run_b, &options)?;
        warn(&comparison.warnings);

        let style = self.output.style(global);
        if style.format.is_for_people() {
            self.output.write(|out| Ok(writeln!(out, "{}", comparison.summary(style.format))?))?;
        } else {
            self.output.batch(style, &comparison.rows)?;
        }
        match comparison.regression {
            Some(regression) if self.fail_on_regression => Err(Error::input(regression)),
            _ => Ok(()),
        }
    }
}
