//! The figures of one ranking: a dataset, a task set and a suite.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::charts::Chart;
use crate::error::{ErrorKind, Result, counted};
use crate::sql::parse::Param;
use crate::sql::rows::Record;
use crate::sql::session::Session;

const HERE: &str = "dataset = $dataset AND task_set = $task_set";
const SCORES: &str = "SELECT * FROM leaderboard($k)\nWHERE {here}\nORDER BY rank, run";
const RANKS: &str = "SELECT run, rank_best, rank_worst FROM rank_intervals($k)\nWHERE {here} AND suite = $suite";
const FLIPS: &str = "SELECT run_a, run_b, supported FROM ranking_flips($k)\nWHERE {here}";
const PAIRS: &str = "SELECT run_a, run_b, diff, p, p_holm FROM comparisons($k)\nWHERE {here} AND suite = $suite";
const ACCEPTED: &str = "SELECT run, accepted, false_positives, share_of_accepted FROM false_positives\nWHERE {here}\nORDER BY share_of_accepted DESC, run";
const TASKS: &str = "SELECT * FROM false_positive_tasks\nWHERE {here} AND false_positives > 0\nORDER BY false_positives DESC, task_id LIMIT $tasks";
const SAMPLES: &str = "SELECT * FROM (
    SELECT task_id, run, sample, status, left(code, 1500) AS code, length(code) > 1500 AS cut, left(failed_tests[1], 300) AS failing_input,
           row_number() OVER (PARTITION BY task_id ORDER BY sample, run) AS nth
    FROM false_positive_samples
    WHERE {here} AND task_id IN (SELECT task_id FROM ({tasks}))
) WHERE nth <= 3 ORDER BY task_id, nth";

/// The ks of a curve, on a log axis.
pub const KS: [i64; 10] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
const CURVES: usize = 7;

/// Each dataset and task set, those with the most runs first.
pub fn groups(session: &Session, suite: Option<&str>) -> Result<Vec<Record>> {
    let sql = "SELECT dataset, task_set, max(tasks) AS tasks FROM leaderboard(1) WHERE $suite IS NULL OR suite = $suite
        GROUP BY dataset, task_set ORDER BY count(DISTINCT run) DESC, dataset, task_set";
    session.records(sql, &[("suite", suite.into())])
}

/// For each run of `leaderboard` rows, its model and whatever else tells it from the others.
pub fn display_names<'a>(rows: &[&'a Record]) -> HashMap<&'a str, String> {
    let differs = |field: &str| rows.iter().any(|row| row.get(field) != rows[0].get(field));
    let telling: Vec<(&str, &str)> =
        [("temperature", " t="), ("label", " ")].into_iter().filter(|(field, _)| differs(field)).collect();
    let name = |row: &Record| {
        let known = telling.iter().filter(|(field, _)| !row.get(field).is_null());
        known.fold(row.text("model").to_owned(), |name, (field, lead)| format!("{name}{lead}{}", row.shown(field)))
    };
    let mut names: HashMap<&str, String> = rows.iter().map(|row| (row.text("run"), name(row))).collect();
    let mut uses = HashMap::<String, usize>::new();
    names.values().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
    names.iter_mut().filter(|(_, name)| uses[*name] > 1).for_each(|(run, name)| *name = (*run).into());
    names
}

pub struct Ranked {
    pub name: String,
    /// From `leaderboard`: in the board's suite, in base and in plus.
    pub row: Record,
    pub base: Option<Record>,
    pub plus: Option<Record>,
    pub ranks: Option<(i64, i64)>,
    /// `leaderboard` rows by k.
    pub curve: Vec<(i64, Record)>,
}

/// A row of `false_positive_tasks`, and some of its samples.
pub type Rejected = (Record, Vec<Record>);

