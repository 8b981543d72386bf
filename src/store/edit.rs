//! Changing a run's fields, and removing runs. Neither rewrites any data.

use std::collections::BTreeMap;

use super::Store;
use crate::disk::catalog::change::Change;
use crate::disk::snapshot::Needs;
use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::model::names::{check_given_name, dataset_and_suite};
use crate::model::run::{Run, check_temperature};
use crate::words::quoted;

/// Changes to a run. What is left at its default stays as it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Edit {
    /// A new name. The name never changes by itself.
    pub name: Option<String>,
    /// A new model.
    pub model: Option<String>,
    /// A new dataset.
    pub dataset: Option<String>,
    /// A new temperature, or `Some(None)` for unknown.
    pub temperature: Option<Option<f64>>,
    /// A new label; an empty one removes it.
    pub label: Option<String>,
    /// Tags to set; an empty value removes the tag.
    pub tags: BTreeMap<String, String>,
}

impl Edit {
    fn apply_to(&self, run: &mut Run) -> Result<()> {
        let (dataset, suite) = self.dataset.as_deref().map(dataset_and_suite).unzip();
        if suite.flatten().is_some() {
            return Err(Error::input("a dataset that ends in `+` names a suite, and `edit` cannot change suites"));
        }

        let identity = &mut run.identity;
        set_name("name", &mut run.name, self.name.as_ref())?;
        set_name("model", &mut identity.model, self.model.as_ref())?;
        set_name("dataset", &mut identity.dataset, dataset.as_ref())?;
        if let Some(temperature) = self.temperature {
            identity.temperature = temperature.map(check_temperature).transpose()?;
        }
        if let Some(label) = &self.label {
            limits::check_name("label", label)?;
            identity.label = Some(label.clone()).filter(|label| !label.is_empty());
        }
        run.tags.extend(self.tags.clone());
        run.tags.retain(|_, value| !value.is_empty());
        Ok(())
    }
}

fn set_name(what: &str, name: &mut String, new: Option<&String>) -> Result<()> {
    if let Some(new) = new {
        check_given_name(what, new)?;
        name.clone_from(new);
    }
    Ok(())
}

impl Store {
    /// Changes the run with this name, or the only run of this model. Returns the run's name.
    pub fn edit(&self, run: &str, edit: &Edit) -> Result<String> {
        let mut writing = self.folder()?.write()?;
        let snapshot = writing.catalog.snapshot(&Needs::default())?;
        let mut run = snapshot.find(run)?.clone();
        edit.apply_to(&mut run)?;

        let others = || snapshot.runs.iter().filter(|other| other.id != run.id);
        if let Some(twin) = others().find(|other| other.identity == run.identity) {
            let error = Error::new(ErrorKind::Conflict, format!("run {} already has those fields", quoted(&twin.name)));
            return Err(error.with_hint("keep them apart with `--label`"));
        }
        if others().any(|other| other.name == run.name) {
            return Err(Error::new(ErrorKind::Conflict, format!("a run is already called {}", quoted(&run.name))));
        }

        let name = run.name.clone();
        writing.commit(&Change { edited: vec![run], ..Change::default() })?;
        Ok(name)
    }

    /// Removes runs, each named as for [`Store::edit`]: all of them, or on any error none. Returns their names.
    pub fn remove<S: AsRef<str>>(&self, runs: impl IntoIterator<Item = S>) -> Result<Vec<String>> {
        let mut writing = self.folder()?.write()?;
        let snapshot = writing.catalog.snapshot(&Needs::default())?;
        let found = runs.into_iter().map(|name| snapshot.find(name.as_ref()).map(|run| (run.id, run.name.clone())));
        let found: BTreeMap<i64, String> = found.collect::<Result<_>>()?;

        // If tidying up fails, `compact` deletes the files later.
        writing.change(|_| Ok(Change { removed: found.keys().copied().collect(), ..Change::default() }))?;
        Ok(found.into_values().collect())
    }
}
