//! Chooses how to read a table: where its rows lie, and which columns are the task and the verdict.

use super::container::Container;
use super::guess::Guesser;
use super::keys::count_samples;
use super::layout::Layout;
use super::nesting::{Nesting, Step};
use super::plan::Plan;
use super::preview::Preview;
use super::roles::Role;
use super::roles::{KEY, OUTER_KEY, PARENT};
use super::rows_of::{Reshaping, Table};
use super::search::{Place, find_places};
use super::wide::Wide;
use crate::decode::json::value::Object;
use crate::error::{Error, NOT_RESULTS, Result};
use crate::ingest::checks::reading::in_sql;
use crate::ingest::doubt::{ReadingDoubt, Way, hint_of};
use crate::ingest::formats::helpers::no_results;
use crate::ingest::vocabulary::{Sense, sense_of_items, words};
use crate::model::names::is_among;
use crate::words::{comma_separated, quoted};

/// Words in the name of a list that holds only the rows with one verdict.
const ONE_SIDED: &str = "failures failure failed fails errors incorrect wrong mistakes unresolved unsolved missed \
    successes correct passed solved resolved skipped";

/// One way to read a table.
pub struct Choice {
    pub plan: Plan,
    pub reshaping: Reshaping,
    /// The layout of its first rows.
    pub layout: Layout,
}

/// A choice, and what it was made from.
struct Candidate {
    choice: Choice,
    /// Whether its rows name their own task, and do not only take it from a record around them.
    has_own_task: bool,
}

impl Candidate {
    fn nesting(&self) -> &Nesting {
        &self.choice.reshaping.nesting
    }

    fn items(&self) -> Sense {
        self.nesting().last_name().map_or(Sense::Unknown, sense_of_items)
    }

    /// Whether its rows lie inside those of another.
    fn is_inside(&self, other: &Self) -> bool {
        self.nesting() != other.nesting() && self.nesting().0.starts_with(&other.nesting().0)
    }
}

/// Chooses a reading, or says what the user has to settle.
pub fn choose(table: &Table<'_>, plan: &Plan) -> Result<Choice> {
    if let Some(layout) = plain_layout(table, plan) {
        return Ok(Choice { plan: plan.clone(), reshaping: Reshaping::default(), layout });
    }

    let mut candidates = Vec::new();
    let mut refusals = Vec::new();
    for place in places(table)? {
        match try_place(table, plan, &place) {
            Ok(candidate) => candidates.push(candidate),
            // Lists of tasks and of verdicts are columns, and must not be read as one task when they are at fault.
            Err(error) if place.nesting.0 == [Step::Columns] && Layout::new(plan, &place.own_names).is_ok() => {
                return Err(error);
            }
            Err(error) => refusals.push(error),
        }
    }
    if candidates.is_empty() {
        // Of equals, a document's innermost place says most, and a record says more than the lists within it.
        if table.document().is_none() {
            refusals.reverse();
        }
        return Err(refusals.into_iter().max_by_key(Error::nearness).unwrap_or_else(|| no_results(NOT_RESULTS)));
    }
    only_candidate(table, plan, best_of_each_branch(table, candidates))
}

/// The layout of a table whose headers settle it, so that no row needs to be looked at first.
fn plain_layout(table: &Table<'_>, plan: &Plan) -> Option<Layout> {
    let layout = Layout::new(plan, &table.names).ok()?;
    let options = table.file.context.options;
    let may_hold_rows = |record: &Object<'_>| {
        let task = record.get(layout.name(Role::Task));
        !task.is_scalar() || record.entries.iter().any(|(_, value)| value.is_object() || value.first().is_object())
    };
    let is_nested = match &table.container {
        Container::Parquet(parquet) => parquet.has_structs(),
        Container::Json => table.file.first_record().is_some_and(may_hold_rows),
        _ => false,
    };
    let is_settled =
        start_of_rows(table).is_none() && !options.wide && (plan.grade_is_chosen || !layout.has(Role::Status));
    (is_settled && (!is_nested || plan.format.is_some())).then_some(layout)
}

/// The path that `--rows` gives. In a workbook it names a sheet instead, and a query's result has no use for it.
fn start_of_rows(table: &Table<'_>) -> Option<Nesting> {
    let options = table.file.context.options;
    let is_spent = match table.container {
        Container::Sheet(_) => true,
        Container::Parquet(_) => table.is_selected,
        _ => false,
    };
    options.rows.as_deref().filter(|_| !is_spent).map(Nesting::parse)
}

