//! Verdicts that say more about the machine or the command than about the model.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::job::Job;
use super::verdict::{Cause, Grade, Verdict};
use crate::words::{counted, first_few, quoted};

/// What to tell the user of a job. It has a grade for each answer, or None where another shard has yet to grade it.
pub fn warnings(job: &Job<'_>, grades: &[Option<Grade>]) -> Vec<String> {
    let verdicts: Vec<Verdict> = grades.iter().flatten().map(Grade::overall).collect();
    let all =
        [missing_modules(job, &verdicts), faults(&verdicts), not_python(job, &verdicts), narrow_passes(job, grades)];
    all.into_iter().flatten().collect()
}

fn missing_modules(job: &Job<'_>, verdicts: &[Verdict]) -> Option<String> {
    const NAMED: usize = 8;
    let mut missing: BTreeMap<&str, usize> = BTreeMap::new();
    verdicts.iter().filter_map(Verdict::missing_module).for_each(|module| *missing.entry(module).or_default() += 1);
    let mut modules: Vec<(&str, usize)> = missing.into_iter().collect();
    modules.sort_by_key(|(_, count)| Reverse(*count));

    let named = modules.iter().map(|(module, count)| format!("{} ({count})", quoted(module)));
    (!modules.is_empty()).then(|| {
        format!(
            "{} failed for a module that Python {} lacks: {}. If the model may use those, install them or name \
             another `--python`, and grade again",
            counted(modules.iter().map(|(_, count)| count).sum::<usize>(), "sample"),
            job.python_version(),
            first_few(NAMED, named),
        )
    })
}

fn faults(verdicts: &[Verdict]) -> Option<String> {
    let faults: Vec<&Verdict> = verdicts.iter().filter(|verdict| verdict.cause == Cause::Fault).collect();
    let message = faults.first()?.message.as_ref()?;
    Some(format!("{} got no verdict, and have status `error`. The first: {message}", counted(faults.len(), "sample")))
}

/// Some syntax errors are the model's. Over a tenth are mostly prose or fences around its code.
fn not_python(job: &Job<'_>, verdicts: &[Verdict]) -> Option<String> {
    let count = verdicts.iter().filter(|verdict| verdict.cause == Cause::SyntaxError).count();
    (!job.rules.extract && count * 10 > verdicts.len()).then(|| {
        format!(
            "{count} of {} are not valid Python. If they are chat answers, grade them again with `--extract`",
            counted(verdicts.len(), "sample")
        )
    })
}

/// Even CPU time can nearly double where a processor is shared, so these are the verdicts that may not repeat.
fn narrow_passes(job: &Job<'_>, grades: &[Option<Grade>]) -> Option<String> {
    let is_narrow = |at: &usize| grades[*at].as_ref().is_some_and(Grade::has_a_narrow_pass);
    let answers: Vec<usize> = (0..grades.len()).filter(is_narrow).collect();
    let tasks = job.tasks_of(&answers)?;
    Some(format!(
        "{} passed a suite with over half of a time limit used, in {tasks}. On a slower processor that may be a \
         timeout; a higher `--time-limit` leaves more room",
        counted(answers.len(), "sample")
    ))
}
