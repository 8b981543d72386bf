//! Whether one run is really ahead of another.

use std::fmt;

use arrow::array::RecordBatch;
use serde::Deserialize;

use crate::disk::snapshot::Needs;
use crate::error::{Error, Result};
use crate::model::run::Run;
use crate::present::text::escape;
use crate::present::text::numbers::{p_value, percent, range};
use crate::present::text::style::OutputFormat;
use crate::sql::rows::SmallResult;
use crate::sql::session::Session;
use crate::stats::thresholds::TIE;
use crate::words::{comma_separated, counted, quoted};

/// How many regressed tasks a summary names.
const NAMED_TASKS: usize = 12;

/// Which scores [`Session::compare`] looks at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The k of pass@k. The default is 1.
    pub k: i64,
    /// The default is each suite that both runs have.
    pub suite: Option<String>,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self { k: 1, suite: None }
    }
}

/// A baseline and a candidate, compared task by task. It displays as the summary that `passk compare` prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The rows of the table `compare`, one for each suite.
    pub rows: RecordBatch,
    /// If the candidate is significantly behind on some suite, a sentence that says so.
    pub regression: Option<String>,
    /// Everything besides the model that could explain a gap.
    pub warnings: Vec<String>,
    /// The summary, not yet escaped for any format.
    pub(crate) lines: Vec<String>,
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary(OutputFormat::Table))
    }
}

impl Comparison {
    /// The summary in one of the formats for people.
    pub(crate) fn summary(&self, format: OutputFormat) -> String {
        let escaped = |line: &String| match format {
            OutputFormat::Markdown => escape::markdown(line) + "  ",
            OutputFormat::Latex => escape::latex(line) + "\n",
            _ => escape::line(line).into(),
        };
        self.lines.iter().map(escaped).collect::<Vec<_>>().join("\n")
    }
}

/// A row of `compare`.
#[derive(Deserialize)]
struct SuiteGap {
    suite: String,
    tasks: i64,
    only_a: i64,
    only_b: i64,
    score_a: Option<f64>,
    score_b: Option<f64>,
    diff: Option<f64>,
    ci_low: Option<f64>,
    ci_high: Option<f64>,
    wins: Option<i64>,
    losses: Option<i64>,
    p: Option<f64>,
    detectable: Option<f64>,
    min_n_a: i64,
    max_n_a: i64,
    min_n_b: i64,
    max_n_b: i64,
    significant: Option<bool>,
}

/// The two runs, and a session that sees one snapshot of them.
struct Comparer<'a> {
    session: &'a Session,
    a: &'a Run,
    b: &'a Run,
    k: i64,
}

impl Session {
    /// Compares a candidate with a baseline on the tasks that they share. Each is a run, or a model that has one
    /// run. A difference that is unknown is an error.
    pub fn compare(&self, baseline: &str, candidate: &str, options: &CompareOptions) -> Result<Comparison> {
        let session = self.pinned(Needs::scores())?;
        let scope = session.scope(Needs::default())?;
        let comparer = Comparer {
            session: &session,
            a: scope.snapshot().find(baseline)?,
            b: scope.snapshot().find(candidate)?,
            k: options.k,
        };
        comparer.compare(self.options().suite(options.suite.as_deref()))
    }
}

