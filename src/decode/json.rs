//! JSON as Python writes it: bare `NaN` and `Infinity`, integers of any size, and lone surrogates, which no JSON
//! crate takes together.
//!
//! Text is checked once. After that a value is only its slice of the text, and is taken apart on demand, so a
//! document costs no memory beyond itself and the parts that nobody asks for are skipped 16 bytes at a time.

use std::borrow::Cow;

use wide::u8x16;

use crate::error::{Error, Result, quoted};
use crate::limits;

/// The text of one well-formed value.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

/// An object's members, in order.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(pub Vec<(Cow<'a, str>, Json<'a>)>);

/// Reads one value after another.
pub struct Parser<'a> {
    text: &'a str,
    pub at: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            if !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.at += 1;
        }
        None
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    pub fn unexpected(&mut self, wanted: &str) -> Error {
        match self.peek() {
            None => Error::input("the JSON is cut off: it ends in the middle of a record")
                .fix("the job that wrote it may have been killed; finish or remove the record"),
            Some(_) => {
                let found: String = self.text[self.at..].chars().take(20).collect();
                Error::input(format!("the JSON is damaged: expected {wanted} at {}", quoted(&found)))
            }
        }
    }

    pub fn value(&mut self) -> Result<Json<'a>> {
        self.nested(0)
    }

    /// Reads an object into `object`, in one pass.
    pub fn object(&mut self, object: &mut Object<'a>) -> Result<()> {
        object.0.clear();
        if !self.eat(b'{') {
            return Err(self.unexpected("an object"));
        }
        self.members(1, |(key, escaped), value| {
            object.0.push((if escaped { unescape(key).into() } else { key.into() }, value))
        })
    }

    #[inline(always)]
    fn nested(&mut self, depth: usize) -> Result<Json<'a>> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'"') => drop(self.string()?),
            Some(open @ (b'{' | b'[')) => self.container(open, depth + 1)?,
            _ => self.word()?,
        }
        Ok(Json(&self.text[start..self.at]))
    }

    fn container(&mut self, open: u8, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            return Err(Error::limit(format!("the JSON nests deeper than the limit of {}", limits::NESTING)));
        }
        self.at += 1;
        if open == b'{' {
            return self.members(depth, |_, _| {});
        }
        let mut more = !self.eat(b']');
        while more {
            self.nested(depth)?;
            more = self.separator(b']')?;
        }
        Ok(())
    }

    #[inline]
    fn members(&mut self, depth: usize, mut each: impl FnMut((&'a str, bool), Json<'a>)) -> Result<()> {
        let mut more = !self.eat(b'}');
        while more {
            if self.peek() != Some(b'"') {
                return Err(self.unexpected("a name in double quotes"));
            }
            let key = self.string()?;
            if !self.eat(b':') {
                return Err(self.unexpected("`:`"));
            }
            each(key, self.nested(depth)?);
            more = self.separator(b'}')?;
        }
        Ok(())
    }

    #[inline(always)]
    fn separator(&mut self, close: u8) -> Result<bool> {
        match self.peek() {
            Some(byte) if byte == b',' || byte == close => {
                self.at += 1;
                Ok(byte == b',')
            }
            _ => Err(self.unexpected(if close == b']' { "`,` or `]`" } else { "`,` or `}`" })),
        }
    }

    /// The text between the quotes, still escaped, and whether it has any escape.
    #[inline(always)]
    fn string(&mut self) -> Result<(&'a str, bool)> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let (mut at, mut escaped) = (start, false);
        while at < bytes.len() {
            let block = block::<16>(bytes, at);
            let (quotes, backslashes) = (positions(&block, b'"'), positions(&block, b'\\'));
            if quotes == 0 {
                (at, escaped) = (at + 16, escaped | (backslashes != 0));
                continue;
            }
            let end = at + quotes.trailing_zeros() as usize;
            escaped |= backslashes.trailing_zeros() < quotes.trailing_zeros();
            if !escaped || bytes[start..end].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
                self.at = end + 1;
                return Ok((&self.text[start..end], escaped));
            }
            at = end + 1;
        }
        self.at = bytes.len();
        Err(self.unexpected("`\"`"))
    }

    #[inline]
    fn word(&mut self) -> Result<()> {
        let rest = &self.text.as_bytes()[self.at..];
        if let Some(word) = [&b"true"[..], b"false", b"null"].into_iter().find(|word| rest.starts_with(word)) {
            self.at += word.len();
            return Ok(());
        }
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let word = &self.text[self.at..self.at + length];
        let digits = word.strip_prefix('-').unwrap_or(word);
        let number = || {
            digits.starts_with(|c: char| c.is_ascii_digit())
                && (digits.splitn(2, '.').flat_map(str::bytes).all(|byte| byte.is_ascii_digit())
                    || word.parse::<f64>().is_ok())
        };
        if matches!(word, "NaN" | "Infinity" | "-Infinity") || number() {
            self.at += length;
            return Ok(());
        }
        if length == rest.len() {
            self.at += length;
        }
        Err(self.unexpected("a value"))
    }
}

