//! lm-evaluation-harness: a row for each document and filter. Filters and metrics are suites, never samples.

use indexmap::IndexMap;

use super::prelude::*;
use crate::model::Tally;
use crate::stats::subsets::pass_at_k;

pub struct LmEval;

impl Format for LmEval {
    fn name(&self) -> &'static str {
        "lm-eval"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["doc_id"]
    }

    fn recognises(&self, file: &ResultFile<'_>) -> bool {
        file.first_record().is_some_and(|first| {
            first.has_all(&["doc_id", "filtered_resps"]) || first.has_all(&["results", "configs", "versions"])
        })
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts> {
        if file.object().is_some_and(|document| document.has("configs")) {
            return Err(summary("lm-eval's summary (`--log_samples` writes the samples)"));
        }
        let name = file.name();
        let parts = pattern!(r"^samples_(.+)_([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9.-]+)\.jsonl$").captures(&name);
        let task = parts.as_ref().map(|parts| parts[1].to_owned());
        let ending = parts.as_ref().map(|parts| format!("_{}.json", &parts[2]));
        let beside = std::fs::read_dir(file.folder(1)).into_iter().flatten().flatten().map(|entry| entry.path());
        let results =
            beside.filter(|path| ending.as_ref().is_some_and(|ending| path.to_string_lossy().ends_with(ending))).min();
        file.companion(&results.unwrap_or_default(), |results| samples(file, task.as_deref(), &results.members()))
    }
}

/// A filter and one of its metrics.
type Grader = (String, String);

const NOT_METRICS: [&str; 11] = [
    "doc_id",
    "doc",
    "target",
    "arguments",
    "resps",
    "filtered_resps",
    "filter",
    "metrics",
    "doc_hash",
    "prompt_hash",
    "target_hash",
];

fn filter(row: &Object<'_>) -> String {
    row.get("filter").name().unwrap_or("none".into())
}

fn metric(row: &Object<'_>, name: &str) -> Option<f64> {
    row.get(name).boolean().map(f64::from).or(row.get(name).number()).filter(|value| (0.0..=1.0).contains(value))
}

fn k_of(metric: &str) -> Option<i64> {
    metric.strip_prefix("pass@")?.parse().ok().filter(|&k| k > 0)
}

/// The metrics that are a share on every row, such as accuracy but not perplexity or the inputs to F1,
/// with the number of rows of each and whether all are 0 or 1.
fn graders(file: &ResultFile<'_>, config: Json<'_>) -> Result<Vec<(Grader, i64, bool)>> {
    let mut found: IndexMap<Grader, Option<(i64, bool)>> = IndexMap::new();
    file.records(|_, row| {
        for (name, _) in row.0.iter().filter(|(name, _)| !NOT_METRICS.contains(&&**name)) {
            let entry = found.entry((filter(row), name.to_string())).or_insert(Some((0, true)));
            *entry =
                entry.zip(metric(row, name)).map(|((rows, whole), value)| (rows + 1, whole && value.fract() == 0.0));
        }
        Ok(())
    })?;
    let falls = |entry: &Json<'_>| entry.get("higher_is_better").boolean() == Some(false);
    let costs: Vec<String> =
        config.get("metric_list").items().filter(falls).filter_map(|entry| entry.get("metric").name()).collect();
    // pass@2 and pass@8 are two views of one count.
    let least_k = found.keys().filter_map(|(_, name)| k_of(name)).min();
    found.retain(|(_, name), _| !costs.contains(name) && k_of(name).is_none_or(|k| Some(k) == least_k));
    Ok(found.into_iter().filter_map(|(grader, seen)| seen.map(|(rows, whole)| (grader, rows, whole))).collect())
}

