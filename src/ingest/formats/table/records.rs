//! Tables of JSON records, whose keys may differ from one record to the next.

use super::columns::{Layout, Role};
use super::rows::Rows;
use crate::decode::cell::Cell;
use crate::decode::json::Object;
use crate::error::{Error, Result, quoted};
use crate::ingest::formats::file::ResultFile;

fn keys(record: &Object<'_>) -> Vec<String> {
    record.0.iter().map(|(key, _)| key.to_string()).collect()
}

pub fn read<'a>(file: &'a ResultFile<'a>, ignored: &[&str]) -> Result<super::Read<'a>> {
    let first = Layout::new(file, &file.first_record().map(keys).unwrap_or_default(), ignored)
        .or_else(|error| graded_later(file, ignored, error))?;
    let start = || (Rows::new(file), vec![first.clone()]);
    let states = file.fold_records(file.context.pool, start, |(rows, layouts), line, record| {
        let fits = |layout: &Layout| layout.names.iter().map(String::as_str).eq(record.0.iter().map(|(key, _)| &**key));
        if !fits(&layouts[0]) {
            let at = match layouts.iter().position(fits) {
                Some(at) => at,
                None if record.0.is_empty() => return Ok(()),
                None => {
                    layouts.truncate(31);
                    layouts.push(like(file, &first, record, ignored)?);
                    layouts.len() - 1
                }
            };
            layouts[..=at].rotate_right(1);
            rows.new_layout();
        }
        rows.push(&layouts[0], line, |column| Cell::from_json(record.0[column].1))
    })?;
    Ok((first, states.into_iter().map(|(rows, _)| rows).collect()))
}

/// The layout of a record with other keys than the first. It must name its run and task in the same way.
fn like(file: &ResultFile<'_>, first: &Layout, record: &Object<'_>, ignored: &[&str]) -> Result<Layout> {
    let layout = Layout::unchecked(&file.context.options.columns, &keys(record), ignored);
    let differs = |role: &Role| match (first.has(*role), layout.has(*role)) {
        (true, true) => !first.name(*role).eq_ignore_ascii_case(layout.name(*role)),
        (before, now) => before != now,
    };
    match [Role::Task, Role::Model, Role::Dataset, Role::Suite].into_iter().find(differs) {
        Some(role) if first.has(role) => Err(Error::input(format!("the record lacks {}", quoted(first.name(role))))),
        Some(role) => {
            Err(Error::input(format!("the record has {}, and the first does not", quoted(layout.name(role)))))
        }
        None => Ok(layout),
    }
    .map_err(|error| error.fix("give every record the same fields"))
}

/// A first record with no verdict does not make a file of generations, if the second has one.
fn graded_later(file: &ResultFile<'_>, ignored: &[&str], error: Error) -> Result<Layout> {
    let (mut lines, mut graded) = (Vec::new(), false);
    // The error only ends the walk.
    let _ = file.records(|line, record| {
        lines.push(line);
        graded = Layout::new(file, &keys(record), ignored).is_ok();
        if graded || lines.len() == 20 { Err(error.clone()) } else { Ok(()) }
    });
    if graded {
        let unlike = Error::input("the record lacks the task or the verdict that later ones have");
        return Err(unlike.fix("complete or remove it").at_line(lines[0]));
    }
    Err(error)
}
