//! The HTML report, and its charts as files of their own.

pub mod board;
pub mod charts;
pub mod svg;

use minijinja::{Environment, Value, context};
use serde::Serialize;

use self::board::Board;
use self::charts::Chart;
use super::text::{escape, percent, range};
use crate::error::{Error, Result, counted, quoted};
use crate::sql::session::Session;

pub const MOST_BYTES: usize = 4_800_000;

/// How much a page shows. Each is halved until the page is small enough.
#[derive(Clone, Copy)]
pub struct Room {
    boards: usize,
    runs: usize,
    tasks: usize,
    findings: usize,
}

pub fn render(template: &str, values: Value) -> Result<String> {
    let failed = |error: minijinja::Error| Error::query(format!("the page could not be drawn: {error}"));
    // The names end in .html, which turns escaping on.
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.add_filter("percent", |value: Option<f64>| percent(value));
    templates.add_filter("visible", |text: &str| escape::lines(text).into_owned());
    templates.add_template("chart.html", include_str!("chart.html")).map_err(failed)?;
    templates.add_template("page.html", include_str!("page.html")).map_err(failed)?;
    templates.get_template(template).and_then(|template| template.render(values)).map_err(failed)
}

/// One chart of the only dataset and task set in the session.
pub fn plot(session: &Session, chart: Chart, k: i64, suite: Option<&str>) -> Result<(String, Vec<String>)> {
    let groups = board::groups(session, suite)?;
    let [group] = &groups[..] else {
        let names: Vec<String> = groups
            .iter()
            .map(|group| format!("{} ({})", quoted(group.text("dataset")), counted(group.count("tasks"), "task")))
            .collect();
        let error = Error::input(format!(
            "a chart shows one dataset and task set, and there are {}: {}",
            groups.len(),
            names.join(", ")
        ));
        return Err(error.fix("choose with `--dataset`, `--where` or `--shared-tasks`"));
    };
    let board = Board::read(session, group, k, suite, 60)?;
    let svg = chart.draw(&board).map_err(|reason| Error::input(format!("there is nothing to draw: {reason}")))?;
    Ok((render("chart.html", context! { svg, alone => true })?, board.left_out))
}

#[derive(Serialize)]
pub struct Figure {
    heading: &'static str,
    caption: &'static str,
    svg: Option<crate::present::report::svg::Svg>,
    absent: Option<String>,
    sql: String,
}

/// The whole page. `slice` says in words which part of the store the session sees.
pub fn page(session: &Session, k: i64, suite: Option<&str>, slice: &str) -> Result<String> {
    const FINDINGS: &str = "SELECT * FROM audit ORDER BY finding, dataset, run, suite, task_id";
    let (groups, findings) = (board::groups(session, suite)?, session.records(FINDINGS, &[])?);
    let mut room = Room { boards: 12, runs: 60, tasks: 20, findings: 200 };
    loop {
        let boards = groups
            .iter()
            .take(room.boards)
            .map(|group| section(session, &Board::read(session, group, k, suite, room.runs)?, room));
        let mut left_out = Vec::new();
        left_out.extend((groups.len() > room.boards).then(|| {
            format!(
                "{} with the fewest runs; choose one with --dataset.",
                counted(groups.len() - room.boards, "dataset")
            )
        }));
        left_out.extend(
            (findings.len() > room.findings)
                .then(|| format!("{}; `passk audit` lists all.", counted(findings.len() - room.findings, "finding"))),
        );
        let values = context! {
            k, slice, left_out,
            boards => boards.collect::<Result<Vec<_>>>()?,
            findings => &findings[..findings.len().min(room.findings)],
            findings_sql => FINDINGS,
        };
        let page = render("page.html", values)?;
        if page.len() <= MOST_BYTES || room.boards == 1 {
            return Ok(page);
        }
        room = Room {
            boards: room.boards / 2,
            runs: (room.runs / 2).max(20),
            tasks: room.tasks / 2,
            findings: room.findings / 2,
        };
    }
}

pub fn section(session: &Session, board: &Board, room: Room) -> Result<Value> {
    let rows: Vec<Value> = (board.runs.iter())
        .map(|run| {
            let (row, other) = (&run.row, run.base.as_ref().filter(|_| board.suite != "base"));
            let ranks = run.ranks.map(|(best, worst)| range(best, worst));
            let n = range(row.count("min_n"), row.count("max_n"));
            context! { row, n, ranks, name => run.name, base => other.and_then(|base| base.number("pass_at_k")), best => run.ranks.map(|ranks| ranks.0) }
        })
        .collect();
    let figure = |chart: Chart| {
        let (drawn, (heading, caption)) = (chart.draw(board), chart.words());
        Figure { heading, caption, absent: drawn.as_ref().err().cloned(), svg: drawn.ok(), sql: board.sql_of(chart) }
    };
    let (tasks, tasks_sql) = board.false_positive_tasks(session, room.tasks)?;
    let mut left_out = board.left_out.clone();
    left_out
        .extend((tasks.len() == room.tasks).then(|| format!("False positives beyond the worst {} tasks.", room.tasks)));
    let tasks: Vec<Value> = tasks.into_iter().map(|(task, samples)| context! { task, samples }).collect();
    Ok(context! {
        rows, tasks, tasks_sql, left_out,
        dataset => board.dataset, suite => board.suite, task_count => board.tasks, run_count => board.run_count,
        has_base => board.suite != "base" && board.runs.iter().any(|run| run.base.is_some()),
        sql => board.sql_of(Chart::Leaderboard),
        figures => [Chart::Curves, Chart::Slope, Chart::Significance, Chart::FalsePositives].map(figure),
    })
}
