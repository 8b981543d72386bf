//! The HTML report, and its charts as files of their own.

mod board;
pub mod charts;
mod page;
mod queries;
mod slope;
mod svg;

use self::board::{Board, MOST_RUNS};
use self::charts::Chart;
use self::page::{draw_alone, draw_page};
use super::scores::{rankings, require_k};
use crate::disk::snapshot::Needs;
use crate::error::{Error, Result};
use crate::sql::session::Session;
use crate::words::{comma_separated, counted, quoted};

/// What a report or a plot shows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportOptions {
    /// The k of pass@k. The default is 1.
    pub k: i64,
    /// The suite to rank on. The default is the one that the table `rankings` marks.
    pub suite: Option<String>,
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self { k: 1, suite: None }
    }
}

/// A page or a chart.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document {
    /// The HTML or the SVG, which needs no other file.
    pub text: String,
    /// What its reader should know and it does not say.
    pub warnings: Vec<String>,
}

impl Session {
    /// One HTML page of tables and charts.
    pub fn report(&self, options: &ReportOptions) -> Result<Document> {
        let session = self.pinned(Needs::all())?;
        let warnings = require_k(&session, options.k, None)?.into_iter().chain(session.doubt_note(|_| true)?).collect();
        let rankings = rankings(&session, self.options().suite(options.suite.as_deref()))?;
        Ok(Document { text: draw_page(&session, &rankings, options.k)?.trim().into(), warnings })
    }

    /// One chart as SVG. The session must have one dataset and task set.
    pub fn plot(&self, chart: Chart, options: &ReportOptions) -> Result<Document> {
        let session = self.pinned(Needs::scores())?;
        let rankings = rankings(&session, self.options().suite(options.suite.as_deref()))?;
        let [ranking] = &rankings[..] else {
            let names = rankings
                .iter()
                .map(|ranking| format!("{} ({})", quoted(&ranking.dataset), counted(ranking.tasks, "task")));
            let message = format!(
                "a chart shows one dataset and task set, and there are {}: {}",
                rankings.len(),
                comma_separated(names)
            );
            return Err(Error::input(message).with_hint("choose with `--dataset`, `--where` or `--shared-tasks`"));
        };

        let board = Board::read(&session, ranking, options.k, MOST_RUNS)?;
        let svg = chart.draw(&board).map_err(|reason| Error::input(format!("there is nothing to draw: {reason}")))?;
        Ok(Document {
            text: draw_alone(&svg)?,
            warnings: board
                .left_out
                .iter()
                .map(|what| format!("left out: {what}"))
                .chain(board.doubt.clone())
                .collect(),
        })
    }
}
