//! [`Session`]: statements that share a slice of the store, temporary views and attached files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::compute::cast;
use arrow::datatypes::{Field, Schema};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::memory::MemoryStream;
use datafusion::sql::sqlparser::ast::{CreateView, ObjectName, ObjectType, Statement};
use futures::StreamExt;

use super::advice::Notes;
use super::engine::{Engine, block_on, broke};
use super::parse::{self, Bindings, Param};
use super::rows::{Record, Rows};
use super::schema::{Planner, Temporary};
use super::scope::{self, Scope, View};
use super::{analyses, attach, describe, from_engine};
use crate::disk::snapshot::Needs;
use crate::error::{Error, InFile, Result, quoted};
use crate::model::tables::{self, Kind};
use crate::model::values::{batch_of, plain_schema};
use crate::pool::lock;

/// The slice of a store that a [`Session`] sees. Every table and analysis is narrowed, and `task_set` follows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct QueryOptions {
    /// A SQL condition on the columns of `runs`, `task_id` and `attributes`.
    pub filter: Option<String>,
    /// Keeps only the tasks that all selected runs of a dataset have.
    pub shared_tasks: bool,
    /// Leaves `error` outcomes out of n. A task that this empties leaves the mean.
    pub drop_errors: bool,
    /// The address of a scheduler to run on, such as `http://localhost:50050`. Needs the `cluster` feature.
    pub cluster: Option<String>,
    /// Keeps only these datasets.
    pub(crate) datasets: Vec<String>,
    /// Lets Ctrl-C cancel a statement instead of ending the process.
    pub(crate) interruptible: bool,
}

type Source = Arc<dyn Fn(&Needs) -> Result<View> + Send + Sync>;

/// Runs statements. Each sees one snapshot of the store, taken when it starts. None can change the store.
#[derive(Clone)]
pub struct Session {
    engine: Arc<Engine>,
    source: Source,
    options: QueryOptions,
    temporary: Arc<Mutex<BTreeMap<String, Temporary>>>,
    pinned: Option<Arc<Scope>>,
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").field("options", &self.options).finish_non_exhaustive()
    }
}

impl Session {
    pub(crate) fn new(engine: Arc<Engine>, source: Source, options: QueryOptions) -> Self {
        Self { engine, source, options, temporary: Arc::default(), pinned: None }
    }

