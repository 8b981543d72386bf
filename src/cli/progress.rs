//! The bar that an ingest shows on a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::Progress;

/// Shows a bar while `work` runs, once it has taken long enough to need one.
pub fn with_progress_bar<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        // Nothing is ever sent. The bar ends when the sender is dropped, even by a panic.
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{msg:8} {wide_bar} {bytes}/{total_bytes} {elapsed}");
            let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
            while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let read = progress.bytes_read();
                bar.set_length(progress.total_bytes());
                bar.set_position(read);
                bar.set_message(if read > 0 && read == progress.total_bytes() { "storing" } else { "reading" });
            }
            bar.finish_and_clear();
        });
        work()
    })
}
