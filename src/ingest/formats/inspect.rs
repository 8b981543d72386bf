//! Inspect AI logs: one JSON object, or a zip with a member for each sample. Epochs are samples and scorers are suites.

use indexmap::{IndexMap, IndexSet};

use super::prelude::*;
use crate::decode::archive::Archive;
use crate::decode::text::utf8;

/// The reader of Inspect AI.
pub struct Inspect;

impl Format for Inspect {
    fn name(&self) -> &'static str {
        "inspect"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["task_attribs"]
    }

    fn recognises(&self, file: &ResultFile<'_>) -> bool {
        match &file.shape {
            Shape::Zip(names) => names.iter().any(|name| HEADERS.contains(&name.as_str())),
            Shape::Object(log) => log.has("version") && log.get("eval").members().has_all(&["task", "model"]),
            _ => false,
        }
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts> {
        if let Shape::Zip(names) = file.shape {
            return read_archive(file, names);
        }
        let log = file.need_object()?;
        let mut attempts = Attempts::new();
        for sample in log.get("samples").items() {
            file.at(sample, || keep(&mut attempts, sample))?;
        }
        write(file, log, &attempts)
    }
}

fn read_archive(file: &ResultFile<'_>, names: &[String]) -> Result<Facts> {
    let mut archive = Archive::open(&file.input)?;
    let mut attempts = Attempts::new();
    for (at, name) in names.iter().enumerate() {
        if name.starts_with("samples/") && name.ends_with(".json") {
            read_member(&archive.read(at)?, name, |sample| keep(&mut attempts, sample))?;
        }
    }

    let header = HEADERS.iter().find_map(|header| names.iter().rposition(|name| name == header));
    let header = header.ok_or_else(|| Error::input("the log has no header"))?;
    read_member(&archive.read(header)?, &names[header], |log| write(file, &log.object()?, &attempts))
}