/// The places where the table's rows could lie.
pub fn places(table: &Table<'_>) -> Result<Vec<Place>> {
    let start = start_of_rows(table);
    let search = |start: &Nesting| {
        let mut places = Vec::new();
        table.first_records(20, |record| {
            if !table.is_summary(record) {
                find_places(record, start, &mut places);
            }
        });
        places
    };

    let Some(start) = start else {
        let mut places = search(&Nesting::default());
        // Only a whole document is keyed by task. A record that looks so is a row of a wide table.
        places.retain(|place| table.document().is_some() || place.nesting.0.first() != Some(&Step::Keys));
        if places.is_empty() {
            places.push(Place { nesting: Nesting::default(), own_names: table.names.clone() });
        }
        return Ok(places);
    };
    let places = search(&start);
    if places.is_empty() {
        let others = comma_separated(search(&Nesting::default()).iter().map(|place| quoted(&place.nesting.path())));
        let error = no_results(format!("there are no rows at {}, which `--rows` names", quoted(&start.path())));
        return Err(error.with_hint(format!("rows could lie at {others}")));
    }
    Ok(places)
}

/// The reading of the rows at one place: with their own columns if those will do, or else with nested ones too.
fn try_place(table: &Table<'_>, plan: &Plan, place: &Place) -> Result<Candidate> {
    let is_named = start_of_rows(table).is_some_and(|start| start.last_name() == place.nesting.last_name());
    if let Some(name) = place.nesting.last_name().filter(|name| !is_named && is_one_sided(name)) {
        let error = no_results(format!("{} may hold only some of the rows", quoted(name)));
        return Err(error.with_hint("choose the rows with `--rows`, in which `*` stands for every key"));
    }

    let reshaping = Reshaping { nesting: place.nesting.clone(), ..Reshaping::default() };
    let mut attempts = vec![reshaping.clone(), Reshaping { is_flattened: true, ..reshaping.clone() }];
    if table.document().is_some() && matches!(place.nesting.0.first(), None | Some(Step::Into(_))) {
        let file_name = Some(serde_json::Value::from(table.file.own_name()).to_string());
        attempts.push(Reshaping { is_flattened: true, file_name, ..reshaping });
    }

    let mut refusal = None;
    for reshaping in attempts {
        let is_last_resort = reshaping.file_name.is_some();
        match try_reshaping(table, plan, place, reshaping) {
            Ok(candidate) if !is_last_resort || may_be_one_task(table, plan, &candidate) => return Ok(candidate),
            Err(error) if !is_last_resort => refusal = Some(error),
            _ => {}
        }
    }
    Err(refusal.expect("the first attempt gave one"))
}

fn is_one_sided(name: &str) -> bool {
    words(name).iter().any(|word| is_among(word, ONE_SIDED)) && !name.contains("by_") && !name.contains("per_")
}

/// Whether a document that names no task may be one task's, named by its file. That takes others beside it.
fn may_be_one_task(table: &Table<'_>, plan: &Plan, candidate: &Candidate) -> bool {
    let holds_samples = candidate.nesting().0.is_empty() || candidate.items() == Sense::SampleId;
    let has_verdicts = candidate.choice.layout.grade() == Role::Passed;
    let is_like_an_id = table.file.own_name().contains(|c: char| c.is_ascii_digit());
    let is_a_single_sample = candidate.nesting().0.is_empty() && !table.file.named;
    plan.choices.settles(Role::Task)
        || (holds_samples && has_verdicts && is_like_an_id && is_a_single_sample && table.file.has_many_siblings())
}

fn try_reshaping(table: &Table<'_>, plan: &Plan, place: &Place, mut reshaping: Reshaping) -> Result<Candidate> {
    let options = table.file.context.options;
    let mut preview = table.preview(&reshaping);
    let mut guesser = Guesser { plan: plan.clone(), preview: &preview, judge: &options.judge };
    guesser.plan.is_guess = !reshaping.is_none();
    if preview.rows == 0 && !reshaping.is_none() {
        return Err(preview.fault.map_or(no_results(NOT_RESULTS), Error::skip_in_folder));
    }
    if preview.rows == 0 {
        let layout = Layout::new(plan, &table.names)?;
        return Ok(Candidate {
            choice: Choice { plan: plan.clone(), reshaping: Reshaping::default(), layout },
            has_own_task: true,
        });
    }

    settle_outer_records(table, &mut guesser.plan, place, &preview)?;
    guesser.settle_task()?;
    let mut plan = guesser.plan;
    if options.wide {
        reshaping.wide = Some(Wide::new(&preview, &mut plan, &options.judge)?);
        preview = table.preview(&reshaping);
    }
    let mut guesser = Guesser { plan, preview: &preview, judge: &options.judge };
    guesser.settle_grade()?;
    let plan = guesser.finish()?;

    let layout = first_layout(table, &plan, &reshaping, &preview)?;
    let task = layout.name(Role::Task);
    let own_name = task.split('.').next().unwrap_or(task);
    let has_own_task = place.own_names.iter().any(|name| name == own_name || name == task)
        || (task == KEY && place.nesting.0.last() == Some(&Step::Keys));
    check_keys_are_settled(table, &plan, place, &preview, &layout)?;
    Ok(Candidate { choice: Choice { plan, reshaping, layout }, has_own_task })
}

