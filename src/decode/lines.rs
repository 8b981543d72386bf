//! JSON Lines, split across threads.

use std::io::Read;

use super::input::{Stream, utf8};
use super::json::{Object, Parser};
use crate::error::Result;
use crate::limits;

const CHUNK_BYTES: usize = 256 << 10;

/// Whole lines of a file.
pub struct Chunk {
    bytes: Vec<u8>,
    first_line: u64,
}

/// Cuts a stream at line ends. Threads take turns here and parse side by side.
pub fn chunks(mut stream: Stream) -> impl Iterator<Item = Result<Chunk>> + Send {
    let (mut carried, mut line) = (Vec::new(), 1);
    let mut next = move || -> Result<Option<Chunk>> {
        let mut bytes = Vec::with_capacity(carried.len() + CHUNK_BYTES);
        bytes.append(&mut carried);
        loop {
            let from = bytes.len();
            if stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut bytes)? < CHUNK_BYTES {
                break;
            }
            // A carriage return at the very end may be half of a line end.
            let searched = from.saturating_sub(1)..bytes.len() - usize::from(bytes.ends_with(b"\r"));
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', &bytes[searched.clone()]) {
                carried = bytes.split_off(searched.start + end + 1);
                break;
            }
            if bytes.len() > limits::LINE_BYTES + 1 {
                return Err(limits::long_line().at_line(line));
            }
        }
        let first_line = line;
        line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        line += memchr::memchr_iter(b'\r', &bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count() as u64;
        Ok((!bytes.is_empty()).then_some(Chunk { bytes, first_line }))
    };
    std::iter::from_fn(move || next().transpose())
}

impl Chunk {
    /// Calls `each` with every record and its line.
    pub fn records(&self, mut each: impl FnMut(u64, &Object<'_>) -> Result<()>) -> Result<()> {
        let text = utf8(&self.bytes, self.first_line)?;
        let (mut object, mut start, mut line) = (Object::default(), 0, self.first_line);
        for end in memchr::memchr2_iter(b'\n', b'\r', &self.bytes).chain([text.len()]) {
            // Files joined with `cat` keep a byte-order mark at each seam.
            let mut parser = Parser::new(text[start..end].strip_prefix("\u{feff}").unwrap_or(&text[start..end]));
            if end - start > limits::LINE_BYTES {
                return Err(limits::long_line().at_line(line));
            }
            while parser.peek().is_some() {
                parser.object(&mut object).and_then(|()| each(line, &object)).map_err(|error| error.at_line(line))?;
            }
            line += u64::from(!self.bytes[end..].starts_with(b"\r\n"));
            start = end + 1;
        }
        Ok(())
    }
}
