//! Inspect AI logs: one JSON object, or a zip with a member for each sample. Epochs are samples and scorers are suites.

use indexmap::{IndexMap, IndexSet};

use super::prelude::*;
use crate::decode::input::utf8;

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
        // A sample that was queued again appears twice, and the last counts.
        let mut samples = IndexMap::new();
        let mut keep = |sample: Json<'_>| {
            Attempt::read(sample).map(|attempt| drop(samples.insert((attempt.id.clone(), attempt.epoch), attempt)))
        };
        let Shape::Zip(names) = &file.shape else {
            let log = file.need_object()?;
            log.get("samples").items().try_for_each(|sample| file.at(sample, || keep(sample)))?;
            return write(file, log, samples.into_values().collect());
        };
        let mut archive = file.zip()?;
        let mut member = |at: usize, read: &mut dyn FnMut(Json<'_>) -> Result<()>| {
            let bytes = archive.read(at)?;
            utf8(&bytes, 1).and_then(Json::parse).and_then(read).map_err(|error| error.within(quoted(&names[at])))
        };
        for at in (0..names.len()).filter(|&at| names[at].starts_with("samples/") && names[at].ends_with(".json")) {
            member(at, &mut keep)?;
        }
        let header = HEADERS.iter().find_map(|header| names.iter().rposition(|name| name == header));
        let mut facts = Facts::default();
        member(header.ok_or_else(|| Error::input("the log has no header"))?, &mut |log| {
            facts = write(file, &log.object()?, samples.drain(..).map(|(_, attempt)| attempt).collect())?;
            Ok(())
        })?;
        Ok(facts)
    }
}

/// A log that is still running, or was killed, has only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];

