//! A file's bytes and its text, hashed as they are read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use encoding_rs::Encoding;
use sha2::{Digest, Sha256};

use super::json::line_at;
use crate::error::{Error, Result};
use crate::ingest::stage::Stage;
use crate::limits;
use crate::model::names::hex;
use crate::pool::lock;

/// An open file. It keeps the length it had, so a job that still appends cannot make the hash and the rows differ.
pub struct Input {
    file: File,
    pub size: u64,
    /// The hash of the first so many bytes.
    hashed: Mutex<(Sha256, u64)>,
    /// Bytes read, in any order. Up to `size` of them count as progress.
    read: AtomicU64,
    progress: Arc<AtomicU64>,
}

/// A position in an [`Input`]. Any number can read at once.
#[derive(Clone)]
pub struct Cursor {
    pub input: Arc<Input>,
    pub at: u64,
}

pub type Stream = Box<dyn Read + Send>;

impl Input {
    pub fn open(path: &Path, stage: &Stage, progress: Arc<AtomicU64>) -> Result<Arc<Self>> {
        if path == Path::new("-") {
            return Self::spool(&mut io::stdin().lock(), stage, progress);
        }
        let mut file = File::open(path).map_err(|error| Error::input(error.to_string()))?;
        if file.metadata()?.is_file() { Self::new(file, progress) } else { Self::spool(&mut file, stage, progress) }
    }

    /// Copies a stream that can be read only once.
    pub fn spool(stream: &mut dyn Read, stage: &Stage, progress: Arc<AtomicU64>) -> Result<Arc<Self>> {
        let mut file = stage.scratch_file()?;
        io::copy(stream, &mut file)?;
        Self::new(file, progress)
    }

    pub fn new(file: File, progress: Arc<AtomicU64>) -> Result<Arc<Self>> {
        let size = file.metadata()?.len();
        Ok(Arc::new(Self { size, file, hashed: Mutex::default(), read: AtomicU64::new(0), progress }))
    }

    pub fn cursor(self: &Arc<Self>, at: u64) -> Cursor {
        Cursor { input: self.clone(), at }
    }

    /// Reads whatever the format's reader did not.
    pub fn sha256(self: &Arc<Self>) -> Result<String> {
        let at = lock(&self.hashed).1;
        if at < self.size {
            io::copy(&mut BufReader::with_capacity(1 << 18, self.cursor(at)), &mut io::sink())?;
        }
        Ok(hex(&lock(&self.hashed).0.clone().finalize()))
    }

    pub fn is_compressed(self: &Arc<Self>) -> Result<bool> {
        Ok(matches!(head(&mut self.cursor(0), 4)?[..], [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd]))
    }

    /// The content, with gzip or zstd undone.
    pub fn bytes(self: &Arc<Self>) -> Result<Stream> {
        Ok(match head(&mut self.cursor(0), 4)?[..] {
            [0x1f, 0x8b, ..] => Box::new(Packed(flate2::read::MultiGzDecoder::new(self.cursor(0)))),
            [0x28, 0xb5, 0x2f, 0xfd] => Box::new(Packed(zstd::Decoder::new(self.cursor(0))?)),
            _ => Box::new(self.cursor(0)),
        })
    }

    /// The content as UTF-8, to be checked with [`utf8`].
    pub fn text(self: &Arc<Self>, encoding: Option<&'static Encoding>) -> Result<Stream> {
        Ok(decode(self.bytes()?, encoding))
    }

    /// The whole text. A large one is measured first, so that one over the limit is refused in little memory.
    pub fn document(self: &Arc<Self>, encoding: Option<&'static Encoding>) -> Result<Vec<u8>> {
        if self.is_compressed()? {
            return read_whole(|| self.text(encoding));
        }
        if self.size > limits::DOCUMENT_BYTES {
            return Err(limits::large_document());
        }
        let mut text = Vec::with_capacity(self.size as usize + 1);
        self.text(encoding)?.read_to_end(&mut text)?;
        Ok(text)
    }
}

