//! NeMo-Skills: one `output-rs<seed>.jsonl` for each sample, whose rows match by position.

use super::prelude::*;

/// The reader of NeMo-Skills.
pub struct NemoSkills;

impl Format for NemoSkills {
    fn name(&self) -> &'static str {
        "nemo-skills"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["symbolic_correct"]
    }

    fn recognises(&self, file: &ResultFile<'_>) -> bool {
        file.first_record().is_some_and(|first| {
            first.has("symbolic_correct")
                || (file.name().starts_with("output") && first.has("predicted_answer") && first.has("is_correct"))
        })
    }

    fn yields_to_columns(&self) -> bool {
        true
    }

    fn read(&self, file: &ResultFile<'_>) -> Result<Facts> {
        let seed: Option<u64> =
            pattern!(r"^output-rs([0-9]{1,15})\.").captures(&file.name()).and_then(|parts| parts[1].parse().ok());
        // MODEL/eval-results/BENCHMARK/output-rs0.jsonl
        let laid_out = file.folder_name(2) == "eval-results";

        let fields = RunFields { dataset: laid_out.then(|| file.folder_name(1)), ..RunFields::default() };

        file.write(fields, |out| {
            let mut position = 0;
            file.records(|line, row| {
                out.line = line;
                out.task(&position.to_string())?;
                position += 1;
                write(out, Key::Number(seed.unwrap_or(0)), row)
            })
        })?;

        Ok(Facts {
            folder: seed.map(|_| file.folder(1).into()),
            name: laid_out.then(|| file.folder(3).into()),
            ..Facts::default()
        })
    }
}

fn write(out: &mut StageWriter<'_>, key: Key<'_>, row: &Object<'_>) -> Result<()> {
    out.describe(&known([("subset", row.get("subset_for_metrics")), ("id", row.get("id"))]))?;
    let passed = row.need(if row.has("is_correct") { "is_correct" } else { "symbolic_correct" }, Json::boolean)?;
    let outcome = Outcome {
        answer: row.get("predicted_answer").text(),
        selector: row.get("reward_model_score").number(),
        ..Outcome::new(Status::of(passed), None)
    };

    let times = row.get("generation_start_time").number().zip(row.get("generation_end_time").number());
    let sample = Sample {
        input_tokens: row.get("num_input_tokens").count(),
        output_tokens: row.get("num_generated_tokens").count(),
        seconds: times.map(|(start, end)| end - start),
        ..Sample::code(row.get("generation").text())
    };
    out.verdict(BASE_ID, key, &outcome, &sample)
}
