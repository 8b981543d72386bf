//! The slope chart: a line for each run from its base score to its plus score, with a mark where two cross.

use super::board::{Board, RankedRun};
use super::queries::Flip;
use super::svg::{BLUE, GREY, LINE, Point, RED, Scale, Svg, TOP, label, room_for, spread};
use crate::model::verdict::{BASE, PLUS};
use crate::present::text::numbers::percent;
use crate::words::counted;

/// The distance between the two axes.
const WIDTH: f64 = 300.0;

/// A run that has both scores.
struct Line<'a> {
    run: &'a RankedRun,
    base: f64,
    plus: f64,
}

impl<'a> Line<'a> {
    fn of(run: &'a RankedRun) -> Option<Self> {
        Some(Self { run, base: run.base.as_ref()?.pass_at_k?, plus: run.plus.as_ref()?.pass_at_k? })
    }
}

/// Two lines, by position: `a` starts above `b` and ends below it.
struct Crossing {
    a: usize,
    b: usize,
    supported: bool,
}

struct Slope<'a> {
    svg: Svg,
    lines: Vec<Line<'a>>,
    crossings: Vec<Crossing>,
    scale: Scale,
    /// Where the base axis is, and where both axes start and end.
    left: f64,
    top: f64,
    bottom: f64,
}

/// Draws the chart, unless no run has both scores.
pub fn slope(board: &Board<'_>, title: &str) -> Option<Svg> {
    let lines: Vec<Line<'_>> = board.runs.iter().filter_map(Line::of).collect();
    if lines.is_empty() {
        return None;
    }
    let position = |run: &str| lines.iter().position(|line| line.run.score.run == run);
    let crossing = |flip: &Flip| {
        Some(Crossing { a: position(&flip.run_a)?, b: position(&flip.run_b)?, supported: flip.supported_holm })
    };

    let left = room_for(lines.iter().map(|line| &*line.run.name)) + 64.0;
    let top = TOP + 20.0;
    let bottom = top + (lines.len() as f64 * LINE * 1.3).max(140.0);
    let mut chart = Slope {
        svg: Svg::new(title, 2.0 * left + WIDTH, bottom + 12.0),
        crossings: board.flips.iter().filter_map(crossing).collect(),
        scale: Scale::new(lines.iter().flat_map(|line| [line.base, line.plus]), bottom, top),
        lines,
        left,
        top,
        bottom,
    };
    chart.draw_axis(BASE, board.k);
    chart.draw_axis(PLUS, board.k);
    chart.draw_lines();
    chart.draw_crossings();
    Some(chart.svg)
}

impl Slope<'_> {
    /// One suite's axis, with each run's name and score on its outer side.
    fn draw_axis(&mut self, suite: &str, k: i64) {
        let is_base = suite == BASE;
        let x = if is_base { self.left } else { self.left + WIDTH };
        let outwards = if is_base { -1.0 } else { 1.0 };
        self.svg.text(x, self.top - 20.0, "middle", &format!("{suite} pass@{k}")).with("font-weight", "bold");
        self.svg.rule((x, self.top), (x, self.bottom));

        let score = |line: &Line<'_>| if is_base { line.base } else { line.plus };
        let wanted: Vec<f64> = self.lines.iter().map(|line| self.scale.at(score(line))).collect();
        for (line, y) in self.lines.iter().zip(spread(&wanted, self.top, self.bottom)) {
            self.svg.rule((x, self.scale.at(score(line))), (x + 22.0 * outwards, y));
            let name = label(&line.run.name);
            let figure = percent(Some(score(line)));
            let (anchor, text) =
                if is_base { ("end", format!("{name} · {figure}")) } else { ("start", format!("{figure} · {name}")) };
            self.svg.text(x + 26.0 * outwards, y, anchor, &text).tip(&line.run.name);
        }
    }

    /// A line stands out by the strongest flip that it is in.
    fn draw_lines(&mut self) {
        for (at, line) in self.lines.iter().enumerate() {
            let own = self.crossings.iter().filter(|crossing| crossing.a == at || crossing.b == at);
            let (colour, width) = match own.map(|crossing| crossing.supported).max() {
                Some(true) => (RED, 2.0),
                Some(false) => (BLUE, 1.2),
                None => (GREY, 1.0),
            };
            let ends = [(self.left, self.scale.at(line.base)), (self.left + WIDTH, self.scale.at(line.plus))];
            self.svg.line(&ends, colour).with("stroke-width", width).tip(&line.run.name);
        }
    }

    fn draw_crossings(&mut self) {
        for crossing in &self.crossings {
            let [a, b] = [crossing.a, crossing.b].map(|at| &self.lines[at]);
            let along = (a.base - b.base) / ((a.base - b.base) - (a.plus - b.plus));
            let point = (self.left + along * WIDTH, self.scale.at(a.base + along * (a.plus - a.base)));
            mark(&mut self.svg, point, crossing.supported, &format!("{} falls behind {}", a.run.name, b.run.name));
        }

        // The legend counts the flips of each kind.
        for (x, supported, word) in [(self.left, true, "supported"), (self.left + 170.0, false, "noise")] {
            let count = self.crossings.iter().filter(|crossing| crossing.supported == supported).count();
            mark(&mut self.svg, (x, 12.0), supported, word);
            self.svg.text(x + 9.0, 12.0, "start", &format!("{word}: {}", counted(count, "flip")));
        }
    }
}

/// A supported flip is filled, and one that is noise is hollow.
fn mark(svg: &mut Svg, point: Point, supported: bool, tip: &str) {
    svg.dot(point, 3.5, if supported { RED } else { "none" })
        .with("stroke", if supported { RED } else { BLUE })
        .tip(tip);
}
