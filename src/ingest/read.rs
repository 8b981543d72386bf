//! Reads result files into the stage. It knows no store.
//!
//! [`read`] finds a file's shape from its first bytes, asks each [`Format`] whether the file is its own, and has
//! that one read it. A reader says what the file knows of its runs ([`Claim`], [`Facts`]); which runs they are in
//! the end is the planner's business.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use serde::Serialize;

use super::formats::file::{Archive, ResultFile, Shape};
use super::formats::{self, table};
use super::stage::Stage;
use crate::decode::input::{self, Input};
use crate::decode::json::{Object, Parser};
use crate::error::{Error, ErrorKind, Result, Skip};
use crate::limits;
use crate::model::{Reported, Tags};
use crate::pool::{Pool, lock};

/// One harness's files.
pub trait Format: Sync {
    /// For `--from` and `runs.format`.
    fn name(&self) -> &'static str;

    /// Keys that show a file to be this format's even when it is too damaged to parse.
    fn marks(&self) -> &'static [&'static str];

    /// Whether the file is this harness's. That includes the summaries it writes, which `read` passes over.
    fn recognises(&self, file: &ResultFile<'_>) -> bool;

    /// Whether the format is so like a plain table that `--column` makes it one.
    fn yields_to_columns(&self) -> bool {
        false
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts>;
}

/// The options that decide what a file's bytes mean.
#[derive(Debug, Default)]
pub struct ReadOptions {
    pub format: Option<String>,
    pub columns: table::columns::Choices,
    pub encoding: Option<&'static Encoding>,
    pub samples: Option<i64>,
}

/// What all the files of one ingest share.
pub struct Context<'a> {
    pub stage: &'a Stage,
    pub pool: &'a Pool,
    pub options: &'a ReadOptions,
    pub paths: BTreeSet<PathBuf>,
}

/// What a file's content, or its harness's naming convention, says of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Claim {
    pub model: Option<String>,
    pub dataset: Option<String>,
    pub dataset_version: Option<String>,
    pub temperature: Option<f64>,
    pub label: Option<String>,
    pub tags: Tags,
}

// Readers give only finite temperatures.
impl Eq for Claim {}

impl Hash for Claim {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let temperature = self.temperature.map(|temperature| temperature.abs().to_bits());
        (&self.model, &self.dataset, &self.dataset_version, temperature, &self.label, &self.tags).hash(state);
    }
}

/// What holds for a whole file.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The run's folder, where a run is many files. The file's path below it is part of what the file means.
    pub folder: Option<PathBuf>,
    /// The path to guess a model from, where the harness's layout offers a better one than the file's.
    pub name: Option<PathBuf>,
    pub tags: Tags,
    pub reported: Vec<Reported>,
    pub warnings: Vec<String>,
    /// The file leaves out tasks that failed, so it needs the list of all.
    pub omits_failures: bool,
    /// Its plus verdicts are the extra tests alone.
    pub needs_base: bool,
    /// It tells base from plus itself, so `--dataset humaneval+` renames no suite.
    pub own_suites: bool,
}

/// A file that has been staged.
pub struct Staged {
    pub format: &'static str,
    pub sha256: String,
    pub bytes: u64,
    pub facts: Facts,
    pub pieces: Vec<(Claim, usize)>,
}

pub fn no_results(reason: impl Into<String>) -> Error {
    Error::skippable(Skip::InFolder, reason)
}

pub fn summary(what: &str) -> Error {
    Error::skippable(Skip::BesideResults, format!("{what}, with no per-sample verdicts of its own"))
}

/// Whether the name promises results, so that a file with none is a failure and not a stray.
pub fn named_like_results(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let tables = ["json", "jsonl", "ndjson", "csv", "tsv", "parquet", "xlsx", "eval"];
    !name.starts_with("._") && !name.starts_with("~$") && has_ending(path, &tables)
}

/// Stages one file. A panic in a third party's parser is that file's error.
pub fn read(path: &Path, named: bool, input: &Arc<Input>, context: &Context<'_>) -> Result<Staged> {
    let guarded = std::panic::AssertUnwindSafe(|| read_unguarded(path, named, input, context));
    std::panic::catch_unwind(guarded).unwrap_or_else(|_| Err(Error::input("the file is damaged: its reader gave up")))
}

