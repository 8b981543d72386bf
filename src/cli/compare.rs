use std::collections::BTreeSet;

use clap::Args;

use super::Global;
use super::output::{Output, warn};
use super::reading::Slice;
use crate::disk::snapshot::Needs;
use crate::error::{Error, Result, counted, quoted};
use crate::model::Run;
use crate::present::text::{Format, escape, p_value, percent, range};
use crate::sql::parse::Param;
use crate::sql::rows::Record;
use crate::sql::session::Session;

/// Say whether one run is really ahead of another
#[derive(Args)]
#[command(after_help = "Examples:
  passk compare model-a model-b
  passk compare last-release candidate --suite plus --fail-on-regression")]
pub struct Compare {
    /// The baseline: a run, or a model that has one run
    run_a: String,
    /// The candidate
    run_b: String,
    /// The k of pass@k
    #[arg(short, default_value = "1", value_parser = super::k)]
    k: i64,
    /// Only this suite, instead of each that both runs have
    #[arg(long)]
    suite: Option<String>,
    /// Exit with 1 if the candidate is significantly behind the baseline
    #[arg(long)]
    fail_on_regression: bool,
    #[command(flatten)]
    slice: Slice,
    #[command(flatten)]
    output: Output,
}

const LISTED: usize = 12;

fn is_significant(pair: &Record) -> bool {
    pair.number("p").is_some_and(|p| p < 0.05)
}

impl Compare {
    pub fn run(self, global: &Global) -> Result<()> {
        const SQL: &str = "SELECT * FROM _compare($a, $b, $k) WHERE $suite IS NULL OR suite = $suite ORDER BY suite";
        let reading = self.slice.open(global)?;
        let session = reading.scores()?;
        let (scope, suite) = (session.scope(&Needs::default())?, self.slice.suite(self.suite.as_deref()));
        let (a, b) = (scope.view.snapshot.find(&self.run_a)?, scope.view.snapshot.find(&self.run_b)?);
        let params = [
            ("a", a.name.as_str().into()),
            ("b", b.name.as_str().into()),
            ("k", self.k.into()),
            ("suite", suite.into()),
        ];
        let pairs = session.records(SQL, &params)?;
        if pairs.is_empty() {
            let within = suite.map_or("any suite".into(), |suite| format!("suite {}", quoted(suite)));
            return Err(Error::input(format!("the runs share no task in {within}, so the difference is unknown")));
        }
        let sizes = |pair: &Record| {
            ["a", "b"].map(|side| range(pair.count(&format!("min_n_{side}")), pair.count(&format!("max_n_{side}"))))
        };
        if let Some(pair) = pairs.iter().find(|pair| pair.number("diff").is_none()) {
            let [n_a, n_b] = sizes(pair);
            return Err(Error::input(format!(
                "pass@{0} is unknown: it needs {0} samples for every task, and n is {n_a} and {n_b}",
                self.k
            ))
            .fix("use a smaller `-k`"));
        }
        warn(conditions(a, b, pairs.iter().map(sizes).find(|[a, b]| a != b)));
        let format = self.output.style(global).format;
        if format.is_for_people() {
            let mut lines = vec![format!("A: {}", a.name), format!("B: {}", b.name)];
            for pair in &pairs {
                lines.push(String::new());
                lines.extend(self.verdict(&session, pair, &params, [a, b])?);
            }
            let escaped = |line: &String| match format {
                Format::Markdown => escape::markdown(line) + "  ",
                Format::Latex => escape::latex(line) + "\n",
                _ => escape::line(line).into(),
            };
            self.output
                .write(|out| Ok(writeln!(out, "{}", lines.iter().map(escaped).collect::<Vec<_>>().join("\n"))?))?;
        } else {
            self.output.rows(global, &mut session.sql(SQL, &params)?)?;
        }
        match pairs
            .iter()
            .find(|pair| self.fail_on_regression && is_significant(pair) && pair.number("diff") > Some(0.0))
        {
            Some(pair) => Err(Error::input(format!(
                "a significant regression: {} is {} points behind {} on {} (p {})",
                quoted(&b.name),
                percent(pair.number("diff")),
                quoted(&a.name),
                pair.text("suite"),
                p_value(pair.number("p"))
            ))),
            None => Ok(()),
        }
    }