pub struct Board {
    pub dataset: String,
    pub suite: String,
    pub k: i64,
    pub tasks: i64,
    pub run_count: usize,
    /// Best first.
    pub runs: Vec<Ranked>,
    pub flips: Vec<Record>,
    pub pairs: Vec<Record>,
    pub accepted: Vec<Record>,
    pub left_out: Vec<String>,
    params: Vec<(&'static str, Param)>,
}

fn expanded(sql: &str) -> String {
    sql.replace("{tasks}", TASKS).replace("{here}", HERE)
}

impl Board {
    pub fn read(session: &Session, group: &Record, k: i64, suite: Option<&str>, most_runs: usize) -> Result<Self> {
        let mut params = vec![
            ("dataset", group.text("dataset").into()),
            ("task_set", group.text("task_set").into()),
            ("k", k.into()),
        ];
        let scores = session.records(&expanded(SCORES), &params)?;
        // The suite that most runs have; of equals, plus and then base.
        let mut sizes = BTreeMap::<&str, usize>::new();
        scores.iter().for_each(|row| *sizes.entry(row.text("suite")).or_default() += 1);
        let usual =
            sizes.iter().max_by_key(|&(name, size)| (size, *name == "plus", *name == "base")).map(|(name, _)| *name);
        let suite = suite.or(usual).unwrap_or_default();
        params.push(("suite", suite.into()));
        let rows: Vec<&Record> = scores.iter().filter(|row| row.text("suite") == suite).collect();
        let (names, mut left_out) = (display_names(&rows), Vec::new());
        let paired = |sql: &str, left_out: &mut Vec<String>| match session.records(&expanded(sql), &params) {
            Err(error) if error.kind() == ErrorKind::Limit => {
                left_out.push(format!("Paired tests: {}.", error.message()));
                Ok(Vec::new())
            }
            records => records,
        };
        let (ranks, flips, pairs) =
            (paired(RANKS, &mut left_out)?, paired(FLIPS, &mut left_out)?, paired(PAIRS, &mut left_out)?);
        left_out.dedup();
        left_out.extend((rows.len() > most_runs).then(|| {
            format!("The lowest {}; ranks and tests still count them.", counted(rows.len() - most_runs, "run"))
        }));
        let others: Vec<&str> = sizes.keys().copied().filter(|name| *name != suite && *name != "base").collect();
        left_out.extend(
            (!others.is_empty()).then(|| format!("The ranking on {}; choose it with --suite.", others.join(", "))),
        );
        let lacking = sizes.get("base").and_then(|base| base.checked_sub(rows.len())).filter(|&lacking| lacking > 0);
        left_out.extend(lacking.map(|lacking| format!("{} with no {suite} suite.", counted(lacking, "run"))));
        let ranked = |row: &&Record| {
            let same = |other: &&Record| other.text("run") == row.text("run");
            let within = |suite: &str| scores.iter().filter(same).find(|other| other.text("suite") == suite).cloned();
            let ranks = ranks.iter().find(same).filter(|ranks| !ranks.get("rank_best").is_null());
            let ranks = ranks.map(|ranks| (ranks.count("rank_best"), ranks.count("rank_worst")));
            Ranked {
                name: names[row.text("run")].clone(),
                row: (*row).clone(),
                base: within("base"),
                plus: within("plus"),
                ranks,
                curve: Vec::new(),
            }
        };
        let mut board = Self {
            dataset: group.text("dataset").into(),
            suite: suite.into(),
            k,
            tasks: group.count("tasks"),
            run_count: rows.len(),
            runs: rows.iter().take(most_runs).map(ranked).collect(),
            accepted: session.records(&expanded(ACCEPTED), &params)?,
            flips,
            pairs,
            left_out,
            params,
        };
        board.read_curves(session).map(|()| board)
    }

    fn read_curves(&mut self, session: &Session) -> Result<()> {
        let mut sampled: Vec<&mut Ranked> = self.runs.iter_mut().filter(|run| run.row.count("min_n") > 1).collect();
        self.left_out.extend(
            (sampled.len() > CURVES)
                .then(|| format!("pass@k curves of all but the best {CURVES} runs; choose others with --where.")),
        );
        sampled.truncate(CURVES);
        let mut ks: BTreeSet<i64> = sampled.iter().map(|run| run.row.count("min_n")).collect();
        let most = ks.last().copied().unwrap_or(0);
        ks.extend(KS.into_iter().filter(|&k| k < most));
        for k in ks {
            for row in session.records(&expanded(SCORES), &[&self.params[..], &[("k", k.into())]].concat())? {
                let known = row.text("suite") == self.suite && row.number("pass_at_k").is_some();
                if let Some(run) = sampled.iter_mut().find(|run| known && run.row.text("run") == row.text("run")) {
                    run.curve.push((k, row));
                }
            }
        }
        Ok(())
    }

    /// The worst tasks, each with a few of its false positives; and the SQL.
    pub fn false_positive_tasks(&self, session: &Session, most: usize) -> Result<(Vec<Rejected>, String)> {
        let params = [&self.params[..], &[("tasks", (most as i64).into())]].concat();
        let tasks = session.records(&expanded(TASKS), &params)?;
        let samples = if tasks.is_empty() { Vec::new() } else { session.records(&expanded(SAMPLES), &params)? };
        let with_samples = |task: Record| {
            let own = samples.iter().filter(|sample| sample.get("task_id") == task.get("task_id")).cloned().collect();
            (task, own)
        };
        Ok((tasks.into_iter().map(with_samples).collect(), shown(&[TASKS, SAMPLES], &params)))
    }

    pub fn position(&self, run: &str) -> Option<usize> {
        self.runs.iter().position(|ranked| ranked.row.text("run") == run)
    }

    pub fn sql_of(&self, chart: Chart) -> String {
        match chart {
            Chart::Leaderboard => shown(&[SCORES, RANKS], &self.params),
            Chart::Curves => format!("-- and so on for each k\n{}", shown(&[SCORES], &self.params)),
            Chart::Slope => shown(&[SCORES, FLIPS], &self.params),
            Chart::Significance => shown(&[PAIRS], &self.params),
            Chart::FalsePositives => shown(&[ACCEPTED], &self.params),
        }
    }
}

/// Statements with their values written in, for a reader to copy. They are never run in this form.
fn shown(statements: &[&str], params: &[(&str, Param)]) -> String {
    let text = statements.iter().map(|sql| expanded(sql) + ";").collect::<Vec<_>>().join("\n\n");
    let mut pieces = text.split('$');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (name, rest) = piece.split_at(piece.find(|c: char| !c.is_alphabetic() && c != '_').unwrap_or(piece.len()));
        text + &params.iter().find(|param| param.0 == name).map_or(String::new(), |param| param.1.literal()) + rest
    })
}
