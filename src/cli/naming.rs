//! The options that name runs, which `ingest` and `grade` share.

use clap::Args;

use super::global::parse_pair;
use crate::ingest::options::IngestOptions;

// A doc comment here would become the command's own description.
#[derive(Args)]
pub struct NamingArgs {
    /// The model of every run
    #[arg(long, value_name = "M", allow_hyphen_values = true)]
    model: Option<String>,
    /// The dataset of every run
    #[arg(long, value_name = "D")]
    dataset: Option<String>,
    /// The temperature of every run
    #[arg(long, value_name = "T")]
    temperature: Option<f64>,
    /// The label of every run
    #[arg(long, value_name = "L")]
    label: Option<String>,
    /// A tag for every run
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    tag: Vec<(String, String)>,
    /// A setting of every run, such as step=100; unlike a tag, it tells runs apart
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    set: Vec<(String, String)>,
    /// Take {model}, {dataset}, {temperature}, {label} and settings such as {step} from the end of each path; * and ** match anything
    #[arg(long)]
    pattern: Option<String>,
}

impl NamingArgs {
    /// The options of an ingest that has these and no others.
    pub fn into_options(self) -> IngestOptions {
        IngestOptions {
            model: self.model,
            dataset: self.dataset,
            temperature: self.temperature,
            label: self.label,
            tags: self.tag.into_iter().collect(),
            settings: self.set.into_iter().collect(),
            pattern: self.pattern,
            ..IngestOptions::default()
        }
    }
}
