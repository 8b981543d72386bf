//! The SQL shell.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::ValueEnum;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Editor};

use super::output::{Out, say, to_stdout};
use super::sql::Runner;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::model::tables;
use crate::present::text::Format;
use crate::sql::{analyses, functions, parse};

const HELP: &str = "\
.tables           list the tables and analyses
.schema [NAME]    show the columns of one table, or of all
.functions        list passk's functions
.format NAME      table, csv, json, jsonl, markdown or latex
.timer on|off     show how long each statement takes
.quit             leave, as Ctrl-D does
A statement ends with a semicolon. Tab completes a name, and Ctrl-C cancels a query.";

/// Runs a dot command. Returns whether to go on.
pub fn command(runner: &mut Runner<'_>, out: Out<'_>, line: &str) -> Result<bool> {
    let line = line.trim().trim_end_matches(';');
    match line.split_once(' ').map_or((line, ""), |(name, rest)| (name, rest.trim())) {
        (".quit" | ".exit", _) => return Ok(false),
        (".help", _) => writeln!(out, "{HELP}")?,
        (".tables", _) => runner.statements(out, "SHOW TABLES")?,
        (".functions", _) => runner.statements(out, "SHOW FUNCTIONS")?,
        (".schema", "") => {
            for name in tables::NAMES {
                let columns: Vec<&str> =
                    tables::table(name).schema.fields().iter().map(|field| field.name().as_str()).collect();
                writeln!(out, "{name}({})", columns.join(", "))?;
            }
        }
        (".schema", name) => runner.statements(out, &format!("DESCRIBE {name}"))?,
        (".format" | ".mode", name) => {
            let format = Format::from_str(name, true).ok().filter(|format| *format != Format::Parquet);
            runner.style.format =
                format.ok_or_else(|| Error::input("the formats are table, csv, json, jsonl, markdown and latex"))?;
        }
        (".timer" | ".timing", setting @ ("on" | "off")) => runner.timed = setting == "on",
        _ => return Err(Error::input(format!("there is no command {}", quoted(line))).fix("`.help` lists them")),
    }
    Ok(true)
}

/// The words that Tab offers.
struct Words(BTreeSet<String>);

impl Words {
    fn new(runner: &Runner<'_>) -> Self {
        let keywords = "select from where group order having limit join using distinct filter describe count";
        let commands = HELP.lines().filter_map(|line| line.split(' ').next().filter(|word| word.starts_with('.')));
        let names = tables::NAMES.into_iter().chain(analyses::public().map(|analysis| analysis.name));
        let mut words = Self(
            keywords
                .split(' ')
                .chain(commands)
                .chain(names)
                .chain(functions::public().map(|(about, _)| about.name))
                .map(String::from)
                .collect(),
        );
        tables::NAMES
            .into_iter()
            .chain(analyses::public().map(|analysis| analysis.name))
            .for_each(|table| words.learn(runner, table));
        words
    }

    fn learn(&mut self, runner: &Runner<'_>, table: &str) {
        self.0.insert(table.into());
        let columns = runner.session.records(&format!("DESCRIBE {table}"), &[]).unwrap_or_default();
        self.0.extend(
            columns
                .iter()
                .map(|column| column.text("column_name").to_owned())
                .filter(|name| !name.contains(char::is_control)),
        );
    }
}

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &rustyline::Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let before = line[..at].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        let start = if before == "." { 0 } else { before.len() };
        let typed = line[start..at].to_lowercase();
        Ok((start, self.0.iter().filter(|word| word.starts_with(&typed)).cloned().collect()))
    }
}

impl Validator for Words {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let ended = match parse::split(context.input()) {
            _ if context.input().trim_start().starts_with('.') => true,
            Ok((_, ended)) => ended,
            // A quote that is still open.
            Err(error) => error.kind() == ErrorKind::Limit,
        };
        Ok(if ended { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Words {}

impl rustyline::Helper for Words {}

pub fn run(mut runner: Runner<'_>) -> Result<()> {
    let failed = |error: ReadlineError| Error::new(ErrorKind::Io, error.to_string());
    let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor: Editor<Words, FileHistory> = Editor::with_config(config).map_err(failed)?;
    editor.set_helper(Some(Words::new(&runner)));
    let history: Option<PathBuf> = std::env::home_dir().map(|home| home.join(".passk_history"));
    // There is none the first time, and a home that cannot be written is no reason to stop.
    let _ = history.as_ref().map(|path| editor.load_history(path));
    say("End a statement with a semicolon. `.help` lists the commands, and Ctrl-D leaves.");
    runner.timed = true;
    loop {
        if let Some(words) = editor.helper_mut() {
            for name in runner.session.temporary_names() {
                if !words.0.contains(&name) {
                    words.learn(&runner, &name);
                }
            }
        }
        let text = match editor.readline("passk> ") {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(failed(error)),
        };
        let _ = history.as_ref().map(|path| editor.append_history(path));
        let (mut go_on, columns) = (true, terminal_size::terminal_size().map(|(width, _)| usize::from(width.0)));
        runner.results = 0;
        runner.style.window.iter_mut().zip(columns).for_each(|(window, columns)| window.columns = columns);
        let done = to_stdout(|out| match text.trim_start().starts_with('.') {
            true => command(&mut runner, out, &text).map(|more| go_on = more),
            false => runner.statements(out, &text),
        });
        done.unwrap_or_else(|error| say(format_args!("error: {error}")));
        if !go_on {
            return Ok(());
        }
    }
}
