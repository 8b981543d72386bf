//! Whether one run, or one recipe, is really ahead of another.

use std::fmt;

use arrow::array::RecordBatch;
use serde::Deserialize;

use super::conditions::{differing_conditions, suites_lacking};
use super::coverage::Judged;
use super::findings::{Findings, Side, SuiteFindings, SuiteGap, lack_beside_baseline};
use super::{pull_request, sentences};
use crate::disk::snapshot::Needs;
use crate::error::{Error, Result};
use crate::model::run::Run;
use crate::present::text::escape;
use crate::present::text::numbers::range;
use crate::present::text::style::OutputFormat;
use crate::sql::configurations::Over;
use crate::sql::functions::panel::UNKNOWN_DIFFERENCE;
use crate::sql::rows::SmallResult;
use crate::sql::session::Session;
use crate::stats::thresholds::TIE;
use crate::words::{counted, quoted};

/// Which scores [`Session::compare`] looks at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The k of pass@k. The default is 1.
    pub k: i64,
    /// The default is each suite that both runs have.
    pub suite: Option<String>,
    /// Makes each side the mean of the runs that differ from it only in seed.
    pub over_seeds: bool,
    /// Makes each side the mean of the runs that differ from it only in dataset.
    pub over_datasets: bool,
    /// The most that the candidate may be behind, as a fraction, whether or not that is significant.
    pub max_drop: Option<f64>,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self { k: 1, suite: None, over_seeds: false, over_datasets: false, max_drop: None }
    }
}

/// A baseline and a candidate, compared task by task. It displays as the summary that `passk compare` prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The rows of the table `compare`, or for means of `compare_over`, one for each suite.
    pub rows: RecordBatch,
    /// A sentence that says so if, on some suite, the candidate lacks tasks, is behind by more than `max_drop`, or is
    /// significantly behind.
    pub regression: Option<String>,
    /// Everything besides the model that could explain a gap.
    pub warnings: Vec<String>,
    /// As `regression`, but only for lacking tasks or passing `max_drop`.
    pub over_limit: Option<String>,
    findings: Findings,
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary(OutputFormat::Table))
    }
}

impl Comparison {
    /// A summary for a pull request: the verdict, a table, and the tasks that got worse.
    pub fn to_markdown(&self) -> String {
        pull_request::markdown(&self.findings, &self.warnings)
    }

    /// The summary in one of the formats for people.
    pub(crate) fn summary(&self, format: OutputFormat) -> String {
        let escaped: fn(&String) -> String = match format {
            OutputFormat::Markdown => return self.to_markdown(),
            OutputFormat::Latex => |line| escape::latex(line) + "\n",
            _ => |line| escape::line(line).into(),
        };
        sentences::lines(&self.findings).iter().map(escaped).collect::<Vec<_>>().join("\n")
    }
}

/// The runs of the two sides, and a session that sees one snapshot of them.
struct Comparer<'a> {
    session: &'a Session,
    a: Vec<&'a Run>,
    b: Vec<&'a Run>,
    over: Over,
    k: i64,
    suite: Option<&'a str>,
}

impl Session {
    /// Compares a candidate with a baseline on the tasks that they share. Each is a run, or a model that has one
    /// run. For a mean it is any one of the runs to average, or their model. A difference that is unknown is an error.
    pub fn compare(&self, baseline: &str, candidate: &str, options: &CompareOptions) -> Result<Comparison> {
        if options.max_drop.is_some_and(|limit| !(0.0..=1.0).contains(&limit)) {
            return Err(Error::input("the largest drop is a fraction from 0 to 1, such as 0.02 for 2 points"));
        }
        let session = self.pinned(Needs::scores())?;
        let scope = session.scope(Needs::default())?;
        let over = Over { seeds: options.over_seeds, datasets: options.over_datasets };
        let comparer = Comparer {
            session: &session,
            a: over.find_group(scope.snapshot(), baseline)?,
            b: over.find_group(scope.snapshot(), candidate)?,
            over,
            k: options.k,
            suite: self.options().suite(options.suite.as_deref()),
        };

        let a = side(&comparer.a, baseline);
        let b = side(&comparer.b, candidate);
        let (rows, suites) = comparer.suites(&a, &b)?;
        let judged = Judged {
            runs: comparer.b.iter().map(|run| &*run.name).collect(),
            suites: suites.iter().map(|suite| &*suite.gap.suite).collect(),
        };
        let lack = match suites.iter().find_map(|suite| lack_beside_baseline(&b, &suite.gap)) {
            Some(lack) => Some(lack),
            None => judged.lack(&session)?,
        };
        let doubt = session.doubt_note(|name| comparer.a.iter().chain(&comparer.b).any(|run| run.name == name))?;

        let mut warnings = differing_conditions(&session, &comparer.a, &comparer.b, comparer.suite)?;
        warnings.extend(suites_lacking(&comparer.a, &comparer.b).into_iter().filter(|_| comparer.suite.is_none()));
        warnings.extend(judged.loss_to_sharing(&session)?);
        warnings.extend(doubt.clone());

        let findings = Findings { a, b, k: options.k, suites, lack, max_drop: options.max_drop, doubt };
        Ok(Comparison {
            rows,
            regression: findings.regression(),
            over_limit: findings.over_limit(),
            warnings,
            findings,
        })
    }
}