    fn verdict(
        &self,
        session: &Session,
        pair: &Record,
        params: &[(&str, Param)],
        runs: [&Run; 2],
    ) -> Result<Vec<String>> {
        let (diff, shown) = (pair.number("diff").unwrap_or(0.0), |column: &str| percent(pair.number(column)));
        let (leader, run, sign) = if diff < 0.0 { ("B", runs[1], -1.0) } else { ("A", runs[0], 1.0) };
        let mut lines = vec![format!(
            "{} pass@{} on {}: A scores {}% and B {}%.",
            pair.text("suite"),
            self.k,
            counted(pair.count("tasks"), "shared task"),
            shown("score_a"),
            shown("score_b")
        )];
        if pair.count("only_a") + pair.count("only_b") > 0 {
            lines.push(format!(
                "Left out: {} only in A, and {} only in B.",
                counted(pair.count("only_a"), "task"),
                pair.count("only_b")
            ));
        }
        let ends = pair.number("ci_low").zip(pair.number("ci_high")).map(|(low, high)| [sign * low, sign * high]);
        let interval = ends
            .map(|[x, y]| format!(" (95% interval {} to {})", percent(Some(x.min(y))), percent(Some(x.max(y)))))
            .unwrap_or_default();
        lines.push(match diff == 0.0 {
            true => format!("They are tied{interval}."),
            false => {
                format!("{leader} ({}) is ahead by {} points{interval}.", run.identity.model, percent(Some(diff.abs())))
            }
        });
        let test = format!(
            "p {}; A wins {} and loses {}",
            p_value(pair.number("p")),
            counted(pair.count("wins"), "task"),
            pair.count("losses")
        );
        lines.push(if is_significant(pair) {
            format!("The gap is significant, and more than noise ({test}).")
        } else {
            format!("That cannot be told from noise ({test}).")
        });
        let detectable = pair.number("detectable").filter(|gap| *gap > 0.0);
        lines.extend(
            detectable.map(|gap| {
                format!("These tasks would detect a gap of {} points four times in five.", percent(Some(gap)))
            }),
        );
        let sql = "SELECT task_id FROM task_diffs($a, $b, $k) WHERE suite = $own AND diff > 1e-12 ORDER BY diff DESC, length(task_id), task_id";
        let regressed = session.records(sql, &[params, &[("own", pair.text("suite").into())]].concat())?;
        let names: Vec<&str> = regressed.iter().take(LISTED).map(|task| task.text("task_id")).collect();
        lines.push(match regressed.len() {
            0 => "No task regressed from A to B.".into(),
            count if count > LISTED => format!(
                "Regressed from A to B: {} and {} more, which task_diffs lists.",
                names.join(", "),
                count - LISTED
            ),
            _ => format!("Regressed from A to B: {}.", names.join(", ")),
        });
        Ok(lines)
    }
}

/// Everything besides the model that could explain a gap.
fn conditions(a: &Run, b: &Run, sizes: Option<[String; 2]>) -> Vec<String> {
    let both = |get: &dyn Fn(&Run) -> Option<String>| [a, b].map(get);
    let mut conditions = vec![
        ("dataset".to_owned(), both(&|run| Some(run.identity.dataset.clone()))),
        ("dataset version".into(), both(&|run| run.identity.dataset_version.clone())),
        ("temperature".into(), both(&|run| run.identity.temperature.map(|temperature| temperature.to_string()))),
        ("label".into(), both(&|run| run.identity.label.clone())),
        ("n, the samples a task".into(), sizes.map(|sizes| sizes.map(Some)).unwrap_or_default()),
    ];
    // When a run was graded is no condition of it.
    let tags: BTreeSet<&String> = a.tags.keys().chain(b.tags.keys()).filter(|tag| *tag != "date").collect();
    conditions
        .extend(tags.into_iter().map(|tag| (format!("tag {}", quoted(tag)), both(&|run| run.tags.get(tag).cloned()))));
    let differing = conditions
        .into_iter()
        .filter(|(_, [a, b])| a != b)
        .map(|(what, values)| (what, values.map(|value| value.unwrap_or("none".into()))));
    differing.map(|(what, [a, b])| format!("the runs differ in {what}: {a} for A, and {b} for B")).collect()
}
