//! What names mean to the planner: tables, analyses, temporary views and attached files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use arrow::array::RecordBatch;
use async_trait::async_trait;
use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList, SchemaProvider,
    TableFunctionArgs, TableFunctionImpl, TableProvider,
};
use datafusion::common::Column;
use datafusion::datasource::{MemTable, ViewTable};
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SQLOptions;
use datafusion::sql::parser::Statement as EngineStatement;
use datafusion::sql::sqlparser::ast::{Query, Statement};
use futures::FutureExt;

use super::advice::{self, Notes};
use super::analyses::{self, Analysis};
use super::engine::{CATALOG, Engine, SCHEMA, broke};
use super::scan::table::StoredTable;
use super::scope::Scope;
use super::session::read_only;
use super::{from_engine, parse, to_engine};
use crate::error::{Error, Result, nearest, quoted};
use crate::model::tables::{self, Kind};
use crate::pool::lock;

/// A session's own table.
#[derive(Clone, Debug)]
pub enum Temporary {
    View { query: Box<Query>, columns: Vec<String>, words: Vec<String> },
    Rows(RecordBatch),
}

/// Plans and runs one statement.
pub struct Planner {
    state: Arc<SessionState>,
    pub tables: Arc<Tables>,
    cluster: Option<String>,
}

/// Makes each table when the planner first asks for it, so a statement pays only for those it names.
#[derive(Debug)]
pub struct Tables {
    scope: Arc<Scope>,
    temporary: BTreeMap<String, Temporary>,
    notes: Arc<Notes>,
    local: bool,
    state: OnceLock<Weak<SessionState>>,
    /// The views that are being planned.
    open: Mutex<Vec<String>>,
}

impl Planner {
    pub fn new(
        engine: &Engine,
        scope: Arc<Scope>,
        temporary: BTreeMap<String, Temporary>,
        notes: Arc<Notes>,
        cluster: Option<String>,
    ) -> Result<Self> {
        let local = cluster.is_none();
        let tables =
            Arc::new(Tables { scope, temporary, notes, local, state: OnceLock::new(), open: Mutex::default() });
        let (catalog, catalogs) = (MemoryCatalogProvider::new(), MemoryCatalogProviderList::new());
        catalog.register_schema(SCHEMA, tables.clone()).map_err(from_engine)?;
        catalogs.register_catalog(CATALOG.into(), Arc::new(catalog));
        let builder = engine.state(&tables.notes, Arc::new(catalogs), !local)?;
        let mut state =
            if local { builder.with_physical_optimizer_rule(Arc::new(super::scan::grouping::Rule)) } else { builder }
                .build();
        analyses::ALL
            .iter()
            .for_each(|analysis| state.register_udtf(analysis.name, Arc::new(Call(tables.clone(), analysis))));
        let state = Arc::new(state);
        tables.state.get_or_init(|| Arc::downgrade(&state));
        Ok(Self { state, tables, cluster })
    }

    pub fn plan(&self, statement: Statement) -> Result<LogicalPlan> {
        self.tables.plan(statement)
    }

    pub async fn run(&self, statement: Statement) -> Result<SendableRecordBatchStream> {
        let plan = self.plan(statement)?;
        advice::inspect(&plan, &self.tables.scope, &self.tables.notes);
        let physical = self.state.create_physical_plan(&plan).await.map_err(from_engine)?;
        match &self.cluster {
            #[cfg(feature = "cluster")]
            Some(url) if !matches!(plan, LogicalPlan::Explain(_)) => crate::sql::distributed::run(url, physical).await,
            #[cfg(not(feature = "cluster"))]
            Some(_) => Err(Error::needs_feature("cluster", "`--cluster`")),
            _ => execute_stream(physical, self.state.task_ctx()).map_err(from_engine),
        }
    }
}

impl Tables {
    fn plan(&self, statement: Statement) -> Result<LogicalPlan> {
        let state = self.state.get().and_then(Weak::upgrade).ok_or_else(broke)?;
        // Nothing that the planner waits for here is ever pending.
        let plan = state
            .statement_to_plan(EngineStatement::Statement(Box::new(statement)))
            .now_or_never()
            .ok_or_else(broke)?;
        let plan = plan.map_err(|error| self.suggest(from_engine(error)))?;
        let only_queries = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        only_queries.verify_plan(&plan).map(|()| plan).map_err(|_| read_only())
    }

