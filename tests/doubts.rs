//! A doubt is told once, stays with its run, shows wherever the run does, and goes when it is settled.

use serde_json::json;

use crate::support::{Lab, has};

const POOLED: &str = "task_id,llm,passed\na,x,1\nb,x,1\na,y,0\nb,y,1\n";
const NOTE: &str = "doubtful reading";

fn doubted() -> Lab {
    let lab = Lab::with("model,task_id,passed\nsure,a,1\nsure,b,0\n");
    lab.write("pooled.csv", POOLED);
    assert_eq!(lab.ok("ingest pooled.csv").err.matches(NOTE).count(), 1);
    lab
}

#[test]
fn every_table_chart_and_gate_that_uses_the_run_says_so() {
    let lab = doubted();
    lab.write("spec.toml", "rows = ['model']\ncolumns = [{ name = 'p', k = 1 }]");
    let commands = [
        "leaderboard",
        "leaderboard --format markdown",
        "runs",
        "table spec.toml",
        "check pooled --min 0",
        "compare sure pooled",
        "plot leaderboard -o -",
        "report -o -",
    ];
    for command in commands {
        has(&lab.ok(command).out, &[NOTE]);
    }
    for command in ["leaderboard --format json", "check pooled --min 0 --format json", "sql {SELECT avg(c) FROM tasks}"]
    {
        has(&lab.ok(command).err, &[NOTE]);
    }
    for command in ["leaderboard --format latex", "table spec.toml --format latex"] {
        assert!(lab.ok(command).out.lines().any(|line| line.contains(NOTE) && !line.starts_with('%')), "{command}");
    }

    let others = [
        "check sure --min 0",
        "leaderboard --where model='sure'",
        "sql {SELECT c FROM tasks WHERE model = 'sure'}",
        "audit",
    ];
    for ran in others.map(|command| lab.ok(command)) {
        assert!(!(ran.out + &ran.err).contains(NOTE));
    }
}

#[test]
fn a_doubt_is_told_once_and_travels_with_an_export() {
    let lab = doubted();
    assert!(!lab.ok("ingest pooled.csv").err.contains(NOTE));
    lab.ok("export out --no-paths");
    lab.ok("ingest out --store other");
    has(&lab.ok("audit --store other").out, &["doubtful_reading", "`llm`"]);
}

#[test]
fn accepting_a_column_takes_its_doubt_off_a_stored_run() {
    let lab = doubted();
    lab.ok("ingest pooled.csv --accept other");
    assert_eq!(lab.doubts().len(), 1);
    lab.ok("ingest pooled.csv --accept llm --dry-run");
    assert_eq!(lab.doubts().len(), 1);
    lab.ok("ingest pooled.csv --accept LLM");
    assert_eq!(lab.doubts().len(), 0);
}

#[test]
fn replacing_removes_a_doubted_run_only_if_its_file_is_read_otherwise() {
    let lab = doubted();
    lab.ok("ingest pooled.csv --replace --model copy");
    lab.expect("SELECT model FROM runs ORDER BY 1", json!([["copy"], ["pooled"], ["sure"]]));
    has(&lab.ok("ingest pooled.csv --replace --column model=llm").err, &["pooled@default: removed"]);
    lab.expect("SELECT model FROM runs ORDER BY 1", json!([["sure"], ["x"], ["y"]]));
    lab.ok("verify");
}

#[test]
fn strict_refuses_and_stores_nothing() {
    let lab = Lab::new();
    lab.write("pooled.csv", POOLED);
    lab.write("fine.csv", "task_id,passed\na,1\n");
    lab.refuses("ingest fine.csv pooled.csv --strict", &["pooled.csv", "`--column model=llm`", "`--accept llm`"]);
    assert!(!lab.path(".passk").exists());
}

#[test]
fn a_file_that_grows_is_judged_whole_again() {
    let lab = Lab::new();
    lab.write("in.csv", "task_id,score\na,0.9\n");
    lab.ok("ingest in.csv");
    assert_eq!(lab.doubts().len(), 1);
    lab.write("in.csv", "task_id,score\na,0.9\nb,1\nc,1\nd,0.5\n");
    lab.ok("ingest in.csv");
    assert_eq!((lab.doubts().len(), lab.totals().as_str()), (0, "4/4/2"));
}

#[test]
fn inspect_runs_whose_ids_stand_for_other_questions_can_be_matched_by_question() {
    let lab = Lab::new();
    for (model, questions) in [("a", ["one", "two"]), ("b", ["two", "one"]), ("c", ["one", "two"])] {
        let sample = |at: usize| json!({"id": at + 1, "epoch": 1, "input": questions[at], "scores": {"match": {"value": questions[at] == "one"}}});
        let log = json!({"version": 2, "status": "success", "eval": {"task": "t", "model": model}, "samples": [sample(0), sample(1)]});
        lab.json(&format!("in/{model}.json"), log);
    }
    lab.ok("ingest in/a.json in/c.json --strict");
    has(&lab.ok("ingest in/b.json").err, &["shuffle", "`--column prompt=input`"]);
    lab.reads("in --replace --column prompt=input", "2/2/1 2/2/1 2/2/1");
    lab.expect("SELECT sum(wins + losses) FROM comparisons(1)", json!([[0]]));
    assert_eq!(lab.doubts().len(), 0);
}
