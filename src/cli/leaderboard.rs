use std::collections::BTreeSet;

use clap::Args;
use indexmap::IndexMap;

use super::Global;
use super::output::Output;
use super::reading::{Slice, for_each_k};
use crate::error::{Result, counted};
use crate::model::{BASE, PLUS};
use crate::present::report::board::display_names;
use crate::present::text::grid::{Cell, Grid};
use crate::present::text::{percent, range};
use crate::sql::rows::Record;

/// Rank the runs, with error bars and base beside plus
#[derive(Args)]
#[command(after_help = "Examples:
  passk leaderboard
  passk leaderboard --dataset humaneval -k 1,10,100
  passk leaderboard --input results/ --format markdown")]
pub struct Leaderboard {
    /// The ks of pass@k; the smallest decides the order
    #[arg(short, value_delimiter = ',', default_value = "1", value_parser = super::k)]
    pub k: Vec<i64>,
    #[command(flatten)]
    pub slice: Slice,
    #[command(flatten)]
    pub output: Output,
}

impl Leaderboard {
    pub fn run(self, global: &Global) -> Result<()> {
        let scores = for_each_k(&self.k, |k| {
            format!(
                "SELECT *, CASE WHEN suite = 'plus' THEN
                    max(CASE WHEN suite = 'base' THEN pass_at_k END) OVER (PARTITION BY run, task_set) - pass_at_k END AS drop
                FROM leaderboard({k})"
            )
        });
        let sql = format!(
            "SELECT * FROM ({scores}) WHERE $suite IS NULL OR suite = $suite ORDER BY dataset, task_set, k, suite, rank, run"
        );
        let reading = self.slice.open(global)?;
        self.output.result(global, reading.session().sql(&sql, &[("suite", self.slice.suite(None).into())])?, |rows| {
            let rows = rows.records()?;
            let boards = rows.chunk_by(|a, b| ["dataset", "task_set"].iter().all(|field| a.get(field) == b.get(field)));
            Ok(boards.map(board).collect())
        })
    }
}

/// One dataset and task set, with a row for each run.
fn board(rows: &[Record]) -> Grid {
    let ks: BTreeSet<i64> = rows.iter().map(|row| row.count("k")).collect();
    let mut suites: Vec<&str> = rows.iter().map(|row| row.text("suite")).collect::<BTreeSet<_>>().into_iter().collect();
    suites.sort_by_key(|&suite| (suite != BASE, suite != PLUS));
    let mut runs: IndexMap<&str, Vec<&Record>> = IndexMap::new();
    rows.iter().for_each(|row| runs.entry(row.text("run")).or_default().push(row));
    let find = |own: &[&'_ Record], suite: &str, k: i64| {
        own.iter().position(|row| row.text("suite") == suite && row.count("k") == k)
    };
    let (first_k, both) = (rows[0].count("k"), suites.starts_with(&[BASE, PLUS]));
    let ranked_on = if both && runs.values().all(|own| find(own, PLUS, first_k).is_some()) { PLUS } else { suites[0] };
    let rank = |own: &[&Record]| find(own, ranked_on, first_k).and_then(|at| own[at].get("rank").as_i64());
    runs.sort_by(|a, a_rows, b, b_rows| {
        (rank(a_rows).unwrap_or(i64::MAX), a).cmp(&(rank(b_rows).unwrap_or(i64::MAX), b))
    });
    let names = display_names(&runs.values().map(|own| own[0]).collect::<Vec<_>>());
    let mut grid = Grid::new(&[">rank", "model", ">n"]);
    // Each column: its k, and its suite or none for the drop.
    let columns: Vec<(i64, Option<&str>)> = ks
        .iter()
        .flat_map(|&k| suites.iter().map(move |&suite| (k, Some(suite))).chain(both.then_some((k, None))))
        .collect();
    grid.columns.extend(columns.iter().map(|&(k, suite)| match suite {
        Some(BASE) if suites.len() == 1 => (format!("pass@{k}"), true),
        Some(suite) => (format!("{suite} pass@{k}"), true),
        None => ("drop".into(), true),
    }));
    for (run, own) in &runs {
        let cell = |&(k, suite): &(i64, Option<&str>)| {
            let Some(row) = find(own, suite.unwrap_or(PLUS), k).map(|at| own[at]) else { return String::new() };
            let shown = |column: &str| percent(row.number(column));
            match suite {
                None => shown("drop"),
                Some(_) if ks.len() == 1 && row.number("ci_low").is_some() => {
                    format!("{} [{:>4}, {:>4}]", shown("pass_at_k"), shown("ci_low"), shown("ci_high"))
                }
                Some(_) if row.number("stderr").is_some() => format!("{} ±{}", shown("pass_at_k"), shown("stderr")),
                Some(_) => shown("pass_at_k"),
            }
        };
        let leading = [
            rank(own).map_or("-".into(), |rank| rank.to_string()),
            names[run].clone(),
            range(own[0].count("min_n"), own[0].count("max_n")),
        ];
        grid.rows.push(leading.into_iter().chain(columns.iter().map(cell)).map(Cell::from).collect());
    }
    grid.title = Some(format!(
        "{}: {}, ranked on {ranked_on}",
        rows[0].text("dataset"),
        counted(rows[0].count("tasks"), "task")
    ));
    let bars = if ks.len() == 1 { "with the 95% interval" } else { "± one standard error" };
    grid.notes.push(format!("Per cent, {bars}.{}", if both { " The drop is base minus plus." } else { "" }));
    for &k in &ks {
        let short = runs
            .values()
            .filter(|own| own.iter().any(|row| row.count("k") == k && row.number("pass_at_k").is_none()))
            .count();
        grid.notes.extend(
            (short > 0).then(|| {
                format!("-: pass@{k} needs {k} samples for every task, and n < k in {}.", counted(short, "run"))
            }),
        );
    }
    let incomplete = runs.iter().filter(|(_, own)| own[0].count("missing") > 0);
    grid.notes.extend(incomplete.map(|(run, own)| {
        format!("{}: {} missing, scored as 0.", names[run], counted(own[0].count("missing"), "listed task"))
    }));
    grid
}
