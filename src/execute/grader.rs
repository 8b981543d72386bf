//! Grades programs for the problems of one file.

use std::path::Path;
use std::time::Duration;

use super::check::Check;
use super::expected::{Shelf, Suite, failing_reference};
use super::inputs::Trial;
use super::problems::{Problem, Tests};
use super::sandbox::Sandbox;
use super::sandbox::child::Ending;
use super::sandbox::wire::{Kind, read_value};
use super::time_limits::TimeLimits;
use super::value::Value;
use super::verdict::{Cause, Failure, Grade, Verdict};
use crate::error::{Error, ErrorKind, Result};

/// A process that the machine has failed, as by running out of memory, is tried this many times in all.
const TRIES: usize = 3;

/// What the grading of every program shares.
pub struct Grader<'a> {
    sandbox: &'a Sandbox,
    shelf: Shelf,
    limits: TimeLimits,
    all_tests: bool,
}

/// A problem whose reference has passed.
pub enum Prepared<'a> {
    Inputs { base: Suite<'a>, plus: Suite<'a> },
    Check(Check<'a>),
}

impl<'a> Grader<'a> {
    /// Long expected results go to the disk of `scratch_folder`.
    pub fn new(sandbox: &'a Sandbox, limits: TimeLimits, all_tests: bool, scratch_folder: &Path) -> Result<Self> {
        Ok(Self { sandbox, shelf: Shelf::new(scratch_folder)?, limits, all_tests })
    }

    /// Runs the problem's reference. It is an error if that fails.
    pub fn prepare(&self, problem: &'a Problem) -> Result<Prepared<'a>> {
        match &problem.tests {
            Tests::Inputs { base, plus, tolerance } => {
                let suite = |inputs: &'a [Box<str>]| -> Result<Suite<'a>> {
                    let mut suite = Suite::new(problem, inputs, *tolerance)?;
                    if !inputs.is_empty() {
                        with_retries(|| suite.ask_reference(self.sandbox, self.limits, &self.shelf))?;
                    }
                    Ok(suite)
                };
                Ok(Prepared::Inputs { base: suite(base)?, plus: suite(plus)? })
            }
            Tests::Check(test) => {
                let check = Check { sandbox: self.sandbox, problem, test, limits: self.limits, all_tests: false };
                try_reference(&check)?;
                Ok(Prepared::Check(Check { all_tests: self.all_tests, ..check }))
            }
        }
    }

    /// The verdicts on a program. Where the machine keeps failing they say so.
    pub fn grade(&self, prepared: &Prepared<'_>, program: &str) -> Grade {
        let or_fault = |judged: Result<Verdict>| judged.unwrap_or_else(|error| Verdict::fault(&error));
        let judge = |suite: &Suite<'_>| {
            let Self { sandbox, ref shelf, limits, all_tests } = *self;
            or_fault(with_retries(|| Trial { sandbox, shelf, suite, limits, all_tests }.judge(program)))
        };
        match prepared {
            Prepared::Check(check) => {
                Grade { base: or_fault(with_retries(|| check.judge(program))), ..Grade::default() }
            }
            Prepared::Inputs { base, plus } => {
                // Plus fails with base, so its tests can then only add failing inputs, and only to a program that loads.
                let base = judge(base);
                let needs_plus = base.passed() || (self.all_tests && !base.failed_tests.is_empty());
                Grade { plus: needs_plus.then(|| judge(plus)), base, extracted: None }
            }
        }
    }

    /// The program in a chat answer, if one can be found in time.
    pub fn extract(&self, problem: &Problem, answer: &str) -> Result<Option<String>> {
        with_retries(|| {
            let mut child =
                self.sandbox.start(["extract", &problem.prompt, &problem.entry_point, answer].map(Value::text))?;
            child.limit(Duration::MAX, self.limits.trusted());
            match child.receive() {
                Ok(message) if message.kind == Kind::Value => {
                    Ok(read_value(message.body).and_then(|code| code.as_text()))
                }
                Err(Ending::Fault(error)) => Err(error),
                _ => Ok(None),
            }
        })
    }
}

/// With no reference, a function that returns None at least shows whether the test runs.
fn try_reference(check: &Check<'_>) -> Result<()> {
    let Problem { reference, entry_point, .. } = check.problem;
    let stub = format!("def {entry_point}(*arguments, **keywords): pass");
    let verdict = with_retries(|| check.judge(reference.as_ref().unwrap_or(&stub)))?;

    let failure = Failure { cause: verdict.cause, message: verdict.message.unwrap_or_default() };
    match failure.cause {
        Cause::Pass => Ok(()),
        Cause::Fault => Err(Error::input(format!("`test` cannot be run: {}", failure.message))),
        _ if reference.is_none() => Ok(()),
        _ => Err(failing_reference(&failure, verdict.failed_tests.first().map(String::as_str))),
    }
}

fn with_retries<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let mut result = work();
    for _ in 1..TRIES {
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Io) {
            result = work();
        }
    }
    result
}
