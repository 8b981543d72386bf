//! Harbor: a `result.json` for each trial, or the job's own where the trials' are gone.

use std::collections::BTreeMap;

use super::prelude::*;

/// The reader of Harbor.
pub struct Harbor;

impl Format for Harbor {
    fn name(&self) -> &'static str {
        "harbor"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["n_total_trials"]
    }

    fn recognises(&self, file: &ResultFile<'_>) -> bool {
        file.object().is_some_and(|result| {
            result.has_all(&["task_name", "trial_name"]) || result.has_all(&["n_total_trials", "stats"])
        })
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts> {
        let result = file.need_object()?;
        if !result.has("n_total_trials") {
            trial(file, result)?;
            let tags = known([("agent_version", result.get("agent_info").get("version"))]);
            let in_job = result.get("trial_name").name() == Some(file.folder_name(1)) || file.name() == "result.json";
            return Ok(Facts {
                folder: Some(file.folder(if in_job { 2 } else { 1 }).into()),
                tags,
                ..Facts::default()
            });
        }
        if file.also_reads_under(file.folder(1), |path| path.ends_with("result.json")) {
            return Err(summary("Harbor's summary of the trials beneath it"));
        }
        let mut facts = Facts::default();
        let mut trials = result.get("trial_results").items().peekable();
        let count = match trials.peek() {
            Some(_) => trials.try_fold(0, |count, one| trial(file, &one.object()?).map(|()| count + 1))?,
            None => job(file, result, &mut facts)?,
        };
        if let Some(planned) = result.get("n_total_trials").count().filter(|&planned| planned != count as i64) {
            facts.warnings.push(format!(
                "the job planned {} and records {count}; `--tasks` counts missing tasks",
                counted(planned, "trial")
            ));
        }
        Ok(facts)
    }
}

/// The agent labels its model's run, and stands in for the model where there is none.
fn run_fields(agent: Option<String>, model: Option<String>, dataset: Option<String>) -> RunFields {
    RunFields { label: model.as_ref().and(agent.clone()), model: model.or(agent), dataset, ..RunFields::default() }
}

/// Writes one trial. `reward`, or the only reward, is suite base; others keep their names.
fn write(out: &mut StageWriter<'_>, rewards: &[(&str, f64)], fault: Outcome<'_>, sample: &Sample<'_>) -> Result<()> {
    let timed_out = fault.raw_status.as_deref() == Some("AgentTimeoutError");
    if rewards.is_empty() {
        let status = if timed_out { Status::Timeout } else { Status::Error };
        return out.verdict(EVERY_SUITE, Key::Next, &Outcome { status, ..fault }, sample);
    }

    for (at, &(name, reward)) in rewards.iter().enumerate() {
        let suite = out.suite(if name == "reward" || rewards.len() == 1 { BASE } else { name })?;
        let Outcome { status, score, .. } = Outcome::scored(reward);
        let status = if timed_out && !status.passed() { Status::Timeout } else { status };
        let key = if at == 0 { Key::Next } else { Key::Same };
        out.verdict(suite, key, &Outcome { status, score, ..fault.clone() }, sample)?;
    }
    Ok(())
}

/// Reads one trial's own result.
fn trial(file: &ResultFile<'_>, result: &Object<'_>) -> Result<()> {
    if ["verifier_result", "exception_info", "agent_info"].iter().all(|key| !result.has(key)) {
        return Err(summary("a Harbor trial's settings"));
    }
    let agent = result.get("agent_info").members();

    let fields = RunFields {
        temperature: temperature(result.get("config").get("agent").get("kwargs").get("temperature").raw()),
        ..run_fields(agent.get("name").name(), agent.get("model_info").get("name").name(), result.get("source").name())
    };

    let given = result.get("verifier_result").get("rewards").members();
    let valid = result.get("reward_valid").boolean() != Some(false);
    let rewards: Vec<(&str, f64)> =
        given.entries.iter().filter(|_| valid).filter_map(|(name, value)| Some((&**name, value.number()?))).collect();
    let exception = result.get("exception_info").members();
    let fault = Outcome {
        message: exception.get("exception_message").text(),
        ..Outcome::new(Status::Error, exception.get("exception_type").text())
    };
    let sample = usage(result);

    file.write(fields, |out| {
        out.task(&result.need("task_name", Json::name)?).and_then(|_| write(out, &rewards, fault, &sample))
    })
}

