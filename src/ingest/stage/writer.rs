//! One thread's way into the stage.

use std::sync::atomic::Ordering;

use foldhash::HashMap;

use super::row::{self, Body, Key, Outcome, Sample, SuiteId};
use super::{EXTENT_BYTES, Extent, Piece, Place, Stage};
use crate::error::{Error, Result};
use crate::limits;
use crate::model::{Tags, Tally};
use crate::wire::Put;

const CACHED_BYTES: usize = 256 << 10;

/// Choose a piece and a task, then write rows. Call `finish` last.
pub struct Writer<'a> {
    stage: &'a Stage,
    /// Orders rows within a piece, and tells a user where one came from.
    pub line: u64,
    buffers: Vec<Buffer>,
    by_piece: HashMap<usize, usize>,
    current: usize,
    buffered: usize,
    seal_at: usize,
    budget: usize,
    task: Option<u32>,
    task_id: String,
    known_tasks: HashMap<Box<str>, u32>,
    known_suites: Vec<(Box<str>, SuiteId)>,
    details: Vec<u8>,
}

#[derive(Default)]
struct Buffer {
    piece: usize,
    bytes: Vec<u8>,
    /// Consecutive rows of one task: the task, where they start, and how many they are.
    stretches: Vec<(u32, u32, u32)>,
    seen: Piece,
}

impl<'a> Writer<'a> {
    pub fn new(stage: &'a Stage) -> Self {
        Self {
            stage,
            line: 0,
            buffers: Vec::new(),
            by_piece: HashMap::default(),
            current: 0,
            buffered: 0,
            seal_at: CACHED_BYTES,
            budget: stage.budget,
            task: None,
            task_id: String::new(),
            known_tasks: HashMap::default(),
            known_suites: Vec::new(),
            details: Vec::new(),
        }
    }

    /// For a reader that has its whole file in memory already, so that the rows do not double it.
    pub fn beside_document(stage: &'a Stage) -> Self {
        Self { budget: stage.budget.min(8 << 20), ..Self::new(stage) }
    }

    pub fn piece(&mut self, piece: usize) {
        self.current = *self.by_piece.entry(piece).or_insert_with(|| {
            self.buffers.push(Buffer { piece, ..Buffer::default() });
            self.buffers.len() - 1
        });
        self.task = None;
    }

    /// Returns whether the task differs from the last row's.
    #[inline]
    pub fn task(&mut self, id: &str) -> Result<bool> {
        if self.task.is_some() && self.task_id == id {
            return Ok(false);
        }
        id.clone_into(&mut self.task_id);
        // The first EvalPlus release wrote HumanEval_0 for HumanEval/0.
        let old = id.strip_prefix("HumanEval_").filter(|number| number.parse::<u32>().is_ok());
        let respelt = old.map(|number| format!("HumanEval/{number}"));
        let id = respelt.as_deref().unwrap_or(id);
        if id.is_empty() {
            return Err(Error::input("a task id is empty"));
        }
        let number = match self.known_tasks.get(id) {
            Some(&number) => number,
            None => {
                if self.known_tasks.len() >= 100_000 {
                    self.known_tasks.clear();
                }
                let number = Stage::number(&self.stage.tasks, "task id", id, limits::DISTINCT_TASKS)?;
                *self.known_tasks.entry(id.into()).or_insert(number)
            }
        };
        self.task = Some(number);
        agree(&mut self.buffers[self.current].seen.family, id.split_once('/').map_or("", |(family, _)| family));
        Ok(true)
    }

    pub fn suite(&mut self, name: &str) -> Result<SuiteId> {
        if let Some((_, id)) = self.known_suites.iter().find(|(known, _)| **known == *name) {
            return Ok(*id);
        }
        let id = Stage::number(&self.stage.suites, "suite", name, 1000)?;
        self.known_suites.push((name.into(), id));
        Ok(id)
    }

    #[inline]
    pub fn verdict(&mut self, suite: SuiteId, key: Key<'_>, outcome: &Outcome<'_>, sample: &Sample<'_>) -> Result<()> {
        match key {
            Key::Name(name) => {
                let named = Outcome { sample_id: Some(name.into()), ..outcome.clone() };
                row::put_details(&mut self.details, &named, sample);
            }
            _ => row::put_details(&mut self.details, outcome, sample),
        }
        let seen = &mut self.buffers[self.current].seen;
        seen.has_ids |= matches!(key, Key::Number(_) | Key::Name(_));
        seen.has_positions |= matches!(key, Key::Next);
        count(&mut seen.rows, suite, 1);
        self.push(suite, key, Body::Verdict(outcome.status), sample.code.as_deref().unwrap_or_default())
    }

    pub fn sample(&mut self, key: Key<'_>, sample: &Sample<'_>) -> Result<()> {
        row::put_details(&mut self.details, &Outcome::default(), sample);
        self.push(0, key, Body::Sample, sample.code.as_deref().unwrap_or_default())
    }

