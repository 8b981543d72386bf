//! A snapshot, narrowed to a slice.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Schema;
use foldhash::HashSet;
use futures::TryStreamExt;
use indexmap::IndexSet;

use super::schema::Planner;
use super::session::QueryOptions;
use super::{from_engine, parse};
use crate::disk::place::Place;
use crate::disk::snapshot::Snapshot;
use crate::error::{Error, Result, nearest, quoted};
use crate::model::names::TaskSet;
use crate::model::tables::Kind;
use crate::model::values::plain_batch;

/// A snapshot and its files.
#[derive(Clone, Debug)]
pub struct View {
    pub snapshot: Snapshot,
    pub place: Place,
    /// The shared lock that keeps the files from being deleted.
    pub _hold: Option<Arc<File>>,
}

pub type Kept = Arc<HashSet<String>>;

/// What a statement sees.
#[derive(Debug)]
pub struct Scope {
    pub view: Arc<View>,
    /// The view before it was narrowed.
    pub whole: Arc<View>,
    /// The tasks that are left, by run and suite, where some are not. No suite stands for the whole run.
    pub kept: HashMap<(i64, Option<u32>), Kept>,
    pub drop_errors: bool,
}

/// Task numbers, sorted.
type Tasks = Vec<u32>;
type Ids = IndexSet<String, foldhash::fast::RandomState>;

fn number(ids: &mut Ids, id: &str) -> u32 {
    ids.get_index_of(id).unwrap_or_else(|| ids.insert_full(id.into()).0) as u32
}

fn intersect(tasks: &mut Tasks, other: &Tasks) {
    tasks.retain(|task| other.binary_search(task).is_ok());
}

impl Scope {
    fn of(view: Arc<View>) -> Self {
        Self { whole: view.clone(), view, kept: HashMap::new(), drop_errors: false }
    }

    /// Refuses a dataset that no run has, unless there are no runs.
    pub fn check_dataset(snapshot: &Snapshot, dataset: &str) -> Result<()> {
        let datasets = || snapshot.runs.iter().map(|run| run.identity.dataset.as_str());
        if snapshot.runs.is_empty() || datasets().any(|known| known == dataset) {
            return Ok(());
        }
        Err(Error::input(format!("there is no dataset {}", quoted(dataset)))
            .fix(format!("the nearest are {}", nearest(dataset, datasets()))))
    }
}

pub(super) async fn narrow(
    view: View,
    options: &QueryOptions,
    by_task: bool,
    planner: impl Fn(Arc<Scope>) -> Result<Planner>,
) -> Result<Scope> {
    let whole = Arc::new(view);
    if options.filter.is_none() && options.datasets.is_empty() && !options.shared_tasks && !options.drop_errors {
        return Ok(Scope::of(whole));
    }
    let mut view = View::clone(&whole);
    options.datasets.iter().try_for_each(|dataset| Scope::check_dataset(&view.snapshot, dataset))?;
    view.snapshot.retain(|run| options.datasets.is_empty() || options.datasets.contains(&run.identity.dataset));
    let (mut ids, mut matched) = (Ids::default(), HashMap::new());
    if let Some(filter) = &options.filter {
        let query = if by_task {
            "SELECT run, task_id FROM _task_facts WHERE $filter"
        } else {
            "SELECT run FROM runs WHERE $filter"
        };
        let select = async {
            let statement = parse::statement(query, &[("filter".into(), parse::expression(filter)?)].into())?;
            let mut stream = planner(Arc::new(Scope::of(whole.clone())))?.run(statement).await?;
            while let Some(batch) = stream.try_next().await.map_err(from_engine)? {
                note_matches(&plain_batch(&batch)?, &mut ids, &mut matched);
            }
            Ok::<_, Error>(())
        };
        let hint = "a condition can use the columns of `runs`, `task_id` and `attributes`";
        select
            .await
            .map_err(|error| if error.hint().is_none() { error.fix(hint) } else { error }.within("in `--where`"))?;
        matched.values_mut().for_each(|tasks| tasks.sort_unstable());
        view.snapshot.retain(|run| matched.contains_key(&run.name));
    }
    let mut kept = HashMap::new();
    if by_task || options.shared_tasks || options.drop_errors {
        let scope = Scope { drop_errors: options.drop_errors, ..Scope::of(Arc::new(view.clone())) };
        let mut suites = suite_tasks(&scope, &mut ids)?;
        for ((run, _), tasks) in suites.iter_mut().filter(|_| by_task) {
            intersect(tasks, &matched[&view.snapshot.runs[*run].name]);
        }
        suites.retain(|_, tasks| !tasks.is_empty());
        if options.shared_tasks {
            share(&view.snapshot, &mut suites);
        }
        kept = apply(&mut view.snapshot, &suites, &ids, by_task || options.shared_tasks);
    }
    Ok(Scope { view: Arc::new(view), whole, kept, drop_errors: options.drop_errors })
}

