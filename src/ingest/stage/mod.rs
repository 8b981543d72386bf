//! Holds the rows of an ingest between reading and storing, in bounded memory, whatever their order.
//!
//! Readers write rows into *pieces*, one for each run that a file speaks of. A [`Writer`] seals its buffers from
//! time to time: it sorts each by task and cuts it into *extents*, which stay in memory up to a budget and then go
//! to an unnamed temporary file. A run is read back in [`Slice`]s, each holding every row of some tasks, so slices
//! can be checked and encoded side by side.

pub mod row;
pub mod writer;

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use arrow::array::{StringViewArray, StringViewBuilder};
use bytes::Bytes;
use indexmap::IndexSet;

use self::row::{Row, SuiteId};
use crate::error::{Error, InFile, Result};
use crate::limits;
use crate::model::{BASE, PLUS};
use crate::pool::lock;

pub const BASE_ID: SuiteId = 0;
pub const PLUS_ID: SuiteId = 1;
pub const EXTENT_BYTES: usize = 64 << 10;
const SLICE_BYTES: usize = 4 << 20;

type Names = IndexSet<Box<str>, foldhash::fast::RandomState>;

pub struct Stage {
    tasks: Mutex<Names>,
    suites: Mutex<Names>,
    pieces: Mutex<Vec<Piece>>,
    /// The bytes that may stay in memory, and those sealed so far.
    budget: usize,
    sealed: AtomicUsize,
    threads: usize,
    spill_folder: PathBuf,
    spill: OnceLock<File>,
    spilled: Mutex<u64>,
}

/// The rows that one file gives one run.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    extents: Vec<Extent>,
    /// Verdicts and counts, by suite.
    pub rows: Vec<(SuiteId, u64)>,
    pub has_ids: bool,
    pub has_positions: bool,
    pub has_counts: bool,
    /// What every task id has before its `/`: `Some("")` when they disagree.
    pub family: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Extent {
    first_task: u32,
    last_task: u32,
    rows: u64,
    place: Place,
}

#[derive(Clone, Debug)]
pub enum Place {
    Memory(Bytes),
    Disk(Range<u64>),
}

impl Extent {
    fn bytes(&self) -> usize {
        match &self.place {
            Place::Memory(bytes) => bytes.len(),
            Place::Disk(range) => (range.end - range.start) as usize,
        }
    }
}

/// Every row that some pieces have for a range of tasks.
pub struct Slice {
    tasks: Range<u32>,
    /// With each extent, its piece's position in the list and its own in the piece.
    extents: Vec<(usize, usize, Extent)>,
}

/// A slice in memory.
pub struct Loaded {
    tasks: Range<u32>,
    rows: usize,
    blocks: Vec<(u32, Bytes)>,
}

impl Stage {
    pub fn new(spill_folder: PathBuf, budget: usize, threads: usize) -> Self {
        Self {
            tasks: Mutex::default(),
            suites: Mutex::new([BASE, PLUS].into_iter().map(Box::from).collect()),
            pieces: Mutex::default(),
            budget,
            sealed: AtomicUsize::new(0),
            threads,
            spill_folder,
            spill: OnceLock::new(),
            spilled: Mutex::new(0),
        }
    }

    pub fn new_piece(&self) -> usize {
        let mut pieces = lock(&self.pieces);
        pieces.push(Piece::default());
        pieces.len() - 1
    }

