//! One task's staged rows become numbered samples, verdicts and counts, or a refusal.

use std::path::PathBuf;

use foldhash::HashMap;

use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ingest::stage::row::{Body, EVERY_SUITE, Key, NAMED, Row, Stamp, SuiteId};
use crate::ingest::stage::{BASE_ID, PLUS_ID, Stage};
use crate::limits;
use crate::model::{Status, Tally};

/// One piece of a run.
#[derive(Clone, Debug)]
pub struct Feed {
    pub piece: usize,
    /// Within a member a repeated key is a repeat; between members it is an overlap. The stored run is 0.
    pub member: usize,
    pub origin: Origin,
    pub as_plus: bool,
    /// Some of its samples have an id and some have none.
    pub mixed_ids: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    Stored(String),
    /// The tasks of `--tasks`.
    Listing,
}

/// The pieces of one run, and the rules for putting them together.
#[derive(Clone, Debug)]
pub struct Draft {
    pub feeds: Vec<Feed>,
    /// Each suite and its staged rows: base, plus, then the others by name.
    pub suites: Vec<(SuiteId, u64)>,
    pub append: bool,
    pub needs_base: bool,
    pub has_counts: bool,
    pub has_samples: bool,
    /// Whether a sample that failed base and has no plus verdict fails plus too.
    pub fill_plus: bool,
    /// Whether building it could still find a reason to refuse.
    pub can_fail: bool,
}

impl Draft {
    pub fn new(stage: &Stage, mut feeds: Vec<Feed>, append: bool, needs_base: bool) -> Self {
        let mut suites: Vec<(SuiteId, u64)> = Vec::new();
        let (mut has_counts, mut has_samples, mut has_ids) = (false, false, false);
        for feed in &mut feeds {
            let piece = &stage.pieces()[feed.piece];
            feed.mixed_ids = piece.has_ids && piece.has_positions;
            has_ids |= piece.has_ids;
            has_counts |= piece.has_counts;
            has_samples |= piece.has_ids || piece.has_positions;
            for &(suite, rows) in piece.rows.iter().filter(|(suite, _)| *suite != EVERY_SUITE) {
                let suite = if feed.as_plus && suite == BASE_ID { PLUS_ID } else { suite };
                match suites.iter_mut().find(|known| known.0 == suite) {
                    Some(known) => known.1 += rows,
                    None => suites.push((suite, rows)),
                }
            }
        }
        suites.extend(suites.is_empty().then_some((BASE_ID, 0)));
        suites.sort_by_cached_key(|&(suite, _)| (suite.min(2), stage.suite_name(suite)));
        let can_fail =
            has_ids || has_counts || feeds.len() > 1 || suites.len() > 1 || suites[0].1 > limits::SAMPLES as u64;
        Self { feeds, suites, append, needs_base, has_counts, has_samples, fill_plus: false, can_fail }
    }

    pub fn position(&self, suite: SuiteId) -> Option<usize> {
        self.suites.iter().position(|known| known.0 == suite)
    }

    /// Names the draft's first file.
    pub fn blame(&self, error: Error) -> Error {
        self.feeds
            .iter()
            .fold(error, |error, feed| if let Origin::File(path) = &feed.origin { error.in_file(path) } else { error })
    }

    fn feed(&self, row: &Row<'_>) -> &Feed {
        &self.feeds[row.feed as usize]
    }

    fn place(&self, row: &Row<'_>, error: Error) -> Error {
        match &self.feed(row).origin {
            Origin::File(path) if row.line > 0 => error.in_file(path).at_line(row.line),
            Origin::File(path) => error.in_file(path),
            Origin::Stored(name) => error.within(format_args!("the stored run {}", quoted(name))),
            Origin::Listing => error,
        }
    }
}

/// One suite's verdict on one sample.
pub struct Verdict {
    /// Its row among [`Task::rows`], which holds the details; none if it follows from a base failure.
    pub row: Option<u32>,
    pub suite: u32,
    pub sample: u32,
    pub status: Status,
    pub base_passed: Option<bool>,
    /// Whether base failed it, whatever this suite said.
    pub overruled: bool,
}