/// The layout of the table's own header where that will do, since records that differ from it are then the odd ones.
fn first_layout(table: &Table<'_>, plan: &Plan, reshaping: &Reshaping, preview: &Preview) -> Result<Layout> {
    let own = Layout::unchecked(plan, &table.names);
    let has_own =
        reshaping.is_none() && (table.container.header().is_some() || own.check_complete(&plan.choices).is_ok());
    Layout::new(plan, &if has_own { table.names.clone() } else { preview.names() })
}

/// Settles what the records around the rows are, where their names say it.
fn settle_outer_records(table: &Table<'_>, plan: &mut Plan, place: &Place, preview: &Preview) -> Result<()> {
    let layout = Layout::unchecked(plan, &preview.names());
    if let [.., Step::Into(name), Step::Keys] = &place.nesting.0[..]
        && sense_of_items(name) == Sense::Model
        && layout.has(Role::Task)
        && !layout.has(Role::Model)
    {
        plan.choices.set(Role::Model, KEY);
    }

    // A row and the record around it both have an id.
    let own = layout.name(Role::Task);
    let outer = format!("{PARENT}{own}");
    let is_clash = layout.has(Role::Task)
        && table.document().is_none_or(|_| place.nesting.0.len() > 1)
        && preview.distinct(&outer).len() > 1;
    if !is_clash || plan.choices.settles(Role::Task) || preview.values(&outer) == preview.values(own) {
        return Ok(());
    }
    if place.nesting.last_name().map(sense_of_items) == Some(Sense::SampleId) {
        plan.choices.set(Role::Task, &outer);
        return Ok(());
    }
    let ways = [
        plan.column_way("task_id", &outer, "the outer one does"),
        plan.way(
            &["--column", &format!("task_id={own}"), "--column", &format!("label={outer}")],
            "the inner one does, and the outer names a run",
        ),
    ];
    Err(no_results(format!("either a row's {} or that of the record around it could name the task", quoted(own)))
        .with_hint(hint_of(&ways)))
}

/// Refuses rows that name their own task and lie under several keys, which could be models, splits or anything.
fn check_keys_are_settled(
    table: &Table<'_>,
    plan: &Plan,
    place: &Place,
    preview: &Preview,
    layout: &Layout,
) -> Result<()> {
    let keys = preview.distinct(KEY);
    let has_a_twin = |name: &String| name != KEY && preview.values(name) == preview.values(KEY);
    let is_settled = keys.len() < 2
        || plan.choices.names(KEY)
        || start_of_rows(table).is_some_and(|start| start.0.contains(&Step::Keys))
        || layout.names.iter().any(has_a_twin)
        || count_samples(&keys) && plan.choices.names(OUTER_KEY)
        || keys.len() == preview.rows;
    let Some(at) = place.nesting.0.iter().rposition(|step| *step == Step::Keys).filter(|_| !is_settled) else {
        return Ok(());
    };

    let all = place.nesting.path();
    let mut ways = vec![
        plan.way(&["--rows", &all, "--column", &format!("model={KEY}")], "each is a model"),
        plan.way(
            &["--rows", &all, "--column", &format!("task_id={KEY}+{}", layout.name(Role::Task))],
            "each is a part of the dataset",
        ),
        plan.way(&["--rows", &all, "--accept", KEY], "each holds further samples"),
    ];
    for key in keys.iter().take(3).filter(|_| place.own_names.iter().any(|name| name == layout.name(Role::Task))) {
        let mut one = place.nesting.clone();
        one.0[at] = Step::Into(key.to_string());
        ways.push(plan.way(&["--rows", &one.path()], "only those rows count"));
    }
    let listed = comma_separated(keys.iter().take(5).map(|key| quoted(key)));
    Err(no_results(format!("rows lie under several keys: {listed}")).with_hint(hint_of(&ways)))
}