impl Comparer<'_> {
    fn query(&self, sql: &str, suite: Option<&str>) -> Result<SmallResult> {
        let params = [
            ("a", self.a.name.as_str().into()),
            ("b", self.b.name.as_str().into()),
            ("k", self.k.into()),
            ("suite", suite.into()),
            ("tie", TIE.into()),
        ];
        self.session.sql(sql, &params)?.into_memory()
    }

    fn compare(&self, suite: Option<&str>) -> Result<Comparison> {
        let result = self
            .query("SELECT * FROM compare($a, $b, $k) WHERE $suite IS NULL OR suite = $suite ORDER BY suite", suite)?;
        let gaps: Vec<SuiteGap> = result.typed()?;
        self.check_known(&gaps, suite)?;

        let mut lines = vec![format!("A: {}", self.a.name), format!("B: {}", self.b.name)];
        for gap in &gaps {
            lines.push(String::new());
            lines.extend(self.describe(gap));
            lines.push(self.regressed_tasks(&gap.suite)?);
        }

        let regression = gaps.iter().find(|gap| gap.significant == Some(true) && gap.diff > Some(0.0)).map(|gap| {
            let [a, b] = [self.a, self.b].map(|run| quoted(&run.name));
            let SuiteGap { suite, diff, p, .. } = gap;
            format!(
                "a significant regression: {b} is {} points behind {a} on {suite} (p {})",
                percent(*diff),
                p_value(*p)
            )
        });

        let mut warnings = self.differing_conditions(suite)?;
        if let Some(doubt) = self.session.doubt_note(|name| name == self.a.name || name == self.b.name)? {
            lines.extend([String::new(), doubt.clone()]);
            warnings.push(doubt);
        }
        Ok(Comparison { rows: result.batch, regression, warnings, lines })
    }

    fn check_known(&self, gaps: &[SuiteGap], suite: Option<&str>) -> Result<()> {
        if gaps.is_empty() {
            let within = suite.map_or("any suite".into(), |suite| format!("suite {}", quoted(suite)));
            return Err(Error::input(format!("the runs share no task in {within}, so the difference is unknown")));
        }
        if let Some(gap) = gaps.iter().find(|gap| gap.diff.is_none()) {
            let sizes = format!("{} and {}", range(gap.min_n_a, gap.max_n_a), range(gap.min_n_b, gap.max_n_b));
            let message = format!("pass@{0} is unknown: it needs {0} samples for every task, and n is {sizes}", self.k);
            return Err(Error::input(message).with_hint("use a smaller `-k`"));
        }
        Ok(())
    }

    /// One suite's sentences.
    fn describe(&self, gap: &SuiteGap) -> Vec<String> {
        let [score_a, score_b] = [gap.score_a, gap.score_b].map(percent);
        let tasks = counted(gap.tasks, "shared task");
        let mut lines =
            vec![format!("{} pass@{} on {tasks}: A scores {score_a}% and B {score_b}%.", gap.suite, self.k)];
        if gap.only_a + gap.only_b > 0 {
            lines.push(format!("Left out: {} only in A, and {} only in B.", counted(gap.only_a, "task"), gap.only_b));
        }
        lines.push(self.lead(gap));

        let [wins, losses] = [gap.wins, gap.losses].map(Option::unwrap_or_default);
        let test = format!("p {}; A wins {} and loses {losses}", p_value(gap.p), counted(wins, "task"));
        lines.push(if gap.significant == Some(true) {
            format!("The gap is significant, and more than noise ({test}).")
        } else {
            format!("That cannot be told from noise ({test}).")
        });
        if gap.detectable > Some(0.0) {
            lines.push(format!(
                "These tasks would detect a gap of {} points four times in five.",
                percent(gap.detectable)
            ));
        }
        lines
    }

    /// Who is ahead, and by how much.
    fn lead(&self, gap: &SuiteGap) -> String {
        let diff = gap.diff.unwrap_or(0.0);
        let (side, leader) = if diff < 0.0 { ("B", self.b) } else { ("A", self.a) };

        // The interval is of the leader's lead.
        let ends = gap.ci_low.zip(gap.ci_high).map(|(low, high)| if diff < 0.0 { (-high, -low) } else { (low, high) });
        let interval =
            ends.map(|(low, high)| format!(" (95% interval {} to {})", percent(Some(low)), percent(Some(high))));
        let interval = interval.unwrap_or_default();
        if diff == 0.0 {
            return format!("They are tied{interval}.");
        }
        format!("{side} ({}) is ahead by {} points{interval}.", leader.identity.model, percent(Some(diff.abs())))
    }

    fn regressed_tasks(&self, suite: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Task {
            task_id: String,
        }
        let sql = "SELECT task_id FROM task_diffs($a, $b, $k) WHERE suite = $suite AND diff > $tie
                   ORDER BY diff DESC, length(task_id), task_id";
        let tasks: Vec<Task> = self.query(sql, Some(suite))?.typed()?;
        let names = comma_separated(tasks.iter().take(NAMED_TASKS).map(|task| &task.task_id));
        Ok(match tasks.len() {
            0 => "No task regressed from A to B.".into(),
            1..=NAMED_TASKS => format!("Regressed from A to B: {names}."),
            count => {
                format!("Regressed from A to B: {names} and {} more, which task_diffs lists.", count - NAMED_TASKS)
            }
        })
    }

    fn differing_conditions(&self, suite: Option<&str>) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Condition {
            field: String,
            name: Option<String>,
            value_a: Option<String>,
            value_b: Option<String>,
        }
        let sql = "SELECT * FROM differing_conditions($a, $b) WHERE field <> 'n' OR $suite IS NULL OR name = $suite
                   ORDER BY field = 'tag', field = 'n', field = 'label', field, name";
        let conditions: Vec<Condition> = self.query(sql, suite)?.typed()?;

        let sentence = |Condition { field, name, value_a, value_b }: Condition| {
            let what = match (field.as_str(), name) {
                ("n", _) => "n, the samples a task".into(),
                (field, Some(name)) => format!("{field} {}", quoted(&name)),
                (field, None) => field.replace('_', " "),
            };
            let [a, b] = [value_a, value_b].map(|value| value.unwrap_or("none".into()));
            format!("the runs differ in {what}: {a} for A, and {b} for B")
        };
        // Suites mostly have the same n, which is then said once.
        let mut sentences: Vec<String> = conditions.into_iter().map(sentence).collect();
        sentences.dedup();
        Ok(sentences)
    }
}