/// The N bytes at `at`, with zeros past the end.
#[inline(always)]
fn block<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..].first_chunk().copied().unwrap_or_else(|| {
        let mut block = [0; N];
        block[..bytes.len() - at].copy_from_slice(&bytes[at..]);
        block
    })
}

/// A bit for each place in the block that holds `byte`. The strings here are too short for `memchr` to pay off.
#[inline(always)]
fn positions(block: &[u8], byte: u8) -> u64 {
    let lanes =
        block.as_chunks::<16>().0.iter().map(|lane| u8x16::from_array(*lane).simd_eq(u8x16::splat(byte)).to_bitmask());
    lanes.enumerate().fold(0, |bits, (at, lane)| bits | u64::from(lane) << (16 * at))
}

/// Half a surrogate pair becomes U+FFFD. An unknown escape stays as written.
fn unescape(escaped: &str) -> String {
    let unit = |at: usize| u16::from_str_radix(escaped.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (bytes, mut text, mut at) = (escaped.as_bytes(), Vec::with_capacity(escaped.len() + 64), 0);
    while at < bytes.len() {
        // Copying a whole block and taking back the excess beats a copy of just the right length.
        let block = block::<64>(bytes, at);
        let plain = (positions(&block, b'\\').trailing_zeros() as usize).min(bytes.len() - at);
        text.extend_from_slice(&block);
        text.truncate(text.len() - (64 - plain));
        at += plain;
        if plain == 64 || at == bytes.len() {
            continue;
        }
        let (byte, length) = match bytes.get(at + 1) {
            Some(b'n') => (b'\n', 2),
            Some(&same @ (b'"' | b'\\' | b'/')) => (same, 2),
            Some(b't') => (b'\t', 2),
            Some(b'r') => (b'\r', 2),
            Some(b'b') => (8, 2),
            Some(b'f') => (12, 2),
            _ => match unit(at).and_then(|first| char::decode_utf16([first].into_iter().chain(unit(at + 6))).next()) {
                Some(decoded) => {
                    let decoded = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
                    text.extend_from_slice(decoded.encode_utf8(&mut [0; 4]).as_bytes());
                    at += 6 * decoded.len_utf16();
                    continue;
                }
                None => (b'\\', 1),
            },
        };
        text.push(byte);
        at += length;
    }
    String::from_utf8(text).expect("whole characters were copied or added")
}

/// The line, from 1, that holds byte `at`.
pub fn line_at(text: &[u8], at: usize) -> u64 {
    1 + memchr::memchr_iter(b'\n', &text[..at]).count() as u64
}

impl<'a> Json<'a> {
    pub const NULL: Json<'static> = Json("null");

    /// Checks a whole text that holds one value.
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut parser = Parser::new(text);
        let value =
            parser.value().and_then(|value| parser.peek().map_or(Ok(value), |_| Err(parser.unexpected("the end"))));
        value.map_err(|error| error.at_line(line_at(text.as_bytes(), parser.at)))
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn wrong(self, wanted: &str) -> Error {
        Error::input(format!("expected {wanted}, but found {}", quoted(self.0)))
    }

    #[inline]
    pub fn string(self) -> Option<Cow<'a, str>> {
        let text = self.0.strip_prefix('"')?.strip_suffix('"')?;
        let plain = text.len() < 32 && text.bytes().all(|byte| byte != b'\\');
        Some(if plain { text.into() } else { unescape(text).into() })
    }

    /// A string's content, or any other value as it was written. Null is nothing.
    #[inline]
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.string().or_else(|| (!self.is_null()).then_some(self.0.into()))
    }

    /// A text that is not empty.
    pub fn name(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    pub fn boolean(self) -> Option<bool> {
        self.0.parse().ok()
    }

    /// A finite number.
    pub fn number(self) -> Option<f64> {
        self.0.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// A whole number from 0 up.
    pub fn count(self) -> Option<i64> {
        self.number().filter(|number| number.fract() == 0.0 && (0.0..9e15).contains(number)).map(|number| number as i64)
    }

    /// A list's items; none if this is no list.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let mut parser = Parser::new(self.0);
        let mut more = parser.eat(b'[') && !parser.eat(b']');
        std::iter::from_fn(move || {
            let item = more.then(|| parser.value().ok())??;
            more = parser.eat(b',');
            Some(item)
        })
    }

    pub fn list(self) -> Result<impl Iterator<Item = Json<'a>>> {
        if self.is_list() { Ok(self.items()) } else { Err(self.wrong("a list")) }
    }

    pub fn first(self) -> Json<'a> {
        self.items().next().unwrap_or(Json::NULL)
    }

    pub fn object(self) -> Result<Object<'a>> {
        let mut object = Object(Vec::with_capacity(8));
        Parser::new(self.0).object(&mut object).map_err(|_| self.wrong("an object"))?;
        Ok(object)
    }

    /// An object's members; none if this is no object.
    pub fn members(self) -> Object<'a> {
        if self.is_object() { self.object().unwrap_or_default() } else { Object::default() }
    }

    /// A member, or null.
    pub fn get(self, key: &str) -> Json<'a> {
        self.members().get(key)
    }

    /// The value spaced as Python spaces it, so that the same input reads the same from an indented file.
    pub fn canonical(self) -> Cow<'a, str> {
        if !self.0.contains([',', ':', '\n']) {
            return self.0.into();
        }
        let (mut parser, mut text) = (Parser::new(self.0), String::with_capacity(self.0.len()));
        while let Some(byte) = parser.peek() {
            let start = parser.at;
            if byte != b'"' || parser.string().is_err() {
                parser.at = start + 1;
            }
            text.push_str(&self.0[start..parser.at]);
            if matches!(byte, b',' | b':') {
                text.push(' ');
            }
        }
        text.into()
    }
}

impl<'a> Object<'a> {
    /// A member, or null. Of two with one name the last counts, as in Python.
    pub fn get(&self, key: &str) -> Json<'a> {
        self.0.iter().rev().find(|member| member.0 == key).map_or(Json::NULL, |member| member.1)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|member| member.0 == key)
    }

    pub fn has_all(&self, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.has(key))
    }

    /// A member that must be there, as `read` gives it.
    pub fn need<T>(&self, key: &str, read: impl FnOnce(Json<'a>) -> Option<T>) -> Result<T> {
        match self.get(key) {
            value if value.is_null() => Err(Error::input(format!("`{key}` is missing or null"))),
            value => read(value).ok_or_else(|| Error::input(format!("`{key}` cannot be {}", quoted(value.0)))),
        }
    }

    /// The first member's value, or null.
    pub fn first(&self) -> Json<'a> {
        self.0.first().map_or(Json::NULL, |member| member.1)
    }
}
