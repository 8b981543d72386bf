use std::io::Write;

use clap::Args;

use super::Global;
use super::flips::Flips;
use super::leaderboard::Leaderboard;
use super::output::{Output, tell};
use super::reading::Slice;
use crate::error::{Error, Result};
use crate::ingest::options::{IngestOptions, IngestReport};
use crate::ingest::walk::{Entry, Found};

/// Do the whole job on synthetic examples, and leave a store to explore
#[derive(Args)]
#[command(after_help = "Examples:
  passk demo
  passk demo --store /tmp/try")]
pub struct Demo {}

macro_rules! example {
    ($dataset:literal, $model:literal, $temperature:literal) => {
        example!(concat!(
            "data/examples/",
            $dataset,
            "/",
            $model,
            "_vllm_temp_",
            $temperature,
            "-synthetic_eval_results.json.gz"
        ))
    };
    ($path:expr) => {
        ($path, include_bytes!(concat!("../../", $path)))
    };
}

macro_rules! examples {
    ($($model:literal),*) => {
        &[$(example!("humaneval", $model, "0.0"), example!("humaneval", $model, "0.2"), example!("humaneval", $model, "0.8"), example!("mbpp", $model, "0.0"),)*]
    };
}

/// What data/generate.py writes.
const EXAMPLES: &[(&str, &[u8])] = examples!("heron-34b", "magpie-13b", "plover-13b", "finch-7b", "wren-1b");

const QUERIES: [(&str, &str); 3] = [
    (
        "pass@k in SQL. Greedy runs have one sample, so their pass@10 is NULL, not a guess.",
        "SELECT temperature, mean_pass_at_k(n, c, 1) AS pass_1, mean_pass_at_k(n, c, 10) AS pass_10
FROM tasks WHERE model = 'finch-7b' AND dataset = 'humaneval' AND suite = 'plus'
GROUP BY temperature ORDER BY temperature",
    ),
    (
        "False positives: samples that the weak tests passed wrongly.",
        "SELECT model, accepted, false_positives, share_of_accepted
FROM false_positives WHERE temperature = 0.8 ORDER BY share_of_accepted DESC",
    ),
    (
        "Some of them, with the input that catches each.",
        "SELECT task_id, failed_tests[1] AS failing_input, code
FROM false_positive_samples WHERE run = 'magpie-13b@mbpp:t0:synthetic' ORDER BY task_id LIMIT 3",
    ),
];

impl Demo {
    pub fn run(self, global: &Global) -> Result<()> {
        // Not the default store, where invented runs would end up among real ones.
        let global = &Global { store: global.store.clone().or(Some("passk-demo".into())), ..global.clone() };
        let (store, shown) = (global.open()?, global.store_path().display().to_string());
        let others = "SELECT run FROM runs WHERE dataset_version IS DISTINCT FROM 'synthetic' LIMIT 1";
        if !store.sql(others)?.records()?.is_empty() {
            return Err(Error::input("the store has real runs, and the demo's are invented")
                .fix("choose a new folder with `--store`")
                .in_file(&shown));
        }
        let mut found = Found::default();
        for (path, bytes) in EXAMPLES {
            let mut file = tempfile::tempfile()?;
            file.write_all(bytes)?;
            found.files.push(Entry::placeless(path, path, Some(file)));
        }
        let report = store.ingest_found(found, &IngestOptions::default(), IngestReport::default())?;
        tell("These examples are synthetic: EvalPlus files with invented models, tasks and verdicts.")?;
        tell(format_args!("\n$ passk ingest data/examples\n{}", super::ingest::summary(&report, false)))?;
        let (filter, output) = ("temperature = 0.8", Output::default);
        tell(format_args!(
            "\n# A leaderboard with error bars: leaderboard(k) in SQL.\n$ passk leaderboard -k 1,10 --where \"{filter}\""
        ))?;
        Leaderboard { k: vec![1, 10], slice: Slice::filtered(filter), output: output() }.run(global)?;
        tell(format_args!(
            "\n# Who changes places under the stricter tests: ranking_flips(k) in SQL.\n$ passk flips --where \"{filter}\""
        ))?;
        Flips { k: vec![1], from: None, to: None, to_k: None, slice: Slice::filtered(filter), output: output() }
            .run(global)?;
        for (purpose, query) in QUERIES {
            tell(format_args!("\n# {purpose}\n$ passk sql \"{query}\""))?;
            output().rows(global, &mut store.sql(query)?)?;
        }
        tell(format_args!(
            "\nThe store is in {shown}. Try:\n  passk --store {shown} sql\n  passk --store {shown} table evalplus\n  passk --store {shown} report -o report.html"
        ))
    }
}
