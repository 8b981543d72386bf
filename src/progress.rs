//! How far an ingest has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How far an ingest has come. Clone it from the options, and look at it from another thread.
///
/// Once every byte is read, the rows still have to be stored.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    read: Arc<AtomicU64>,
    total: Arc<AtomicU64>,
}

impl Progress {
    /// The bytes of input read so far.
    pub fn bytes_read(&self) -> u64 {
        self.read.load(Ordering::Relaxed)
    }

    /// The bytes of input in all. It is 0 until the files have been listed, and grows as a stream is read.
    pub fn total_bytes(&self) -> u64 {
        self.total.load(Ordering::Relaxed).max(self.bytes_read())
    }

    /// Starts again, for `total` bytes.
    pub(crate) fn start(&self, total: u64) {
        self.read.store(0, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }

    /// Counts more bytes as read.
    pub(crate) fn advance(&self, bytes: u64) {
        self.read.fetch_add(bytes, Ordering::Relaxed);
    }
}
