//! The charts of a board. Colour is never the only thing that tells marks apart.

use std::collections::BTreeMap;

use super::board::{Board, CURVE_KS, RankedRun};
use super::queries::{FLIPS, PAIRS, RANKS, REJECTED_OF_RUNS, SCORES, TestedPair, for_copying};
use super::slope::slope;
use super::svg::{BLUE, COLOURS, GREY, LINE, Point, RED, Scale, Svg, TOP, label, room_for, spread};
use crate::error::{Error, Result};
use crate::present::scores::Score;
use crate::present::text::numbers::{p_value, percent};
use crate::stats::thresholds::is_significant;
use crate::words::{comma_separated, quoted};

/// The height of one run's row.
const ROW: f64 = 18.0;

/// The charts that [`Session::plot`](crate::Session::plot) can draw.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Chart {
    /// Scores with their 95% intervals.
    Leaderboard,
    /// pass@k against k.
    Curves,
    /// From base to plus, with the flips.
    Slope,
    /// Which pairs of runs can be told apart.
    Significance,
    /// The share of base passes that plus rejects.
    FalsePositives,
}

impl std::str::FromStr for Chart {
    type Err = Error;

    /// Takes the names that `passk plot` does.
    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|chart| chart.name() == name).ok_or_else(|| {
            Error::input(format!("there is no chart {}", quoted(name)))
                .with_hint(format!("the charts are {}", comma_separated(Self::ALL.map(Self::name))))
        })
    }
}

impl Chart {
    pub(crate) const ALL: [Self; 5] =
        [Self::Leaderboard, Self::Curves, Self::Slope, Self::Significance, Self::FalsePositives];

    /// Its name in `passk plot`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Leaderboard => "leaderboard",
            Self::Curves => "curves",
            Self::Slope => "slope",
            Self::Significance => "significance",
            Self::FalsePositives => "false-positives",
        }
    }

    /// Its heading on the page.
    pub(crate) fn heading(self) -> &'static str {
        match self {
            Self::Leaderboard => "Leaderboard",
            Self::Curves => "pass@k curves",
            Self::Slope => "From base to plus",
            Self::Significance => "Which gaps are real",
            Self::FalsePositives => "False positives by run",
        }
    }

    /// How to read it.
    pub(crate) fn caption(self) -> &'static str {
        match self {
            Self::Leaderboard => "Scores with their 95% intervals.",
            Self::Curves => "The chance that one of k samples passes, with 95% bands.",
            Self::Slope => {
                "Where two lines cross, two runs change places. A flip is supported only when both orders are significant after the correction for all pairs."
            }
            Self::Significance => "Each square tests one run against a higher one, paired by task.",
            Self::FalsePositives => "The share of samples that passed the base tests and fail the extra ones.",
        }
    }

    /// The SQL behind it, for a reader to copy.
    pub(super) fn sql(self, board: &Board<'_>) -> String {
        let shown = |statements: &[&str]| for_copying(statements, &board.params(&[]));
        match self {
            Self::Leaderboard => shown(&[SCORES, RANKS]),
            Self::Curves => format!("-- and so on for each k\n{}", shown(&[SCORES])),
            Self::Slope => shown(&[SCORES, FLIPS]),
            Self::Significance => shown(&[PAIRS]),
            Self::FalsePositives => shown(&[REJECTED_OF_RUNS]),
        }
    }

    /// The chart, or why there is none.
    pub(super) fn draw(self, board: &Board<'_>) -> Result<Svg, String> {
        let mut svg = self.draw_figures(board)?;
        if let Some(doubt) = &board.doubt {
            svg.caution("doubtful reading: some runs may be misread", doubt);
        }
        Ok(svg)
    }

    fn draw_figures(self, board: &Board<'_>) -> Result<Svg, String> {
        let title = format!("{}: {}", board.ranking.dataset, self.heading());
        match self {
            Self::Leaderboard => {
                leaderboard(board, &title).ok_or_else(|| format!("no run has {} samples for every task", board.k))
            }
            Self::Curves => curves(board, &title).ok_or("no run has more than one sample for every task".into()),
            Self::Slope => slope(board, &title).ok_or("no run has a score on both base and plus".into()),
            Self::Significance => significance(board, &title).ok_or("there are no two scored runs to compare".into()),
            Self::FalsePositives => {
                false_positives(board, &title).ok_or("no run has a plus suite and a base pass".into())
            }
        }
    }
}

/// A score and its interval, which has no width if it is unknown.
#[derive(Clone, Copy)]
struct Estimate {
    value: f64,
    low: f64,
    high: f64,
}

impl Estimate {
    fn of(score: &Score) -> Option<Self> {
        let value = score.pass_at_k?;
        Some(Self { value, low: score.ci_low.unwrap_or(value), high: score.ci_high.unwrap_or(value) })
    }

    fn extremes(&self) -> [f64; 3] {
        [self.value, self.low, self.high]
    }
}

