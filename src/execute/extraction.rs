//! From answers to the programs that are run. Under `--extract`, python/passk_extract.py finds those in chat answers.

use super::calls::{ask, with_retries};
use super::problems::{Problem, ProblemFile};
use super::program::{Answer, Program};
use super::rules::Rules;
use super::value::Value;
use crate::error::Result;
use crate::pool::Pool;
use crate::progress::JobProgress;

/// The program of each answer, which comes after its position. An inner error says that the machine has failed one.
pub fn programs(
    answers: &[(usize, &Answer)],
    problems: &ProblemFile,
    rules: &Rules,
    pool: &Pool,
    progress: &JobProgress,
) -> Result<Vec<Result<Program>>> {
    let program = |&(position, answer): &(usize, &Answer)| {
        let problem = &problems.problems[answer.problem];
        let extracted = if rules.extract { extract(problem, &answer.code, rules)? } else { None };
        let is_extracted = extracted.is_some();
        let text = extracted.unwrap_or_else(|| answer.program(problem));
        Ok(Program { answer: position, problem: answer.problem, text, is_extracted })
    };
    if !rules.extract {
        return Ok(answers.iter().map(program).collect());
    }

    progress.start("extractions", 0, answers.len());
    pool.map(answers.iter(), |answer| {
        let found = program(answer);
        progress.check()?;
        progress.advance(1);
        Ok(found)
    })
}

/// The program in a chat answer, if one can be found in time.
fn extract(problem: &Problem, answer: &str, rules: &Rules) -> Result<Option<String>> {
    let job = || ["extract", &problem.prompt, &problem.entry_point, answer].map(Value::text);
    Ok(with_retries(|| ask(&rules.sandbox, job(), rules.limits.trusted()))?.and_then(|code| code.as_text()))
}
