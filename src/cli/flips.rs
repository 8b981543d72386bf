use clap::Args;

use super::Global;
use super::output::Output;
use super::reading::{Slice, for_each_k, require_k};
use crate::error::{Result, counted};
use crate::model::names::dataset_and_suite;
use crate::present::report::board::display_names;
use crate::present::text::grid::Grid;
use crate::present::text::{p_value, percent};
use crate::sql::rows::Record;

/// Show the pairs of runs that change order, and which changes are more than noise
#[derive(Args)]
#[command(after_help = "Examples:
  passk flips
  passk flips --from humaneval --to mbpp+
  passk flips --from humaneval --to humaneval -k 1 --to-k 100")]
pub struct Flips {
    /// The ks of pass@k
    #[arg(short, value_delimiter = ',', default_value = "1", value_parser = super::k)]
    pub k: Vec<i64>,
    /// The dataset of the first order, instead of each dataset's base
    #[arg(long, value_name = "D", requires = "to")]
    pub from: Option<String>,
    /// The dataset of the second order, instead of each dataset's plus
    #[arg(long, value_name = "D", requires = "from")]
    pub to: Option<String>,
    /// Another k for the second order
    #[arg(long, value_name = "K", requires = "to", value_parser = super::k)]
    pub to_k: Option<i64>,
    #[command(flatten)]
    pub slice: Slice,
    #[command(flatten)]
    pub output: Output,
}

impl Flips {
    pub fn run(self, global: &Global) -> Result<()> {
        let reading = self.slice.open(global)?;
        let (session, from, to) = (reading.scores()?, self.from.as_deref(), self.to.as_deref());
        for &k in &self.k {
            require_k(&session, k, from)?;
            to.iter().try_for_each(|&to| require_k(&session, self.to_k.unwrap_or(k), Some(to)))?;
        }
        let flips = for_each_k(&self.k, |k| match from {
            Some(_) => format!("SELECT * FROM flips_between($from, {k}, $to, {})", self.to_k.unwrap_or(k)),
            None => format!("SELECT * FROM ranking_flips({k})"),
        });
        let sql = format!(
            "SELECT * FROM ({flips}) ORDER BY dataset, k, supported DESC, greatest(p_from, p_to), run_a, run_b"
        );
        self.output.result(global, session.sql(&sql, &[("from", from.into()), ("to", to.into())])?, |rows| {
            let (flips, runs) = (rows.records()?, session.records("SELECT * FROM runs", &[])?);
            let groups = flips.chunk_by(|a, b| a.get("dataset") == b.get("dataset") && a.get("k") == b.get("k"));
            let mut grids: Vec<Grid> = groups.map(|flips| self.grid(flips, &runs)).collect();
            if grids.is_empty() {
                let what = from.zip(to).map_or("base and plus".into(), |(from, to)| format!("{from} and {to}"));
                let suites =
                    session.records("SELECT count(DISTINCT run) AS runs FROM tasks WHERE suite = 'plus'", &[])?;
                let needs_plus =
                    [from, to].iter().any(|name| name.is_none_or(|name| dataset_and_suite(name).1.is_some()));
                let why = if needs_plus && suites[0].count("runs") < 2 {
                    " Fewer than two runs have a plus suite."
                } else {
                    ""
                };
                grids.push(Grid {
                    notes: vec![format!("No flips between {what}.{why}")],
                    ..Grid::new(&["led", "then trails", "verdict"])
                });
            }
            Ok(grids)
        })
    }

    fn grid(&self, flips: &[Record], runs: &[Record]) -> Grid {
        let (dataset, k) = (flips[0].text("dataset"), flips[0].count("k"));
        let names = display_names(&runs.iter().filter(|run| run.text("dataset") == dataset).collect::<Vec<_>>());
        let (from, to) = self.from.as_deref().zip(self.to.as_deref()).unwrap_or(("base", "plus"));
        let mut grid = Grid::new(&["led", "then trails", ">first gap", ">p", ">second gap", ">p", "verdict"]);
        for flip in flips {
            let [a, b] = ["run_a", "run_b"].map(|run| names[flip.text(run)].clone());
            let ([before, after], [p_before, p_after]) = (
                ["diff_from", "diff_to"].map(|gap| percent(flip.number(gap))),
                ["p_from", "p_to"].map(|p| p_value(flip.number(p))),
            );
            grid.push([
                a,
                b,
                format!("+{before}"),
                p_before,
                after,
                p_after,
                if flip.is("supported") { "supported" } else { "noise" }.into(),
            ]);
        }
        let supported = flips.iter().filter(|flip| flip.is("supported")).count();
        grid.title = Some(format!("{dataset}: from {from} pass@{k} to {to} pass@{}", self.to_k.unwrap_or(k)));
        grid.notes.push(format!(
            "{}, {supported} supported (p < 0.05 for both orders). Gaps are in points.",
            counted(flips.len(), "flip")
        ));
        grid
    }
}