    pub fn pieces(&self) -> MutexGuard<'_, Vec<Piece>> {
        lock(&self.pieces)
    }

    /// Task ids by number.
    pub fn tasks(&self) -> MutexGuard<'_, Names> {
        lock(&self.tasks)
    }

    pub fn suite_name(&self, suite: SuiteId) -> String {
        lock(&self.suites)[suite as usize].to_string()
    }

    /// A temporary file on the store's disk, which no crash can leave behind.
    pub fn scratch_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.spill_folder).or_else(|_| tempfile::tempfile()).in_file(&self.spill_folder)
    }

    fn number(names: &Mutex<Names>, what: &str, name: &str, limit: usize) -> Result<u32> {
        limits::check_name(what, name)?;
        let mut names = lock(names);
        let number = names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0);
        if number >= limit {
            return Err(Error::limit(format!("one ingest is over the limit of {limit} distinct {what}s"))
                .fix("check which column was taken for it; `--column` chooses another"));
        }
        Ok(number as u32)
    }

    /// Keeps sealed bytes, in memory until more than `budget` have been sealed.
    fn keep(&self, bytes: Vec<u8>, budget: usize) -> Result<Place> {
        if self.sealed.fetch_add(bytes.len(), Ordering::Relaxed) + bytes.len() <= budget {
            return Ok(Place::Memory(bytes.into()));
        }
        let mut end = lock(&self.spilled);
        let mut file = match self.spill.get() {
            Some(file) => file,
            None => self.scratch_file().map(|file| self.spill.get_or_init(|| file))?,
        };
        file.write_all(&bytes).in_file(&self.spill_folder)?;
        *end += bytes.len() as u64;
        Ok(Place::Disk(*end - bytes.len() as u64..*end))
    }

    /// Divides the rows of one run's pieces at task boundaries. A task with over `most` rows is refused here,
    /// before anything that large is in memory.
    pub fn slices(&self, pieces: impl Iterator<Item = usize>, most: u64) -> Result<Vec<Slice>> {
        let all = self.pieces();
        let numbered = |(feed, piece): (usize, usize)| {
            all[piece].extents.iter().enumerate().map(move |(order, extent)| (feed, order, extent.clone()))
        };
        let mut extents: Vec<(usize, usize, Extent)> = pieces.enumerate().flat_map(numbered).collect();
        drop(all);
        extents.sort_by_key(|(_, _, extent)| extent.first_task);
        for same in extents.chunk_by(|a, b| a.2.first_task == b.2.first_task) {
            let whole = same.iter().filter(|(_, _, extent)| extent.last_task == extent.first_task);
            if whole.map(|(_, _, extent)| extent.rows).sum::<u64>() > most {
                return Err(Error::limit("a task is over the limit of 10 million samples"));
            }
        }
        let mut slices = vec![Slice { tasks: 0..u32::MAX, extents: Vec::new() }];
        // Extents that straddle a cut are read on both sides, so a slice must be worth at least that much.
        let (mut fresh, mut carried, mut begun) = (0, 0, 0);
        for entry in extents {
            let (task, last) = (entry.2.first_task, slices.len() - 1);
            if fresh >= SLICE_BYTES.max(carried) && task > begun {
                slices[last].tasks.end = task;
                let open: Vec<_> =
                    slices[last].extents.iter().filter(|open| open.2.last_task >= task).cloned().collect();
                (fresh, carried) = (0, open.iter().map(|open| open.2.bytes()).sum());
                slices.push(Slice { tasks: task..u32::MAX, extents: open });
            }
            (fresh, begun) = (fresh + entry.2.bytes(), task);
            let last = slices.len() - 1;
            slices[last].extents.push(entry);
        }
        Ok(slices)
    }

    pub fn load(&self, mut slice: Slice) -> Result<Loaded> {
        slice.extents.sort_by_key(|&(feed, order, _)| (feed, order));
        let rows = slice.extents.iter().map(|(_, _, extent)| extent.rows as usize).sum();
        let read = |(feed, _, extent): (usize, usize, Extent)| match extent.place {
            Place::Memory(bytes) => Ok((feed as u32, bytes)),
            Place::Disk(range) => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                self.spill.get().map_or(Ok(()), |file| file.read_exact_at(&mut bytes, range.start))?;
                Ok((feed as u32, bytes.into()))
            }
        };
        Ok(Loaded { tasks: slice.tasks, rows, blocks: slice.extents.into_iter().map(read).collect::<Result<_>>()? })
    }
}

impl Loaded {
    /// A column of texts that lie in this slice's rows. It points at them, and copies none.
    pub fn texts<'a>(&'a self, texts: impl Iterator<Item = Option<&'a [u8]>>) -> Result<StringViewArray> {
        let (mut column, mut starts) = (StringViewBuilder::with_capacity(self.rows), Vec::new());
        for (_, bytes) in &self.blocks {
            starts.push((bytes.as_ptr() as usize, column.append_block(bytes.clone().into())));
        }
        starts.sort_unstable();
        for text in texts {
            let Some((address, length)) =
                text.map(|text| (text.as_ptr() as usize, text.len() as u32)).filter(|text| text.1 > 0)
            else {
                column.append_option(text.map(|_| ""));
                continue;
            };
            let (start, block) = starts[starts.partition_point(|&(start, _)| start <= address) - 1];
            column.try_append_view(block, (address - start) as u32, length)?;
        }
        Ok(column.finish())
    }

    /// The rows, by piece. Rows of one task and line are in the order they were written.
    pub fn rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::with_capacity(self.rows);
        for (feed, bytes) in &self.blocks {
            // Each row says where the next starts, so decoding waits for memory at every row. One sweep does not.
            std::hint::black_box(bytes.iter().step_by(64).fold(0, |bits, byte| bits | byte));
            rows.extend(row::decode(bytes, *feed).filter(|row| self.tasks.contains(&row.task)));
        }
        rows
    }
}