fn row_y(row: usize) -> f64 {
    TOP + row as f64 * ROW
}

/// Starts a chart with a row for each name and per cent along the top. Returns it with its scale.
fn rows(title: &str, names: &[&str], values: impl Iterator<Item = f64>, axis: &str) -> (Svg, Scale) {
    let left = room_for(names.iter().copied());
    let bottom = row_y(names.len());
    let mut svg = Svg::new(title, left + 560.0, bottom + 4.0);
    let scale = Scale::new(values, left, left + 440.0);

    svg.text(left + 220.0, 10.0, "middle", axis);
    for (x, text) in scale.ticks() {
        svg.rule((x, TOP - 8.0), (x, bottom - 6.0));
        svg.text(x, TOP - 17.0, "middle", &text);
    }
    for (row, name) in names.iter().enumerate() {
        svg.text(left - 8.0, row_y(row), "end", &label(name)).tip(name);
    }
    (svg, scale)
}

fn leaderboard(board: &Board<'_>, title: &str) -> Option<Svg> {
    let scored = board.runs.iter().filter_map(|run| Some((&*run.name, Estimate::of(&run.score)?)));
    let (names, estimates): (Vec<&str>, Vec<Estimate>) = scored.unzip();
    let axis = format!("pass@{} on {}, with 95% interval", board.k, board.ranking.suite);
    let (mut svg, scale) = rows(title, &names, estimates.iter().flat_map(Estimate::extremes), &axis);

    for (row, &Estimate { value, low, high }) in estimates.iter().enumerate() {
        let y = row_y(row);
        svg.line(&[(scale.at(low), y), (scale.at(high), y)], BLUE).with("stroke-width", 2);
        svg.dot((scale.at(value), y), 4.0, BLUE);
        svg.text(scale.at(high) + 8.0, y, "start", &percent(Some(value)));
    }
    (!names.is_empty()).then_some(svg)
}

fn false_positives(board: &Board<'_>, title: &str) -> Option<Svg> {
    let shown = board.rejected.iter().filter_map(|rejected| {
        let name = &*board.runs[board.position(&rejected.run)?].name;
        Some((name, (rejected.share_of_accepted?, format!("{} of {}", rejected.false_positives?, rejected.accepted?))))
    });
    let (names, bars): (Vec<&str>, Vec<(f64, String)>) = shown.unzip();
    let (mut svg, scale) =
        rows(title, &names, bars.iter().map(|(share, _)| *share).chain([0.0]), "base passes that plus rejects");

    for (row, (share, counts)) in bars.iter().enumerate() {
        svg.rectangle((scale.at(0.0), row_y(row) - 6.0), scale.at(*share) - scale.at(0.0), 12.0, RED);
        svg.text(scale.at(*share) + 6.0, row_y(row), "start", counts);
    }
    (!names.is_empty()).then_some(svg)
}

/// One run's pass@k at two or more ks.
struct Curve<'a> {
    name: &'a str,
    points: BTreeMap<i64, Estimate>,
}

/// The frame of the curves.
const CURVES_LEFT: f64 = 46.0;
const CURVES_RIGHT: f64 = 520.0;
const CURVES_TOP: f64 = 14.0;
const CURVES_BOTTOM: f64 = 320.0;

fn curves(board: &Board<'_>, title: &str) -> Option<Svg> {
    let points = |run: &RankedRun| run.curve.iter().filter_map(|(k, score)| Some((*k, Estimate::of(score)?))).collect();
    let mut curves: Vec<Curve<'_>> =
        board.runs.iter().map(|run| Curve { name: &run.name, points: points(run) }).collect();
    curves.retain(|curve| curve.points.len() > 1);

    let last_k = *curves.iter().flat_map(|curve| curve.points.keys()).max()?;
    let x = |k: i64| CURVES_LEFT + (k as f64).ln() / (last_k as f64).ln() * (CURVES_RIGHT - CURVES_LEFT);
    let values = curves.iter().flat_map(|curve| curve.points.values()).flat_map(Estimate::extremes);
    let scale = Scale::new(values, CURVES_BOTTOM, CURVES_TOP);
    let mut svg =
        Svg::new(title, CURVES_RIGHT + 44.0 + room_for(curves.iter().map(|curve| curve.name)), CURVES_BOTTOM + 44.0);

    for (y, text) in scale.ticks() {
        svg.rule((CURVES_LEFT, y), (CURVES_RIGHT, y));
        svg.text(CURVES_LEFT - 6.0, y, "end", &text);
    }
    for k in CURVE_KS.into_iter().filter(|&k| k < last_k).chain([last_k]) {
        svg.text(x(k), CURVES_BOTTOM + 14.0, "middle", &k.to_string());
    }
    let axis = format!("k, on a log scale ({})", board.ranking.suite);
    svg.text((CURVES_LEFT + CURVES_RIGHT) / 2.0, CURVES_BOTTOM + 32.0, "middle", &axis);

    // Each name goes as near as it can to its curve's end.
    let ends: Vec<f64> =
        curves.iter().filter_map(|curve| curve.points.values().last()).map(|end| scale.at(end.value)).collect();
    for (at, (curve, label_y)) in curves.iter().zip(spread(&ends, CURVES_TOP, CURVES_BOTTOM)).enumerate() {
        draw_curve(&mut svg, curve, at, label_y, |k, value| (x(k), scale.at(value)));
    }
    Some(svg)
}