fn samples(file: &ResultFile<'_>, task: Option<&str>, results: &Object<'_>) -> Result<Facts> {
    let of_task = |key: &str| results.get(key).get(task.unwrap_or_default());
    let graders = graders(file, of_task("configs"))?;
    let Some(((first_filter, first_metric), ..)) = graders.first() else {
        return Err(no_results("lm-eval samples with no verdict: no metric is between 0 and 1 on every row"));
    };
    let filters_differ = graders.iter().any(|((filter, _), ..)| filter != first_filter);
    let metrics_differ = graders.iter().any(|((_, metric), ..)| metric != first_metric);
    let suite = |(filter, metric): &Grader| match (filters_differ, metrics_differ) {
        (false, false) => BASE.to_owned(),
        (true, false) => filter.clone(),
        (false, true) => metric.clone(),
        (true, true) => format!("{metric},{filter}"),
    };
    let overrides = results.get("config").get("gen_kwargs");
    let typed = overrides
        .string()
        .and_then(|text| text.split(',').find_map(|pair| temperature(pair.strip_prefix("temperature=")?)));
    let settings = [overrides, of_task("configs").get("generation_kwargs")];
    let claim = Claim {
        model: results.get("model_name").name(),
        dataset: task.map(str::to_lowercase),
        dataset_version: of_task("versions").name(),
        temperature: typed.or(settings.into_iter().find_map(|settings| temperature(settings.get("temperature").raw()))),
        ..Claim::default()
    };
    let mut unsure = 0;
    file.write(claim, |out| {
        file.records(|line, row| {
            out.line = line;
            out.task(&row.need("doc_id", Json::name)?)?;
            let doc = row.get("doc").members();
            out.describe(&known(["category", "subject", "difficulty", "level"].map(|key| (key, doc.get(key)))))?;
            let (texts, own) = (row.get("resps").first(), filter(row));
            for (grader, ..) in graders.iter().filter(|(grader, ..)| grader.0 == own) {
                let value = metric(row, &grader.1)
                    .ok_or_else(|| Error::input(format!("the row lacks {}", quoted(&grader.1))))?;
                let (suite, n) = (out.suite(&suite(grader))?, texts.items().count() as i64);
                if let Some(k) = k_of(&grader.1).filter(|_| n > 1) {
                    let c = correct(n, k, value)?;
                    unsure += usize::from(k > 1 && c == n);
                    out.counts(suite, Tally { n, c, ..Tally::default() })?;
                    continue;
                }
                let answer = row.get("filtered_resps").first().string().filter(|answer| answer != "[invalid]");
                out.verdict(
                    suite,
                    Key::Number(0),
                    &Outcome { answer, ..Outcome::scored(value) },
                    &Sample::code(texts.first().string()),
                )?;
            }
            Ok(())
        })
    })?;
    let mut facts =
        Facts { name: task.map(|_| file.folder(1).join(file.folder_name(1).replace("__", "--"))), ..Facts::default() };
    facts.tags = known([("num_fewshot", of_task("n-shot")), ("git_hash", results.get("git_hash"))]);
    facts.tags.extend((graders.len() == 1).then(|| ("metric".into(), format!("{first_metric},{first_filter}"))));
    for (grader @ (filter, name), _, whole) in &graders {
        let k = k_of(name).or(whole.then_some(1));
        let stated = k.zip(of_task("results").get(&format!("{name},{filter}")).number());
        facts.reported.extend(stated.map(|(k, score)| Reported(suite(grader), k, score)));
    }
    if let Some(expected) = of_task("n-samples").get("effective").count().filter(|&expected| expected != graders[0].1) {
        facts
            .warnings
            .push(format!("the file has {}, but its results file says {expected}", counted(graders[0].1, "document")));
    }
    if unsure > 0 {
        facts.warnings.push(format!(
            "{} with a {first_metric} of 1, which hides a few failures; c is taken as n, so a smaller k may read high",
            counted(unsure, "task")
        ));
    }
    Ok(facts)
}

/// The c that gives this pass@k; the largest, where several do.
fn correct(n: i64, k: i64, value: f64) -> Result<i64> {
    let gap = |c: i64| Ok::<_, Error>(pass_at_k(n, c, k)?.map_or(1.0, |chance| (chance - value).abs()));
    let (least, c) =
        (0..=n).try_fold((1.0, 0), |best, c| gap(c).map(|gap| if gap <= best.0 { (gap, c) } else { best }))?;
    if least > 1e-6 { Err(Error::input(format!("no count of {n} samples gives a pass@{k} of {value}"))) } else { Ok(c) }
}
