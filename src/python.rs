//! The Python module's native half. It converts arguments and results, and holds no logic of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use arrow::array::{RecordBatch, RecordBatchIterator};
use arrow::datatypes::SchemaRef;
use arrow::ffi_stream::FFI_ArrowArrayStream;
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyDict};

use crate::present::text::grid::Window;
use crate::present::text::stream::write_rows;
use crate::present::text::{Format, Style};
use crate::{Edit, IngestOptions, IngestReport, Merge, Param, QueryOptions, Session, Store, StoreOptions};

pyo3::create_exception!(passk, Error, PyException, "A failure, with the same message that the command gives.");

/// Runs a long call with the GIL released.
fn call<T: Send>(py: Python<'_>, work: impl FnOnce() -> crate::Result<T> + Send) -> PyResult<T> {
    py.detach(work).or_else(|error| {
        let raised = Error::new_err(error.to_string());
        let value = raised.value(py);
        value.setattr("kind", format!("{:?}", error.kind()).to_lowercase())?;
        value.setattr("file", error.file())?;
        value.setattr("line", error.line())?;
        value.setattr("hint", error.hint())?;
        Err(raised)
    })
}

#[derive(FromPyObject)]
enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct IngestArguments {
    format: Option<String>,
    model: Option<String>,
    dataset: Option<String>,
    temperature: Option<f64>,
    label: Option<String>,
    tags: BTreeMap<String, String>,
    pattern: Option<String>,
    columns: BTreeMap<String, String>,
    tasks: Option<PathBuf>,
    samples: Option<u32>,
    encoding: Option<String>,
    append: bool,
    replace: bool,
    dry_run: bool,
}

impl IngestArguments {
    fn options(self) -> PyResult<IngestOptions> {
        let Self {
            format,
            model,
            dataset,
            temperature,
            label,
            tags,
            pattern,
            columns,
            tasks,
            samples,
            encoding,
            append,
            replace,
            dry_run,
        } = self;
        let merge = match (append, replace) {
            (true, true) => return Err(PyTypeError::new_err("append and replace cannot both be set")),
            (true, _) => Merge::Append,
            (_, true) => Merge::Replace,
            _ => Merge::Refuse,
        };
        let (columns, progress) = (columns.into_iter().collect(), Default::default());
        Ok(IngestOptions {
            format,
            model,
            dataset,
            temperature,
            label,
            tags,
            pattern,
            columns,
            tasks,
            samples,
            encoding,
            merge,
            dry_run,
            progress,
        })
    }
}