fn usage(result: &Object<'_>) -> Sample<'static> {
    // A trial of several steps records its usage on each.
    let steps = result.get("step_results").items().map(|step| step.get("agent_result"));
    let usage: Vec<Json<'_>> =
        if result.get("agent_result").is_null() { steps.collect() } else { vec![result.get("agent_result")] };
    Sample {
        code: None,
        extra: Vec::new(),
        input_tokens: total(usage.iter().map(|usage| usage.get("n_input_tokens").count())),
        output_tokens: total(usage.iter().map(|usage| usage.get("n_output_tokens").count())),
        cost_usd: total(usage.iter().map(|usage| usage.get("cost_usd").number())),
        seconds: seconds_between(result.get("started_at"), result.get("finished_at")),
    }
}

/// A trial as a job's statistics tell of it.
#[derive(Default)]
struct ListedTrial<'a> {
    rewards: Vec<(&'a str, f64)>,
    exception: Option<&'a str>,
}

/// The trials by name, from a job's lists of those with each reward and those with each exception.
fn listed_trials<'a>(rewards: &'a Object<'_>, exceptions: &'a Object<'_>) -> Result<BTreeMap<String, ListedTrial<'a>>> {
    let mut trials = BTreeMap::<String, ListedTrial<'a>>::new();
    for (name, by_value) in &rewards.entries {
        for (value, names) in by_value.members().entries {
            let value = value.parse().map_err(|_| Error::input(format!("{} is not a reward", quoted(&value))))?;
            for trial in names.items().filter_map(Json::name) {
                trials.entry(trial).or_default().rewards.push((name, value));
            }
        }
    }
    for (exception, names) in &exceptions.entries {
        for trial in names.items().filter_map(Json::name) {
            trials.entry(trial).or_default().exception = Some(exception);
        }
    }
    Ok(trials)
}

/// Rebuilds the trials from the job's statistics, and returns how many there are.
fn job(file: &ResultFile<'_>, result: &Object<'_>, facts: &mut Facts) -> Result<usize> {
    let evals = result.get("stats").get("evals").members();
    let mut count = 0;
    for (key, stats) in &evals.entries {
        let rewards = stats.get("reward_stats").members();
        let exceptions = stats.get("exception_stats").members();
        let trials = listed_trials(&rewards, &exceptions)?;
        count += trials.len();

        // AGENT__MODEL__DATASET, or AGENT__DATASET.
        let (agent, rest) = key.split_once("__").unwrap_or((key, ""));
        let (model, dataset) =
            rest.rsplit_once("__").map_or((None, rest), |(model, dataset)| (Some(model.into()), dataset));
        let fields = run_fields(Some(agent.into()), model, Some(dataset.into()).filter(|_| !dataset.is_empty()));

        file.write(fields, |out| {
            trials.iter().try_for_each(|(name, trial)| {
                out.task(name.rsplit_once("__").map_or(name, |(task, _)| task))?;
                write(
                    out,
                    &trial.rewards,
                    Outcome::new(Status::Error, trial.exception.map(Into::into)),
                    &Sample::UNKNOWN,
                )
            })
        })?;
    }

    if evals.entries.len() == 1 {
        facts.reported = reported(BASE, evals.first().get("pass_at_k"), "");
    }
    facts.warnings.push("a job's file cuts task names to 32 characters; the trials' own files have them whole".into());
    Ok(count)
}
