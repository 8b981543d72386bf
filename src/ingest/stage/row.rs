//! A staged row: a small header that sorting reads, then details that are decoded only to be stored.

use std::borrow::Cow;
use std::hash::BuildHasher;

use crate::model::{Status, Tags, Tally};
use crate::wire::{Put, Reader};

pub type SuiteId = u32;

/// For a sample that broke before any grader saw it: the row stands for one in each of the run's suites.
pub const EVERY_SUITE: SuiteId = u32::MAX;

/// Set in the key of a sample whose id is not a number.
pub const NAMED: u64 = 1 << 63;

/// Which of a task's samples a row is about.
#[derive(Clone, Copy, Debug)]
pub enum Key<'a> {
    /// The next in this suite: its position stands in for an id.
    Next,
    /// The one of the row just written.
    Same,
    Number(u64),
    Name(&'a str),
}

impl<'a> Key<'a> {
    pub fn parse(id: &'a str) -> Self {
        id.parse::<i64>().ok().and_then(|number| u64::try_from(number).ok()).map_or(Self::Name(id), Self::Number)
    }

    pub fn value(self) -> u64 {
        match self {
            Self::Next | Self::Same => 0,
            Self::Number(number) => number,
            Self::Name(name) => foldhash::quality::FixedState::default().hash_one(name) | NAMED,
        }
    }
}

/// Where a row's key came from.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Stamp {
    Id,
    Next,
    Same,
}

/// What a row holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Body {
    Verdict(Status),
    /// A sample's details with no verdict.
    Sample,
    Counts,
    /// The task exists, with these attributes.
    Task,
}

/// One suite's verdict on one sample, as a reader gives it.
#[derive(Clone, Debug, Default)]
pub struct Outcome<'a> {
    pub status: Status,
    pub raw_status: Option<Cow<'a, str>>,
    /// Only where it is neither 0 nor 1.
    pub score: Option<f64>,
    pub answer: Option<Cow<'a, str>>,
    pub selector: Option<f64>,
    pub failed_tests: Option<Vec<Cow<'a, str>>>,
    pub message: Option<Cow<'a, str>>,
    pub sample_id: Option<Cow<'a, str>>,
}

impl<'a> Outcome<'a> {
    pub fn new(status: Status, raw_status: Option<Cow<'a, str>>) -> Self {
        Self { status, raw_status, ..Self::default() }
    }

    /// A pass is a score of at least 1.
    pub fn scored(score: f64) -> Self {
        Self {
            status: Status::of(score >= 1.0),
            score: (score != 0.0 && score != 1.0).then_some(score),
            ..Self::default()
        }
    }
}

/// What is known of a sample whatever the suite.
#[derive(Clone, Debug, Default)]
pub struct Sample<'a> {
    pub code: Option<Cow<'a, str>>,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    pub seconds: Option<f64>,
}

impl<'a> Sample<'a> {
    pub const UNKNOWN: Sample<'static> =
        Sample { code: None, input_tokens: None, output_tokens: None, cost_usd: None, seconds: None };

