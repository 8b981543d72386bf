//! Which sample each of a task's rows is about.

use std::ops::Range;

use foldhash::HashMap;

use super::draft::{Draft, Origin};
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::stage::row::{Body, KeyKind, Row};
use crate::ingest::stage::values::{EVERY_SUITE, FIRST_NAME, Key};
use crate::words::quoted;

/// What tells a task's samples apart.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct SampleKey {
    /// 0, unless the sample was appended: each appended contribution starts its ids again, in a round of its own.
    pub round: u32,
    /// The file's own id, or the position that stands in for one.
    pub id: u64,
}

/// A staged row, with its sample and its suite settled.
#[derive(Clone, Copy, Debug)]
pub struct KeyedRow<'r> {
    pub key: SampleKey,
    /// A position in the draft's suites.
    pub suite: usize,
    pub row: &'r Row<'r>,
}

/// One task's rows, in order of sample and suite. It is reused from task to task, for its memory.
#[derive(Default)]
pub struct KeyedTask<'r> {
    /// A sample's verdicts come before any row of its details.
    pub rows: Vec<KeyedRow<'r>>,
    /// The first row that gives the task attributes.
    pub attributes: Option<&'r Row<'r>>,
    /// Whether `--tasks` lists it.
    pub is_listed: bool,
    /// The last round that has samples.
    pub round: u32,
    /// The suites that the last round has verdicts in.
    suites_in_round: Vec<bool>,
    /// For each suite, the position of its next row that has no id.
    next_positions: Vec<u64>,
    /// For the hash of each id that is no number, how many such ids came before it.
    name_order: HashMap<u64, u64>,
}

impl<'r> KeyedTask<'r> {
    /// Becomes the task that has these rows, which are in order of piece and line.
    pub fn arrange(&mut self, draft: &Draft, staged: &'r [Row<'r>]) -> Result<()> {
        self.rows.clear();
        self.attributes = None;
        self.is_listed = false;
        self.round = 0;
        self.suites_in_round.clear();
        self.name_order.clear();

        let same_contribution = |a: &Row<'_>, b: &Row<'_>| {
            a.piece == b.piece || draft.piece_of(a).contribution == draft.piece_of(b).contribution
        };
        for rows in staged.chunk_by(same_contribution) {
            let start = self.rows.len();
            self.add_contribution(draft, rows)?;

            let is_stored = matches!(draft.piece_of(&rows[0]).origin, Origin::Stored(_));
            if is_stored {
                restore_ids(&mut self.rows[start..]);
            }
            self.order_names(start);
            if draft.append && start < self.rows.len() {
                self.assign_round(start, draft.suites.len(), is_stored);
            }
        }

        self.rows.sort_by_key(|keyed| (keyed.key, keyed.row.body == Body::Sample, keyed.suite));
        Ok(())
    }

    /// Keys one contribution's rows. Positions count from 0 in each.
    fn add_contribution(&mut self, draft: &Draft, rows: &'r [Row<'r>]) -> Result<()> {
        self.next_positions.clear();
        self.next_positions.resize(draft.suites.len(), 0);
        let mut id = 0;

        for row in rows {
            let piece = draft.piece_of(row);
            if row.body == Body::Task {
                self.is_listed |= piece.origin == Origin::TaskList;
                self.attributes = self.attributes.or((!row.details.is_empty()).then_some(row));
                continue;
            }
            if row.key_kind == KeyKind::Next && piece.summary.has_ids {
                let error = Error::input("the sample has no id, though others of its run do")
                    .with_hint("give every sample an id, or none; `--column sample=` ignores them");
                return Err(draft.locate(row, error));
            }

            for suite in suites_of(draft, row) {
                id = match row.key_kind {
                    KeyKind::Id => row.key,
                    KeyKind::Next => self.next_positions[suite],
                    KeyKind::Same => id,
                };
                self.next_positions[suite] = if row.key_kind == KeyKind::Id { 0 } else { id + 1 };
                self.rows.push(KeyedRow { key: SampleKey { round: 0, id }, suite, row });
            }
        }
        Ok(())
    }

    /// An id that is no number sorts after the numbers, by where it first appears.
    fn order_names(&mut self, start: usize) {
        for keyed in self.rows[start..].iter_mut().filter(|keyed| keyed.key.id >= FIRST_NAME) {
            let names_so_far = self.name_order.len() as u64;
            keyed.key.id = FIRST_NAME + *self.name_order.entry(keyed.key.id).or_insert(names_so_far);
        }
    }

    /// Puts the appended rows from `start` on in a new round. But a file that only adds suites to the one before
    /// it, as a plus file does, is about the same samples.
    fn assign_round(&mut self, start: usize, suites: usize, is_stored: bool) {
        let rows = &mut self.rows[start..];
        let graded_suites = || rows.iter().filter(|keyed| keyed.row.body != Body::Sample).map(|keyed| keyed.suite);
        if start > 0 && graded_suites().any(|suite| self.suites_in_round[suite]) {
            self.round += 1;
            self.suites_in_round.clear();
        }

        // Whatever is appended to the stored run is further samples, so it counts as having every suite.
        self.suites_in_round.resize(suites, is_stored);
        for suite in graded_suites() {
            self.suites_in_round[suite] = true;
        }
        for keyed in rows {
            keyed.key.round = self.round;
        }
    }

    /// The refusal of the first verdict that two contributions both have.
    pub fn overlap(&self, draft: &Draft, task_id: &str) -> Option<Error> {
        let [first, second] = self.rows.array_windows().find(|[first, second]| {
            first.key == second.key
                && first.suite == second.suite
                && second.row.body != Body::Sample
                && draft.piece_of(first.row).contribution != draft.piece_of(second.row).contribution
        })?;

        let origin = &draft.piece_of(first.row).origin;
        let other = match origin {
            Origin::Stored(name) => format!("the stored run {}", quoted(name)),
            Origin::File(path) if *origin != draft.piece_of(second.row).origin => path.display().to_string(),
            _ => "other rows of this file, which are now the same run".into(),
        };
        let message = format!("it overlaps {other}: both already have a result for task {}", quoted(task_id));
        Some(draft.locate(second.row, Error::new(ErrorKind::Conflict, message)))
    }
}

/// The positions of the suites that a row is in.
#[inline]
fn suites_of(draft: &Draft, row: &Row<'_>) -> Range<usize> {
    if row.suite == EVERY_SUITE {
        return 0..draft.suites.len();
    }
    // A row of details has no suite, and any will do.
    let position = draft.position(draft.piece_of(row).real_suite(row.suite)).unwrap_or(0);
    position..position + 1
}

/// Stored rows come keyed by `sample`. To meet new files on equal terms they take back their own ids.
fn restore_ids(rows: &mut [KeyedRow<'_>]) {
    let own_id = |keyed: &KeyedRow<'_>| Some((keyed.key.id, Key::parse(&keyed.row.outcome().sample_id?).value()));
    let ids: HashMap<u64, u64> =
        rows.iter().filter(|keyed| keyed.row.known.describes_outcome()).filter_map(own_id).collect();
    for keyed in rows {
        keyed.key.id = ids.get(&keyed.key.id).copied().unwrap_or(keyed.key.id);
    }
}
