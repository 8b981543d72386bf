//! A built table, for people and for programs.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};

use arrow::array::RecordBatch;

use super::spec::ColumnSpec;
use super::table::{Figure, PaperTable};
use crate::error::Result;
use crate::model::settings::STEP;
use crate::model::values::{float_column, integer_column, named_columns, text_column};
use crate::present::text::escape;
use crate::present::text::grid::{Grid, GridCell, Heading};
use crate::present::text::numbers::rounded;
use crate::present::text::stream::write_batch;
use crate::present::text::style::{OutputFormat, Style};
use crate::stats::intervals::Interval;
use crate::stats::thresholds::TIE;

impl fmt::Display for PaperTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text(OutputFormat::Table))
    }
}

impl PaperTable {
    /// A `tabular` for booktabs, with the hashes of its sources in comments.
    pub fn to_latex(&self) -> String {
        self.to_text(OutputFormat::Latex)
    }

    /// A Markdown table, with the hashes of its sources in a comment.
    pub fn to_markdown(&self) -> String {
        self.to_text(OutputFormat::Markdown)
    }

    /// The figures as fractions with every digit, beside their intervals and what `best` chose.
    pub fn to_batch(&self) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (at, name) in self.spec.rows.iter().enumerate() {
            columns.push((name.clone(), text_column(self.rows.iter().map(|row| Some(&row.key[at])))));
        }
        for (at, ColumnSpec { name, k, best, .. }) in self.spec.columns.iter().enumerate() {
            let scores =
                || self.figures(at).map(|figure| figure.filter(|figure| figure.value.is_some())?.score.as_ref());
            columns.push((name.clone(), float_column(self.figures(at).map(|figure| figure?.value))));
            if self.spec.intervals && k.is_some() {
                columns.push((format!("{name} ci_low"), float_column(scores().map(|score| score?.row.ci_low))));
                columns.push((format!("{name} ci_high"), float_column(scores().map(|score| score?.row.ci_high))));
            }
            if let Some(field) = best {
                let chosen = match field.as_str() {
                    "temperature" => float_column(scores().map(|score| score?.row.temperature)),
                    STEP => integer_column(scores().map(|score| score?.row.step)),
                    _ => text_column(scores().map(|score| score?.field(field))),
                };
                columns.push((format!("{name} {field}"), chosen));
            }
        }
        named_columns(columns)
    }

    fn to_text(&self, format: OutputFormat) -> String {
        let mut text = Vec::new();
        self.write(&mut text, Style::plain(format)).expect("writing to memory cannot fail");
        String::from_utf8_lossy(&text).into()
    }

    /// Whether [`PaperTable::write`] lists the sources in this style.
    pub(crate) fn lists_sources(style: Style) -> bool {
        style.format.is_for_people() && (style.window.is_none() || style.format != OutputFormat::Table)
    }

    /// Writes the table in any format.
    pub(crate) fn write(&self, out: &mut (dyn Write + Send), mut style: Style) -> Result<()> {
        if !style.format.is_for_people() {
            return write_batch(out, style, &self.to_batch()?);
        }
        // Even a terminal gets every row.
        if let Some(window) = &mut style.window {
            window.rows = usize::MAX;
        }
        self.grid().write(out, style)?;
        if Self::lists_sources(style) {
            self.write_sources(out, style.format)?;
        }
        Ok(())
    }

    fn write_sources(&self, out: &mut dyn Write, format: OutputFormat) -> io::Result<()> {
        const HEADING: &str = "Sources: SHA-256 and run";
        let lines = self.sources.iter().map(|source| format!("{}  {}", source.sha256, source.run));
        let listed = |escape: fn(&str) -> String| lines.map(|line| escape(&line) + "\n").collect::<String>();
        match format {
            OutputFormat::Latex => write!(out, "% {HEADING}\n{}", listed(|line| format!("% {}", escape::latex(line)))),
            OutputFormat::Markdown => writeln!(out, "\n<!-- {HEADING}\n{}-->", listed(escape::markdown)),
            _ => write!(out, "\n{HEADING}\n{}", listed(|line| escape::line(line).into())),
        }
    }

    fn grid(&self) -> Grid {
        let fields = self.spec.rows.iter().map(Heading::text);
        let figures = self.spec.columns.iter().map(|column| Heading::numbers(&column.name));
        let mut grid =
            Grid { title: self.spec.title.clone(), columns: fields.chain(figures).collect(), ..Grid::default() };
        for row in &self.rows {
            let cells = row.figures.iter().enumerate().map(|(at, figure)| self.cell(at, figure.as_ref()));
            grid.rows.push(row.key.iter().map(GridCell::from).chain(cells).collect());
        }

        let chosen: BTreeSet<&str> = self.spec.columns.iter().filter_map(|column| column.best.as_deref()).collect();
        grid.notes.extend(chosen.iter().map(|field| format!("In parentheses: the {field} that scored best.")));
        grid.caution.clone_from(&self.doubt);
        grid.notes.extend(self.spec.intervals.then(|| "In square brackets: the 95% interval.".into()));
        grid
    }

    fn cell(&self, at: usize, figure: Option<&Figure>) -> GridCell {
        let column = &self.spec.columns[at];
        let shown = |value: f64| rounded(value * column.scale(), self.spec.decimals.unwrap_or(1).into());
        let Some(Figure { value: Some(value), score }) = figure else { return "-".into() };
        let mut text = shown(*value);
        let Some(score) = score else { return text.into() };

        if let Some(Interval { low, high }) = score.row.interval().filter(|_| self.spec.intervals) {
            text += &format!(" [{}, {}]", shown(low), shown(high));
        }
        if let Some(chosen) = column.best.as_ref().and_then(|field| score.field(field)) {
            text += &format!(" ({chosen})");
        }

        // A score is bold if none in its column beats it on the same tasks and tests.
        let own = &score.row;
        let mut rivals = self
            .scores(at)
            .filter(|other| other.dataset == own.dataset && other.task_set == own.task_set && other.suite == own.suite);
        GridCell { text, bold: rivals.all(|rival| rival.pass_at_k <= Some(value + TIE)) }
    }
}