    pub fn code(code: Option<Cow<'a, str>>) -> Self {
        Self { code, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub task: u32,
    /// The piece's position in the list that was sliced.
    pub feed: u32,
    pub suite: SuiteId,
    pub body: Body,
    pub stamp: Stamp,
    pub line: u64,
    pub key: u64,
    pub details: &'a [u8],
    /// Which details a verdict or a sample has, so that asking costs no trip to memory.
    pub mask: u16,
}

#[inline]
pub(crate) fn put_header(out: &mut Vec<u8>, task: u32, line: u64, suite: SuiteId, key: Key<'_>, body: Body) {
    let stamp = match key {
        Key::Next => 1,
        Key::Same => 2,
        _ => 0,
    };
    let body = match body {
        Body::Verdict(status) => status as u8,
        Body::Sample => 4,
        Body::Counts => 5,
        Body::Task => 6,
    };
    out.push(stamp << 3 | body);
    out.put_int(task.into());
    out.put_int(line);
    out.put_int(suite.into());
    out.put_int(key.value());
}

pub(crate) fn decode(bytes: &[u8], feed: u32) -> impl Iterator<Item = Row<'_>> {
    let mut input = Reader(bytes);
    std::iter::from_fn(move || {
        (!input.is_empty()).then(|| {
            let flags = input.int() as usize;
            let body = match flags & 7 {
                4 => Body::Sample,
                5 => Body::Counts,
                6 => Body::Task,
                status => Body::Verdict(Status::ALL[status & 3]),
            };
            let stamp = [Stamp::Id, Stamp::Next, Stamp::Same][flags >> 3];
            let (task, line, suite, key) = (input.int() as u32, input.int(), input.int() as u32, input.int());
            let details = input.bytes();
            Row { task, feed, suite, body, stamp, line, key, details, mask: Reader(details).int() as u16 }
        })
    })
}

/// Writes a mask of the fields that are known, then those fields; nothing at all when none is. Code is left to
/// the caller to put last, so that it is copied once and reading a verdict never touches it.
#[inline]
pub(crate) fn put_details(out: &mut Vec<u8>, outcome: &Outcome<'_>, sample: &Sample<'_>) {
    let texts = [&outcome.sample_id, &outcome.raw_status, &outcome.answer, &outcome.message];
    let floats = [outcome.score, outcome.selector, sample.cost_usd, sample.seconds];
    let ints = [sample.input_tokens, sample.output_tokens];
    let bits = |known: &[bool]| known.iter().rev().fold(0, |mask, &known| mask << 1 | u64::from(known));
    let mask = bits(&texts.map(Option::is_some))
        | bits(&floats.map(|float| float.is_some())) << 4
        | bits(&[ints[0].is_some(), ints[1].is_some(), outcome.failed_tests.is_some(), sample.code.is_some()]) << 8;
    if mask != 0 {
        out.put_int(mask);
    }
    if mask & !CODE == 0 {
        return;
    }
    texts.into_iter().flatten().for_each(|text| out.put_text(text));
    floats.into_iter().flatten().for_each(|float| out.put_float(float));
    ints.into_iter().flatten().for_each(|int| out.put_int(int as u64));
    if let Some(tests) = &outcome.failed_tests {
        out.put_int(tests.len() as u64);
        tests.iter().for_each(|test| out.put_text(test));
    }
}

const CODE: u64 = 1 << 11;
const SAMPLE_FIELDS: u64 = CODE | 0b11_1100_0000;

impl<'a> Row<'a> {
    pub fn has_sample_details(&self) -> bool {
        u64::from(self.mask) & SAMPLE_FIELDS != 0
    }

    pub fn has_outcome_details(&self) -> bool {
        u64::from(self.mask) & !SAMPLE_FIELDS != 0
    }

    /// The verdict's details. Its status is in `body`.
    pub fn outcome(&self) -> Outcome<'a> {
        self.read().0
    }

    /// The sample's details, and apart from them its code, which is UTF-8.
    #[inline]
    pub fn sample(&self) -> (Sample<'a>, Option<&'a [u8]>) {
        if u64::from(self.mask) == CODE {
            // That mask takes two bytes. Not reading them again saves a cache miss.
            return (Sample::UNKNOWN, Some(&self.details[2..]));
        }
        let (_, sample, rest) = self.read();
        (sample, (u64::from(self.mask) & CODE != 0).then_some(rest))
    }

    fn read(&self) -> (Outcome<'a>, Sample<'a>, &'a [u8]) {
        let mut input = Reader(self.details);
        let mask = input.int();
        let known = |bit: u32| mask >> bit & 1 == 1;
        let mut text = |bit: u32| known(bit).then(|| input.text().into());
        let (sample_id, raw_status, answer, message) = (text(0), text(1), text(2), text(3));
        let mut float = |bit: u32| known(bit).then(|| input.float());
        let (score, selector, cost_usd, seconds) = (float(4), float(5), float(6), float(7));
        let mut int = |bit: u32| known(bit).then(|| input.int() as i64);
        let (input_tokens, output_tokens) = (int(8), int(9));
        let failed_tests = known(10).then(|| (0..input.int()).map(|_| input.text().into()).collect());
        let status = Status::default();
        (
            Outcome { status, raw_status, score, answer, selector, failed_tests, message, sample_id },
            Sample { code: None, input_tokens, output_tokens, cost_usd, seconds },
            input.0,
        )
    }

    pub fn counts(&self) -> Tally {
        let mut input = Reader(self.details);
        let [n, c, timeouts, errors] = [(); 4].map(|()| input.int().checked_sub(1).map(|count| count as i64));
        Tally { n: n.unwrap_or(0), c: c.unwrap_or(0), timeouts, errors, ..Tally::default() }
    }

    pub fn attributes(&self) -> Tags {
        let mut input = Reader(self.details);
        std::iter::from_fn(|| (!input.is_empty()).then(|| (input.text().into(), input.text().into()))).collect()
    }
}