fn draw_curve(
    svg: &mut Svg,
    Curve { name, points }: &Curve<'_>,
    number: usize,
    label_y: f64,
    place: impl Fn(i64, f64) -> Point,
) {
    let colour = COLOURS[number % COLOURS.len()];
    let dashes = ["none", "7 3", "2 3"][number % 3];
    let edge =
        |value: fn(&Estimate) -> f64| points.iter().map(|(k, estimate)| place(*k, value(estimate))).collect::<Vec<_>>();

    let mut band = edge(|estimate| estimate.low);
    band.extend(edge(|estimate| estimate.high).into_iter().rev());
    svg.area(&band, colour);

    let key = vec![(CURVES_RIGHT + 12.0, label_y), (CURVES_RIGHT + 36.0, label_y)];
    for line in [edge(|estimate| estimate.value), key] {
        svg.line(&line, colour).with("stroke-width", 2).with("stroke-dasharray", dashes).tip(name);
    }
    for (&k, estimate) in points {
        svg.dot(place(k, estimate.value), 2.5, colour)
            .tip(&format!("{name}: pass@{k} {}%", percent(Some(estimate.value))));
    }
    svg.text(CURVES_RIGHT + 42.0, label_y, "start", &label(name)).tip(name);
}

/// How a square shows a pair's test.
struct Shade {
    meaning: &'static str,
    colour: &'static str,
    opacity: f64,
    legend_x: f64,
}

const CORRECTED: Shade =
    Shade { meaning: "differ, after Holm's correction", colour: BLUE, opacity: 1.0, legend_x: 4.0 };
const UNCORRECTED: Shade = Shade { meaning: "differ only before it", colour: BLUE, opacity: 0.4, legend_x: 220.0 };
const NOISE: Shade = Shade { meaning: "not told apart", colour: GREY, opacity: 0.18, legend_x: 385.0 };

fn significance(board: &Board<'_>, title: &str) -> Option<Svg> {
    let runs: Vec<&RankedRun> = board.runs.iter().filter(|run| run.score.pass_at_k.is_some()).collect();
    let is_crowded = runs.len() > 25;
    let left = room_for(runs.iter().map(|run| &*run.name)) + 30.0;
    let side = if is_crowded { LINE - 2.0 } else { 24.0 };
    let extent = runs.len() as f64 * side;
    let mut svg = Svg::new(title, (left + extent).max(520.0), TOP + extent + 24.0);

    for shade in [CORRECTED, UNCORRECTED, NOISE] {
        svg.rectangle((shade.legend_x, 6.0), 12.0, 12.0, shade.colour).with("fill-opacity", shade.opacity);
        svg.text(shade.legend_x + 17.0, 12.0, "start", shade.meaning);
    }
    for (number, run) in (1..).zip(&runs) {
        let middle = (number as f64 - 0.5) * side;
        svg.text(left - 6.0, TOP + middle, "end", &format!("{} · {number}", label(&run.name))).tip(&run.name);
        if number < runs.len() && (!is_crowded || number == 1 || number % 5 == 0) {
            svg.text(left + middle, TOP + extent + 10.0, "middle", &number.to_string());
        }
    }

    let squares = board.pairs.iter().filter(|pair| pair.p.is_some());
    let squares: Vec<_> =
        squares.filter_map(|pair| Some((pair, board.position(&pair.run_a)?, board.position(&pair.run_b)?))).collect();
    for &(pair, a, b) in &squares {
        let corner = (left + a.min(b) as f64 * side, TOP + a.max(b) as f64 * side);
        draw_square(&mut svg, pair, corner, side, &format!("{} over {}", a.min(b) + 1, a.max(b) + 1));
    }
    (!squares.is_empty()).then_some(svg)
}

fn draw_square(svg: &mut Svg, pair: &TestedPair, corner: Point, side: f64, who: &str) {
    let shade = match [pair.p_holm, pair.p].map(|p| p.is_some_and(is_significant)) {
        [true, _] => CORRECTED,
        [false, true] => UNCORRECTED,
        [false, false] => NOISE,
    };
    let tip = format!(
        "{who}: {} points, p {}, Holm {}",
        percent(pair.diff.map(f64::abs)),
        p_value(pair.p),
        p_value(pair.p_holm)
    );
    svg.rectangle(corner, side - 1.0, side - 1.0, shade.colour).with("fill-opacity", shade.opacity).tip(&tip);
}
