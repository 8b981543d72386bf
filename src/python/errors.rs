//! Our errors as Python's.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(passk, Error, PyException, "A failure, with the same message that the command gives.");

/// Runs a long call with the GIL released, and raises its error.
pub fn call<T: Send>(py: Python<'_>, work: impl FnOnce() -> crate::error::Result<T> + Send) -> PyResult<T> {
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