/// Works through one task at a time. The public fields are the results for the last.
pub struct Task<'a, 'r> {
    draft: &'a Draft,
    pub rows: Vec<Row<'r>>,
    /// The row that has the task's attributes.
    pub described: Option<Row<'r>>,
    /// For each sample: the row with its details, and its own id where that is a number other than its position.
    pub samples: Vec<(Option<u32>, Option<u64>)>,
    pub verdicts: Vec<Verdict>,
    /// By position in the draft's suites.
    pub tallies: Vec<Option<Tally>>,
    /// Whether samples were appended, after which their own ids no longer tell them apart.
    pub layered: bool,
    /// Over all tasks so far: rows dropped as repeats, and base passes with no plus verdict.
    pub repeats: u64,
    pub unjudged: u64,
    /// For each feed: appended files are layers, numbered one after another.
    layers: Vec<u32>,
    listed: bool,
}

impl<'a, 'r> Task<'a, 'r> {
    pub fn new(draft: &'a Draft) -> Self {
        let (rows, samples, verdicts, tallies) = Default::default();
        let layers = vec![0; draft.feeds.len()];
        Self {
            draft,
            rows,
            described: None,
            samples,
            verdicts,
            tallies,
            layered: false,
            repeats: 0,
            unjudged: 0,
            layers,
            listed: false,
        }
    }

