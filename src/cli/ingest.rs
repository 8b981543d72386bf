use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use clap::Args;
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{Output, say, warn};
use super::{Global, pair};
use crate::error::{Error, Result, counted};
use crate::ingest::formats::format_names;
use crate::ingest::options::{IngestAction, IngestOptions, IngestReport, IngestedRun, Merge};
use crate::present::text::grid::Grid;
use crate::present::text::stream::write_rows;

/// Read result files into the store, all or none
#[derive(Args)]
#[command(after_help = "Examples:
  passk ingest results/
  passk ingest samples.jsonl_results.jsonl --model my-model --temperature 0.8
  passk ingest runs/ --pattern '{model}/temp{temperature}_*.json' --dry-run
  passk ingest scores.csv --column task_id=problem --column passed=ok")]
pub struct Ingest {
    /// Files, folders, an export to restore, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The format, instead of finding it from the content
    #[arg(long, value_name = "FORMAT", value_parser = format)]
    from: Option<String>,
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
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    tag: Vec<(String, String)>,
    /// Take {model}, {dataset}, {temperature} and {label} from the end of each path; * and ** match anything
    #[arg(long)]
    pattern: Option<String>,
    /// Your table's own name for a field; nothing after = leaves the field unread
    #[arg(long, value_name = "FIELD=NAME", value_parser = pair)]
    column: Vec<(String, String)>,
    /// The dataset's task ids, one a line
    #[arg(long, value_name = "FILE")]
    tasks: Option<PathBuf>,
    /// The samples behind each fraction or count of passes, where the table does not say
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    samples: Option<u32>,
    /// The encoding of files that are not Unicode, such as windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// Take the files as further samples of one run
    #[arg(long, conflicts_with = "replace")]
    append: bool,
    /// Drop a stored run with the same fields
    #[arg(long)]
    replace: bool,
    /// Store nothing; list every decision and every refusal
    #[arg(long)]
    dry_run: bool,
}

/// A format's name, however it is punctuated.
fn format(text: &str) -> Result<String, String> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let typed = if ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "generic"].contains(&&*plain(text)) {
        "table".into()
    } else {
        plain(text)
    };
    let found = format_names().find(|name| plain(name) == typed).map(String::from);
    found.ok_or_else(|| format!("the formats are {}", format_names().collect::<Vec<_>>().join(", ")))
}

/// Shows a bar on a terminal while `work` runs, once it has taken long enough to need one.
pub fn with_progress<T>(options: &IngestOptions, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{msg:8} {wide_bar} {bytes}/{total_bytes} {elapsed}");
            let bar = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            while done.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let [read, total] = options.progress.each_ref().map(|bytes| bytes.load(Ordering::Relaxed));
                bar.set_length(total.max(read));
                bar.set_position(read);
                bar.set_message(if read >= total && total > 0 { "storing" } else { "reading" });
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work()
    })
}

impl Ingest {
    pub fn run(self, global: &Global) -> Result<()> {
        let options = IngestOptions {
            format: self.from,
            model: self.model,
            dataset: self.dataset,
            temperature: self.temperature,
            label: self.label,
            tags: self.tag.into_iter().collect(),
            pattern: self.pattern,
            columns: self.column,
            tasks: self.tasks,
            samples: self.samples,
            encoding: self.encoding,
            merge: [(self.append, Merge::Append), (self.replace, Merge::Replace)]
                .into_iter()
                .find(|asked| asked.0)
                .unwrap_or_default()
                .1,
            dry_run: self.dry_run,
            progress: Default::default(),
        };
        let store = global.open()?;
        let report = with_progress(&options, || store.ingest(&self.paths, &options))?;
        show(global, &report, self.dry_run)?;
        report.refused.iter().for_each(|error| say(format_args!("refused: {error}")));
        let named: HashSet<_> = report.refused.iter().filter_map(Error::file).collect();
        let others = refused_files(&report).into_iter().filter(|file| !named.contains(file.as_path()));
        others.for_each(|file| say(format_args!("refused with its run: {}", file.display())));
        say(summary(&report, self.dry_run));
        if report.refused.is_empty() {
            Ok(())
        } else {
            Err(Error::input(format!("this ingest would fail, with {}", counted(report.refused.len(), "refusal"))))
        }
    }
}

