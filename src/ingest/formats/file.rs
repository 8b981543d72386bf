//! What a format's reader is given: the file, taken apart just enough to tell whose it is.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use crate::decode::input::{self, Input, Stream};
use crate::decode::json::{Json, Object, Parser, line_at};
use crate::decode::lines;
use crate::error::{Error, InFile, Result};
use crate::ingest::read::{Claim, Context};
use crate::ingest::stage::writer::Writer;
use crate::limits;
use crate::model::names;
use crate::pool::{Pool, lock};

pub enum Shape<'a> {
    /// One JSON object.
    Object(Object<'a>),
    /// A JSON array, or several values one after another, with the first if it is an object.
    Records(Vec<Json<'a>>, Object<'a>),
    /// JSON Lines, with the first record.
    Lines(Object<'a>),
    /// Any other text, with its beginning.
    Text(&'a [u8]),
    Parquet,
    /// A zip archive, with its members' names.
    Zip(Vec<String>),
}

pub struct ResultFile<'a> {
    /// The path in full, for naming. A folder's name is part of a run's.
    pub path: &'a Path,
    /// Whether the user named this file, rather than a folder above it.
    pub named: bool,
    pub shape: Shape<'a>,
    pub input: Arc<Input>,
    pub context: &'a Context<'a>,
    pub(crate) document: &'a str,
    pub(crate) claims: Mutex<IndexMap<Claim, usize>>,
}

impl<'a> Shape<'a> {
    pub(crate) fn of_document(text: &'a str) -> Result<Self> {
        let mut parser = Parser::new(text);
        let mut parse = || {
            if parser.peek() == Some(b'{') {
                let mut object = Object::default();
                parser.object(&mut object)?;
                if parser.peek().is_none() {
                    return Ok(Self::Object(object));
                }
                parser.at = 0;
            }
            let mut values = Vec::new();
            while parser.peek().is_some() {
                values.push(parser.value()?);
            }
            if let [only] = values[..] {
                values = only.items().collect();
            }
            let first = values.first().map(|first| first.members()).unwrap_or_default();
            Ok(Self::Records(values, first))
        };
        parse().map_err(|error: Error| error.at_line(line_at(text.as_bytes(), parser.at.min(text.trim_end().len()))))
    }
}

impl<'a> ResultFile<'a> {
    /// The document, if it is one JSON object.
    pub fn object(&self) -> Option<&Object<'a>> {
        if let Shape::Object(object) = &self.shape { Some(object) } else { None }
    }

    pub fn need_object(&self) -> Result<&Object<'a>> {
        self.object().ok_or_else(|| Error::input("expected one JSON object"))
    }

    /// The first record of JSON in any layout.
    pub fn first_record(&self) -> Option<&Object<'a>> {
        match &self.shape {
            Shape::Object(first) | Shape::Records(_, first) | Shape::Lines(first) => Some(first),
            _ => None,
        }
    }

    /// The file's name, without the endings that compression and back-ups add.
    pub fn name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        [".gz", ".zst", ".zstd", ".bak"].iter().fold(&*name, |name, ending| name.trim_end_matches(ending)).into()
    }

    /// The folder `up` levels above the file.
    pub fn folder(&self, up: usize) -> &'a Path {
        self.path.ancestors().nth(up).unwrap_or(Path::new(""))
    }

    pub fn folder_name(&self, up: usize) -> String {
        self.folder(up).file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn text(&self) -> Result<Stream> {
        self.input.text(self.context.options.encoding)
    }

    /// Whether this ingest reads `path` too.
    pub fn also_reads(&self, path: &Path) -> bool {
        path != self.path && self.context.paths.contains(path)
    }

    /// Whether this ingest reads a file under `folder` for which `wanted` holds.
    pub fn also_reads_under(&self, folder: &Path, wanted: impl Fn(&Path) -> bool) -> bool {
        let under = self.context.paths.range(PathBuf::from(folder)..).take_while(|path| path.starts_with(folder));
        under.filter(|path| *path != self.path).any(|path| wanted(path))
    }

    /// Reads the JSON that a harness writes beside its results; null if there is no such file.
    pub fn companion<T>(&self, path: &Path, read: impl FnOnce(Json<'_>) -> Result<T>) -> Result<T> {
        if !path.is_file() {
            return read(Json::NULL);
        }
        let bytes = Input::open(path, self.context.stage, Arc::default())?.document(self.context.options.encoding);
        bytes.and_then(|bytes| read(Json::parse(input::utf8(&bytes, 1)?)?)).in_file(path)
    }

    /// Runs `read`, and places its error at the line where `value` starts.
    pub fn at<T>(&self, value: Json<'_>, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let offset = (value.raw().as_ptr() as usize).checked_sub(self.document.as_ptr() as usize);
        read().map_err(|error| match offset.filter(|&offset| offset < self.document.len()) {
            Some(offset) => error.at_line(line_at(self.document.as_bytes(), offset)),
            None => error,
        })
    }

    /// Calls `read` on each member of an object from task id to results.
    pub fn tasks(
        &self,
        tasks: &Object<'a>,
        out: &mut Writer<'_>,
        mut read: impl FnMut(&mut Writer<'_>, &str, Json<'a>) -> Result<()>,
    ) -> Result<()> {
        tasks.0.iter().try_for_each(|(id, results)| {
            let read = || out.task(id).and_then(|_| read(out, id, *results));
            self.at(*results, read).map_err(|error| error.within(format_args!("task {}", crate::error::quoted(id))))
        })
    }

    /// The piece for the run that `claim` describes.
    pub fn piece(&self, mut claim: Claim) -> Result<usize> {
        for name in
            [&mut claim.model, &mut claim.dataset, &mut claim.dataset_version, &mut claim.label].into_iter().flatten()
        {
            limits::check_name("name of a run", name)?;
            *name = names::composed(name);
        }
        let mut claims = lock(&self.claims);
        if claims.len() >= limits::RUNS_PER_FILE && !claims.contains_key(&claim) {
            return Err(Error::limit(format!("the file is over the limit of {} runs", limits::RUNS_PER_FILE))
                .fix("check which columns were taken for model and label; `--column label=` ignores one"));
        }

        Ok(*claims.entry(claim).or_insert_with(|| self.context.stage.new_piece()))
    }

    pub fn writer(&self) -> Writer<'a> {
        match self.shape {
            Shape::Object(_) | Shape::Records(..) => Writer::beside_document(self.context.stage),
            _ => Writer::new(self.context.stage),
        }
    }

    /// Writes the rows of one run.
    pub fn write<T>(&self, claim: Claim, write: impl FnOnce(&mut Writer<'_>) -> Result<T>) -> Result<T> {
        let mut out = self.writer();
        out.piece(self.piece(claim)?);
        let result = write(&mut out)?;
        out.finish().map(|()| result)
    }

    /// Calls `each` with every record and its line, on as many threads as `pool` has, each with its own state.
    pub fn fold_records<S: Send>(
        &self,
        pool: &Pool,
        start: impl Fn() -> S + Sync,
        each: impl Fn(&mut S, u64, &Object<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        if let Shape::Lines(_) = self.shape {
            let work = |state: &mut S, chunk: lines::Chunk| chunk.records(|line, record| each(state, line, record));
            return pool.fold(lines::chunks(self.text()?), start, work);
        }
        let mut state = start();
        self.records(|line, record| each(&mut state, line, record))?;
        Ok(vec![state])
    }

    /// Calls `each` with every record and its line, in order.
    pub fn records(&self, mut each: impl FnMut(u64, &Object<'_>) -> Result<()>) -> Result<()> {
        match &self.shape {
            Shape::Lines(_) => lines::chunks(self.text()?).try_for_each(|chunk| chunk?.records(&mut each)),
            Shape::Object(only) => each(1, only).map_err(|error| error.at_line(1)),
            Shape::Records(records, _) => {
                let (mut counted, mut line) = (0, 1);
                records.iter().try_for_each(|record| {
                    let offset = record.raw().as_ptr() as usize - self.document.as_ptr() as usize;
                    line += line_at(&self.document.as_bytes()[counted..], offset - counted) - 1;
                    counted = offset;
                    record.object().and_then(|record| each(line, &record)).map_err(|error| error.at_line(line))
                })
            }
            _ => Err(Error::input("expected JSON records")),
        }
    }

    pub fn zip(&self) -> Result<Archive> {
        Archive::open(&self.input)
    }
}

/// A zip archive. Members are read into memory and never written anywhere, so their names are only names.
pub struct Archive(zip::ZipArchive<std::io::BufReader<input::Cursor>>);

fn damaged_archive(error: impl std::fmt::Display) -> Error {
    Error::input(format!("the archive is cut off or damaged: {error}")).fix("copy the file again")
}

impl Archive {
    pub(crate) fn open(input: &Arc<Input>) -> Result<Self> {
        zip::ZipArchive::new(std::io::BufReader::new(input.cursor(0))).map(Self).map_err(damaged_archive)
    }

    pub fn names(&self) -> Result<Vec<String>> {
        self.0.file_names().map(|name| name.map(Into::into).map_err(damaged_archive)).collect()
    }

    /// The member's real length, whatever its header says.
    pub fn measure(&mut self, index: usize, left: u64) -> Result<u64> {
        let member = self.0.by_index(index).map_err(damaged_archive)?;
        if member.size() > left {
            return Err(limits::large_document());
        }
        input::measure(member, left).map_err(|error| match error.kind() {
            crate::ErrorKind::Io => damaged_archive(error),
            _ => error,
        })
    }

    pub fn read(&mut self, index: usize) -> Result<Vec<u8>> {
        let mut size = self.0.by_index(index).map_err(damaged_archive)?.size();
        if size > limits::LINE_BYTES as u64 {
            size = self.measure(index, limits::DOCUMENT_BYTES)?;
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        let member = self.0.by_index(index).map_err(damaged_archive)?;
        member.take(size + 1).read_to_end(&mut bytes).map_err(damaged_archive)?;
        if bytes.len() as u64 > size {
            return Err(damaged_archive("a member is longer than its header says"));
        }
        Ok(bytes)
    }
}
