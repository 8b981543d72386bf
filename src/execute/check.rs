//! Judges a program by a `check` function, as human-eval's problems have.
//!
//! The assertions hold the expected values, so they run in a second child, and each call is passed on from there to
//! the program's child. python/passk_check.py is that end.

use std::time::Duration;

use super::calls::{Function, View, await_load, failure_in};
use super::problems::Problem;
use super::sandbox::Sandbox;
use super::sandbox::child::{Child, Ending};
use super::sandbox::wire::{self, Exception, Kind};
use super::time_limits::TimeLimits;
use super::value::Value;
use super::value::json::to_json;
use super::verdict::{Cause, Failure, Verdict};
use crate::error::{Error, Result};
use crate::words::quoted;

/// One problem's `check`, and what it takes to try programs on it.
pub struct Check<'a> {
    pub sandbox: &'a Sandbox,
    pub problem: &'a Problem,
    pub test: &'a str,
    pub limits: TimeLimits,
    /// Whether to go on after a failing assertion.
    pub all_tests: bool,
}

/// The latest call, which a failing assertion is taken to be about.
struct Call {
    /// Its arguments as JSON.
    input: String,
    answer: Result<Value, Failure>,
}

impl Check<'_> {
    /// The verdict on a program. It is an error if the test is broken, or could not fail.
    pub fn judge(&self, program: &str) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        let function = Function { program, name: &self.problem.entry_point, view: View::Effects };
        let mut sample = function.start(self.sandbox)?;
        if let Some(failure) = await_load(&mut sample, self.limits.least)? {
            verdict.fail(failure, None);
            return Ok(verdict);
        }

        let mut checker = self.start_checker()?;
        let mut call: Option<Call> = None;
        while verdict.passed() || self.all_tests {
            let message = match checker.receive() {
                Ok(message) => message,
                Err(ending) => return ended(verdict, ending, None),
            };
            match message.kind {
                Kind::Call => {
                    let input = input_of(message.body);
                    sample.send(wire::framed(Kind::Call, message.body));
                    match pass_on_answer(&mut sample, &mut checker) {
                        Ok(answer) => call = Some(Call { input, answer }),
                        Err(ending) => return ended(verdict, ending, Some(input)),
                    }
                }
                Kind::Failed => {
                    let failure = explain(wire::read_value(message.body), call.as_ref());
                    verdict.fail(failure, call.as_ref().map(|call| call.input.clone()));
                }
                Kind::Done if call.is_some() || !verdict.passed() => break,
                Kind::Done => return Err(Error::input("`test` never calls the function, so any program would pass")),
                _ => {
                    let cause = Exception::read(message.body).map(|raised| raised.to_string());
                    return Err(Error::input(format!("`test` cannot be run: {}", cause.unwrap_or_default())));
                }
            }
        }
        Ok(verdict)
    }

    fn start_checker(&self) -> Result<Child<'_>> {
        // A prompt with no docstring needs a body to be Python.
        let Problem { prompt, reference, entry_point, .. } = self.problem;
        let body = if prompt.trim_end().ends_with(':') { "\n    pass\n" } else { "" };
        let helpers = reference.clone().unwrap_or_else(|| format!("{prompt}{body}"));

        let job = ["check", &helpers, self.test, entry_point].map(Value::text);
        let mut checker = self.sandbox.start(job.into_iter().chain([Value::Bool(self.all_tests)]))?;
        checker.limit(Duration::MAX, self.limits.trusted());
        Ok(checker)
    }
}

/// The verdict once either child has ended too early.
fn ended(mut verdict: Verdict, ending: Ending, input: Option<String>) -> Result<Verdict> {
    verdict.fail(Failure::ended(ending)?, input);
    Ok(verdict)
}

/// The arguments of a call as a JSON list, with any keywords as an object at its end.
fn input_of(call: &[u8]) -> String {
    let call = wire::read_value(call);
    let Some([arguments, keywords]) = call.as_ref().and_then(Value::as_sequence) else { return "[]".into() };
    let has_keywords = matches!(keywords, Value::Dict(entries) if !entries.is_empty());
    let all = arguments.as_sequence().into_iter().flatten().chain(has_keywords.then_some(keywords));
    to_json(&Value::list(all.cloned()))
}

/// Hands the sample's answer to the checker, once it has proved to be plain data.
fn pass_on_answer(sample: &mut Child<'_>, checker: &mut Child<'_>) -> Result<Result<Value, Failure>, Ending> {
    let message = sample.receive()?;
    let answer = match message.kind {
        Kind::Value | Kind::Opaque => {
            let both = wire::read_value(message.body).ok_or(Ending::TooManyParts)?;
            let Some([result, _arguments]) = both.as_sequence() else { return Err(Ending::Garbled) };
            Ok(result.clone())
        }
        _ => Err(failure_in(message)?),
    };
    checker.send(wire::framed(message.kind, message.body));
    Ok(answer)
}

/// Why the test failed, from the checker's report: the statement, the exception, and perhaps the expected value.
fn explain(report: Option<Value>, call: Option<&Call>) -> Failure {
    let (statement, exception, expected) = match report.as_ref().and_then(Value::as_sequence) {
        Some([statement, exception, expected]) => {
            (statement.as_text(), Exception::of(exception), expected.as_sequence().and_then(<[Value]>::first))
        }
        _ => (None, None, None),
    };
    let statement = quoted(&statement.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" "));
    let raised = exception.filter(|exception| exception.name != "AssertionError");

    match (call.map(|call| &call.answer), raised, expected) {
        (Some(Err(failure)), ..) => failure.clone(),
        (Some(Ok(got)), None, Some(expected)) => {
            Failure::wrong(format!("expected {}, got {}", expected.shown(), got.shown()))
        }
        (Some(Ok(got)), None, None) => Failure::wrong(format!("got {}, which fails {statement}", got.shown())),
        (Some(Ok(got)), Some(raised), _) => {
            Failure::wrong(format!("got {}, with which {statement} raises {raised}", got.shown()))
        }
        (None, raised, _) => {
            let how = raised.map_or("fails".into(), |raised| format!("raises {raised}"));
            Failure { cause: Cause::Fault, message: format!("before any call of the function, {statement} {how}") }
        }
    }
}
