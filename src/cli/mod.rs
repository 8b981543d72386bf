//! The command line: one file for each command, over the library.

mod audit;
mod check;
mod cluster;
mod compare;
mod completions;
mod demo;
mod edit;
mod export;
mod false_positives;
mod flips;
mod ingest;
mod leaderboard;
mod output;
mod reading;
mod report;
mod runs;
mod shell;
mod sql;
mod table;
mod upkeep;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use self::output::say;
use crate::error::{Error, Result};
use crate::present::text::Format;
use crate::store::{Store, StoreOptions};

/// An embedded, SQL-queryable store for LLM benchmark results
#[derive(Parser)]
#[command(
    name = "passk",
    bin_name = "passk",
    version,
    max_term_width = 110,
    after_help = "Examples:
  passk demo
  passk ingest results/
  passk leaderboard -k 1,10
  passk sql \"SELECT * FROM ranking_flips(1)\""
)]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// The store's folder, or an export to read [default: ./.passk]
    #[arg(long, global = true, env = "PASSK_STORE", hide_env_values = true, value_name = "DIR")]
    store: Option<PathBuf>,
    /// How to write results [default: table, or by the ending of -o]
    #[arg(long, global = true)]
    format: Option<Format>,
    /// The most threads to work on [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The memory that a query may use before it spills to disk, such as 2G
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    memory_limit: Option<u64>,
    /// Let S3 credentials come from this machine's role
    #[arg(long, global = true)]
    instance_credentials: bool,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Ingest(ingest::Ingest),
    Sql(sql::Sql),
    Runs(runs::Runs),
    Leaderboard(leaderboard::Leaderboard),
    Flips(flips::Flips),
    FalsePositives(false_positives::FalsePositives),
    Audit(audit::Audit),
    Compare(compare::Compare),
    Check(check::Check),
    Table(table::Table),
    Report(report::Report),
    Plot(report::Plot),
    Export(export::Export),
    Edit(edit::Edit),
    Remove(edit::Remove),
    Init(upkeep::Init),
    Verify(upkeep::Verify),
    Compact(upkeep::Compact),
    Cluster(cluster::Cluster),
    Completions(completions::Completions),
}

impl Global {
    fn store_path(&self) -> PathBuf {
        self.store.clone().unwrap_or(".passk".into())
    }

    fn open(&self) -> Result<Store> {
        self.open_at(&self.store_path())
    }

    fn open_at(&self, path: &std::path::Path) -> Result<Store> {
        let Self { threads, memory_limit, instance_credentials, .. } = *self;
        Store::open_with(path, &StoreOptions { threads: threads.map(usize::from), memory_limit, instance_credentials })
    }
}

pub fn size(text: &str) -> Result<u64, String> {
    let upper = text.trim().to_uppercase();
    let number = upper.trim_end_matches(['B', 'I']);
    let shift = ['K', 'M', 'G', 'T'].iter().position(|unit| number.ends_with(*unit)).map_or(0, |at| 10 * (at + 1));
    let number = number
        .trim_end_matches(['K', 'M', 'G', 'T'])
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite() && *number > 0.0);
    number.map(|number| (number * (1u64 << shift) as f64) as u64).ok_or("write a size such as 512M or 2G".into())
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE".into())
}

pub fn k(text: &str) -> Result<i64, String> {
    text.trim().parse().ok().filter(|&k| k >= 1).ok_or("k is a whole number of at least 1".into())
}

pub fn run(Cli { global, command }: Cli) -> Result<()> {
    match command {
        Command::Demo(command) => command.run(&global),
        Command::Ingest(command) => command.run(&global),
        Command::Sql(command) => command.run(&global),
        Command::Runs(command) => command.run(&global),
        Command::Leaderboard(command) => command.run(&global),
        Command::Flips(command) => command.run(&global),
        Command::FalsePositives(command) => command.run(&global),
        Command::Audit(command) => command.run(&global),
        Command::Compare(command) => command.run(&global),
        Command::Check(command) => command.run(&global),
        Command::Table(command) => command.run(&global),
        Command::Report(command) => command.run(&global),
        Command::Plot(command) => command.run(&global),
        Command::Export(command) => command.run(&global),
        Command::Edit(command) => command.run(&global),
        Command::Remove(command) => command.run(&global),
        Command::Init(command) => command.run(&global),
        Command::Verify(command) => command.run(&global),
        Command::Compact(command) => command.run(&global),
        Command::Cluster(command) => command.run(&global),
        Command::Completions(command) => command.run(),
    }
}

/// Runs the `passk` command and returns its exit status: 0, 1 for a failure, or 2 for wrong usage.
/// It is public only so that the binary can call it.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    // A third party's parser that panics on a damaged file is reported as that file's error.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|at| {
            !["parquet-", "arrow-", "calamine-", "zip-", "bytes-"].iter().any(|name| at.file().contains(name))
        }) {
            usual(panic);
        }
    }));
    let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(cli)));
    match ended.unwrap_or_else(|_| Err(Error::input("passk failed unexpectedly; the store is as it was"))) {
        Ok(()) => 0,
        Err(error) => {
            say(format_args!("error: {error}"));
            1
        }
    }
}
