//! Tables for people: aligned text, Markdown and LaTeX.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Format, Style, escape};

/// What fits on a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub columns: usize,
    pub rows: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    pub bold: bool,
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), bold: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Grid {
    pub title: Option<String>,
    /// Each column's name, and whether it holds numbers.
    pub columns: Vec<(String, bool)>,
    pub rows: Vec<Vec<Cell>>,
    pub notes: Vec<String>,
}

/// Rows that are looked at to choose the widths of a table that is still arriving.
const MEASURED_ROWS: usize = 1000;

impl Grid {
    /// A name that starts with `>` is a column of numbers.
    pub fn new(columns: &[&str]) -> Self {
        Self {
            columns: columns.iter().map(|name| (name.trim_start_matches('>').into(), name.starts_with('>'))).collect(),
            ..Self::default()
        }
    }

    pub fn push<const N: usize>(&mut self, row: [String; N]) {
        self.rows.push(row.map(Cell::from).into());
    }

    /// Takes out the columns of text that have nothing in them.
    pub fn without_empty_columns(mut self) -> Self {
        for at in (0..self.columns.len()).rev() {
            if !self.rows.is_empty() && self.rows.iter().all(|row| row[at].text.is_empty()) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
            }
        }
        self
    }

    pub fn write(&self, out: &mut dyn Write, style: Style) -> io::Result<()> {
        self.write_with(out, style, &mut self.rows.iter().cloned().map(Ok))
    }

    /// Writes these rows in place of the grid's own, as they come.
    pub fn write_with(
        &self,
        out: &mut dyn Write,
        style: Style,
        rows: &mut dyn Iterator<Item = io::Result<Vec<Cell>>>,
    ) -> io::Result<()> {
        let header: Vec<Cell> = self.columns.iter().map(|(name, _)| name.as_str().into()).collect();
        let joined = |row: &[Cell], escape: fn(&str) -> String, bold: [&str; 2], between: &str| {
            let cell = |cell: &Cell| {
                if cell.bold { format!("{}{}{}", bold[0], escape(&cell.text), bold[1]) } else { escape(&cell.text) }
            };
            row.iter().map(cell).collect::<Vec<_>>().join(between)
        };
        let aligned = |left: &str, right: &str| {
            self.columns.iter().map(|(_, number)| if *number { right } else { left }).collect::<String>()
        };
        match style.format {
            Format::Markdown => {
                let line = |row: &[Cell]| format!("| {} |", joined(row, escape::markdown, ["**", "**"], " | "));
                self.title.iter().try_for_each(|title| writeln!(out, "**{}**\n", escape::markdown(title)))?;
                writeln!(out, "{}\n|{}", line(&header), aligned(" --- |", " ---: |"))?;
                for row in rows {
                    writeln!(out, "{}", line(&row?))?;
                }
                self.notes.iter().try_for_each(|note| writeln!(out, "\n{}", escape::markdown(note)))
            }
            Format::Latex => {
                let line = |row: &[Cell]| format!("{} \\\\", joined(row, escape::latex, ["\\textbf{", "}"], " & "));
                self.title.iter().try_for_each(|title| writeln!(out, "% {}", escape::latex(title)))?;
                writeln!(out, "\\begin{{tabular}}{{{}}}\n\\toprule\n{}\n\\midrule", aligned("l", "r"), line(&header))?;
                for row in rows {
                    writeln!(out, "{}", line(&row?))?;
                }
                writeln!(out, "\\bottomrule\n\\end{{tabular}}")?;
                self.notes.iter().try_for_each(|note| writeln!(out, "% {}", escape::latex(note)))
            }
            _ => self.write_text(out, style.window, header, rows),
        }
    }

    fn write_text(
        &self,
        out: &mut dyn Write,
        window: Option<Window>,
        header: Vec<Cell>,
        rows: &mut dyn Iterator<Item = io::Result<Vec<Cell>>>,
    ) -> io::Result<()> {
        let shown = window.map_or(MEASURED_ROWS, |window| window.rows);
        let first: Vec<Vec<Cell>> = rows.take(shown).collect::<io::Result<_>>()?;
        let widest =
            |at: usize| first.iter().chain([&header]).map(|row| escape::line(&row[at].text).width()).max().unwrap_or(0);
        // One very long cell should not push every row apart.
        let mut widths: Vec<usize> =
            (0..header.len()).map(|at| widest(at).min(window.map_or(120, |window| window.columns))).collect();
        window.iter().for_each(|window| self.shrink(&mut widths, window.columns));
        let line = |row: &[Cell]| {
            let cells = row.iter().zip(&widths).zip(&self.columns).map(|((cell, &width), (_, number))| {
                let text = if window.is_some() {
                    cut(&escape::line(&cell.text), width)
                } else {
                    escape::line(&cell.text).into()
                };
                let padding = " ".repeat(width.saturating_sub(text.width()));
                if *number { padding + &text } else { text + &padding }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        self.title.iter().try_for_each(|title| writeln!(out, "{}", escape::line(title)))?;
        writeln!(
            out,
            "{}\n{}",
            line(&header),
            widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join("  ")
        )?;
        first.iter().try_for_each(|row| writeln!(out, "{}", line(row)))?;
        for row in rows {
            if window.is_some() {
                row?;
                writeln!(
                    out,
                    "(only the first {shown} rows are shown; `--max-rows`, `-o FILE` or a pipe gives the rest)"
                )?;
                break;
            }
            writeln!(out, "{}", line(&row?))?;
        }
        if widths.len() < header.len() {
            let left: Vec<&str> = header[widths.len()..].iter().map(|name| name.text.as_str()).collect();
            writeln!(
                out,
                "(no room for {}; name fewer columns, or use `--format jsonl`)",
                escape::line(&left.join(", "))
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "{}", escape::line(note)))
    }

    /// Narrows the widest text first, and drops columns from the right rather than cut a number.
    fn shrink(&self, widths: &mut Vec<usize>, room: usize) {
        const NARROWEST: usize = 12;
        let total = |widths: &[usize]| widths.iter().map(|width| width + 2).sum::<usize>().saturating_sub(2);
        let least: Vec<usize> = widths
            .iter()
            .zip(&self.columns)
            .map(|(&width, (_, number))| if *number { width } else { width.min(NARROWEST) })
            .collect();
        widths.truncate((1..=widths.len()).rfind(|&count| total(&least[..count]) <= room).unwrap_or(1));
        while total(widths) > room
            && let Some(at) = (0..widths.len()).filter(|&at| widths[at] > least[at]).max_by_key(|&at| widths[at])
        {
            widths[at] -= 1;
        }
    }
}

/// Shortens in the middle, because names that differ mostly differ at the end.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        chars.take_while(|c| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some()).collect()
    };
    let (start, end) =
        (fitting(&mut text.chars(), width / 2), fitting(&mut text.chars().rev(), width.saturating_sub(1) / 2));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}