pub fn decode<'a>(bytes: impl Read + Send + 'a, encoding: Option<&'static Encoding>) -> Box<dyn Read + Send + 'a> {
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Box::new(builder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true).build(bytes))
}

/// Reads a stream of unknown length, which `open` can start again, within the limit on documents.
pub fn read_whole<R: Read>(mut open: impl FnMut() -> Result<R>) -> Result<Vec<u8>> {
    const UNMEASURED: u64 = 64 << 20;
    let mut stream = open()?;
    let mut text = head(&mut stream, UNMEASURED)?;
    if (text.len() as u64) < UNMEASURED {
        return Ok(text);
    }
    let size = UNMEASURED + measure(stream, limits::DOCUMENT_BYTES - UNMEASURED)?;
    text = Vec::with_capacity(size as usize + 1);
    open()?.read_to_end(&mut text)?;
    Ok(text)
}

/// The length of a stream, unless it is over what is `left` of the limit on documents.
pub fn measure(stream: impl Read, left: u64) -> Result<u64> {
    match io::copy(&mut BufReader::with_capacity(1 << 18, stream.take(left + 1)), &mut io::sink())? {
        size if size > left => Err(limits::large_document()),
        size => Ok(size),
    }
}

pub fn head(stream: &mut dyn Read, bytes: u64) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(bytes.min(1 << 16) as usize);
    stream.take(bytes).read_to_end(&mut head)?;
    Ok(head)
}

/// Where the first line that is not blank ends, and whether any text follows it. It gives up just past the limit on
/// lines, and keeps nothing, because a whole document is often one line.
pub fn first_line(stream: Stream) -> Result<(usize, bool)> {
    let (mut stream, mut end, mut begun, mut ended) = (BufReader::with_capacity(1 << 16, stream), 0, false, false);
    while end <= limits::LINE_BYTES {
        let block = stream.fill_buf()?;
        let (length, mut rest) = (block.len(), block);
        if length == 0 {
            break;
        }
        if !ended {
            rest = if begun { rest } else { rest.trim_ascii_start() };
            begun |= !rest.is_empty();
            rest = &rest[memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())..];
            (end, ended) = (end + length - rest.len(), !rest.is_empty());
        }
        if !rest.trim_ascii().is_empty() {
            return Ok((end, true));
        }
        stream.consume(length);
    }
    Ok((end, false))
}

/// Checks text that starts at `first_line`.
pub fn utf8(bytes: &[u8], first_line: u64) -> Result<&str> {
    simdutf8::compat::from_utf8(bytes)
        .map_err(|error| not_utf8().at_line(first_line - 1 + line_at(bytes, error.valid_up_to())))
}

pub fn not_utf8() -> Error {
    Error::input("the text is not UTF-8")
        .fix("name its encoding with `--encoding`, for example `--encoding windows-1252`")
}

/// A decompressor whose failures are the file's fault.
struct Packed<R>(R);

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error| Error::input(format!("the compressed data is cut off or damaged: {error}"));
        self.0.read(buffer).map_err(|error| io::Error::other(damaged(error).fix("copy the file again")))
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let input = &self.input;
        let length = buffer.len().min(input.size.saturating_sub(self.at).min(1 << 18) as usize);
        input.file.read_exact_at(&mut buffer[..length], self.at)?;
        let (start, end) = (self.at, self.at + length as u64);
        self.at = end;
        let unread = input.size.saturating_sub(input.read.fetch_add(length as u64, Ordering::Relaxed));
        input.progress.fetch_add(unread.min(length as u64), Ordering::Relaxed);
        let mut hashed = lock(&input.hashed);
        if (start..end).contains(&hashed.1) {
            let fresh = &buffer[(hashed.1 - start) as usize..length];
            hashed.0.update(fresh);
            hashed.1 = end;
        }
        Ok(length)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(offset) => self.input.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.at.checked_add_signed(offset),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