    /// A task's totals, from a source that does not say which samples passed.
    pub fn counts(&mut self, suite: SuiteId, tally: Tally) -> Result<()> {
        let Tally { n, c, timeouts, errors, .. } = tally;
        limits::check_samples(n)?;
        if c > n {
            return Err(Error::input(format!("more correct samples than samples: c = {c} is greater than n = {n}"))
                .fix("c counts the passes among a task's n samples"));
        }
        if timeouts.unwrap_or(0).saturating_add(errors.unwrap_or(0)) > n - c {
            return Err(Error::input(format!("timeouts and errors exceed the {} samples that did not pass", n - c)));
        }
        for value in [Some(n), Some(c), timeouts, errors] {
            self.details.put_int(value.map_or(0, |value| value as u64 + 1));
        }
        let seen = &mut self.buffers[self.current].seen;
        seen.has_counts = true;
        count(&mut seen.rows, suite, 1);
        self.push(suite, Key::Number(0), Body::Counts, "")
    }

    /// Records the task, even if it gets no samples.
    pub fn describe(&mut self, attributes: &Tags) -> Result<()> {
        attributes.iter().flat_map(|(key, value)| [key, value]).for_each(|text| self.details.put_text(text));
        self.push(0, Key::Number(0), Body::Task, "")
    }

    #[inline]
    fn push(&mut self, suite: SuiteId, key: Key<'_>, body: Body, code: &str) -> Result<()> {
        let task = self.task.expect("a reader chooses a task before it writes");
        let buffer = &mut self.buffers[self.current];
        let start = buffer.bytes.len();
        match buffer.stretches.last_mut() {
            Some(last) if last.0 == task && start - (last.1 as usize) < EXTENT_BYTES => last.2 += 1,
            _ => {
                buffer.stretches.push((task, start as u32, 1));
                self.buffered += 28;
            }
        }
        row::put_header(&mut buffer.bytes, task, self.line, suite, key, body);
        buffer.bytes.put_int((self.details.len() + code.len()) as u64);
        buffer.bytes.extend_from_slice(&self.details);
        buffer.bytes.extend_from_slice(code.as_bytes());
        self.details.clear();
        self.buffered += buffer.bytes.len() - start;
        if self.buffered >= self.seal_at { self.seal() } else { Ok(()) }
    }

    fn seal(&mut self) -> Result<()> {
        let mut sorted = Vec::with_capacity(self.buffers.iter().map(|buffer| buffer.bytes.len()).sum());
        // Piece, first task, last task, rows, start, end.
        let mut cuts: Vec<(usize, u32, u32, u64, usize, usize)> = Vec::new();
        let mut busy = 0;
        for (index, buffer) in self.buffers.iter_mut().enumerate() {
            let ends = buffer.stretches.iter().skip(1).map(|next| next.1).chain([buffer.bytes.len() as u32]);
            let mut stretches: Vec<_> =
                buffer.stretches.iter().zip(ends).map(|(&(t, s, n), end)| (t, s, end, n)).collect();
            stretches.sort_unstable();
            busy += usize::from(!stretches.is_empty());
            for (task, start, end, rows) in stretches {
                let from = sorted.len();
                sorted.extend_from_slice(&buffer.bytes[start as usize..end as usize]);
                match cuts.last_mut() {
                    Some(cut) if cut.0 == buffer.piece && from - cut.4 < EXTENT_BYTES => {
                        (cut.2, cut.3, cut.5) = (task, cut.3 + u64::from(rows), sorted.len());
                    }
                    _ => cuts.push((buffer.piece, task, task, u64::from(rows), from, sorted.len())),
                }
            }
            if index == self.current {
                buffer.bytes.clear();
                buffer.stretches.clear();
            } else {
                (buffer.bytes, buffer.stretches) = (Vec::new(), Vec::new());
            }
        }
        let place = self.stage.keep(sorted, self.budget)?;
        let mut pieces = self.stage.pieces();
        for (piece, first_task, last_task, rows, start, end) in cuts {
            let place = match &place {
                Place::Memory(bytes) => Place::Memory(bytes.slice(start..end)),
                Place::Disk(range) => Place::Disk(range.start + start as u64..range.start + end as u64),
            };
            pieces[piece].extents.push(Extent { first_task, last_task, rows, place });
        }
        // A small buffer stays in the cache. Scattered or vast input needs larger ones, or extents get too many.
        let wanted = (busy * EXTENT_BYTES)
            .max(self.stage.sealed.load(Ordering::Relaxed).saturating_sub(self.stage.budget) / 128);
        self.seal_at = wanted.min((96 << 20) / self.stage.threads).max(CACHED_BYTES);
        self.buffered = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.seal()?;
        let mut pieces = self.stage.pieces();
        for Buffer { piece, seen, .. } in self.buffers {
            let piece = &mut pieces[piece];
            piece.has_ids |= seen.has_ids;
            piece.has_positions |= seen.has_positions;
            piece.has_counts |= seen.has_counts;
            seen.rows.into_iter().for_each(|(suite, rows)| count(&mut piece.rows, suite, rows));
            seen.family.iter().for_each(|family| agree(&mut piece.family, family));
        }
        Ok(())
    }
}

#[inline]
fn count(rows: &mut Vec<(SuiteId, u64)>, suite: SuiteId, more: u64) {
    match rows.iter_mut().find(|entry| entry.0 == suite) {
        Some(entry) => entry.1 += more,
        None => rows.push((suite, more)),
    }
}

fn agree(shared: &mut Option<String>, family: &str) {
    match shared {
        Some(shared) if shared != family => shared.clear(),
        Some(_) => {}
        None => *shared = Some(family.into()),
    }
}
