//! The report's SQL, which the page also shows, and the rows that it gives.

use serde::{Deserialize, Serialize};

use crate::sql::param::Param;

/// The condition that `{here}` stands for.
const HERE: &str = "dataset = $dataset AND task_set = $task_set";

/// Gives [`Score`](crate::present::scores::Score).
pub const SCORES: &str = "SELECT * FROM leaderboard($k)\nWHERE {here}\nORDER BY rank, run";

/// Gives [`RankRange`].
pub const RANKS: &str = "SELECT run, rank_best, rank_worst FROM rank_intervals($k)\nWHERE {here} AND suite = $suite";

/// The ranks that the paired tests leave open for a run.
#[derive(Deserialize)]
pub struct RankRange {
    pub run: String,
    pub rank_best: Option<i64>,
    pub rank_worst: Option<i64>,
}

/// Gives [`Flip`].
pub const FLIPS: &str =
    "SELECT run_a, run_b, supported_holm FROM ranking_flips($k)\nWHERE {here} ORDER BY run_a, run_b";

/// Run a leads on base and trails on plus.
#[derive(Deserialize)]
pub struct Flip {
    pub run_a: String,
    pub run_b: String,
    pub supported_holm: bool,
}

/// Gives [`TestedPair`].
pub const PAIRS: &str =
    "SELECT run_a, run_b, diff, p, p_holm FROM comparisons($k)\nWHERE {here} AND suite = $suite ORDER BY run_a, run_b";

/// The paired test of two runs.
#[derive(Deserialize)]
pub struct TestedPair {
    pub run_a: String,
    pub run_b: String,
    pub diff: Option<f64>,
    pub p: Option<f64>,
    pub p_holm: Option<f64>,
}

/// Gives [`RejectedOfRun`].
pub const REJECTED_OF_RUNS: &str = "SELECT run, accepted, false_positives, share_of_accepted FROM false_positives
WHERE {here}
ORDER BY share_of_accepted DESC, run";

/// A run's false positives.
#[derive(Deserialize)]
pub struct RejectedOfRun {
    pub run: String,
    pub accepted: Option<i64>,
    pub false_positives: Option<i64>,
    pub share_of_accepted: Option<f64>,
}

/// Gives [`RejectedOfTask`].
pub const REJECTED_OF_TASKS: &str = "SELECT * FROM false_positive_tasks
WHERE {here} AND false_positives > 0
ORDER BY false_positives DESC, task_id LIMIT $tasks";

/// A task's false positives.
#[derive(Deserialize, Serialize)]
pub struct RejectedOfTask {
    pub task_id: String,
    accepted: i64,
    false_positives: i64,
    share_of_accepted: f64,
}

/// Gives [`RejectedSample`].
pub const REJECTED_SAMPLES: &str = "SELECT * FROM (
  SELECT task_id, run, sample, status, left(code, 1500) AS code, length(code) > 1500 AS cut, left(failed_tests[1], 300) AS failing_input,
         row_number() OVER (PARTITION BY task_id ORDER BY sample, run) AS nth
  FROM false_positive_samples
  WHERE {here} AND task_id IN (SELECT task_id FROM ({tasks}))
) WHERE nth <= 3 ORDER BY task_id, nth";

/// One false positive.
#[derive(Deserialize, Serialize)]
pub struct RejectedSample {
    pub task_id: String,
    run: String,
    sample: i64,
    status: String,
    code: Option<String>,
    cut: Option<bool>,
    failing_input: Option<String>,
}

/// One of the statements above, ready to run.
pub fn expanded(sql: &str) -> String {
    sql.replace("{tasks}", REJECTED_OF_TASKS).replace("{here}", HERE)
}

/// Statements with their values written in, for a reader to copy. They are never run in this form.
pub fn for_copying(statements: &[&str], params: &[(&str, Param)]) -> String {
    let template = statements.iter().map(|sql| expanded(sql) + ";").collect::<Vec<_>>().join("\n\n");
    let mut pieces = template.split('$');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find(|c: char| !c.is_alphabetic() && c != '_').unwrap_or(piece.len()));
        text.extend(params.iter().find(|(known, _)| *known == name).map(|(_, value)| value.literal()));
        text += rest;
    }
    text
}
