//! Harbor: a `result.json` for each trial, or the job's own where the trials' are gone.

use std::collections::BTreeMap;

use super::prelude::*;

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

fn claim(agent: Option<String>, model: Option<String>, dataset: Option<String>) -> Claim {
    Claim { label: model.as_ref().and(agent.clone()), model: model.or(agent), dataset, ..Claim::default() }
}

/// Writes one trial. `reward`, or the only reward, is suite base; others keep their names.
fn write(out: &mut Writer<'_>, rewards: &[(&str, f64)], fault: Outcome<'_>, sample: &Sample<'_>) -> Result<()> {
    let timed_out = fault.raw_status.as_deref() == Some("AgentTimeoutError");
    if rewards.is_empty() {
        let status = if timed_out { Status::Timeout } else { Status::Error };
        return out.verdict(EVERY_SUITE, Key::Next, &Outcome { status, ..fault }, sample);
    }
    rewards.iter().enumerate().try_for_each(|(at, &(name, reward))| {
        let suite = out.suite(if name == "reward" || rewards.len() == 1 { BASE } else { name })?;
        let Outcome { status, score, .. } = Outcome::scored(reward);
        let status = if timed_out && !status.passed() { Status::Timeout } else { status };
        out.verdict(
            suite,
            if at == 0 { Key::Next } else { Key::Same },
            &Outcome { status, score, ..fault.clone() },
            sample,
        )
    })
}

fn trial(file: &ResultFile<'_>, result: &Object<'_>) -> Result<()> {
    if ["verifier_result", "exception_info", "agent_info"].iter().all(|key| !result.has(key)) {
        return Err(summary("a Harbor trial's settings"));
    }
    let agent = result.get("agent_info").members();
    let claim = Claim {
        temperature: temperature(result.get("config").get("agent").get("kwargs").get("temperature").raw()),
        ..claim(agent.get("name").name(), agent.get("model_info").get("name").name(), result.get("source").name())
    };
    let given = result.get("verifier_result").get("rewards").members();
    let valid = result.get("reward_valid").boolean() != Some(false);
    let rewards: Vec<(&str, f64)> =
        given.0.iter().filter(|_| valid).filter_map(|(name, value)| Some((&**name, value.number()?))).collect();
    let exception = result.get("exception_info").members();
    let fault = Outcome {
        message: exception.get("exception_message").text(),
        ..Outcome::new(Status::Error, exception.get("exception_type").text())
    };
    // A trial of several steps records its usage on each.
    let steps = result.get("step_results").items().map(|step| step.get("agent_result"));
    let usage: Vec<Json<'_>> =
        if result.get("agent_result").is_null() { steps.collect() } else { vec![result.get("agent_result")] };
    let sample = Sample {
        code: None,
        input_tokens: total(usage.iter().map(|usage| usage.get("n_input_tokens").count())),
        output_tokens: total(usage.iter().map(|usage| usage.get("n_output_tokens").count())),
        cost_usd: total(usage.iter().map(|usage| usage.get("cost_usd").number())),
        seconds: seconds_between(result.get("started_at"), result.get("finished_at")),
    };
    file.write(claim, |out| {
        out.task(&result.need("task_name", Json::name)?).and_then(|_| write(out, &rewards, fault, &sample))
    })
}

/// Rebuilds the trials from the job's lists of their names, and returns how many there are.
fn job(file: &ResultFile<'_>, result: &Object<'_>, facts: &mut Facts) -> Result<usize> {
    let (evals, mut count) = (result.get("stats").get("evals").members(), 0);
    for (key, stats) in &evals.0 {
        let (rewards, faults) = (stats.get("reward_stats").members(), stats.get("exception_stats").members());
        // Each trial's rewards and exception.
        let mut trials = BTreeMap::<String, (Vec<_>, Option<&str>)>::new();
        for (name, by_value) in &rewards.0 {
            for (value, names) in by_value.members().0 {
                let value = value.parse().map_err(|_| Error::input(format!("{} is not a reward", quoted(&value))))?;
                names
                    .items()
                    .filter_map(Json::name)
                    .for_each(|trial| trials.entry(trial).or_default().0.push((&**name, value)));
            }
        }
        for (kind, names) in &faults.0 {
            names.items().filter_map(Json::name).for_each(|trial| trials.entry(trial).or_default().1 = Some(kind));
        }
        // AGENT__MODEL__DATASET, or AGENT__DATASET.
        let (agent, rest) = key.split_once("__").unwrap_or((key, ""));
        let (model, dataset) =
            rest.rsplit_once("__").map_or((None, rest), |(model, dataset)| (Some(model.into()), dataset));
        file.write(claim(Some(agent.into()), model, Some(dataset.into()).filter(|_| !dataset.is_empty())), |out| {
            trials.iter().try_for_each(|(name, (rewards, fault))| {
                out.task(name.rsplit_once("__").map_or(name, |(task, _)| task))?;
                write(out, rewards, Outcome::new(Status::Error, fault.map(Into::into)), &Sample::UNKNOWN)
            })
        })?;
        count += trials.len();
    }
    if evals.0.len() == 1 {
        facts.reported = reported(BASE, evals.first().get("pass_at_k"), "");
    }
    facts.warnings.push("a job's file cuts task names to 32 characters; the trials' own files have them whole".into());
    Ok(count)
}
