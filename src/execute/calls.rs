//! A program loaded in the sandbox, whose function can be called. python/passk_call.py is the other end.

use std::time::Duration;

use super::sandbox::Sandbox;
use super::sandbox::child::{Child, Ending};
use super::sandbox::wire::{Exception, Kind, Message};
use super::value::Value;
use super::verdict::Failure;
use crate::error::Result;

/// What the child sends back of each call.
#[derive(Clone, Copy, Debug)]
pub enum View {
    /// The result, a long list or tuple in pieces.
    Result,
    /// The set of the result's items.
    Set,
    /// Whether the result is anything but None and False.
    Presence,
    /// The result, and the arguments as the call left them. The call has keywords too.
    Effects,
}

/// A function in a program.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub program: &'a str,
    pub name: &'a str,
    pub view: View,
}

impl Function<'_> {
    /// Starts a child that loads the program. Calls may be sent at once; [`await_load`] comes before any result.
    pub fn start(self, sandbox: &Sandbox) -> Result<Child<'_>> {
        let view = match self.view {
            View::Result => "result",
            View::Set => "set",
            View::Presence => "presence",
            View::Effects => "effects",
        };
        sandbox.start(["call", self.program, self.name, view].map(Value::text))
    }
}

/// Waits until the program's top level has run, and gives the failure if it has not within `limit`.
pub fn await_load(child: &mut Child<'_>, limit: Duration) -> Result<Option<Failure>> {
    child.limit(Duration::MAX, limit);
    match child.receive() {
        Ok(message) if message.kind == Kind::Loaded => Ok(None),
        Ok(message) => Ok(Some(failure_in(message).map_or_else(Failure::ended, Ok)?)),
        Err(ending) => Failure::ended(ending).map(Some),
    }
}

/// The exception in a message that came in place of a result.
pub fn failure_in(message: Message<'_>) -> Result<Failure, Ending> {
    let exception = Exception::read(message.body).filter(|_| message.kind == Kind::Raised);
    exception.as_ref().map(Failure::raised).ok_or(Ending::Garbled)
}
