//! The figures of one ranking: a dataset, a task set and a suite.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::de::DeserializeOwned;

use super::queries::{
    FLIPS, Flip, PAIRS, RANKS, REJECTED_OF_RUNS, RankRange, RejectedOfRun, SCORES, TestedPair, expanded,
};
use crate::error::{ErrorKind, Result};
use crate::model::verdict::{BASE, PLUS};
use crate::present::scores::{Ranking, Score, display_names};
use crate::sql::param::Param;
use crate::sql::session::Session;
use crate::words::{comma_separated, counted};

/// The most runs that a board shows.
pub const MOST_RUNS: usize = 60;
/// The ks of a curve, on a log axis.
pub const CURVE_KS: [i64; 10] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
const MOST_CURVES: usize = 7;

/// One run of a [`Board`].
pub struct RankedRun {
    /// What charts call it.
    pub name: String,
    /// In the board's suite, in base and in plus.
    pub score: Score,
    pub base: Option<Score>,
    pub plus: Option<Score>,
    pub ranks: Option<RankRange>,
    /// Its score at each k that it has enough samples for.
    pub curve: Vec<(i64, Score)>,
}

/// All that the tables and charts of one ranking show.
pub struct Board<'a> {
    session: &'a Session,
    pub ranking: &'a Ranking,
    pub k: i64,
    /// How many runs are ranked, whether or not they are shown.
    pub run_count: usize,
    /// Best first.
    pub runs: Vec<RankedRun>,
    pub flips: Vec<Flip>,
    pub pairs: Vec<TestedPair>,
    pub rejected: Vec<RejectedOfRun>,
    /// A sentence for each thing that is not shown.
    pub left_out: Vec<String>,
    /// The note on its runs that have a doubtful reading.
    pub doubt: Option<String>,
}

impl<'a> Board<'a> {
    /// Reads the figures of the best `most_runs` runs.
    pub fn read(session: &'a Session, ranking: &'a Ranking, k: i64, most_runs: usize) -> Result<Self> {
        let mut board = Self {
            session,
            ranking,
            k,
            run_count: 0,
            runs: Vec::new(),
            flips: Vec::new(),
            pairs: Vec::new(),
            rejected: Vec::new(),
            left_out: Vec::new(),
            doubt: None,
        };
        let scores: Vec<Score> = board.fetch(SCORES, &[])?;
        let ranks = board.fetch_paired(RANKS)?;
        board.flips = board.fetch_paired(FLIPS)?;
        board.pairs = board.fetch_paired(PAIRS)?;
        board.rejected = board.fetch(REJECTED_OF_RUNS, &[])?;

        board.doubt = session.doubt_note(|run| scores.iter().any(|score| score.run == run))?;
        board.rank_runs(&scores, ranks, most_runs);
        board.note_what_is_unranked(&scores);
        board.read_curves()?;
        Ok(board)
    }

    /// The values of the queries' parameters. Those in `more` beat the board's own.
    pub fn params<'p>(&self, more: &[(&'p str, Param)]) -> Vec<(&'p str, Param)> {
        let Ranking { dataset, task_set, suite, .. } = self.ranking;
        let texts = [("dataset", dataset), ("task_set", task_set), ("suite", suite)];
        let own = texts.into_iter().map(|(name, text)| (name, text.as_str().into())).chain([("k", self.k.into())]);
        own.chain(more.iter().cloned()).collect()
    }

    /// Runs one of the report's queries for this ranking.
    pub fn fetch<T: DeserializeOwned>(&self, sql: &str, more: &[(&str, Param)]) -> Result<Vec<T>> {
        self.session.fetch(&expanded(sql), &self.params(more))
    }

    /// Like [`Board::fetch`], for a query on all pairs of runs. With too many runs, the board does without it.
    fn fetch_paired<T: DeserializeOwned>(&mut self, sql: &str) -> Result<Vec<T>> {
        match self.fetch(sql, &[]) {
            Err(error) if error.kind() == ErrorKind::Limit => {
                self.left_out.push(format!("Paired tests: {}.", error.message()));
                self.left_out.dedup();
                Ok(Vec::new())
            }
            rows => rows,
        }
    }

    fn rank_runs(&mut self, scores: &[Score], ranks: Vec<RankRange>, most_runs: usize) {
        let ranked: Vec<&Score> = scores.iter().filter(|score| score.suite == self.ranking.suite).collect();
        self.run_count = ranked.len();
        if ranked.len() > most_runs {
            self.left_out.push(format!(
                "The lowest {}; ranks and tests still count them.",
                counted(ranked.len() - most_runs, "run")
            ));
        }

        let names = display_names(&ranked.iter().map(|score| score.naming()).collect::<Vec<_>>());
        let mut ranks: HashMap<String, RankRange> = ranks.into_iter().map(|ranks| (ranks.run.clone(), ranks)).collect();
        for score in ranked.into_iter().take(most_runs) {
            let in_suite =
                |suite: &str| scores.iter().find(|other| other.run == score.run && other.suite == suite).cloned();
            self.runs.push(RankedRun {
                name: names[&score.run].clone(),
                score: score.clone(),
                base: in_suite(BASE),
                plus: in_suite(PLUS),
                ranks: ranks.remove(&score.run),
                curve: Vec::new(),
            });
        }
    }

    fn note_what_is_unranked(&mut self, scores: &[Score]) {
        let suite = &self.ranking.suite;
        let others: BTreeSet<&String> =
            scores.iter().map(|score| &score.suite).filter(|other| *other != suite && *other != BASE).collect();
        if !others.is_empty() {
            self.left_out.push(format!("The ranking on {}; choose it with --suite.", comma_separated(others)));
        }
        let lacking = scores.iter().map(|score| &score.run).collect::<HashSet<_>>().len() - self.run_count;
        if lacking > 0 {
            self.left_out.push(format!("{} with no {suite} suite.", counted(lacking, "run")));
        }
    }

    fn read_curves(&mut self) -> Result<()> {
        let mut sampled: Vec<usize> =
            (0..self.runs.len()).filter(|&at| self.runs[at].score.fewest_samples() > 1).collect();
        if sampled.len() > MOST_CURVES {
            sampled.truncate(MOST_CURVES);
            self.left_out
                .push(format!("pass@k curves of all but the best {MOST_CURVES} runs; choose others with --where."));
        }

        // Each curve ends at its own n.
        let mut ks: BTreeSet<i64> = sampled.iter().map(|&at| self.runs[at].score.fewest_samples()).collect();
        let most = ks.last().copied().unwrap_or(0);
        ks.extend(CURVE_KS.into_iter().filter(|&k| k < most));

        for k in ks {
            let scores: Vec<Score> = self.fetch(SCORES, &[("k", k.into())])?;
            for score in
                scores.into_iter().filter(|score| score.suite == self.ranking.suite && score.pass_at_k.is_some())
            {
                if let Some(at) = self.position(&score.run).filter(|at| sampled.contains(at)) {
                    self.runs[at].curve.push((k, score));
                }
            }
        }
        Ok(())
    }

    /// Where a run is among those that are shown.
    pub fn position(&self, run: &str) -> Option<usize> {
        self.runs.iter().position(|ranked| ranked.score.run == run)
    }
}