/// Of places that lie inside one another, keeps the one that holds the samples.
fn best_of_each_branch(table: &Table<'_>, candidates: Vec<Candidate>) -> Vec<Candidate> {
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        let is_columns = |candidate: &Candidate| candidate.nesting().0.last() == Some(&Step::Columns);
        if kept.iter().any(|other| is_columns(other) && other.nesting().0.len() <= candidate.nesting().0.len() + 1) {
            continue;
        }
        match kept.iter_mut().find(|outer| candidate.is_inside(outer)) {
            Some(outer) if is_better_than_outer(table, &candidate, outer) => *outer = candidate,
            Some(outer) => doubt_if_samples(outer, &candidate),
            None => kept.push(candidate),
        }
    }
    kept
}

fn is_better_than_outer(table: &Table<'_>, inner: &Candidate, outer: &Candidate) -> bool {
    let Choice { plan, layout, .. } = &outer.choice;
    let is_a_documents_summary = table.document().is_some() && outer.nesting().0.is_empty();
    let is_only_a_rate = layout.grade() == Role::Rate && !layout.has(Role::N);
    let holds_samples = inner.items() == Sense::SampleId && inner.nesting().0.last() != Some(&Step::Keys);
    let holds_tasks = inner.has_own_task && !inner.choice.layout.task_is_weak();
    (is_a_documents_summary && inner.has_own_task && (plan.is_guess || layout.task_is_weak()))
        || (holds_tasks && inner.items() != Sense::Part && layout.task_is_weak())
        || (holds_samples && (plan.is_guess || is_only_a_rate))
}

/// A row with a verdict of its own is one sample, unless the list inside it holds the real ones.
fn doubt_if_samples(outer: &mut Candidate, inner: &Candidate) {
    let Choice { plan, layout, .. } = &mut outer.choice;
    let Some(name) = inner.nesting().last_name().filter(|_| inner.items() == Sense::SampleId) else { return };
    if layout.has(Role::N) || plan.grade_is_chosen || inner.nesting().0.last() == Some(&Step::Keys) {
        return;
    }
    let evidence =
        format!("each row is read as one sample, but {} holds several with verdicts of their own", quoted(name));
    let ways = vec![plan.way(&["--rows", &inner.nesting().path()], "those are the samples")];
    plan.doubts.push(ReadingDoubt::new(name, evidence, ways, "the row's own verdict counts"));
}

fn only_candidate(table: &Table<'_>, plan: &Plan, mut candidates: Vec<Candidate>) -> Result<Choice> {
    // Rows that only a guess makes results give way to those that plainly are.
    let is_plain = |candidate: &Candidate| {
        candidate.choice.layout.grade() == Role::Passed && !candidate.choice.layout.name(Role::Passed).starts_with('_')
    };
    if candidates.iter().any(is_plain) {
        candidates.retain(|candidate| {
            is_plain(candidate) || !candidate.choice.layout.name(candidate.choice.layout.grade()).starts_with('_')
        });
    }
    if candidates.len() > 1 {
        let paths: Vec<String> = candidates.iter().map(|candidate| candidate.nesting().path()).collect();
        let ways: Vec<Way> = paths.iter().map(|path| plan.way(&["--rows", path], "those are the results")).collect();
        let listed = comma_separated(paths.iter().map(|path| quoted(path)));
        return Err(no_results(format!("results lie in several places: {listed}")).with_hint(hint_of(&ways)));
    }

    let only = candidates.remove(0);
    if only.items() == Sense::Part && !only.has_own_task && start_of_rows(table).is_none() {
        return Err(parts_are_no_samples(plan, &only));
    }
    Ok(only.choice)
}

/// The refusal of a list of tests or turns, which is all that has verdicts.
fn parts_are_no_samples(plan: &Plan, only: &Candidate) -> Error {
    let path = only.nesting().path();
    let layout = &only.choice.layout;
    let grade = in_sql(layout.name(layout.grade()));
    let query = format!("SELECT * FROM file QUALIFY row_number() OVER (PARTITION BY _record ORDER BY {grade}) = 1");
    let ways = [
        plan.way(&["--rows", &path, "--select", &query], "a sample passes when all of them do"),
        plan.way(&["--rows", &path], "each is a sample"),
    ];
    no_results(format!("the only verdicts are in {}, which may be parts of one sample", quoted(&path)))
        .with_hint(hint_of(&ways))
}