/// Each run and what happened to it, the skipped files, the warnings, and the refusals.
type Report = (Vec<(String, &'static str)>, Vec<(PathBuf, String)>, Vec<String>, Vec<String>);

fn report(report: IngestReport) -> Report {
    let runs = report.runs.into_iter().map(|run| (run.run, run.action.name())).collect();
    (runs, report.skipped, report.warnings, report.refused.iter().map(ToString::to_string).collect())
}

#[pyclass(frozen, name = "Store")]
struct PyStore(Store);

#[pymethods]
impl PyStore {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        threads: Option<usize>,
        memory_limit: Option<u64>,
        instance_credentials: bool,
    ) -> PyResult<Self> {
        call(py, || Store::open_with(path, &StoreOptions { threads, memory_limit, instance_credentials })).map(Self)
    }

    fn ingest(&self, py: Python<'_>, paths: Vec<PathBuf>, arguments: IngestArguments) -> PyResult<Report> {
        let options = arguments.options()?;
        call(py, || self.0.ingest(paths, &options)).map(report)
    }

    fn ingest_stream(
        &self,
        py: Python<'_>,
        capsule: &Bound<'_, PyCapsule>,
        arguments: IngestArguments,
    ) -> PyResult<Report> {
        let (options, pointer) = (arguments.options()?, capsule.pointer_checked(Some(c"arrow_array_stream"))?);
        // SAFETY: a capsule with that name holds an ArrowArrayStream. This moves it out and leaves a released
        // one behind, as the Arrow PyCapsule protocol asks of a consumer.
        #[allow(unsafe_code)]
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
        call(py, || self.0.ingest_batches(arrow::ffi_stream::ArrowArrayStreamReader::try_new(stream)?, &options))
            .map(report)
    }

    fn session(&self, filter: Option<String>, shared_tasks: bool, drop_errors: bool) -> PySession {
        PySession(self.0.session(&QueryOptions { filter, shared_tasks, drop_errors, ..QueryOptions::default() }))
    }

    fn export(&self, py: Python<'_>, to: PathBuf) -> PyResult<()> {
        call(py, || self.0.export(to))
    }

    fn edit(&self, py: Python<'_>, run: &str, changes: &Bound<'_, PyDict>) -> PyResult<String> {
        let text = |name: &str| changes.as_any().get_item(name)?.extract::<Option<String>>();
        let temperature = changes.as_any().get_item("temperature")?.extract::<Option<f64>>()?.map(Some);
        let tags = changes.as_any().get_item("tags")?.extract()?;
        let edit = Edit {
            name: text("name")?,
            model: text("model")?,
            dataset: text("dataset")?,
            temperature,
            label: text("label")?,
            tags,
        };
        call(py, || self.0.edit(run, &edit))
    }

    fn remove(&self, py: Python<'_>, runs: Vec<String>) -> PyResult<Vec<String>> {
        call(py, || self.0.remove(runs))
    }

    fn verify(&self, py: Python<'_>) -> PyResult<Vec<(Option<String>, String)>> {
        call(py, || self.0.verify()).map(|found| found.problems)
    }

    fn compact(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || self.0.compact()).map(drop)
    }
}

#[pyclass(frozen, name = "Session")]
struct PySession(Session);

#[pymethods]
impl PySession {
    fn sql(&self, py: Python<'_>, query: &str, params: BTreeMap<String, Option<Value>>) -> PyResult<PyRows> {
        let param = |value: &Value| match value {
            Value::Bool(value) => Param::Bool(*value),
            Value::Int(value) => Param::Int(*value),
            Value::Float(value) => Param::Float(*value),
            Value::Text(value) => Param::Text(value.clone()),
        };
        let params: Vec<(&str, Param)> =
            params.iter().map(|(name, value)| (name.as_str(), value.as_ref().map_or(Param::Null, param))).collect();
        let (mut rows, mut batches) = (call(py, || self.0.sql(query, &params))?, Vec::new());
        while let Some(batch) = call(py, || rows.next().transpose())? {
            py.check_signals()?;
            batches.push(batch);
        }
        Ok(PyRows { schema: rows.schema(), batches, warnings: rows.warnings() })
    }

    fn attach(&self, py: Python<'_>, name: &str, path: PathBuf) -> PyResult<()> {
        call(py, || self.0.attach(name, path))
    }
}

#[pyclass(frozen, name = "Rows")]
struct PyRows {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl PyRows {
    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn columns(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The batches share their buffers with whoever reads the stream.
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let batches = RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), c"arrow_array_stream")
    }

    /// The first `most` rows, as JSON or as a table of text.
    fn written<'py>(&self, py: Python<'py>, json: bool, mut most: usize) -> PyResult<Bound<'py, PyBytes>> {
        let style = Style {
            format: if json { Format::Json } else { Format::Table },
            window: Some(Window { columns: 120, rows: most }),
            raw: false,
        };
        let mut first = self.batches.iter().map(|batch| {
            let rows = most.min(batch.num_rows());
            most -= rows;
            Ok(batch.slice(0, rows))
        });
        let mut out = Vec::new();
        call(py, || write_rows(&mut out, style, self.schema.clone(), &mut first)).map(|()| PyBytes::new(py, &out))
    }
}

#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| crate::cli::main(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<PyStore>()?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
