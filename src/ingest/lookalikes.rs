//! Names that are probably one name typed in two ways. They stay apart, because they might not be, but a slip
//! would split a run or a task and change a score, so the user is told.

use std::collections::HashMap;

use super::formats::facts::RunFields;
use super::gather::Gathered;
use crate::model::names::folded;
use crate::words::quoted;

/// Beyond this many, ids were not typed.
const TYPED_TASKS: usize = 100_000;

/// A warning for the first lookalikes among the tasks, and among each file's models, datasets and labels.
pub fn lookalike_warnings(gathered: &Gathered<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    let tasks = gathered.stage.task_ids();
    if let Some(pair) = first_pair(tasks.iter().take(TYPED_TASKS).map(|id| &**id)) {
        warnings.push(format!("tasks {pair}"));
    }

    for file in gathered.files.iter().filter(|file| file.staged.pieces.len() > 1) {
        let runs = || file.staged.pieces.keys();
        let found = [
            first_pair(runs().filter_map(|run| run.model.as_deref())),
            first_pair(runs().filter_map(|run| run.dataset.as_deref())),
            first_pair(runs().filter_map(|run| run.label.as_deref())),
            some_lack(runs(), |run| usize::from(run.temperature.is_some()))
                .then(|| "some rows of one model have no temperature, and became a run of their own".into()),
            some_lack(runs(), |run| run.settings.len()).then(|| {
                "some rows of one model lack a setting such as the step, and became a run of their own".into()
            }),
        ];
        warnings
            .extend(found.into_iter().flatten().map(|warning| format!("{}: {warning}", file.entry.shown.display())));
    }
    warnings
}

fn first_pair<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut seen = HashMap::new();
    names.find_map(|name| {
        let first = *seen.entry(folded(name)).or_insert(name);
        (first != name).then(|| format!("{} and {} look alike, but were kept apart", quoted(first), quoted(name)))
    })
}

/// Whether two runs of one model differ in how many values of some kind they state.
fn some_lack<'a>(mut runs: impl Iterator<Item = &'a RunFields>, stated: impl Fn(&RunFields) -> usize) -> bool {
    let mut first = HashMap::new();
    runs.any(|run| *first.entry((&run.model, &run.dataset, &run.label)).or_insert(stated(run)) != stated(run))
}
