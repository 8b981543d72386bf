//! Compares a built table with a published one, cell by cell.

use std::path::Path;

use super::Table;
use super::spec::Check;
use crate::decode::plain::Plain;
use crate::error::{Error, InFile, Result, quoted};

/// One published figure, and ours.
pub struct Compared {
    pub row: String,
    pub column: String,
    pub published: f64,
    /// In the published unit. None where a run matches but has too few samples.
    pub ours: Option<f64>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Verdict {
    Match,
    Differ,
    NoRun,
}

pub fn check(table: &Table<'_>, path: &Path) -> Result<Vec<Compared>> {
    let fallback = Check { key: format!("{{{}}}", table.spec.rows[0]), rename: Default::default() };
    Plain::read(path)
        .and_then(|published| compare(table, table.spec.check.as_ref().unwrap_or(&fallback), &published, path))
        .in_file(path)
}

fn compare(table: &Table<'_>, rules: &Check, published: &Plain, path: &Path) -> Result<Vec<Compared>> {
    let (spec, mut compared) = (table.spec, Vec::new());
    let find = |name: &str| published.header.iter().position(|header| header.eq_ignore_ascii_case(name));
    let renamed = |name: &str| rules.rename.get(name).map_or(name, String::as_str).to_lowercase();
    // EvalPlus publishes each suite as a file of its own.
    let file_suite = if path
        .file_name()
        .is_some_and(|name| ["plus", "+"].iter().any(|mark| name.to_string_lossy().contains(mark)))
    {
        "plus"
    } else {
        "base"
    };
    for (line, cells) in &published.rows {
        let mut pieces = rules.key.split('{');
        let mut name = pieces.next().unwrap_or_default().to_owned();
        for (header, rest) in pieces.map(|piece| piece.split_once('}').unwrap_or((piece, ""))) {
            let absent =
                || Error::input(format!("there is no column {}, which the check's `key` names", quoted(header)));
            name = name + &cells[find(header).ok_or_else(absent)?] + rest;
        }
        let wanted = renamed(&name);
        let by_whole = |key: &[String]| {
            key.len() > 1 && [" ", "/"].iter().any(|between| key.join(between).to_lowercase() == wanted)
        };
        let by_fields = |key: &[String]| {
            let agrees = |(field, value): (&String, &String)| match find(field) {
                Some(at) => {
                    renamed(&cells[at]) == value.to_lowercase()
                        || cells[at].parse::<f64>().is_ok_and(|number| value.parse() == Ok(number))
                }
                None => field != "suite" || value == file_suite,
            };
            key[0].to_lowercase() == wanted && spec.rows.iter().zip(key).skip(1).all(agrees)
        };
        let rows: Vec<_> = table.rows.iter().filter(|(key, _)| by_whole(key) || by_fields(key)).collect();
        if rows.len() > 1 {
            let error = Error::input(format!("{} matches {} rows of the table", quoted(&name), rows.len()));
            return Err(error
                .fix("give the published file a column for each of `rows`, or narrow `where`")
                .at_line(*line));
        }
        for (at, column) in spec.columns.iter().enumerate() {
            let Some(text) = find(column.published.as_ref().unwrap_or(&column.name))
                .map(|at| cells[at].trim_end_matches(['%', '*', ' ']))
            else {
                continue;
            };
            let Some(value) = published
                .number(if ["–", "—", "--"].contains(&text) { "" } else { text })
                .map_err(|error| error.at_line(*line))?
            else {
                continue;
            };
            let decimals = text.rsplit_once(['.', ',']).map_or(0, |(_, digits)| digits.len());
            let ours = rows
                .first()
                .and_then(|(_, figures)| figures[at].as_ref())
                .map(|figure| figure.value.map(|value| value * column.scale()));
            let verdict = match ours {
                None => Verdict::NoRun,
                // Inclusive, because a figure exactly half-way may have been rounded either way.
                Some(Some(ours)) if (ours - value).abs() <= 0.5 / 10f64.powi(decimals as i32) + 1e-9 => Verdict::Match,
                Some(_) => Verdict::Differ,
            };
            compared.push(Compared {
                row: name.clone(),
                column: column.name.clone(),
                published: value,
                ours: ours.flatten(),
                verdict,
            });
        }
    }
    Ok(compared)
}
