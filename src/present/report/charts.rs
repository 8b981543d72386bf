//! The charts of a board. Colour is never the only thing that tells marks apart.

use super::board::{Board, KS, Ranked};
use super::svg::{BLUE, COLOURS, GREY, LINE, RED, Scale, Svg, label, room_for, spread};
use crate::error::Result;
use crate::present::text::{p_value, percent};
use crate::sql::rows::Record;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Chart {
    /// Scores with their 95% intervals
    Leaderboard,
    /// pass@k against k
    Curves,
    /// From base to plus, with the flips
    Slope,
    /// Which pairs of runs can be told apart
    Significance,
    /// The share of base passes that plus rejects
    FalsePositives,
}

const TOP: f64 = 44.0;
const ROW: f64 = 18.0;

impl Chart {
    /// A heading and a caption.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Leaderboard => ("Leaderboard", "Scores with their 95% intervals."),
            Self::Curves => ("pass@k curves", "The chance that one of k samples passes, with 95% bands."),
            Self::Slope => (
                "From base to plus",
                "Where two lines cross, two runs change places. A flip is supported only when both orders are significant.",
            ),
            Self::Significance => {
                ("Which gaps are real", "Each square tests one run against a higher one, paired by task.")
            }
            Self::FalsePositives => {
                ("False positives by run", "The share of samples that passed the base tests and fail the extra ones.")
            }
        }
    }

    /// The chart, or why there is none.
    pub fn draw(self, board: &Board) -> Result<Svg, String> {
        let title = format!("{}: {}", board.dataset, self.words().0);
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

fn score(row: &Record) -> Option<f64> {
    row.number("pass_at_k")
}

/// The score and the ends of its interval.
fn interval(row: &Record) -> Option<[f64; 3]> {
    score(row).map(|score| [score, row.number("ci_low").unwrap_or(score), row.number("ci_high").unwrap_or(score)])
}

/// A chart with a row for each name and per cent along the top. Returns it with its scale.
fn rows(title: &str, names: &[&str], values: impl Iterator<Item = f64>, axis: &str) -> (Svg, Scale) {
    let (left, bottom) = (room_for(names.iter().copied()), TOP + names.len() as f64 * ROW);
    let (mut svg, scale) = (Svg::new(title, left + 560.0, bottom + 4.0), Scale::new(values, left, left + 440.0));
    svg.text(left + 220.0, 10.0, "middle", axis);
    for (x, text) in scale.ticks() {
        svg.rule((x, TOP - 8.0), (x, bottom - 6.0));
        svg.text(x, TOP - 17.0, "middle", &text);
    }
    for (at, name) in names.iter().enumerate() {
        svg.text(left - 8.0, TOP + at as f64 * ROW, "end", &label(name)).tip(name);
    }
    (svg, scale)
}

fn leaderboard(board: &Board, title: &str) -> Option<Svg> {
    let (names, scores): (Vec<&str>, Vec<[f64; 3]>) =
        board.runs.iter().filter_map(|run| Some((&*run.name, interval(&run.row)?))).unzip();
    let axis = format!("pass@{} on {}, with 95% interval", board.k, board.suite);
    let (mut svg, scale) = rows(title, &names, scores.iter().flatten().copied(), &axis);
    for (at, &[score, low, high]) in scores.iter().enumerate() {
        let y = TOP + at as f64 * ROW;
        svg.line(&[(scale.at(low), y), (scale.at(high), y)], BLUE).with("stroke-width", 2);
        svg.dot((scale.at(score), y), 4.0, BLUE);
        svg.text(scale.at(high) + 8.0, y, "start", &percent(Some(score)));
    }
    (!names.is_empty()).then_some(svg)
}

fn false_positives(board: &Board, title: &str) -> Option<Svg> {
    let shown = |row| {
        Some((&*board.runs[board.position(Record::text(row, "run"))?].name, (row, row.number("share_of_accepted")?)))
    };
    let (names, shares): (Vec<&str>, Vec<(&Record, f64)>) = board.accepted.iter().filter_map(shown).unzip();
    let (mut svg, scale) =
        rows(title, &names, shares.iter().map(|share| share.1).chain([0.0]), "base passes that plus rejects");
    for (at, &(row, share)) in shares.iter().enumerate() {
        let y = TOP + at as f64 * ROW;
        svg.rectangle((scale.at(0.0), y - 6.0), scale.at(share) - scale.at(0.0), 12.0, RED);
        svg.text(
            scale.at(share) + 6.0,
            y,
            "start",
            &format!("{} of {}", row.count("false_positives"), row.count("accepted")),
        );
    }
    (!names.is_empty()).then_some(svg)
}

fn curves(board: &Board, title: &str) -> Option<Svg> {
    let points = |run: &Ranked| run.curve.iter().filter_map(|(k, row)| Some((*k, interval(row)?))).collect::<Vec<_>>();
    let runs: Vec<_> =
        board.runs.iter().map(|run| (&*run.name, points(run))).filter(|(_, points)| points.len() > 1).collect();
    let longest = &runs.iter().max_by_key(|(_, points)| points.len())?.1;
    let (left, right, top, bottom) = (46.0, 520.0, 14.0, 320.0);
    let x = |k: i64| left + (k as f64).ln() / (longest[longest.len() - 1].0 as f64).ln() * (right - left);
    let scale = Scale::new(runs.iter().flat_map(|(_, points)| points).flat_map(|point| point.1), bottom, top);
    let mut svg = Svg::new(title, right + 44.0 + room_for(runs.iter().map(|run| run.0)), bottom + 44.0);
    for (y, text) in scale.ticks() {
        svg.rule((left, y), (right, y));
        svg.text(left - 6.0, y, "end", &text);
    }
    for &(k, _) in longest.iter().filter(|point| KS.contains(&point.0) || point.0 == longest[longest.len() - 1].0) {
        svg.text(x(k), bottom + 14.0, "middle", &k.to_string());
    }
    svg.text((left + right) / 2.0, bottom + 32.0, "middle", &format!("k, on a log scale ({})", board.suite));
    let ends: Vec<f64> = runs.iter().map(|(_, points)| scale.at(points[points.len() - 1].1[0])).collect();
    for (at, ((name, points), y)) in runs.iter().zip(spread(&ends, top, bottom)).enumerate() {
        let edge = |which: usize| points.iter().map(|(k, values)| (x(*k), scale.at(values[which]))).collect::<Vec<_>>();
        let (colour, dashes) = (COLOURS[at % COLOURS.len()], ["none", "7 3", "2 3"][at % 3]);
        svg.area(&edge(1).into_iter().chain(edge(2).into_iter().rev()).collect::<Vec<_>>(), colour);
        for line in [edge(0), vec![(right + 12.0, y), (right + 36.0, y)]] {
            svg.line(&line, colour).with("stroke-width", 2).with("stroke-dasharray", dashes).tip(name);
        }
        for ((k, values), point) in points.iter().zip(edge(0)) {
            svg.dot(point, 2.5, colour).tip(&format!("{name}: pass@{k} {}%", percent(Some(values[0]))));
        }
        svg.text(right + 42.0, y, "start", &label(name)).tip(name);
    }
    Some(svg)
}

fn slope(board: &Board, title: &str) -> Option<Svg> {
    let both = |run: &Ranked| Some([score(run.base.as_ref()?)?, score(run.plus.as_ref()?)?]);
    let runs: Vec<(&Ranked, [f64; 2])> = board.runs.iter().filter_map(|run| Some((run, both(run)?))).collect();
    let margin = room_for(runs.iter().map(|(run, _)| &*run.name)) + 64.0;
    let (sides, top) = ([margin, margin + 300.0], TOP + 20.0);
    let bottom = top + (runs.len() as f64 * LINE * 1.3).max(140.0);
    let (mut svg, scale) =
        (Svg::new(title, sides[1] + margin, bottom + 12.0), Scale::new(runs.iter().flat_map(|run| run.1), bottom, top));
    let at = |run: &str| runs.iter().position(|(ranked, _)| ranked.row.text("run") == run);
    let flips: Vec<_> = board
        .flips
        .iter()
        .filter_map(|flip| Some((at(flip.text("run_a"))?, at(flip.text("run_b"))?, flip.is("supported"))))
        .collect();
    for (side, (name, anchor, outwards)) in [("base", "end", -1.0), ("plus", "start", 1.0)].into_iter().enumerate() {
        svg.text(sides[side], top - 20.0, "middle", &format!("{name} pass@{}", board.k)).with("font-weight", "bold");
        svg.rule((sides[side], top), (sides[side], bottom));
        let wanted: Vec<f64> = runs.iter().map(|run| scale.at(run.1[side])).collect();
        for (((run, scores), y), from) in runs.iter().zip(spread(&wanted, top, bottom)).zip(&wanted) {
            svg.rule((sides[side], *from), (sides[side] + 22.0 * outwards, y));
            let (name, score) = (label(&run.name), percent(Some(scores[side])));
            svg.text(
                sides[side] + 26.0 * outwards,
                y,
                anchor,
                &if side == 0 { format!("{name} · {score}") } else { format!("{score} · {name}") },
            )
            .tip(&run.name);
        }
    }
    for (at, (run, [base, plus])) in runs.iter().enumerate() {
        let strongest = flips.iter().filter(|flip| flip.0 == at || flip.1 == at).map(|flip| flip.2).max();
        let (colour, width) =
            strongest.map_or((GREY, 1.0), |supported| if supported { (RED, 2.0) } else { (BLUE, 1.2) });
        svg.line(&[(sides[0], scale.at(*base)), (sides[1], scale.at(*plus))], colour)
            .with("stroke-width", width)
            .tip(&run.name);
    }
    let mark = |svg: &mut Svg, point: (f64, f64), supported: bool, tip: &str| {
        svg.dot(point, 3.5, if supported { RED } else { "none" })
            .with("stroke", if supported { RED } else { BLUE })
            .tip(tip);
    };
    for &(a, b, supported) in &flips {
        let ([a0, a1], [b0, b1]) = (runs[a].1, runs[b].1);
        let along = (a0 - b0) / ((a0 - b0) - (a1 - b1));
        let point = (sides[0] + along * (sides[1] - sides[0]), scale.at(a0 + along * (a1 - a0)));
        mark(&mut svg, point, supported, &format!("{} falls behind {}", runs[a].0.name, runs[b].0.name));
    }
    for (x, supported, word) in [(sides[0], true, "supported"), (sides[0] + 170.0, false, "noise")] {
        mark(&mut svg, (x, 12.0), supported, word);
        svg.text(
            x + 9.0,
            12.0,
            "start",
            &format!(
                "{word}: {}",
                crate::error::counted(flips.iter().filter(|flip| flip.2 == supported).count(), "flip")
            ),
        );
    }
    (!runs.is_empty()).then_some(svg)
}

fn significance(board: &Board, title: &str) -> Option<Svg> {
    let runs: Vec<&Ranked> = board.runs.iter().filter(|run| score(&run.row).is_some()).collect();
    let (left, side) =
        (room_for(runs.iter().map(|run| &*run.name)) + 30.0, if runs.len() > 25 { LINE - 2.0 } else { 24.0 });
    let extent = runs.len() as f64 * side;
    let mut svg = Svg::new(title, (left + extent).max(520.0), TOP + extent + 24.0);
    let shades = [
        ("differ, after Holm's correction", BLUE, 1.0),
        ("differ only before it", BLUE, 0.4),
        ("not told apart", GREY, 0.18),
    ];
    for ((word, colour, opacity), x) in shades.into_iter().zip([4.0, 220.0, 385.0]) {
        svg.rectangle((x, 6.0), 12.0, 12.0, colour).with("fill-opacity", opacity);
        svg.text(x + 17.0, 12.0, "start", word);
    }
    for (at, run) in runs.iter().enumerate() {
        let middle = (at as f64 + 0.5) * side;
        svg.text(left - 6.0, TOP + middle, "end", &format!("{} · {}", label(&run.name), at + 1)).tip(&run.name);
        if at + 1 < runs.len() && (runs.len() <= 25 || at == 0 || at % 5 == 4) {
            svg.text(left + middle, TOP + extent + 10.0, "middle", &(at + 1).to_string());
        }
    }
    let mut any = false;
    for pair in &board.pairs {
        let (Some(a), Some(b), Some(p)) =
            (board.position(pair.text("run_a")), board.position(pair.text("run_b")), pair.number("p"))
        else {
            continue;
        };
        let (higher, lower, holm) = (a.min(b), a.max(b), pair.number("p_holm"));
        let (_, colour, opacity) = shades[usize::from(holm >= Some(0.05)) + usize::from(p >= 0.05)];
        let tip = format!(
            "{} over {}: {} points, p {}, Holm {}",
            higher + 1,
            lower + 1,
            percent(pair.number("diff").map(f64::abs)),
            p_value(Some(p)),
            p_value(holm)
        );
        svg.rectangle((left + higher as f64 * side, TOP + lower as f64 * side), side - 1.0, side - 1.0, colour)
            .with("fill-opacity", opacity)
            .tip(&tip);
        any = true;
    }
    any.then_some(svg)
}
