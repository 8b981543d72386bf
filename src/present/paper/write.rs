//! A built table, for people and for programs.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};

use super::{Figure, Table};
use crate::error::Result;
use crate::present::text::grid::{Cell, Grid};
use crate::present::text::stream::write_rows;
use crate::present::text::{Format, Style, escape, rounded};
use crate::sql::rows::Record;

/// The ranking that a figure is part of.
fn ranking(row: &Record) -> [&str; 3] {
    ["dataset", "task_set", "suite"].map(|field| row.text(field))
}

impl Table<'_> {
    /// Returns whether the output records the sources itself.
    pub fn write(&self, out: &mut (dyn Write + Send), style: Style, intervals: bool) -> Result<bool> {
        let intervals = intervals || self.spec.intervals;
        if !style.format.is_for_people() {
            let rows = self.batch(intervals)?;
            return write_rows(out, style, rows.schema(), &mut [Ok(rows)].into_iter()).map(|()| false);
        }
        let fields = self.spec.rows.iter().map(|name| (name.clone(), false));
        let mut grid = Grid {
            title: self.spec.title.clone(),
            columns: fields.chain(self.spec.columns.iter().map(|column| (column.name.clone(), true))).collect(),
            ..Grid::default()
        };
        for (key, figures) in &self.rows {
            let cells = figures.iter().enumerate().map(|(at, figure)| self.cell(at, figure.as_ref(), intervals));
            grid.rows.push(key.iter().map(Cell::from).chain(cells).collect());
        }
        let chosen: std::collections::BTreeSet<&str> =
            self.spec.columns.iter().filter_map(|column| column.best.as_deref()).collect();
        grid.notes.extend(chosen.iter().map(|field| format!("In parentheses: the {field} that scored best.")));
        grid.notes.extend(intervals.then(|| "In square brackets: the 95% interval.".into()));
        grid.write(
            out,
            Style {
                window: style.window.map(|window| crate::present::text::grid::Window { rows: usize::MAX, ..window }),
                ..style
            },
        )?;
        if style.window.is_some() && style.format == Format::Table {
            return Ok(false);
        }
        let (open, lead, close, escape): (_, _, _, fn(&str) -> String) = match style.format {
            Format::Latex => ("% Sources: SHA-256 and run", "% ", "", escape::latex),
            Format::Markdown => ("\n<!-- Sources: SHA-256 and run", "", "-->\n", escape::markdown),
            _ => ("\nSources: SHA-256 and run", "", "", |text| escape::line(text).into()),
        };
        writeln!(out, "{open}")?;
        self.sources.iter().try_for_each(|source| {
            writeln!(out, "{lead}{}  {}", escape(source.text("sha256")), escape(source.text("run")))
        })?;
        write!(out, "{close}")?;
        Ok(true)
    }

    fn cell(&self, at: usize, figure: Option<&Figure>, intervals: bool) -> Cell {
        let column = &self.spec.columns[at];
        let shown = |value: f64| rounded(value * column.scale(), self.spec.decimals.unwrap_or(1).into());
        let Some((value, row)) = figure.and_then(|figure| Some((figure.value?, &figure.row))) else {
            return "-".into();
        };
        let Some(row) = row else { return shown(value).into() };
        let mut text = shown(value);
        let ends = row.number("ci_low").zip(row.number("ci_high")).filter(|_| intervals);
        text.extend(ends.map(|(low, high)| format!(" [{}, {}]", shown(low), shown(high))));
        text.extend(
            column
                .best
                .as_ref()
                .filter(|field| !row.get(field).is_null())
                .map(|field| format!(" ({})", row.shown(field))),
        );
        let others = self.rows.iter().filter_map(|(_, figures)| figures[at].as_ref()?.row.as_ref());
        let mut rivals =
            others.filter(|other| ranking(other) == ranking(row)).filter_map(|other| other.number("pass_at_k"));
        Cell { text, bold: rivals.all(|rival| rival <= value + crate::stats::TIE) }
    }

    fn batch(&self, intervals: bool) -> Result<RecordBatch> {
        let mut columns: Vec<(String, ArrayRef)> = Vec::new();
        for (at, name) in self.spec.rows.iter().enumerate() {
            columns.push((
                name.clone(),
                Arc::new(StringArray::from_iter_values(self.rows.iter().map(|(key, _)| &key[at]))),
            ));
        }
        for (at, column) in self.spec.columns.iter().enumerate() {
            let figures = || self.rows.iter().map(|(_, figures)| figures[at].as_ref());
            let rows = || figures().map(|figure| figure.filter(|figure| figure.value.is_some())?.row.as_ref());
            columns
                .push((column.name.clone(), Arc::new(figures().map(|figure| figure?.value).collect::<Float64Array>())));
            let ends = ["ci_low", "ci_high"].into_iter().filter(|_| intervals && column.k.is_some());
            for field in ends.chain(column.best.as_deref()) {
                let values: ArrayRef = match field {
                    "ci_low" | "ci_high" | "temperature" => {
                        Arc::new(rows().map(|row| row?.number(field)).collect::<Float64Array>())
                    }
                    _ => Arc::new(rows().map(|row| row?.get(field).as_str()).collect::<StringArray>()),
                };
                columns.push((format!("{} {field}", column.name), values));
            }
        }
        Ok(RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, values)| (name, values, true)))?)
    }
}