fn show(global: &Global, report: &IngestReport, in_full: bool) -> Result<()> {
    let (output, runs) = (Output::default(), &report.runs);
    let style = output.style(global);
    if !style.format.is_for_people() {
        let rows = batch(runs)?;
        output.write(|out| write_rows(out, style, rows.schema(), &mut [Ok(rows)].into_iter()))?;
    } else if !runs.is_empty() {
        let mut grid = Grid::new(&["", "run", ">tasks", ">samples", "format", "from"]);
        for run in runs {
            let size =
                run.size.map_or(Default::default(), |(tasks, samples)| [tasks, samples].map(|count| count.to_string()));
            let more = if run.files.len() > 1 { format!(" and {} more", run.files.len() - 1) } else { String::new() };
            let from = run.files.first().map(|file| format!("{}{more}", file.display())).unwrap_or_default();
            let [tasks, samples] = size;
            grid.push([run.action.name().into(), run.run.clone(), tasks, samples, run.format.clone(), from]);
        }
        output.grids(style, &[grid.without_empty_columns()])?;
    }
    let mut reasons: IndexMap<&str, Vec<&PathBuf>> = IndexMap::new();
    report.skipped.iter().for_each(|(path, reason)| reasons.entry(reason).or_default().push(path));
    for (reason, paths) in reasons {
        let listed = if in_full || paths.len() <= 3 { paths.len() } else { 2 };
        paths[..listed].iter().for_each(|path| say(format_args!("skipped {}: {reason}", path.display())));
        if listed < paths.len() {
            say(format_args!("skipped {} more like these; `--dry-run` lists them", paths.len() - listed));
        }
    }
    warn(report.warnings.clone());
    Ok(())
}

/// The files that are neither in a run nor skipped. One refusal can stand for a whole folder of them.
fn refused_files(report: &IngestReport) -> Vec<&PathBuf> {
    let placed: HashSet<&PathBuf> =
        report.runs.iter().flat_map(|run| &run.files).chain(report.skipped.iter().map(|(path, _)| path)).collect();
    report.files.iter().filter(|file| !placed.contains(file)).collect()
}

pub fn summary(report: &IngestReport, dry_run: bool) -> String {
    let files: HashSet<&PathBuf> = report.runs.iter().flat_map(|run| &run.files).collect();
    let mut parts = vec![format!("{} read into {}", counted(files.len(), "file"), counted(report.runs.len(), "run"))];
    let unchanged = report.runs.iter().filter(|run| run.action == IngestAction::Unchanged).count();
    let counts = [
        (unchanged, "already stored and unchanged"),
        (report.skipped.len(), "skipped"),
        (refused_files(report).len(), "refused"),
    ];
    parts.extend(counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
    parts.join(", ") + if dry_run { "; a dry run, so nothing was stored" } else { "" }
}

fn batch(runs: &[IngestedRun]) -> Result<RecordBatch> {
    let text =
        |get: fn(&IngestedRun) -> Option<&str>| Arc::new(runs.iter().map(get).collect::<StringArray>()) as ArrayRef;
    let count =
        |get: fn(&IngestedRun) -> Option<i64>| Arc::new(runs.iter().map(get).collect::<Int64Array>()) as ArrayRef;
    Ok(RecordBatch::try_from_iter([
        ("action", text(|run| Some(run.action.name()))),
        ("run", text(|run| Some(&run.run))),
        ("model", text(|run| Some(&run.identity.model))),
        ("dataset", text(|run| Some(&run.identity.dataset))),
        ("temperature", Arc::new(runs.iter().map(|run| run.identity.temperature).collect::<Float64Array>())),
        ("label", text(|run| run.identity.label.as_deref())),
        ("format", text(|run| Some(&run.format))),
        ("tasks", count(|run| Some(run.size?.0))),
        ("samples", count(|run| Some(run.size?.1))),
        ("files", count(|run| Some(run.files.len() as i64))),
    ])?)
}
