//! The formats, one file each. docs/formats.md gives how each one's fields map.

pub mod aider;
pub mod bigcode;
pub mod bigcodebench;
pub mod cruxeval;
pub mod eval_arena;
pub mod evalplus;
pub mod file;
pub mod harbor;
pub mod human_eval;
pub mod inspect;
pub mod livecodebench;
pub mod lm_eval;
pub mod multipl_e;
pub mod nemo_skills;
pub mod own_table;
pub mod prelude;
pub mod swebench;
pub mod table;
pub mod tau;
pub mod tau2;
pub mod terminal_bench;

use self::file::ResultFile;
use super::read::{Format, no_results};
use crate::decode::json::Json;
use crate::error::{Error, Result, quoted};
use crate::model::{Reported, Tags};

/// The first that recognises a file reads it. The last takes any.
pub const FORMATS: [&dyn Format; 18] = [
    &inspect::Inspect,
    &bigcodebench::BigCodeBench,
    &evalplus::EvalPlus,
    &cruxeval::CruxEval,
    &multipl_e::MultiplE,
    &livecodebench::LiveCodeBench,
    &bigcode::Bigcode,
    &terminal_bench::TerminalBench,
    &harbor::Harbor,
    &swebench::SweBench,
    &aider::Aider,
    &lm_eval::LmEval,
    &tau::Tau,
    &tau2::Tau2,
    &nemo_skills::NemoSkills,
    &eval_arena::EvalArena,
    &human_eval::HumanEval,
    &own_table::OwnTable,
];

pub fn format_names() -> impl Iterator<Item = &'static str> {
    FORMATS.into_iter().map(Format::name)
}

pub(crate) fn choose(file: &ResultFile<'_>) -> Result<&'static dyn Format> {
    let options = file.context.options;
    let Some(name) = &options.format else {
        // Whoever names their own columns has their own table.
        let mut formats =
            FORMATS.into_iter().filter(|format| options.columns.is_empty() || !format.yields_to_columns());
        return Ok(formats.find(|format| format.recognises(file)).unwrap_or(&own_table::OwnTable));
    };
    match FORMATS.into_iter().find(|format| format.name() == name) {
        Some(format) if file.named || format.recognises(file) => Ok(format),
        Some(_) => Err(no_results(format!("not a file of {name}"))),
        None => Err(Error::input(format!("there is no format {}", quoted(name)))),
    }
}

/// Whether the beginning of a file that cannot be parsed shows it to be a result file.
pub(crate) fn is_marked(head: &[u8]) -> bool {
    let mut marks = FORMATS.into_iter().flat_map(Format::marks);
    marks.any(|mark| memchr::memmem::find(head, format!("\"{mark}\"").as_bytes()).is_some())
}

/// The values that are known, as tags or attributes.
pub fn known<const N: usize>(values: [(&str, Json<'_>); N]) -> Tags {
    let stated = values.into_iter().filter(|(_, value)| !matches!(value.raw(), "{}" | "[]"));
    stated.filter_map(|(key, value)| Some((key.to_owned(), value.name()?))).collect()
}

/// The scores in an object such as `{"pass@1": 0.5}`, whose keys are `prefix` and then k.
pub fn reported(suite: &str, scores: Json<'_>, prefix: &str) -> Vec<Reported> {
    let read = |key: &str, score: Json<'_>| {
        Some(Reported(suite.into(), key.strip_prefix(prefix)?.parse().ok()?, score.number()?))
    };
    scores.members().0.iter().filter_map(|(key, score)| read(key, *score)).collect()
}

/// A temperature from a file's content or name.
pub fn temperature(text: &str) -> Option<f64> {
    text.parse().ok().and_then(|value| crate::model::names::temperature(value).ok())
}

/// The seconds between two ISO times.
pub fn seconds_between(start: Json<'_>, end: Json<'_>) -> Option<f64> {
    let time = |value: Json<'_>| Some(chrono::NaiveDateTime::parse_and_remainder(&value.string()?, "%FT%T%.f").ok()?.0);
    Some((time(end)? - time(start)?).as_seconds_f64())
}

/// The sum of the values that are known; unknown if none is.
pub fn total<T: std::ops::Add<Output = T>>(values: impl Iterator<Item = Option<T>>) -> Option<T> {
    values.flatten().reduce(|sum, value| sum + value)
}

/// A regular expression, compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;
