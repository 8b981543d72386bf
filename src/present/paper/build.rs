//! Fills a specification's cells from the store.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::spec::{BEST_FIELDS, ColumnSpec, ROW_FIELDS, Spec};
use super::table::{Figure, PaperTable, RunScore, TableOptions, TableRow, TableSource};
use crate::disk::snapshot::Needs;
use crate::error::{Error, InFile, Result};
use crate::model::names::natural_order;
use crate::model::run::{DOUBT_NOTE, Tags};
use crate::model::settings::{NUMBERED, RUN_FIELDS};
use crate::model::values::{float_column, integer_column, named_columns, text_column};
use crate::present::scores::Score;
use crate::sql::session::Session;
use crate::stats::thresholds::TIE;
use crate::words::{comma_separated, quoted};

impl Session {
    /// Builds the table of a specification: a TOML file, or the name of one that is shipped, such as `evalplus`.
    pub fn table(&self, specification: impl AsRef<Path>, options: &TableOptions) -> Result<PaperTable> {
        let path = specification.as_ref();
        let mut spec = Spec::read(path).in_file(path)?;
        spec.intervals |= options.intervals;

        let session = self.pinned(Needs::all())?;
        let mut table =
            PaperTable { spec, rows: Vec::new(), sources: Vec::new(), warnings: BTreeSet::new(), doubt: None };
        table.fill(&session).in_file(path)?;
        Ok(table)
    }
}

fn in_column(column: &ColumnSpec) -> impl Fn(Error) -> Error + use<> {
    let name = quoted(&column.name);
    move |error| error.within(format_args!("column {name}"))
}

impl PaperTable {
    fn fill(&mut self, session: &Session) -> Result<()> {
        self.fill_scores(session)?;
        if self.rows.is_empty() {
            return Err(Error::input("no run matches any column").with_hint("`passk runs` lists what the store has"));
        }
        for at in 0..self.spec.columns.len() {
            match self.spec.columns[at].sql.clone() {
                Some(expression) => {
                    self.compute(session, at, &expression).map_err(in_column(&self.spec.columns[at]))?
                }
                None => self.warn_of_column(at),
            }
        }
        if self.rows.iter().flat_map(|row| &row.figures).flatten().all(|figure| figure.value.is_none()) {
            return Err(Error::input("no run has enough samples for any column's k")
                .with_hint("`passk runs` shows each run's n"));
        }
        self.sort();

        let used: HashSet<&String> =
            (0..self.spec.columns.len()).flat_map(|at| self.scores(at)).map(|score| &score.run).collect();
        let mut sources: Vec<TableSource> =
            session.fetch("SELECT run, path, sha256 FROM sources ORDER BY run, path", &[])?;
        sources.retain(|source| used.contains(&source.run));
        self.doubt = session.doubt_note(|run| used.contains(&run.to_owned()))?;
        self.sources = sources;
        Ok(())
    }

    /// Makes the rows, and fills the columns that have a k.
    fn fill_scores(&mut self, session: &Session) -> Result<()> {
        let spec = &self.spec;
        let mut rows: IndexMap<Vec<String>, Vec<Option<Figure>>> = IndexMap::new();
        for (at, column) in spec.columns.iter().enumerate().filter(|(_, column)| column.k.is_some()) {
            let mut by_row: IndexMap<Vec<String>, Vec<RunScore>> = IndexMap::new();
            for score in column_scores(session, spec, column, &mut self.warnings).map_err(in_column(column))? {
                let key = spec.rows.iter().map(|field| score.field(field).unwrap_or_default()).collect();
                by_row.entry(key).or_default().push(score);
            }
            for (key, candidates) in by_row {
                let figure = choose(column, &key, candidates).map_err(in_column(column))?;
                rows.entry(key).or_insert_with(|| vec![None; spec.columns.len()])[at] = Some(figure);
            }
        }
        self.rows = rows.into_iter().map(|(key, figures)| TableRow { key, figures }).collect();
        Ok(())
    }

    /// Warns of what a column of scores hides.
    fn warn_of_column(&mut self, at: usize) {
        let name = quoted(&self.spec.columns[at].name);
        let mut task_sets = HashMap::new();
        let mut warnings = Vec::new();
        if self.scores(at).any(|score| *task_sets.entry(&score.dataset).or_insert(&score.task_set) != &score.task_set) {
            warnings
                .push(format!("column {name} mixes runs with different tasks; `--shared-tasks` makes them comparable"));
        }
        if let Some(score) = self.scores(at).find(|score| score.pass_at_k.is_none()) {
            let run = quoted(&score.run);
            warnings.push(format!(
                "column {name} has a dash where n < k, as for {run} with n = {}",
                score.fewest_samples()
            ));
        }
        self.warnings.extend(warnings);
    }