fn side(runs: &[&Run], given_name: &str) -> Side {
    let name = if let [only] = runs { &only.name } else { given_name };
    Side { name: name.into(), model: runs[0].identity.model.clone() }
}

impl Comparer<'_> {
    fn query(&self, sql: &str, [a, b]: [&Side; 2], suite: Option<&str>) -> Result<SmallResult> {
        let params = [
            ("a", a.name.as_str().into()),
            ("b", b.name.as_str().into()),
            ("over", self.over.to_string().as_str().into()),
            ("k", self.k.into()),
            ("suite", suite.into()),
            ("tie", TIE.into()),
        ];
        self.session.sql(sql, &params)?.into_memory()
    }

    /// The table's rows, and the findings of each.
    fn suites(&self, a: &Side, b: &Side) -> Result<(RecordBatch, Vec<SuiteFindings>)> {
        let is_of_means = self.over != Over::default();
        let table = if is_of_means { "compare_over($a, $b, $over, $k)" } else { "compare($a, $b, $k)" };
        let sql = format!("SELECT * FROM {table} WHERE $suite IS NULL OR suite = $suite ORDER BY suite");
        let result = self.query(&sql, [a, b], self.suite)?;
        if result.batch.num_rows() == 0 {
            let within = self.suite.map_or("any suite".into(), |suite| format!("suite {}", quoted(suite)));
            return Err(Error::input(format!("the runs share no task in {within}, so the difference is unknown")));
        }

        let suites = if is_of_means { self.of_means(&result)? } else { self.of_runs(&result, [a, b])? };
        Ok((result.batch, suites))
    }

    fn too_few_samples(&self, detail: &str) -> Error {
        Error::input(format!("pass@{0} is unknown: it needs {0} samples for every task{detail}", self.k))
            .with_hint("use a smaller `-k`")
    }

    /// Reads the rows of `compare`.
    fn of_runs(&self, result: &SmallResult, sides: [&Side; 2]) -> Result<Vec<SuiteFindings>> {
        #[derive(Deserialize)]
        struct Sizes {
            diff: Option<f64>,
            min_n_a: i64,
            max_n_a: i64,
            min_n_b: i64,
            max_n_b: i64,
        }
        #[derive(Deserialize)]
        struct Task {
            task_id: String,
        }
        if let Some(row) = result.typed::<Sizes>()?.iter().find(|row| row.diff.is_none()) {
            let sizes = [range(row.min_n_a, row.max_n_a), range(row.min_n_b, row.max_n_b)];
            return Err(self.too_few_samples(&format!(", and n is {}", sizes.join(" and "))));
        }

        let sql = "SELECT task_id FROM task_diffs($a, $b, $k) WHERE suite = $suite AND diff > $tie
                   ORDER BY diff DESC, length(task_id), task_id";
        let findings = |gap: SuiteGap| {
            let tasks: Vec<Task> = self.query(sql, sides, Some(&gap.suite))?.typed()?;
            let regressed = Some(tasks.into_iter().map(|task| task.task_id).collect());
            Ok(SuiteFindings { gap, mean_of: None, regressed })
        };
        result.typed()?.into_iter().map(findings).collect()
    }

    /// Reads the rows of `compare_over`.
    fn of_means(&self, result: &SmallResult) -> Result<Vec<SuiteFindings>> {
        #[derive(Deserialize)]
        struct Sizes {
            diff: Option<f64>,
            datasets: i64,
            seeds_a: i64,
            seeds_b: i64,
        }
        let sizes: Vec<Sizes> = result.typed()?;
        if sizes.iter().any(|row| row.diff.is_none()) {
            let reason = result.warnings.iter().find(|warning| warning.starts_with(UNKNOWN_DIFFERENCE));
            return Err(reason.map_or_else(|| self.too_few_samples(""), Error::input));
        }

        let findings = |(gap, Sizes { datasets, seeds_a, seeds_b, .. })| {
            let datasets = self.over.datasets.then(|| counted(datasets, "dataset"));
            let seeds = self.over.seeds.then(|| match seeds_a == seeds_b {
                true => format!("{seeds_a} seeds"),
                false => format!("{seeds_a} seeds of A and {seeds_b} of B"),
            });
            let mean_of = datasets.into_iter().chain(seeds).collect::<Vec<_>>().join(" and ");
            SuiteFindings { gap, mean_of: Some(mean_of), regressed: None }
        };
        Ok(result.typed()?.into_iter().zip(sizes).map(findings).collect())
    }
}