    /// Runs one statement. Each `$name` in it takes its value from `params`.
    pub fn sql(&self, query: &str, params: &[(&str, Param)]) -> Result<Rows> {
        let bindings: Bindings = params.iter().map(|(name, value)| (name.to_string(), value.expression())).collect();
        let (session, query, notes) = (self.clone(), query.to_owned(), Arc::<Notes>::default());
        let (sender, batches) = tokio::sync::mpsc::channel(2);
        let (planned, schema) = tokio::sync::oneshot::channel();
        let own_notes = notes.clone();
        let task = self.engine.runtime()?.spawn(async move {
            let run = async {
                let (mut stream, _planner) = session.start(&query, &bindings, own_notes).await?;
                // An operator's batches do not always agree with its plan on which columns can be NULL.
                let fields = plain_schema(&stream.schema()).fields().iter().map(|field| Field::clone(field).with_nullable(true)).collect::<Vec<_>>();
                let schema = Arc::new(Schema::new(fields));
                let _ = planned.send(schema.clone());
                while let Some(batch) = stream.next().await {
                    let batch = batch.map_err(from_engine)?;
                    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| cast(column, field.data_type()));
                    let batch = batch_of(schema.clone(), columns.collect::<Result<_, _>>()?, batch.num_rows())?;
                    if batch.num_rows() > 0 && sender.send(Ok(Some(batch))).await.is_err() {
                        break;
                    }
                }
                Ok(None)
            };
            let end = tokio::select! {
                end = run => end,
                _ = async { tokio::signal::ctrl_c().await }, if session.options.interruptible => Err(Error::query("cancelled")),
            };
            drop(session);
            let _ = sender.send(end).await;
        });
        let schema = block_on(schema).ok();
        let known = schema.clone().unwrap_or_else(|| describe::nothing().schema());
        let mut rows = Rows {
            schema: known,
            batches: Some(batches),
            task: task.abort_handle(),
            notes,
            _engine: self.engine.clone(),
        };
        if schema.is_some() { Ok(rows) } else { Err(rows.next().and_then(Result::err).unwrap_or_else(broke)) }
    }

    /// Reads a CSV or Parquet file into memory, as a table of this session.
    pub fn attach(&self, name: &str, path: impl AsRef<Path>) -> Result<()> {
        self.attach_rows(name, attach::read(path.as_ref()).in_file(path.as_ref())?)
    }

    pub(crate) fn attach_rows(&self, name: &str, rows: RecordBatch) -> Result<()> {
        let name = name.to_lowercase();
        check_free(&name).map(|()| drop(lock(&self.temporary).insert(name, Temporary::Rows(rows))))
    }

    pub(crate) fn records(&self, query: &str, params: &[(&str, Param)]) -> Result<Vec<Record>> {
        self.sql(query, params)?.records()
    }

    /// This session, with one snapshot for all its statements.
    pub(crate) fn pin(&self, needs: &Needs) -> Result<Self> {
        Ok(Self { pinned: Some(self.scope(needs)?), ..self.clone() })
    }

    /// A session over part of this one's snapshot.
    pub(crate) fn narrowed(&self, filter: &str) -> Result<Self> {
        let view = self.scope(&Needs::all())?.whole.clone();
        let source: Source = Arc::new(move |_: &Needs| Ok(View::clone(&view)));
        // Each must be one expression by itself before the two are joined. The line end closes any comment.
        let conditions: Vec<&str> = self.options.filter.as_deref().into_iter().chain([filter]).collect();
        let owned = filter.to_owned();
        self.engine.wait(async move { parse::expression(&owned).map(drop) })?;
        let filter =
            Some(conditions.iter().map(|condition| format!("({condition}\n)")).collect::<Vec<_>>().join(" AND "));
        Self::new(self.engine.clone(), source, QueryOptions { filter, ..self.options.clone() }).pin(&Needs::all())
    }

    pub(crate) fn scope(&self, needs: &Needs) -> Result<Arc<Scope>> {
        let (session, needs) = (self.clone(), needs.clone());
        self.engine.wait(async move { session.take_scope(needs, &Arc::default()).await })
    }

    /// The names of the temporary views and attached files.
    pub(crate) fn temporary_names(&self) -> Vec<String> {
        lock(&self.temporary).keys().cloned().collect()
    }

    async fn take_scope(&self, mut needs: Needs, notes: &Arc<Notes>) -> Result<Arc<Scope>> {
        if let Some(scope) = &self.pinned {
            return Ok(scope.clone());
        }
        // A condition may have a subquery on any table.
        let words = self.options.filter.as_deref().map(parse::words).unwrap_or_default();
        let by_task = words.iter().any(|word| word == "task_id" || word == "attributes");
        let more = self.needs(words);
        needs.kinds.extend(more.kinds.into_iter().chain(by_task.then_some(Kind::TaskInfo)));
        needs.kinds.extend((by_task || self.options.shared_tasks || self.options.drop_errors).then_some(Kind::Tasks));
        needs.kinds.sort();
        needs.kinds.dedup();
        needs.sources |= more.sources;
        let temporary = lock(&self.temporary).clone();
        let planner = |scope| Planner::new(&self.engine, scope, temporary.clone(), notes.clone(), None);
        scope::narrow((self.source)(&needs)?, &self.options, by_task, planner).await.map(Arc::new)
    }

    /// What SQL with these words might read.
    fn needs(&self, mut words: Vec<String>) -> Needs {
        let (mut seen, temporary) = (std::collections::HashSet::new(), lock(&self.temporary));
        while let Some(word) = words.pop() {
            if seen.insert(word.clone()) {
                words.extend(analyses::find(&word).map(|analysis| parse::words(analysis.sql)).unwrap_or_default());
                let views = temporary.iter().filter(|(name, _)| name.to_lowercase() == word);
                words.extend(views.flat_map(|(_, view)| {
                    if let Temporary::View { words, .. } = view { words.clone() } else { Vec::new() }
                }));
            }
        }
        Needs {
            kinds: Kind::ALL.into_iter().filter(|kind| seen.contains(kind.name())).collect(),
            sources: seen.contains("sources") || seen.contains("_copies"),
        }
    }

    /// Plans a statement and starts it. The planner holds the snapshot, which keeps its files from being deleted.
    async fn start(
        &self,
        query: &str,
        bindings: &Bindings,
        notes: Arc<Notes>,
    ) -> Result<(SendableRecordBatchStream, Option<Planner>)> {
        let words = parse::words(query);
        let described = describe::target(query, &words);
        let statement =
            parse::statement(described.as_deref().unwrap_or(query), bindings).map_err(|error| match words.first() {
                Some(word)
                    if ["create", "copy", "set", "alter", "insert"].contains(&&**word)
                        && !words.contains(&"view".into()) =>
                {
                    read_only()
                }
                _ => error,
            })?;
        let scope = self.take_scope(self.needs(words.clone()), &notes).await?;
        let mut temporary = lock(&self.temporary).clone();
        let planner = |temporary| {
            Planner::new(&self.engine, scope.clone(), temporary, notes.clone(), self.options.cluster.clone())
        };
        let rows = match statement {
            Statement::Query(_) if described.is_some() => {
                describe::columns(planner(temporary)?.plan(statement)?.schema().as_arrow(), &words)?
            }
            Statement::Query(_) | Statement::Explain { .. } => {
                let planner = planner(temporary)?;
                return Ok((planner.run(statement).await?, Some(planner)));
            }
            Statement::ShowTables { .. } => describe::tables(temporary.keys())?,
            Statement::ShowFunctions { .. } => describe::functions()?,
            Statement::CreateView(CreateView { name, query, columns, or_replace, if_not_exists, .. }) => {
                let name = own_name(&name)?;
                if temporary.contains_key(&name) && !or_replace {
                    if !if_not_exists {
                        return Err(Error::query(format!("there is already a view {}", quoted(&name)))
                            .fix("use CREATE OR REPLACE VIEW"));
                    }
                } else {
                    let view = Temporary::View {
                        query,
                        columns: columns.iter().map(|column| parse::normal(&column.name)).collect(),
                        words,
                    };
                    temporary.insert(name.clone(), view.clone());
                    planner(temporary)?.tables.provider(&name)?;
                    lock(&self.temporary).insert(name, view);
                }
                describe::nothing()
            }
            Statement::Drop { object_type: ObjectType::View, names, if_exists, .. } => {
                for name in names.iter().map(own_name) {
                    let name = name?;
                    if lock(&self.temporary).remove(&name).is_none() && !if_exists {
                        return Err(Error::query(format!("there is no view {}", quoted(&name))));
                    }
                }
                describe::nothing()
            }
            _ => return Err(read_only()),
        };
        let schema = rows.schema();
        Ok((Box::pin(MemoryStream::try_new(vec![rows], schema, None).map_err(from_engine)?), None))
    }
}

pub(super) fn read_only() -> Error {
    Error::query("SQL cannot change the store or write files: it is read-only")
        .fix("use `passk ingest`, `edit` and `remove`; `-o FILE` saves a result, and CREATE VIEW names one")
}

fn own_name(name: &ObjectName) -> Result<String> {
    let name = name.0.last().and_then(|part| part.as_ident()).map(parse::normal).unwrap_or_default();
    check_free(&name).map(|()| name)
}

fn check_free(name: &str) -> Result<()> {
    if name.is_empty() || name.starts_with('_') || tables::NAMES.contains(&name) || analyses::find(name).is_some() {
        return Err(Error::query(format!(
            "the name {} is passk's own, and SQL cannot change what it means",
            quoted(name)
        )));
    }
    Ok(())
}