fn read_member<T>(bytes: &[u8], name: &str, read: impl FnOnce(Json<'_>) -> Result<T>) -> Result<T> {
    utf8(bytes, 1).and_then(Json::parse).and_then(read).map_err(|error| error.within(quoted(name)))
}

/// A log that is still running, or was killed, has only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];

/// Attempts by task and epoch.
type Attempts = IndexMap<(String, i64), Attempt>;

/// A sample that was queued again appears twice, and the last counts.
fn keep(attempts: &mut Attempts, sample: Json<'_>) -> Result<()> {
    let attempt = Attempt::read(sample)?;
    attempts.insert((attempt.id.clone(), attempt.epoch), attempt);
    Ok(())
}

/// What becomes a suite: a scorer, or one key of a scorer whose value is a dictionary.
#[derive(Eq, Hash, PartialEq)]
struct Grader {
    scorer: String,
    key: Option<String>,
}

/// One epoch of one task.
struct Attempt {
    id: String,
    epoch: i64,
    scores: Vec<(Grader, Outcome<'static>)>,
    error: Option<String>,
    attributes: Tags,
    sample: Sample<'static>,
}

fn scores(by_scorer: Object<'_>) -> Vec<(Grader, Outcome<'static>)> {
    let mut scores = Vec::new();
    for (scorer, score) in by_scorer.entries {
        let score = score.members();
        let value = score.get("value");
        let values = match value.object() {
            Ok(keyed) => keyed.entries.into_iter().map(|(key, value)| (Some(key.into_owned()), value)).collect(),
            Err(_) => vec![(None, value)],
        };
        for (key, value) in values.into_iter().filter(|(_, value)| !value.is_list()) {
            let outcome = Outcome {
                raw_status: value.name().map(Into::into),
                answer: score.get("answer").name().map(Into::into),
                message: score.get("explanation").name().map(Into::into),
                ..number(value).map_or(Outcome::new(Status::Error, None), Outcome::scored)
            };
            scores.push((Grader { scorer: scorer.to_string(), key }, outcome));
        }
    }
    scores
}

impl Attempt {
    fn read(sample: Json<'_>) -> Result<Self> {
        let sample = sample.object()?;
        let usage = sample.get("model_usage").members();
        let used = |key: &'static str| usage.entries.iter().map(move |(_, usage)| usage.get(key));
        let output = sample.get("output").members();
        let error = sample.get("error");
        let reply = || output.get("choices").first().get("message").get("content").name();
        let short = |value: &Json<'_>| !value.is_list() && !value.is_object() && value.raw().len() <= 100;
        let metadata = sample.get("metadata").members().entries.into_iter().filter(|(_, value)| short(value));

        Ok(Self {
            id: sample.need("id", Json::name)?,
            epoch: sample.need("epoch", Json::count)?,
            scores: scores(sample.get("scores").members()),
            error: error.get("message").name().or(error.name()),
            attributes: metadata.filter_map(|(key, value)| Some((key.into_owned(), value.name()?))).collect(),
            sample: Sample {
                code: output.get("completion").name().or_else(reply).map(Into::into),
                input_tokens: total(used("input_tokens").map(Json::count)),
                output_tokens: total(used("output_tokens").map(Json::count)),
                cost_usd: total(used("total_cost").map(Json::number)),
                seconds: sample.get("total_time").number(),
                extra: Vec::new(),
            },
        })
    }
}

/// A score's value as Inspect reads it. NaN and null are unscored.
fn number(value: Json<'_>) -> Option<f64> {
    let Some(text) = value.string() else { return value.boolean().map(f64::from).or(value.number()) };
    Some(match &*text {
        "C" => 1.0,
        "P" => 0.5,
        word if word.eq_ignore_ascii_case("yes") || word.eq_ignore_ascii_case("true") => 1.0,
        other => other.parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(0.0),
    })
}

/// Each grader of a log, and its suite's name.
type Suites<'a> = IndexMap<&'a Grader, String>;

/// The only grader is base. Several take the shortest names that tell them apart.
fn suites(attempts: &Attempts) -> Suites<'_> {
    let graders: IndexSet<&Grader> =
        attempts.values().flat_map(|attempt| &attempt.scores).map(|(grader, _)| grader).collect();
    let name = |Grader { scorer, key }: &Grader| match key {
        _ if graders.len() == 1 => BASE.to_owned(),
        Some(key) if graders.iter().all(|other| other.scorer == *scorer) => key.clone(),
        Some(key) => format!("{scorer}.{key}"),
        None => scorer.clone(),
    };
    graders.iter().map(|&grader| (grader, name(grader))).collect()
}

fn run_fields(log: &Object<'_>, eval: &Object<'_>) -> RunFields {
    let settings = [log.get("plan").get("config"), eval.get("model_generate_config")];
    RunFields {
        model: eval.get("model").name(),
        dataset: eval.get("task").name().and_then(|task| task.rsplit('/').next().map(str::to_lowercase)),
        dataset_version: eval.get("task_version").name().filter(|version| version != "0"),
        temperature: settings.into_iter().find_map(|config| temperature(config.get("temperature").raw())),
        ..RunFields::default()
    }
}

/// A grader that gave the attempt no score gives it an error.
fn write_attempt(out: &mut StageWriter<'_>, attempt: &Attempt, suites: &Suites<'_>) -> Result<()> {
    let key = Key::Number((attempt.epoch - 1).max(0) as u64);
    out.task(&attempt.id)?;
    out.describe(&attempt.attributes)?;
    out.sample(key, &attempt.sample)?;

    let unscored = Outcome { message: attempt.error.as_deref().map(Into::into), ..Outcome::new(Status::Error, None) };
    if suites.is_empty() {
        return out.verdict(BASE_ID, key, &unscored, &Sample::UNKNOWN);
    }
    for (&grader, name) in suites {
        let outcome = attempt.scores.iter().find(|(own, _)| own == grader).map_or(&unscored, |(_, outcome)| outcome);
        let suite = out.suite(name)?;
        out.verdict(suite, key, outcome, &Sample::UNKNOWN)?;
    }
    Ok(())
}

/// The scores that the log's header states.
fn stated_scores(log: &Object<'_>, suites: &Suites<'_>) -> Vec<Reported> {
    let mut stated: Vec<Reported> = Vec::new();
    for entry in log.get("results").get("scores").items() {
        let is_its_grader = |grader: &Grader| {
            entry.get("scorer").name().as_ref() == Some(&grader.scorer)
                && (grader.key.is_none() || grader.key == entry.get("name").name())
        };
        let suite = suites.iter().find(|(grader, _)| is_its_grader(grader)).map(|(_, suite)| suite);
        let reducer = entry.get("reducer").name().unwrap_or("mean".into());
        let k = if reducer == "mean" { Some(1) } else { reducer.strip_prefix("pass_at_").and_then(|k| k.parse().ok()) };
        let score =
            ["accuracy", "mean"].into_iter().find_map(|metric| entry.get("metrics").get(metric).get("value").number());
        let (Some(suite), Some(k), Some(score)) = (suite, k, score) else { continue };

        // With partial credit the mean is not pass@1, so a stated pass@1 is the better figure.
        if reducer != "mean" {
            stated.retain(|other| other.suite != *suite || other.k != k);
        }
        stated.push(Reported::new(suite, k, score));
    }
    stated
}

fn write(file: &ResultFile<'_>, log: &Object<'_>, attempts: &Attempts) -> Result<Facts> {
    if attempts.is_empty() {
        return Err(no_results("an Inspect log with no samples, whatever score its header reports")
            .with_hint("run the evaluation with samples logged"));
    }
    let suites = suites(attempts);
    if suites.is_empty() && attempts.values().any(|attempt| attempt.error.is_none()) {
        return Err(no_results("an Inspect log whose samples have no verdict: they were never graded")
            .with_hint("run `inspect score` on it"));
    }

    let eval = log.get("eval").object()?;
    file.write(run_fields(log, &eval), |out| {
        attempts.values().try_for_each(|attempt| write_attempt(out, attempt, &suites))
    })?;

    let tags = known([("inspect_ai", eval.get("packages").get("inspect_ai")), ("task_args", eval.get("task_args"))]);
    let mut facts = Facts { tags, reported: stated_scores(log, &suites), ..Facts::default() };
    if suites.len() == 1 {
        facts.tags.extend(suites.keys().map(|only| ("scorer".into(), only.scorer.clone())));
    }
    let status = log.get("status").name().unwrap_or("started".into());
    if status != "success" {
        facts.warnings.push(format!(
            "the log's status is {}, so it may lack samples; `--tasks` counts missing tasks",
            quoted(&status)
        ));
    }
    Ok(facts)
}
