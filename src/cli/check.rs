use clap::Args;

use super::Global;
use super::output::{Output, tell};
use super::reading::Slice;
use crate::disk::snapshot::Needs;
use crate::error::{Error, Result, quoted};
use crate::model::BASE;
use crate::present::text::rounded;
use crate::stats::TIE;

/// Exit with 1 unless a run's score reaches a minimum
#[derive(Args)]
#[command(after_help = "Examples:
  passk check my-model --min 0.5
  passk check my-model@humaneval:t0.8 --min 0.8 -k 10 --suite plus")]
pub struct Check {
    /// A run, or a model that has one run
    run: String,
    /// The least score that passes, as a fraction
    #[arg(long, value_parser = fraction)]
    min: f64,
    /// The k of pass@k
    #[arg(short, default_value = "1", value_parser = super::k)]
    k: i64,
    /// The suite [default: base, or the run's only one]
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    slice: Slice,
}

fn fraction(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|fraction| (0.0..=1.0).contains(fraction))
        .ok_or("write a fraction from 0 to 1, such as 0.5 for 50%".into())
}

impl Check {
    pub fn run(self, global: &Global) -> Result<()> {
        const SQL: &str = "SELECT * FROM leaderboard($k) WHERE run = $run AND suite = $suite";
        let reading = self.slice.open(global)?;
        let session = reading.scores()?;
        let scope = session.scope(&Needs::default())?;
        let run = scope.view.snapshot.find(&self.run)?;
        let suites: Vec<&str> = run.suites.iter().map(|suite| &*suite.0).collect();
        let suite =
            self.slice.suite(self.suite.as_deref()).unwrap_or(if let [only] = suites[..] { only } else { BASE });
        let params = [("k", self.k.into()), ("run", run.name.as_str().into()), ("suite", suite.into())];
        let what = format!("{suite} pass@{} of {}", self.k, quoted(&run.name));
        let Some(row) = session.records(SQL, &params)?.pop() else {
            return Err(Error::input(format!("{what} is unknown: the run has no such suite"))
                .fix(format!("its suites are {}", suites.join(", "))));
        };
        let Some(score) = row.number("pass_at_k") else {
            return Err(Error::input(format!(
                "{what} is unknown: some task has only n = {} samples, fewer than k",
                row.count("min_n")
            )));
        };
        let [shown, least] = [score, self.min].map(|value| rounded(100.0 * value, 2));
        let (output, passes) = (Output::default(), score >= self.min - TIE);
        if !output.style(global).format.is_for_people() {
            output.rows(global, &mut session.sql(SQL, &params)?)?;
        } else if passes {
            tell(format_args!("ok: {what} is {shown}%, which reaches the minimum of {least}%"))?;
        }
        if passes { Ok(()) } else { Err(Error::input(format!("{what} is {shown}%, below the minimum of {least}%"))) }
    }
}
