//! `passk check`.

use clap::Args;

use super::global::{Global, parse_k};
use super::output::{Output, tell, warn};
use super::reading::SliceArgs;
use crate::error::{Error, Result};
use crate::present::gates::check::CheckOptions;

/// Exit with 1 unless a run has all its tasks and its score reaches a minimum
#[derive(Args)]
#[command(after_help = "Examples:
  passk check my-model --min 0.5
  passk check my-model@humaneval:t0.8 --min 0.8 -k 10 --suite plus --expect-tasks 164")]
pub struct CheckCommand {
    /// A run, or a model that has one run
    run: String,
    /// The least score that passes, as a fraction
    #[arg(long, value_parser = fraction)]
    min: f64,
    /// The k of pass@k
    #[arg(short, default_value = "1", value_parser = parse_k)]
    k: i64,
    /// The suite [default: base, or the run's only one]
    #[arg(long)]
    suite: Option<String>,
    /// How many tasks the run must have [default: all that the runs of its dataset have]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    expect_tasks: Option<i64>,
    #[command(flatten)]
    slice: SliceArgs,
}

fn fraction(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|fraction| (0.0..=1.0).contains(fraction))
        .ok_or("write a fraction from 0 to 1, such as 0.5 for 50%".into())
}

impl CheckCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        let reading = self.slice.open(global)?;
        let options = CheckOptions { k: self.k, suite: self.suite, expect_tasks: self.expect_tasks };
        let check = reading.session().check(&self.run, self.min, &options)?;

        let output = Output::default();
        let style = output.style(global)?;
        if !style.format.is_for_people() {
            output.batch(style, &check.row)?;
            warn(&check.warnings);
        } else if check.passed {
            tell(format_args!("ok: {check}"))?;
        }
        if check.passed { Ok(()) } else { Err(Error::input(check.to_string())) }
    }
}
