//! BigCodeBench. Its subset and split are not in the file, but make separate datasets.

use super::prelude::*;

pub struct BigCodeBench;

impl Format for BigCodeBench {
    fn name(&self) -> &'static str {
        "bigcodebench"
    }

    fn marks(&self) -> &'static [&'static str] {
        &[]
    }

    fn recognises(&self, file: &ResultFile<'_>) -> bool {
        file.object().is_some_and(|document| {
            let first = || document.get("eval").members().first().first().members();
            document.has_all(&["pass@1", "gt_pass_rate"])
                || (!document.has("hash") && first().has_all(&["status", "details"]))
        })
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts> {
        let document = file.need_object()?;
        if !document.has("eval") {
            return Err(summary("BigCodeBench's summary"));
        }
        let tasks = document.get("eval").object()?;
        let beside = file.name().strip_suffix("eval_results.json").map(|stem| format!("{stem}pass_at_k.json"));
        let (stated, mut facts) = file.companion(&file.folder(1).join(beside.unwrap_or_default()), |scores| {
            let stated = known([("split", scores.get("split")), ("subset", scores.get("subset"))]);
            let tags = known([("date", document.get("date")), ("gt_pass_rate", scores.get("gt_pass_rate"))]);
            Ok((stated, Facts { reported: reported(BASE, scores, "pass@"), tags, ..Facts::default() }))
        })?;
        let name = Some(file.name()).filter(|name| name != "eval_results.json").unwrap_or_else(|| file.folder_name(1));
        let named = pattern!(r"bigcodebench(-hard)?-(complete|instruct)").captures(&name);
        let split =
            stated.get("split").map(String::as_str).or(named.as_ref().and_then(|parts| Some(parts.get(2)?.as_str())));
        let hard = match stated.get("subset") {
            Some(subset) => subset == "hard",
            None => name.contains("bigcodebench-hard") || name.contains("_hard_eval") || tasks.0.len() == HARD_TASKS,
        };
        if split.is_none() {
            facts.warnings.push(
                "nothing says whether the split is complete or instruct; `--dataset bigcodebench-instruct` does".into(),
            );
        }
        let dataset =
            ["bigcodebench"].into_iter().chain(hard.then_some("hard")).chain(split).collect::<Vec<_>>().join("-");
        file.write(Claim { dataset: Some(dataset), ..convention(&name) }, |out| {
            file.tasks(&tasks, out, |out, _, samples| {
                out.describe(&Tags::new())?;
                (0..).zip(samples.list()?).try_for_each(|(number, sample)| {
                    let sample = sample.object()?;
                    let status = sample.need("status", |word| verdict_word(&word.string()?))?;
                    let details = sample.get("details").members();
                    let outcome = Outcome {
                        message: details.first().text(),
                        failed_tests: Some(details.0.into_iter().map(|(test, _)| test).collect()),
                        ..Outcome::new(status, sample.get("status").text())
                    };
                    out.verdict(BASE_ID, Key::Number(number), &outcome, &Sample::code(sample.get("solution").text()))
                })
            })
        })?;
        Ok(facts)
    }
}

const HARD_TASKS: usize = 148;

/// `<model>--<revision>--bigcodebench-<split>--<backend>-<T>-<n>-sanitized_calibrated`, and its older forms.
fn convention(name: &str) -> Claim {
    let layout = pattern!(
        r"^(.+?)(?:--(main|[0-9a-f]{7,40}))?(?:--bigcodebench[a-z-]*?--[a-z_-]+|-openeval)-([0-9.]+)-[0-9]+(?:-(.+?))?(?:_hard)?(?:_eval_results\.json)?$"
    );
    let Some(parts) = layout.captures(name) else { return Claim::default() };
    Claim {
        model: Some(parts[1].replace("--", "/")),
        temperature: temperature(&parts[3]),
        label: parts.get(4).map(|label| label.as_str().into()),
        tags: parts.get(2).map(|revision| ("revision".into(), revision.as_str().into())).into_iter().collect(),
        ..Claim::default()
    }
}