pub fn read_unguarded(path: &Path, named: bool, source: &Arc<Input>, context: &Context<'_>) -> Result<Staged> {
    // A file that cannot be read at all matters only if it was meant to hold results.
    let unreadable = |error: Error| if named_like_results(path) { error } else { error.or_skip() };
    let encoding = context.options.encoding;
    let magic = source.bytes().and_then(|mut bytes| input::head(&mut bytes, 4)).map_err(unreadable)?;
    let (head, text);
    let (mut input, mut document) = (source.clone(), "");
    let shape = if magic == b"PAR1" || magic == b"PK\x03\x04" {
        if source.is_compressed()? {
            input = Input::spool(&mut source.bytes()?, context.stage, Arc::default())?;
        }
        if magic == b"PAR1" { Shape::Parquet } else { Shape::Zip(Archive::open(&input).map_err(unreadable)?.names()?) }
    } else {
        head = input::head(&mut input.text(encoding)?, 1 << 16).map_err(unreadable)?;
        let damaged = |error: Error| match formats::is_marked(&head) || error.kind() == ErrorKind::Limit {
            true => error,
            false if head.len() < 1 << 16 && !named_like_json_results(path) => error.or_skip(),
            false => unreadable(error),
        };
        match head.trim_ascii_start() {
            [] if head.len() < 1 << 16 => return Err(unreadable(Error::input("the file is empty").fix(RERUN))),
            start if start.starts_with(b"version https://git-lfs") => {
                let stub = Error::input("this is a Git LFS pointer, not the file itself");
                return Err(unreadable(stub.fix("fetch the real file with `git lfs pull`")));
            }
            start if starts_like_json(start) || (has_ending(path, &["json", "jsonl"]) && formats::is_marked(start)) => {
                let (end, more) = input::first_line(input.text(encoding)?).map_err(damaged)?;
                if end > limits::LINE_BYTES && has_ending(path, &["jsonl", "ndjson"]) {
                    return Err(limits::long_line().at_line(1));
                }
                let line = input::head(&mut input.text(encoding)?, if more { end as u64 } else { 0 })?;
                let lines = is_object(line.trim_ascii_start());
                text = if lines {
                    line
                } else {
                    drop(line);
                    input.document(encoding).map_err(damaged)?
                };
                document = input::utf8(&text, 1).map_err(damaged)?;
                if lines {
                    let mut first = Object::default();
                    Parser::new(document).object(&mut first)?;
                    Shape::Lines(first)
                } else {
                    Shape::of_document(document).map_err(damaged)?
                }
            }
            start
                if start.iter().take(8).any(|&byte| byte == 0)
                    && has_ending(path, &["csv", "tsv", "jsonl", "json"]) =>
            {
                return Err(unreadable(input::not_utf8()));
            }
            _ if has_ending(path, &["parquet", "eval", "xlsx"]) && head.contains(&0) => {
                return Err(unreadable(
                    Error::input("the file is damaged: it does not begin as its name says").fix(RERUN),
                ));
            }
            _ => Shape::Text(&head),
        }
    };
    let file = ResultFile { path, named, shape, input, context, document, claims: Default::default() };
    let format = formats::choose(&file)?;
    let facts = format.read(&file)?;
    let pieces: Vec<(Claim, usize)> = lock(&file.claims).drain(..).collect();
    let staged = context.stage.pieces();
    if facts.folder.is_none() && !facts.omits_failures && pieces.iter().all(|(_, piece)| staged[*piece].rows.is_empty())
    {
        return Err(Error::input("the file has no rows of results").fix(RERUN));
    }
    drop(staged);
    Ok(Staged { format: format.name(), sha256: source.sha256()?, bytes: source.size, facts, pieces })
}

pub const RERUN: &str = "the job that wrote it may have failed; run it again, or remove the file";

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .split('.')
        .skip(1)
        .any(|ending| endings.contains(&ending))
}

/// Broken JSON called `tsconfig.json` is none of our business; called `results.json`, it is.
pub fn named_like_json_results(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    has_ending(path, &["jsonl"]) || ["result", "report", "eval", "sample"].iter().any(|word| name.contains(word))
}

/// `[draft] Weekly scores` is the title of a table.
pub fn starts_like_json(start: &[u8]) -> bool {
    match start.split_first() {
        Some((b'[', rest)) => matches!(rest.trim_ascii_start().first(), None | Some(b'{' | b'[' | b']' | b'"')),
        Some((b'{', _)) | None => true,
        _ => false,
    }
}

pub fn is_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && Parser::new(&String::from_utf8_lossy(line)).value().is_ok()
}
