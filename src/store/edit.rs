//! Changing a run's fields, and removing runs. Neither rewrites any data.

use std::collections::BTreeMap;

use super::Store;
use crate::disk::catalog::change::Change;
use crate::disk::snapshot::Needs;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::model::names;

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

impl Store {
    /// Changes the run with this name, or the only run of this model. Returns the run's name.
    pub fn edit(&self, run: &str, edit: &Edit) -> Result<String> {
        let mut writing = self.folder()?.write()?;
        let mut run = writing.catalog.snapshot(&Needs::default())?.find(run)?.clone();
        let (old_name, identity) = (run.name.clone(), &mut run.identity);
        let dataset = edit.dataset.as_deref().map(names::dataset_and_suite);
        if let Some((_, Some(_))) = dataset {
            return Err(Error::input("a dataset that ends in `+` names a suite, and `edit` cannot change suites"));
        }
        let dataset = dataset.map(|(dataset, _)| dataset);
        for (what, field, new) in [
            ("name", &mut run.name, &edit.name),
            ("model", &mut identity.model, &edit.model),
            ("dataset", &mut identity.dataset, &dataset),
        ] {
            let Some(new) = new else { continue };
            limits::check_name(what, new)?;
            if new.trim().is_empty() {
                return Err(Error::input(format!("the {what} is empty")));
            }
            field.clone_from(new);
        }
        identity.temperature = edit.temperature.unwrap_or(identity.temperature).map(names::temperature).transpose()?;
        identity.label = edit.label.clone().or(identity.label.take()).filter(|label| !label.is_empty());
        run.tags.extend(edit.tags.clone());
        run.tags.retain(|_, value| !value.is_empty());
        if let Some(twin) = writing.catalog.run_with(&run.identity)?.filter(|twin| twin.id != run.id) {
            let error = Error::new(ErrorKind::Conflict, format!("run {} already has those fields", quoted(&twin.name)));
            return Err(error.fix("keep them apart with `--label`"));
        }
        if run.name != old_name && writing.catalog.has_name(&run.name)? {
            return Err(Error::new(ErrorKind::Conflict, format!("a run is already called {}", quoted(&run.name))));
        }
        let name = run.name.clone();
        writing.commit(&Change { edited: vec![run], ..Change::default() }).map(|()| name)
    }

    /// Removes runs, each named as for [`Store::edit`]: all of them, or on any error none. Returns their names.
    pub fn remove<S: AsRef<str>>(&self, runs: impl IntoIterator<Item = S>) -> Result<Vec<String>> {
        let mut writing = self.folder()?.write()?;
        let snapshot = writing.catalog.snapshot(&Needs::default())?;
        let found = runs.into_iter().map(|name| snapshot.find(name.as_ref()).map(|run| (run.id, run.name.clone())));
        let found: BTreeMap<i64, String> = found.collect::<Result<_>>()?;
        let removed = writing.commit(&Change { removed: found.keys().copied().collect(), ..Change::default() });
        writing.settle(removed.map(|()| true), &mut Vec::new()).map(|()| found.into_values().collect())
    }
}