    /// Gives each row its key and puts the rows in order of sample and suite. They come in order of feed and line.
    pub fn arrange(&mut self, rows: &[Row<'r>]) -> Result<()> {
        let draft = self.draft;
        self.rows.clear();
        (self.described, self.listed, self.layered) = (None, false, false);
        let (mut layer, mut in_layer, mut names) = (0, Vec::new(), HashMap::default());
        for member in rows.chunk_by(|a, b| a.feed == b.feed || draft.feed(a).member == draft.feed(b).member) {
            let (start, mut next, mut last) = (self.rows.len(), vec![0; draft.suites.len()], 0);
            for row in member {
                let feed = draft.feed(row);
                if row.body == Body::Task {
                    self.listed |= feed.origin == Origin::Listing;
                    self.described = self.described.or((!row.details.is_empty()).then_some(*row));
                    continue;
                }
                if feed.mixed_ids && row.stamp == Stamp::Next {
                    let error = Error::input("the sample has no id, though others of its run do");
                    return Err(draft
                        .place(row, error.fix("give every sample an id, or none; `--column sample=` ignores them")));
                }
                // From here on `suite` is a position in the draft's suites.
                let suite =
                    draft.position(if feed.as_plus && row.suite == BASE_ID { PLUS_ID } else { row.suite }).unwrap_or(0);
                for suite in if row.suite == EVERY_SUITE { 0..next.len() } else { suite..suite + 1 } {
                    last = match row.stamp {
                        Stamp::Id => row.key,
                        Stamp::Same => last,
                        Stamp::Next => next[suite],
                    };
                    next[suite] = if row.stamp == Stamp::Id { 0 } else { last + 1 };
                    self.rows.push(Row { suite: suite as u32, key: last, ..*row });
                }
            }
            let own = &mut self.rows[start..];
            if let Origin::Stored(_) = draft.feed(&member[0]).origin {
                restore_ids(own);
            }
            // An id that is no number sorts by where it first appears.
            for row in own.iter_mut().filter(|row| row.key & NAMED != 0) {
                let count = names.len() as u64;
                row.key = *names.entry(row.key).or_insert(NAMED | count);
            }
            if draft.append && !own.is_empty() {
                let suites = || own.iter().filter(|row| row.body != Body::Sample).map(|row| row.suite as usize);
                // A file that only adds suites to the one before it, as a plus file does, is about the same samples.
                if start > 0 && suites().any(|suite| in_layer[suite]) {
                    (layer, self.layered) = (layer + 1, true);
                    in_layer.clear();
                }
                in_layer.resize(draft.suites.len(), draft.feed(&own[0]).member == 0);
                suites().for_each(|suite| in_layer[suite] = true);
                own.iter().for_each(|row| self.layers[row.feed as usize] = layer);
            }
        }
        let layers = &self.layers;
        self.rows.sort_by_key(|row| (layers[row.feed as usize], row.key, row.body == Body::Sample, row.suite));
        Ok(())
    }

    fn same_sample(layers: &[u32], a: &Row<'_>, b: &Row<'_>) -> bool {
        a.key == b.key && layers[a.feed as usize] == layers[b.feed as usize]
    }

    /// The first key that two members both have.
    pub fn overlap(&self, task: &str) -> Option<Error> {
        let clash = |pair: &&[Row<'_>]| {
            (pair[0].suite == pair[1].suite
                && pair[1].body != Body::Sample
                && Self::same_sample(&self.layers, &pair[0], &pair[1]))
                && self.draft.feed(&pair[0]).member != self.draft.feed(&pair[1]).member
        };
        let pair = self.rows.windows(2).find(clash)?;
        let other = match &self.draft.feed(&pair[0]).origin {
            Origin::Stored(name) => format!("the stored run {}", quoted(name)),
            Origin::File(path) if self.draft.feed(&pair[1]).origin != self.draft.feed(&pair[0]).origin => {
                path.display().to_string()
            }
            _ => "other rows of this file, which are now the same run".into(),
        };
        let message = format!("it overlaps {other}: both already have a result for task {}", quoted(task));
        Some(self.draft.place(&pair[1], Error::new(ErrorKind::Conflict, message)))
    }

    /// Numbers the arranged samples, gives each suite its verdict, and counts.
    pub fn judge(&mut self, task: &str) -> Result<()> {
        let draft = self.draft;
        self.samples.clear();
        self.verdicts.clear();
        self.tallies.clear();
        self.tallies.resize(draft.suites.len(), None);
        let (base, plus) = (draft.position(BASE_ID), draft.position(PLUS_ID));
        let zero = Some(0);
        let known = base.and(zero);
        let none = Tally {
            n: 0,
            c: 0,
            timeouts: zero,
            errors: zero,
            accepted: known,
            false_positives: known,
            accepted_errors: known,
        };
        let Some(first) = self.rows.first() else {
            self.tallies.fill(Some(none));
            return Ok(());
        };
        if !self.listed && draft.feeds.last().is_some_and(|feed| feed.origin == Origin::Listing) {
            let error = Error::input(format!("task {} is not in the list of `--tasks`", quoted(task)));
            return Err(draft.place(first, error.fix("the list must be that of the dataset which was run")));
        }
        let positional = |row: &&Row<'_>| Some(row.suite as usize) == plus && row.stamp == Stamp::Next;
        let by_position = plus.filter(|_| !self.layered).and_then(|_| self.rows.iter().find(positional));
        let mut start = 0;
        for rows in self.rows.chunk_by(|a, b| Self::same_sample(&self.layers, a, b)) {
            let (sample, mut based, mut judged) = (self.samples.len() as u32, None, false);
            for (at, row) in rows.iter().enumerate().filter(|(_, row)| row.body != Body::Sample) {
                let suite = row.suite as usize;
                if at > 0 && rows[at - 1].suite == row.suite {
                    check_repeat(&rows[at - 1], row, task).map_err(|error| draft.place(row, error))?;
                    self.repeats += 1;
                    continue;
                }
                let (is_base, is_plus) = (Some(suite) == base, Some(suite) == plus);
                based = if is_base { Some(row) } else { based };
                judged |= is_plus;
                if is_plus && base.is_some() && based.is_none() {
                    let error = Error::input(format!(
                        "task {} has a plus verdict for a sample that has no base verdict",
                        quoted(task)
                    ));
                    return Err(draft.place(
                        row,
                        error.fix("plus means base AND the extra tests; ingest the base results with it"),
                    ));
                }
                let tally = self.tallies[suite].get_or_insert(none);
                let Body::Verdict(own) = row.body else {
                    add_counts(tally, row, based.filter(|_| is_base || is_plus))
                        .map_err(|error| draft.place(row, error))?;
                    continue;
                };
                let base_status = based.and_then(status);
                // The extra tests run even when base fails, but plus is a pass only when both are.
                let overruled = base_status.filter(|base| is_plus && !base.passed());
                let (status, base_passed) = (overruled.unwrap_or(own), base_status.map(Status::passed));
                let row = Some((start + at) as u32);
                self.verdicts.push(Verdict {
                    row,
                    suite: suite as u32,
                    sample,
                    status,
                    base_passed,
                    overruled: overruled.is_some(),
                });
                count(tally, status, base_passed);
            }
            if let (Some(plus), false, Some(status)) = (plus, judged, based.and_then(status)) {
                if let Some(row) = by_position {
                    let error = Error::input(format!(
                        "task {} has fewer plus rows than base rows, so positions cannot pair them",
                        quoted(task)
                    ));
                    return Err(draft.place(row, error.fix("add a `sample` column")));
                }
                self.unjudged += u64::from(status.passed());
                if draft.fill_plus && !status.passed() {
                    self.verdicts.push(Verdict {
                        row: None,
                        suite: plus as u32,
                        sample,
                        status,
                        base_passed: Some(false),
                        overruled: true,
                    });
                    count(self.tallies[plus].get_or_insert(none), status, Some(false));
                }
            }
            if draft.has_samples {
                let detailed = rows.iter().position(Row::has_sample_details).map(|at| (start + at) as u32);
                let id = Some(rows[0].key).filter(|&key| key & NAMED == 0 && key != u64::from(sample) && !self.layered);
                self.samples.push((detailed, id));
            }
            start += rows.len();
        }
        self.tallies
            .iter()
            .flatten()
            .try_for_each(|tally| limits::check_samples(tally.n))
            .map_err(|error| draft.place(first, error))
    }
}

fn status(row: &Row<'_>) -> Option<Status> {
    if let Body::Verdict(status) = row.body { Some(status) } else { None }
}

/// Stored rows come keyed by `sample`. To meet new files on equal terms they take back their own ids.
fn restore_ids(rows: &mut [Row<'_>]) {
    let own = |row: &Row<'_>| Some((row.key, Key::parse(&row.outcome().sample_id?).value()));
    let ids: HashMap<u64, u64> =
        rows.iter().filter(|row| status(row).is_some() && row.has_outcome_details()).filter_map(own).collect();
    rows.iter_mut().for_each(|row| row.key = ids.get(&row.key).copied().unwrap_or(row.key));
}

/// A row given twice counts once, unless the two disagree.
fn check_repeat(first: &Row<'_>, second: &Row<'_>, task: &str) -> Result<()> {
    let earlier = if first.line > 0 && first.feed == second.feed {
        format!(" (the first is on line {})", first.line)
    } else {
        String::new()
    };
    if second.body == Body::Counts {
        return Err(Error::input(format!("task {} has counts twice{earlier}", quoted(task)))
            .fix("if the rows are different runs, add `--column label=NAME`; if they are batches, add them up"));
    }
    if first.body != second.body || first.outcome().score != second.outcome().score {
        return Err(Error::input(format!(
            "a sample of task {} appears twice, with conflicting verdicts{earlier}",
            quoted(task)
        ))
        .fix("remove the stale row; if the rows are different runs, add `--column label=NAME`"));
    }
    Ok(())
}

#[inline]
fn count(tally: &mut Tally, status: Status, base_passed: Option<bool>) {
    let add = |count: &mut Option<i64>, more: bool| *count = count.map(|count| count + i64::from(more));
    let wrongly_accepted = base_passed == Some(true) && !status.passed();
    tally.n += 1;
    tally.c += i64::from(status.passed());
    add(&mut tally.timeouts, status == Status::Timeout);
    add(&mut tally.errors, status == Status::Error);
    add(&mut tally.accepted, base_passed == Some(true));
    add(&mut tally.false_positives, wrongly_accepted);
    add(&mut tally.accepted_errors, wrongly_accepted && status == Status::Error);
}

/// Counts tell false positives only for plus, whose passes are all base passes.
fn add_counts(tally: &mut Tally, row: &Row<'_>, base: Option<&Row<'_>>) -> Result<()> {
    let (mut own, base) = (row.counts(), base.map(Row::counts));
    if let Some(base) = base {
        if base.n != own.n || (own.c > base.c && own.n > 1) {
            return Err(Error::input(format!(
                "plus has {} of {} correct, which cannot follow base's {} of {}",
                own.c, own.n, base.c, base.n
            ))
            .fix("plus means base AND the extra tests, on the same samples"));
        }
        own.c = own.c.min(base.c);
    }
    let add = |sum: Option<i64>, more: Option<i64>| Some(sum? + more?);
    let wrongly_accepted = base.map(|base| base.c - own.c);
    *tally = Tally {
        n: tally.n + own.n,
        c: tally.c + own.c,
        timeouts: add(tally.timeouts, own.timeouts),
        errors: add(tally.errors, own.errors),
        accepted: add(tally.accepted, base.map(|base| base.c)),
        false_positives: add(tally.false_positives, wrongly_accepted),
        accepted_errors: add(
            tally.accepted_errors,
            (own.errors == Some(0) || wrongly_accepted == Some(0)).then_some(0),
        ),
    };
    Ok(())
}
