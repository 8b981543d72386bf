//! Fills the page's template. The template escapes every value, and fails on a name that it was not given.

use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::{Deserialize, Serialize};

use super::board::{Board, MOST_RUNS, RankedRun};
use super::charts::Chart;
use super::queries::{REJECTED_OF_TASKS, REJECTED_SAMPLES, RejectedOfTask, RejectedSample, for_copying};
use super::svg::Svg;
use crate::error::{Error, Result};
use crate::model::verdict::BASE;
use crate::present::scores::Ranking;
use crate::present::text::escape;
use crate::present::text::numbers::{percent, range};
use crate::sql::param::Param;
use crate::sql::session::Session;
use crate::words::counted;

/// A page this large shows less.
const MOST_BYTES: usize = 4_800_000;

const FINDINGS: &str = "SELECT * FROM audit ORDER BY finding, dataset, run, suite, task_id";

/// A row of `audit`.
#[derive(Deserialize, Serialize)]
struct Finding {
    finding: String,
    run: Option<String>,
    dataset: Option<String>,
    suite: Option<String>,
    task_id: Option<String>,
    message: String,
}

/// How much a page shows.
#[derive(Clone, Copy)]
struct Room {
    boards: usize,
    runs: usize,
    tasks: usize,
    findings: usize,
}

impl Room {
    fn halved(self) -> Self {
        Self {
            boards: self.boards / 2,
            runs: (self.runs / 2).max(20),
            tasks: self.tasks / 2,
            findings: self.findings / 2,
        }
    }
}

fn render(template: &str, values: Value) -> Result<String> {
    let failed = |error: minijinja::Error| Error::query(format!("the page could not be drawn: {error}"));
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("percent", |value: Option<f64>| percent(value));
    templates.add_filter("visible", |text: &str| escape::lines(text).into_owned());

    // The names end in .html, which turns escaping on.
    templates.add_template("chart.html", include_str!("chart.html")).map_err(failed)?;
    templates.add_template("page.html", include_str!("page.html")).map_err(failed)?;
    templates.get_template(template).and_then(|template| template.render(values)).map_err(failed)
}

/// A chart as a file of its own.
pub fn draw_alone(svg: &Svg) -> Result<String> {
    render("chart.html", context! { svg, alone => true })
}

/// The whole page, with as much on it as fits.
pub fn draw_page(session: &Session, rankings: &[Ranking], k: i64) -> Result<String> {
    let findings: Vec<Finding> = session.fetch(FINDINGS, &[])?;
    let mut room = Room { boards: 12, runs: MOST_RUNS, tasks: 20, findings: 200 };
    loop {
        let page = draw_within(room, session, rankings, k, &findings)?;
        if page.len() <= MOST_BYTES || room.boards == 1 {
            return Ok(page);
        }
        room = room.halved();
    }
}

fn draw_within(room: Room, session: &Session, rankings: &[Ranking], k: i64, findings: &[Finding]) -> Result<String> {
    let (rankings, other_rankings) = rankings.split_at(rankings.len().min(room.boards));
    let (findings, other_findings) = findings.split_at(findings.len().min(room.findings));
    let mut left_out = Vec::new();
    if !other_rankings.is_empty() {
        left_out.push(format!(
            "{} with the fewest runs; choose one with --dataset.",
            counted(other_rankings.len(), "dataset")
        ));
    }
    if !other_findings.is_empty() {
        left_out.push(format!("{}; `passk audit` lists all.", counted(other_findings.len(), "finding")));
    }

    let sections = rankings.iter().map(|ranking| section(&Board::read(session, ranking, k, room.runs)?, room.tasks));
    let boards: Vec<Value> = sections.collect::<Result<_>>()?;
    let slice = session.options().in_words();
    render("page.html", context! { k, slice, left_out, boards, findings, findings_sql => FINDINGS, alone => false })
}

/// The part of the page for one ranking.
fn section(board: &Board<'_>, most_tasks: usize) -> Result<Value> {
    let limit = [("tasks", (most_tasks as i64).into())];
    let tasks = false_positive_tasks(board, &limit)?;
    let mut left_out = board.left_out.clone();
    if tasks.len() == most_tasks {
        left_out.push(format!("False positives beyond the worst {most_tasks} tasks."));
    }

    let charts = [Chart::Curves, Chart::Slope, Chart::Significance, Chart::FalsePositives];
    Ok(context! {
        tasks,
        left_out,
        dataset => board.ranking.dataset,
        suite => board.ranking.suite,
        task_count => board.ranking.tasks,
        run_count => board.run_count,
        doubt => board.doubt,
        has_base => board.ranking.suite != BASE && board.runs.iter().any(|run| run.base.is_some()),
        rows => board.runs.iter().map(table_row).collect::<Vec<_>>(),
        figures => charts.map(|chart| figure(chart, board)),
        sql => Chart::Leaderboard.sql(board),
        tasks_sql => for_copying(&[REJECTED_OF_TASKS, REJECTED_SAMPLES], &board.params(&limit)),
    })
}

fn table_row(run: &RankedRun) -> Value {
    let best = run.ranks.as_ref().and_then(|ranks| ranks.rank_best);
    let worst = run.ranks.as_ref().and_then(|ranks| ranks.rank_worst);
    context! {
        best,
        row => run.score,
        name => run.name,
        n => run.score.samples(),
        ranks => best.zip(worst).map(|(best, worst)| range(best, worst)),
        base => run.base.as_ref().and_then(|base| base.pass_at_k),
    }
}

fn figure(chart: Chart, board: &Board<'_>) -> Value {
    let drawn = chart.draw(board);
    context! {
        heading => chart.heading(),
        caption => chart.caption(),
        svg => drawn.as_ref().ok(),
        absent => drawn.as_ref().err(),
        sql => chart.sql(board),
    }
}

/// The worst tasks, each with a few of its false positives.
fn false_positive_tasks(board: &Board<'_>, limit: &[(&str, Param)]) -> Result<Vec<Value>> {
    let tasks: Vec<RejectedOfTask> = board.fetch(REJECTED_OF_TASKS, limit)?;
    let samples: Vec<RejectedSample> =
        if tasks.is_empty() { Vec::new() } else { board.fetch(REJECTED_SAMPLES, limit)? };
    let with_samples = |task: &RejectedOfTask| {
        let samples: Vec<_> = samples.iter().filter(|sample| sample.task_id == task.task_id).collect();
        context! { task, samples }
    };
    Ok(tasks.iter().map(with_samples).collect())
}