    /// Fills a column from a SQL expression over the row fields, the scores, and the columns before it.
    fn compute(&mut self, session: &Session, at: usize, expression: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Computed {
            /// NaN and infinity come as text, and are no figure.
            value: Value,
        }
        let mut columns = vec![("_row", integer_column((0..self.rows.len() as i64).map(Some)))];
        for (field, name) in self.spec.rows.iter().enumerate() {
            let values = self.rows.iter().map(|row| Some(&row.key[field]).filter(|value| !value.is_empty()));
            let is_number = name == "temperature" || NUMBERED.contains(&name.as_str());
            columns.push((
                name,
                if is_number { float_column(values.map(|value| value?.parse().ok())) } else { text_column(values) },
            ));
        }
        for (other, column) in
            self.spec.columns.iter().enumerate().filter(|&(other, column)| other < at || column.k.is_some())
        {
            columns.push((&column.name, float_column(self.figures(other).map(|figure| figure?.value))));
        }
        session.attach_rows("cells", named_columns(columns)?)?;

        // The line end closes any comment.
        let sql = format!("SELECT CAST(({expression}\n) AS DOUBLE) AS value FROM cells ORDER BY _row");
        for (row, Computed { value }) in self.rows.iter_mut().zip(session.fetch(&sql, &[])?) {
            row.figures[at] = value.as_f64().map(|value| Figure { value: Some(value), score: None });
        }
        Ok(())
    }

    /// By name, or with `sort` by each first field's highest figure, so that a model's rows stay together.
    fn sort(&mut self) {
        let by = self.spec.columns.iter().position(|column| Some(&column.name) == self.spec.sort.as_ref());
        let mut highest: HashMap<String, f64> = HashMap::new();
        for row in &self.rows {
            // Rounded, so that float error does not split a tie.
            let own = by
                .and_then(|at| row.figures[at].as_ref()?.value)
                .map_or(f64::NEG_INFINITY, |value| (value / TIE).round());
            let entry = highest.entry(row.key[0].clone()).or_insert(own);
            *entry = entry.max(own);
        }

        self.rows.sort_by(|a, b| {
            let by_figure = highest[&b.key[0]].total_cmp(&highest[&a.key[0]]);
            a.key.iter().zip(&b.key).fold(by_figure, |order, (a, b)| order.then_with(|| natural_order(a, b)))
        });
    }
}

/// The scores that a column's conditions leave, the lowest temperature first.
fn column_scores(
    session: &Session,
    spec: &Spec,
    column: &ColumnSpec,
    warnings: &mut BTreeSet<String>,
) -> Result<Vec<RunScore>> {
    #[derive(Deserialize)]
    struct OfRun {
        dataset_version: Option<String>,
        settings: Tags,
    }

    // A condition on tasks changes the scores. Any other only chooses among them.
    let mut session = session.clone();
    let mut conditions = String::new();
    for condition in [&spec.filter, &column.filter].into_iter().flatten() {
        if session.is_about_tasks(condition)? {
            session = session.narrowed(condition)?;
        } else {
            conditions += &format!(" AND ({condition}\n)");
        }
    }

    let sql = format!(
        "SELECT * FROM (SELECT l.*, r.dataset_version, r.format, r.tags, r.settings FROM leaderboard($k) l JOIN runs r ON r.run = l.run)
         WHERE ($suite IS NULL OR suite = $suite){conditions} ORDER BY temperature, step, run"
    );
    let result =
        session.sql(&sql, &[("k", column.k.into()), ("suite", column.suite.as_deref().into())])?.into_memory()?;
    let rows = result.typed::<Score>()?.into_iter().zip(result.typed::<OfRun>()?);
    // The table notes the doubts of only those runs that it uses.
    warnings.extend(result.warnings.into_iter().filter(|warning| !warning.starts_with(DOUBT_NOTE)));
    Ok(rows.map(|(row, OfRun { dataset_version, settings })| RunScore { row, dataset_version, settings }).collect())
}

/// The one run for a cell. `best` may choose only among runs that differ in nothing else.
fn choose(column: &ColumnSpec, key: &[String], candidates: Vec<RunScore>) -> Result<Figure> {
    let differs = |field: &str| candidates.iter().any(|other| other.field(field) != candidates[0].field(field));
    let settings = candidates.iter().flat_map(|score| score.settings.keys()).map(String::as_str);
    let fields: Vec<&str> = RUN_FIELDS.into_iter().chain(["suite"]).chain(settings).collect();
    if let Some(field) = fields.into_iter().find(|&field| Some(field) != column.best.as_deref() && differs(field)) {
        let names = comma_separated(
            candidates.iter().take(4).map(|score| format!("{} ({})", quoted(&score.row.run), score.row.suite)),
        );
        let mut ways = vec!["narrow `where`".to_owned()];
        ways.extend(ROW_FIELDS.contains(&field).then(|| "add it to `rows`".into()));
        ways.extend(
            (BEST_FIELDS.contains(&field) && column.best.is_none()).then(|| format!("choose with best = \"{field}\"")),
        );
        return Err(Error::input(format!("the cell for {} matches several runs: {names}", quoted(&key.join(" "))))
            .with_hint(format!("they differ in {field}: {}", ways.join(", or "))));
    }

    // Of equal scores the first wins, which is the lowest temperature.
    let value = |score: &RunScore| score.row.pass_at_k.unwrap_or(f64::NEG_INFINITY);
    let best = candidates.into_iter().reduce(|best, next| if value(&next) > value(&best) + TIE { next } else { best });
    Ok(Figure { value: best.as_ref().and_then(|best| best.row.pass_at_k), score: best })
}
