//! `passk edit` and `passk remove`.

use clap::{ArgGroup, Args};

use super::global::{Global, parse_pair};
use super::output::tell;
use crate::error::{Error, Result};
use crate::present::text::escape;
use crate::store::edit::Edit;
use crate::words::quoted;

/// Change a run's fields
#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)), after_help = "Examples:
  passk edit samples@humaneval --model my-model --temperature 0.8
  passk edit my-model --tag commit=4f2a --name baseline")]
pub struct EditCommand {
    /// A run, or a model that has one run
    run: String,
    /// A new name; the name never changes by itself
    #[arg(long, group = "change")]
    name: Option<String>,
    /// A new model
    #[arg(long, group = "change", value_name = "M")]
    model: Option<String>,
    /// A new dataset
    #[arg(long, group = "change", value_name = "D")]
    dataset: Option<String>,
    /// A new temperature; '' makes it unknown
    #[arg(long, group = "change", value_name = "T")]
    temperature: Option<String>,
    /// A new label; '' removes it
    #[arg(long, group = "change", value_name = "L")]
    label: Option<String>,
    /// Set a tag; nothing after = removes it
    #[arg(long, group = "change", value_name = "KEY=VALUE", value_parser = parse_pair)]
    tag: Vec<(String, String)>,
}

/// Remove runs
#[derive(Args)]
#[command(after_help = "Examples:
  passk remove my-model@humaneval:t0.8")]
pub struct RemoveCommand {
    /// Runs, or models that have one run
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
}

/// An empty text is an unknown temperature.
fn parse_temperature(text: &str) -> Result<Option<f64>> {
    if text.is_empty() {
        return Ok(None);
    }
    text.parse().map(Some).map_err(|_| Error::input(format!("{} is not a temperature", quoted(text))))
}

impl EditCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        let Self { run, name, model, dataset, temperature, label, tag } = self;
        let edit = Edit {
            name,
            model,
            dataset,
            temperature: temperature.as_deref().map(parse_temperature).transpose()?,
            label,
            tags: tag.into_iter().collect(),
        };
        tell(format_args!("edited {}", escape::line(&global.open()?.edit(&run, &edit)?)))
    }
}

impl RemoveCommand {
    /// Runs the command.
    pub fn run(self, global: &Global) -> Result<()> {
        global
            .open()?
            .remove(&self.runs)?
            .iter()
            .try_for_each(|run| tell(format_args!("removed {}", escape::line(run))))
    }
}
