//! Gathers the doubts about each contribution, with those that only all the rows of a file or a folder can raise.

use std::path::Path;

use indexmap::IndexMap;

use super::checks::scale::check_scale;
use super::checks::stated::check_stated;
use super::doubt::ReadingDoubt;
use super::gather::Gathered;
use super::naming::contribution::Contribution;
use super::report::IngestReport;
use super::stage::grades::Grades;
use super::stage::piece::Summary;
use super::stage::values::{BASE_ID, SuiteId};
use crate::error::Result;

/// Gives each contribution its doubts. Under `--strict`, one that has any is refused.
pub fn review(
    gathered: &Gathered<'_>,
    contributions: Vec<Contribution>,
    report: &mut IngestReport,
) -> Result<Vec<Contribution>> {
    let mut by_origin: IndexMap<&Path, Vec<&Contribution>> = IndexMap::new();
    for contribution in &contributions {
        by_origin.entry(&contribution.origin).or_default().push(contribution);
    }
    let scale_doubts: IndexMap<_, _> =
        by_origin.into_iter().map(|(origin, all)| (origin.to_owned(), doubts_of_scale(gathered, &all))).collect();

    let mut reviewed = Vec::new();
    for mut contribution in contributions {
        let mut doubts: Vec<ReadingDoubt> =
            contribution.files(gathered).flat_map(|file| file.staged.facts.doubts.clone()).collect();
        doubts.extend(scale_doubts[&contribution.origin].clone());
        // Any other doubt may be why the stated score differs, and says more.
        if doubts.is_empty() {
            doubts.extend(doubt_of_stated(gathered, &contribution)?);
        }
        doubts.retain(|doubt| !gathered.options.accepts(&doubt.column));

        if let Some(doubt) = doubts.first().filter(|_| gathered.options.strict) {
            let path = contribution.shown_paths(gathered).swap_remove(0);
            if report.refused.last().is_none_or(|last| last.file() != Some(&path)) {
                report.refuse(doubt.clone().into_refusal().in_file(path), gathered.options)?;
            }
            continue;
        }
        for doubt in doubts {
            if contribution.doubts.iter().all(|known| known.column != doubt.column) {
                contribution.doubts.push(doubt.stored(&contribution.origin));
            }
        }
        reviewed.push(contribution);
    }
    Ok(reviewed)
}

/// The runs of one file or folder share a scale, which a weak model's scores alone would not show.
fn doubts_of_scale(gathered: &Gathered<'_>, contributions: &[&Contribution]) -> Vec<ReadingDoubt> {
    let mut files = contributions.iter().flat_map(|contribution| contribution.files(gathered));
    let name = files.find_map(|file| file.staged.facts.score_name.as_ref());
    let Some(name) = name.filter(|_| gathered.options.pass_at.is_none()) else { return Vec::new() };

    let mut all = Summary::default();
    for piece in contributions.iter().flat_map(|contribution| &contribution.pieces) {
        all.add(&gathered.stage.summary(piece.piece));
    }
    let doubt = |(suite, grades): &(SuiteId, Grades)| match *suite {
        BASE_ID => check_scale(name, grades),
        _ if grades.partial == 0 => None,
        other => check_scale(&gathered.stage.suite_name(other), grades),
    };
    all.grades.iter().filter_map(doubt).collect()
}

/// A stated score can be compared only where one file has all the rows, and they are judged by its own mark.
fn doubt_of_stated(gathered: &Gathered<'_>, contribution: &Contribution) -> Result<Option<ReadingDoubt>> {
    let [only] = &contribution.pieces[..] else { return Ok(None) };
    let facts = &gathered.files[only.file].staged.facts;
    if facts.omits_failures || facts.lacks_rows || gathered.options.pass_at.is_some() || gathered.is_watching {
        return Ok(None);
    }
    let name = facts.stated_name.as_deref().unwrap_or("score");
    for stated in facts.reported_for(only.piece) {
        if let Some(doubt) = check_stated(&gathered.stage, only.piece, stated, name)? {
            return Ok(Some(doubt));
        }
    }
    Ok(None)
}
