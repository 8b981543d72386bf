//! Shapes for a chart. A template writes them out, and escapes every text and attribute as it does.

use serde::Serialize;

use crate::present::text::{escape, grid};

/// Okabe and Ito's colours, which people with any common colour blindness can tell apart, on light or dark.
pub const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8c8c"];
/// For what is measured.
pub const BLUE: &str = COLOURS[0];
/// For what should catch the eye.
pub const RED: &str = COLOURS[1];
/// For the grid, and what does not matter.
pub const GREY: &str = COLOURS[6];

/// The room above a chart for its legend or its axis.
pub const TOP: f64 = 44.0;

/// A place in a chart: x from the left, and y from the top.
pub type Point = (f64, f64);

/// The height of a line of text, and a generous width for one character.
pub const LINE: f64 = 15.0;
const CHARACTER: f64 = 6.4;
const LABEL_CHARACTERS: usize = 44;

/// A chart, as a list of marks.
#[derive(Debug, Serialize)]
pub struct Svg {
    title: String,
    width: f64,
    height: f64,
    marks: Vec<Mark>,
}

/// One element of a chart.
#[derive(Debug, Serialize)]
pub struct Mark {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: String,
    tip: String,
}

impl Mark {
    /// Sets an attribute.
    pub fn with(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.attributes.retain(|attribute| attribute.0 != name);
        self.attributes.push((name, value.to_string()));
        self
    }

    /// What hovering over it shows.
    pub fn tip(&mut self, tip: &str) -> &mut Self {
        self.tip = escape::line(tip).into();
        self
    }
}

/// A name, cut to the room that a chart gives it.
pub fn label(name: &str) -> String {
    grid::cut(&escape::line(name), LABEL_CHARACTERS)
}

/// The room that the longest of some labels needs.
pub fn room_for<'a>(labels: impl Iterator<Item = &'a str>) -> f64 {
    labels.map(|name| unicode_width::UnicodeWidthStr::width(&*label(name))).max().unwrap_or(0) as f64 * CHARACTER + 16.0
}

fn short(value: f64) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}

impl Svg {
    /// An empty chart.
    pub fn new(title: &str, width: f64, height: f64) -> Self {
        Self { title: escape::line(title).into(), width: width.ceil(), height: height.ceil(), marks: Vec::new() }
    }

    fn add(&mut self, tag: &'static str, numbers: &[(&'static str, f64)], text: String) -> &mut Mark {
        let attributes = numbers.iter().map(|&(name, value)| (name, short(value))).collect();
        self.marks.push_mut(Mark { tag, attributes, text, tip: String::new() })
    }

    /// A text whose `anchor`, which is `start`, `middle` or `end`, is at this place.
    pub fn text(&mut self, x: f64, y: f64, anchor: &str, text: &str) -> &mut Mark {
        self.add("text", &[("x", x), ("y", y + 4.0)], escape::line(text).into()).with("text-anchor", anchor)
    }

    /// Adds a line below the chart that its reader must see, with more in its tip.
    pub fn caution(&mut self, text: &str, tip: &str) {
        self.height += LINE + 4.0;
        self.width = self.width.max(room_for([text].into_iter()));
        self.text(4.0, self.height - LINE / 2.0 - 2.0, "start", text).with("fill", RED).tip(tip);
    }

    /// A line through the points.
    pub fn line(&mut self, points: &[Point], colour: &str) -> &mut Mark {
        self.shape("polyline", points).with("fill", "none").with("stroke", colour)
    }

    /// A faint shape with these corners.
    pub fn area(&mut self, points: &[Point], colour: &str) -> &mut Mark {
        self.shape("polygon", points).with("fill", colour).with("fill-opacity", 0.1)
    }

    fn shape(&mut self, tag: &'static str, points: &[Point]) -> &mut Mark {
        let points: Vec<String> = points.iter().map(|&(x, y)| format!("{},{}", short(x), short(y))).collect();
        self.add(tag, &[], String::new()).with("points", points.join(" "))
    }

    /// A filled circle.
    pub fn dot(&mut self, (x, y): Point, radius: f64, colour: &str) -> &mut Mark {
        self.add("circle", &[("cx", x), ("cy", y), ("r", radius)], String::new()).with("fill", colour)
    }

    /// A filled rectangle, from its upper left corner.
    pub fn rectangle(&mut self, (x, y): Point, width: f64, height: f64, colour: &str) -> &mut Mark {
        self.add("rect", &[("x", x), ("y", y), ("width", width), ("height", height)], String::new())
            .with("fill", colour)
    }

    /// A faint line of the grid.
    pub fn rule(&mut self, from: Point, to: Point) {
        self.line(&[from, to], GREY).with("stroke-opacity", 0.3);
    }
}

/// Maps fractions to positions, over a round range that holds some values.
pub struct Scale {
    low: f64,
    high: f64,
    step: f64,
    from: f64,
    to: f64,
}

impl Scale {
    /// A scale whose low end is at `from`, and whose high end is at `to`.
    pub fn new(values: impl Iterator<Item = f64>, from: f64, to: f64) -> Self {
        let (low, high) = values.fold((1.0f64, 0.0f64), |(low, high), value| (low.min(value), high.max(value)));
        let step = [0.01, 0.02, 0.05, 0.1].into_iter().find(|step| high - low <= step * 7.0).unwrap_or(0.2);
        let low = ((low.min(high) / step).floor() * step).min(1.0 - step);
        Self { low, high: ((high / step - 1e-9).ceil() * step).max(low + step), step, from, to }
    }

    /// The position of a fraction.
    pub fn at(&self, value: f64) -> f64 {
        self.from + (value - self.low) / (self.high - self.low) * (self.to - self.from)
    }

    /// Each tick's position and its text in per cent.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let values =
            (0..=((self.high - self.low) / self.step).round() as usize).map(|at| self.low + at as f64 * self.step);
        values.map(|value| (self.at(value), format!("{:.0}%", 100.0 * value)))
    }
}

/// Positions for labels, each as near as it can be to where it is wanted, a line apart and within the bounds.
pub fn spread(wanted: &[f64], top: f64, bottom: f64) -> Vec<f64> {
    let mut order: Vec<usize> = (0..wanted.len()).collect();
    order.sort_by(|&a, &b| wanted[a].total_cmp(&wanted[b]));

    // From the top down, a label that would collide with the stack above it joins that stack.
    let mut stacks: Vec<Stack> = Vec::new();
    let start = |stack: &Stack| (stack.wished_tops / stack.labels).min(bottom - (stack.labels - 1.0) * LINE).max(top);
    for &at in &order {
        let mut stack = Stack { wished_tops: wanted[at], labels: 1.0 };
        while let Some(above) = stacks.pop_if(|above| start(above) + above.labels * LINE > start(&stack)) {
            stack.wished_tops += above.wished_tops - stack.labels * above.labels * LINE;
            stack.labels += above.labels;
        }
        stacks.push(stack);
    }

    let mut placed = vec![0.0; wanted.len()];
    let mut order = order.into_iter();
    for stack in &stacks {
        for (line, at) in order.by_ref().take(stack.labels as usize).enumerate() {
            placed[at] = start(stack) + line as f64 * LINE;
        }
    }
    placed
}

/// Labels that stand one under another, centred on their wishes.
struct Stack {
    /// The sum of where each label would have the stack start.
    wished_tops: f64,
    labels: f64,
}