/// One epoch of one task.
struct Attempt {
    id: String,
    epoch: i64,
    /// Each scorer's name, the key within it if its value is a dictionary, and the verdict.
    scores: Vec<(String, Option<String>, Outcome<'static>)>,
    error: Option<String>,
    attributes: Tags,
    sample: Sample<'static>,
}

impl Attempt {
    fn read(sample: Json<'_>) -> Result<Self> {
        let sample = sample.object()?;
        let mut scores = Vec::new();
        for (scorer, score) in sample.get("scores").members().0 {
            let score = score.members();
            let value = score.get("value");
            let keyed = value.members().0.into_iter().map(|(key, value)| (Some(key.into_owned()), value));
            for (key, value) in
                keyed.chain((!value.is_object()).then_some((None, value))).filter(|(_, value)| !value.is_list())
            {
                let outcome = Outcome {
                    raw_status: value.name().map(Into::into),
                    answer: score.get("answer").name().map(Into::into),
                    message: score.get("explanation").name().map(Into::into),
                    ..number(value).map_or(Outcome::new(Status::Error, None), Outcome::scored)
                };
                scores.push((scorer.to_string(), key, outcome));
            }
        }
        let usage = sample.get("model_usage").members();
        let used = |key: &'static str| usage.0.iter().map(move |(_, usage)| usage.get(key));
        let (output, error) = (sample.get("output").members(), sample.get("error"));
        let reply = || output.get("choices").first().get("message").get("content").name();
        let short = |value: &Json<'_>| !value.is_list() && !value.is_object() && value.raw().len() <= 100;
        let metadata = sample.get("metadata").members().0.into_iter().filter(|(_, value)| short(value));
        Ok(Self {
            id: sample.need("id", Json::name)?,
            epoch: sample.need("epoch", Json::count)?,
            scores,
            error: error.get("message").name().or(error.name()),
            attributes: metadata.filter_map(|(key, value)| Some((key.into_owned(), value.name()?))).collect(),
            sample: Sample {
                code: output.get("completion").name().or_else(reply).map(Into::into),
                input_tokens: total(used("input_tokens").map(Json::count)),
                output_tokens: total(used("output_tokens").map(Json::count)),
                cost_usd: total(used("total_cost").map(Json::number)),
                seconds: sample.get("total_time").number(),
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

fn write(file: &ResultFile<'_>, log: &Object<'_>, attempts: Vec<Attempt>) -> Result<Facts> {
    if attempts.is_empty() {
        return Err(no_results("an Inspect log with no samples, whatever score its header reports")
            .fix("run the evaluation with samples logged"));
    }
    let graders: IndexSet<(&str, Option<&str>)> = attempts
        .iter()
        .flat_map(|attempt| &attempt.scores)
        .map(|(scorer, key, _)| (&**scorer, key.as_deref()))
        .collect();
    if graders.is_empty() && attempts.iter().any(|attempt| attempt.error.is_none()) {
        return Err(no_results("an Inspect log whose samples have no verdict: they were never graded")
            .fix("run `inspect score` on it"));
    }
    let suite = |&(scorer, key): &(&str, Option<&str>)| match key {
        _ if graders.len() == 1 => BASE.to_owned(),
        Some(key) if graders.iter().all(|other| other.0 == scorer) => key.to_owned(),
        Some(key) => format!("{scorer}.{key}"),
        None => scorer.to_owned(),
    };
    let eval = log.get("eval").object()?;
    let stated = [log.get("plan").get("config"), eval.get("model_generate_config")];
    let claim = Claim {
        model: eval.get("model").name(),
        dataset: eval.get("task").name().and_then(|task| task.rsplit('/').next().map(str::to_lowercase)),
        dataset_version: eval.get("task_version").name().filter(|version| version != "0"),
        temperature: stated.into_iter().find_map(|config| temperature(config.get("temperature").raw())),
        ..Claim::default()
    };
    file.write(claim, |out| {
        attempts.iter().try_for_each(|attempt| {
            out.task(&attempt.id)?;
            out.describe(&attempt.attributes)?;
            let key = Key::Number((attempt.epoch - 1).max(0) as u64);
            out.sample(key, &attempt.sample)?;
            let unscored =
                Outcome { message: attempt.error.as_deref().map(Into::into), ..Outcome::new(Status::Error, None) };
            if graders.is_empty() {
                return out.verdict(BASE_ID, key, &unscored, &Sample::UNKNOWN);
            }
            graders.iter().try_for_each(|grader| {
                let score = attempt.scores.iter().find(|score| (&*score.0, score.1.as_deref()) == *grader);
                let suite = out.suite(&suite(grader))?;
                out.verdict(suite, key, score.map_or(&unscored, |score| &score.2), &Sample::UNKNOWN)
            })
        })
    })?;
    let tags = known([("inspect_ai", eval.get("packages").get("inspect_ai")), ("task_args", eval.get("task_args"))]);
    let mut facts = Facts { tags, ..Facts::default() };
    facts.tags.extend(graders.first().filter(|_| graders.len() == 1).map(|only| ("scorer".into(), only.0.into())));
    for entry in log.get("results").get("scores").items() {
        let (scorer, name) = (entry.get("scorer").name(), entry.get("name").name());
        let grader = graders
            .iter()
            .find(|(of, key)| scorer.as_deref() == Some(of) && (key.is_none() || *key == name.as_deref()));
        let reducer = entry.get("reducer").name().unwrap_or("mean".into());
        let k = if reducer == "mean" { Some(1) } else { reducer.strip_prefix("pass_at_").and_then(|k| k.parse().ok()) };
        let score =
            ["accuracy", "mean"].into_iter().find_map(|metric| entry.get("metrics").get(metric).get("value").number());
        if let (Some(suite), Some(k), Some(score)) = (grader.map(suite), k, score) {
            // With partial credit the mean is not pass@1, so a stated pass@1 is the better figure.
            facts.reported.retain(|other| reducer == "mean" || (&other.0, other.1) != (&suite, k));
            facts.reported.push(Reported(suite, k, score));
        }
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