    fn suggest(&self, error: Error) -> Error {
        let missing = error.message().strip_prefix("table ").and_then(|rest| rest.strip_suffix("' not found"));
        let Some(name) = missing.and_then(|name| name.rsplit(['.', '\'']).next()) else { return error };
        if let Some(analysis) = analyses::find(name) {
            return analysis.misuse();
        }
        let names = tables::NAMES
            .into_iter()
            .chain(analyses::public().map(|analysis| analysis.name))
            .chain(self.temporary.keys().map(|name| &**name));
        Error::query(format!("there is no table {}", quoted(name)))
            .fix(format!("the nearest are {}; SHOW TABLES lists all", nearest(name, names)))
    }

    pub fn provider(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let stored = |kind: Kind, schema| {
            Arc::new(StoredTable::new(self.scope.clone(), kind, schema, self.local, self.notes.clone()))
        };
        let in_memory =
            |rows: RecordBatch| MemTable::try_new(rows.schema(), vec![vec![rows]]).map(Arc::new).map_err(from_engine);
        Ok(Some(match (Kind::ALL.into_iter().find(|kind| kind.name() == name), self.temporary.get(name)) {
            (Some(kind), _) => stored(kind, tables::table(name).schema.clone()),
            _ if tables::NAMES.contains(&name) => in_memory(self.scope.view.snapshot.table(name)?)?,
            _ if name == "_copies" => in_memory(self.scope.view.snapshot.copies()?)?,
            // What `--where` is a condition on.
            _ if name == "_task_facts" => {
                let (runs, tasks) = (&tables::table("runs").schema, Kind::TaskInfo.stored());
                stored(
                    Kind::TaskInfo,
                    Arc::new(arrow::datatypes::Schema::new([&runs.fields()[..], &tasks.fields()[..]].concat())),
                )
            }
            (_, Some(Temporary::Rows(rows))) => in_memory(rows.clone())?,
            (_, Some(Temporary::View { query, columns, .. })) => self.view(name, query, columns)?,
            _ => match analyses::find(name).filter(|analysis| analysis.parameters().is_empty()) {
                Some(analysis) => self.analysis(analysis, &[])?,
                None => return Ok(None),
            },
        }))
    }

    fn view(&self, name: &str, query: &Query, columns: &[String]) -> Result<Arc<dyn TableProvider>> {
        if lock(&self.open).iter().any(|open| open == name) {
            return Err(Error::query(format!("the view {} is defined by itself", quoted(name))));
        }
        if lock(&self.open).len() >= 100 {
            return Err(Error::limit("views nest deeper than the limit of 100"));
        }
        lock(&self.open).push(name.into());
        let plan = self.plan(Statement::Query(Box::new(query.clone())));
        lock(&self.open).pop();
        let mut plan = plan?;
        if !columns.is_empty() {
            let own = plan.schema().iter().map(|column| Expr::Column(Column::from(column)));
            let renamed: Vec<Expr> = own
                .enumerate()
                .map(|(at, column)| columns.get(at).map_or(column.clone(), |name| column.alias(name)))
                .collect();
            plan = LogicalPlanBuilder::from(plan)
                .project(renamed)
                .and_then(LogicalPlanBuilder::build)
                .map_err(from_engine)?;
        }
        Ok(Arc::new(ViewTable::new(plan, None)))
    }

    fn analysis(&self, analysis: &Analysis, arguments: &[Expr]) -> Result<Arc<dyn TableProvider>> {
        let bindings = analysis.bind(arguments, &self.scope.view.snapshot)?;
        if ["leaderboard", "_pairs"].contains(&analysis.name) {
            advice::check_versions(&self.scope.view.snapshot, &self.notes);
        }
        Ok(Arc::new(ViewTable::new(self.plan(parse::statement(analysis.sql, &bindings)?)?, None)))
    }
}

#[async_trait]
impl SchemaProvider for Tables {
    fn table_names(&self) -> Vec<String> {
        let plain =
            analyses::public().filter(|analysis| analysis.parameters().is_empty()).map(|analysis| analysis.name);
        tables::NAMES.into_iter().chain(plain).map(String::from).chain(self.temporary.keys().cloned()).collect()
    }

    async fn table(&self, name: &str) -> datafusion::error::Result<Option<Arc<dyn TableProvider>>> {
        self.provider(name).map_err(to_engine)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.table_names().iter().any(|known| known == name)
    }
}

/// An analysis, called with arguments.
#[derive(Debug)]
struct Call(Arc<Tables>, &'static Analysis);

impl TableFunctionImpl for Call {
    fn call_with_args(
        &self,
        arguments: TableFunctionArgs<'_, '_>,
    ) -> datafusion::error::Result<Arc<dyn TableProvider>> {
        self.0.analysis(self.1, arguments.exprs()).map_err(to_engine)
    }
}
