//! Rules about a run's suites as a whole.

use super::draft::Draft;
use super::passes::check_drafts;
use crate::error::{Error, Result};
use crate::ingest::gather::Gathered;
use crate::ingest::stage::values::{BASE_ID, PLUS_ID};
use crate::words::counted;

/// Refuses suites that do not go together.
pub fn check_suites(draft: &Draft) -> Result<()> {
    let error = if draft.summary.has_counts && draft.has_samples() {
        Error::input("a run cannot hold both samples and bare counts").with_hint("give one of them its own `--label`")
    } else if draft.needs_base && draft.position(BASE_ID).is_none() {
        Error::input("a `+` file records the extra tests alone, and its base file is missing").with_hint(
            "plus means base AND the extra tests: ingest both files, as in `passk ingest humaneval.jsonl humaneval+.jsonl`",
        )
    } else {
        return Ok(());
    };
    Err(draft.in_first_file(error))
}

/// Decides what a sample with no plus verdict means. Returns a warning if plus is left with fewer samples than base.
pub fn settle_missing_plus(gathered: &Gathered<'_>, draft: &mut Draft) -> Result<Option<String>> {
    let (Some(base_rows), Some(plus_rows)) = (draft.rows_of(BASE_ID), draft.rows_of(PLUS_ID)) else { return Ok(None) };
    if base_rows == plus_rows {
        return Ok(None);
    }

    // People often run the extra tests only on what passed base. Nothing is then unknown.
    let unjudged = check_drafts(gathered, &[draft]).map_err(|error| draft.in_first_file(error))?[0].unjudged;
    draft.infer_plus = unjudged == 0;
    Ok((unjudged > 0).then(|| {
        format!("{} passed base with no plus verdict, so plus has fewer samples", counted(unjudged, "sample"))
    }))
}
