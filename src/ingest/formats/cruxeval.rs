//! CRUXEval: input and output prediction, which share task ids but are separate datasets.

use std::collections::HashMap;

use super::prelude::*;

pub struct CruxEval;

impl Format for CruxEval {
    fn name(&self) -> &'static str {
        "cruxeval"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["raw_generations", "raw_scored_generations"]
    }

    fn recognises(&self, file: &ResultFile<'_>) -> bool {
        file.object().is_some_and(|document| document.has("raw_scored_generations"))
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts> {
        let document = file.need_object()?;
        let texts: HashMap<_, _> = document.get("raw_generations").members().0.into_iter().collect();
        let layout = pattern!(r"^(?:sample_scored_)?(.+)_temp([0-9]+(?:\.[0-9]+)?)_(input|output)(?:\.json)?$");
        let names = [file.name(), file.folder_name(1)];
        let mut claim = Claim::default();
        if let Some(parts) = names.iter().find_map(|name| layout.captures(name)) {
            claim.model = Some(parts[1].into());
            claim.temperature = temperature(&parts[2]);
            claim.dataset = Some(format!("cruxeval-{}", &parts[3]));
        } else if !texts.is_empty() {
            // A predicted input is written as a call.
            let calls = texts.values().filter(|texts| texts.first().raw().starts_with("\"f(")).count();
            claim.dataset = Some(if calls * 2 > texts.len() { "cruxeval-input" } else { "cruxeval-output" }.into());
        }
        let mut most = 0;
        file.write(claim, |out| {
            file.tasks(&document.get("raw_scored_generations").object()?, out, |out, id, verdicts| {
                let verdicts: Vec<Json<'_>> = verdicts.list()?.collect();
                let mut texts: Vec<Json<'_>> = texts.get(id).map(|texts| texts.items().collect()).unwrap_or_default();
                // The harness drops the verdicts of rejected generations, and then the lists no longer line up.
                if texts.len() != verdicts.len() {
                    texts.clear();
                }
                most = most.max(verdicts.len() as i64);
                out.describe(&Tags::new())?;
                verdicts.iter().enumerate().try_for_each(|(at, verdict)| {
                    let passed = verdict.boolean().ok_or_else(|| verdict.wrong("true or false"))?;
                    let text = texts.get(at).and_then(|text| text.text());
                    let outcome = Outcome { answer: text.clone(), ..Outcome::new(Status::of(passed), None) };
                    out.verdict(BASE_ID, Key::Number(at as u64), &outcome, &Sample::code(text))
                })
            })
        })?;
        // With fewer than 5 samples the harness writes a pass@5 of 100, which is no score.
        let stated = [1, 5].into_iter().filter(|&k| k <= most);
        let score = |k: i64| Some(Reported(BASE.into(), k, document.get(&format!("pass_at_{k}")).number()? / 100.0));
        Ok(Facts { reported: stated.filter_map(score).collect(), ..Facts::default() })
    }
}