fn note_matches(batch: &RecordBatch, ids: &mut Ids, matched: &mut HashMap<String, Tasks>) {
    let task_ids = batch.columns().get(1).map(|column| column.as_string::<i32>());
    for (row, run) in batch.column(0).as_string::<i32>().iter().flatten().enumerate() {
        matched.entry(run.into()).or_default().extend(task_ids.map(|task_ids| number(ids, task_ids.value(row))));
    }
}

/// The tasks of each run, by its position, and suite.
fn suite_tasks(scope: &Scope, ids: &mut Ids) -> Result<BTreeMap<(usize, u32), Tasks>> {
    let (snapshot, mut suites) = (&scope.view.snapshot, BTreeMap::<_, Tasks>::new());
    let parts = snapshot.parts(Kind::Tasks)?;
    let schema = Arc::new(Schema::new(vec![Kind::Tasks.stored().field(0).clone()]));
    for next in scope.scan(Kind::Tasks, parts, schema, 1)?.read(0, None, 8192) {
        let (batch, spans) = next?;
        let mut task_ids = batch.column(0).as_string_view().iter().flatten();
        for (part, rows) in spans {
            let key = (snapshot.position(parts[part].run_id).unwrap_or(0), parts[part].suite);
            suites.entry(key).or_default().extend(task_ids.by_ref().take(rows).map(|id| number(ids, id)));
        }
    }
    suites.values_mut().for_each(|tasks| tasks.sort_unstable());
    Ok(suites)
}

fn run_tasks(suites: &BTreeMap<(usize, u32), Tasks>) -> BTreeMap<usize, Tasks> {
    let mut runs = BTreeMap::<usize, Tasks>::new();
    suites.iter().for_each(|((run, _), tasks)| runs.entry(*run).or_default().extend(tasks));
    for tasks in runs.values_mut() {
        tasks.sort_unstable();
        tasks.dedup();
    }
    runs
}

/// Keeps the tasks that every run of the dataset has, and within a suite, every run with that suite.
fn share(snapshot: &Snapshot, suites: &mut BTreeMap<(usize, u32), Tasks>) {
    let key = |run: usize, suite: Option<u32>| {
        (&snapshot.runs[run].identity.dataset, suite.map(|at| &snapshot.runs[run].suites[at as usize].0))
    };
    let (mut shared, runs) = (HashMap::new(), run_tasks(suites));
    let all = runs.iter().map(|(run, tasks)| (key(*run, None), tasks));
    for (key, tasks) in all.chain(suites.iter().map(|((run, suite), tasks)| (key(*run, Some(*suite)), tasks))) {
        shared.entry(key).and_modify(|shared| intersect(shared, tasks)).or_insert_with(|| tasks.clone());
    }
    for ((run, suite), tasks) in suites.iter_mut() {
        [None, Some(*suite)].into_iter().for_each(|suite| intersect(tasks, &shared[&key(*run, suite)]));
    }
    suites.retain(|_, tasks| !tasks.is_empty());
}

/// Drops the runs and suites that have no tasks left, and gives the rest their new task sets.
fn apply(
    snapshot: &mut Snapshot,
    suites: &BTreeMap<(usize, u32), Tasks>,
    ids: &Ids,
    chosen: bool,
) -> HashMap<(i64, Option<u32>), Kept> {
    let hashes: Vec<TaskSet> = ids.iter().map(|id| TaskSet::of(id)).collect();
    let (mut kept, mut sets, mut left) =
        (HashMap::new(), HashMap::<TaskSet, Kept>::new(), std::collections::HashSet::new());
    let runs = run_tasks(suites);
    let all = runs.iter().map(|(run, tasks)| (*run, None, tasks));
    for (run, suite, tasks) in all.chain(suites.iter().map(|((run, suite), tasks)| (*run, Some(*suite), tasks))) {
        let (run, mut hash) = (&mut snapshot.runs[run], TaskSet::default());
        tasks.iter().for_each(|&task| hash.add(hashes[task as usize]));
        left.insert((run.id, suite));
        let name = suite.map_or(&mut run.task_set, |at| &mut run.suites[at as usize].1);
        if std::mem::replace(name, hash.name()) != *name {
            let set = sets
                .entry(hash)
                .or_insert_with(|| Arc::new(tasks.iter().map(|&task| ids[task as usize].clone()).collect()));
            kept.insert((run.id, suite), set.clone());
            // The file's own score was over all its tasks.
            run.reported.retain(|_| !chosen);
        }
    }
    snapshot.retain(|run| left.contains(&(run.id, None)));
    for (_, parts) in snapshot.parts.iter_mut().filter(|(kind, _)| kind.has_suite()) {
        parts.retain(|part| left.contains(&(part.run_id, Some(part.suite))));
    }
    // Exported and restored, part of a file must not pass for all of it.
    for source in snapshot.sources.iter_mut().filter(|source| kept.contains_key(&(source.run_id, None))) {
        (source.reading, source.naming) = (source.content().into(), String::new());
    }
    kept
}
