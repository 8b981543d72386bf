use clap::{ArgGroup, Args};

use super::output::tell;
use super::{Global, pair};
use crate::error::{Error, Result, quoted};
use crate::present::text::escape;

/// Change a run's fields
#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)), after_help = "Examples:
  passk edit samples@humaneval --model my-model --temperature 0.8
  passk edit my-model --tag commit=4f2a --name baseline")]
pub struct Edit {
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
    #[arg(long, group = "change", value_name = "KEY=VALUE", value_parser = pair)]
    tag: Vec<(String, String)>,
}

/// Remove runs
#[derive(Args)]
#[command(after_help = "Examples:
  passk remove my-model@humaneval:t0.8")]
pub struct Remove {
    /// Runs, or models that have one run
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
}

impl Edit {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self { run, name, model, dataset, temperature, label, tag } = self;
        let number = |text: String| {
            (!text.is_empty())
                .then(|| text.parse().map_err(|_| Error::input(format!("{} is not a temperature", quoted(&text)))))
                .transpose()
        };
        let edit = crate::Edit {
            name,
            model,
            dataset,
            temperature: temperature.map(number).transpose()?,
            label,
            tags: tag.into_iter().collect(),
        };
        tell(format_args!("edited {}", escape::line(&global.open()?.edit(&run, &edit)?)))
    }
}

impl Remove {
    pub fn run(self, global: &Global) -> Result<()> {
        global
            .open()?
            .remove(&self.runs)?
            .iter()
            .try_for_each(|run| tell(format_args!("removed {}", escape::line(run))))
    }
}
