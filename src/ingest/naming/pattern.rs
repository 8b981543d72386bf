//! `--pattern`: run fields from the end of a path.

use std::path::Path;

use regex::Regex;

use crate::error::{Error, Result};
use crate::ingest::formats::facts::RunFields;
use crate::words::quoted;

/// A compiled pattern.
pub struct Pattern(Regex);

impl Pattern {
    /// Compiles a pattern such as `{model}_temp{temperature}_*.json`.
    pub fn new(pattern: &str) -> Result<Self> {
        let wrong = |why: String| {
            Error::input(format!("the pattern {} {why}", quoted(pattern))).with_hint(
                "its fields are {model}, {dataset}, {temperature} and {label}, each once; * and ** match anything",
            )
        };

        // Each step turns the next so many bytes of the pattern into a piece of a regular expression.
        let mut regex = "(?s)(?:^|/)".to_owned();
        let mut rest = pattern.trim_start_matches("./").trim_matches('/');
        while let Some(next) = rest.chars().next() {
            let (piece, length) = match next {
                '*' if rest.starts_with("**/") => ("(?:.*/)?".into(), 3),
                '*' if rest.starts_with("**") => (".*".into(), 2),
                '*' => ("[^/]*".into(), 1),
                '{' => match rest[1..].split_once('}').map_or(rest, |(field, _)| field) {
                    field @ "temperature" => (r"(?<temperature>[0-9]*\.?[0-9]+)".into(), field.len() + 2),
                    field @ ("model" | "dataset" | "label") => (format!("(?<{field}>[^/]+?)"), field.len() + 2),
                    field => return Err(wrong(format!("has the unknown field {}", quoted(field)))),
                },
                other => (regex::escape(other.encode_utf8(&mut [0; 4])), other.len_utf8()),
            };
            regex.push_str(&piece);
            rest = &rest[length..];
        }
        Regex::new(&format!("{regex}$")).map(Self).map_err(|_| wrong("repeats a field, or is too long".into()))
    }

    /// The fields that the path gives, if it matches.
    pub fn read(&self, path: &Path) -> Option<RunFields> {
        let path = path.to_string_lossy();
        let parts = self.0.captures(&path)?;
        let field = |name: &str| parts.name(name).map(|part| part.as_str().to_owned());
        Some(RunFields {
            model: field("model"),
            dataset: field("dataset"),
            temperature: field("temperature")
                .and_then(|text| text.parse().ok())
                .filter(|value: &f64| value.is_finite()),
            label: field("label"),
            ..RunFields::default()
        })
    }
}
