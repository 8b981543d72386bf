//! The catalog: what a store holds, in SQLite. This module is the only user of rusqlite.
//!
//! It uses a rollback journal, because write-ahead logging needs shared memory that network file systems lack.
//! Each run and part carries a checksum, because SQLite itself would hand back an altered value without a word.

pub mod change;
pub mod read;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::data_file::crc;
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::model::tables::FORMAT;

/// The catalog's name in a store's folder.
pub const CATALOG_FILE: &str = "catalog.sqlite";

/// "pask", in the header field that SQLite keeps for telling its users apart.
const APPLICATION: i32 = 0x7061_736b;

const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("../../../schemas/migrations/001_catalog.sql")];

/// An open catalog.
pub struct Catalog {
    connection: Connection,
    path: PathBuf,
    /// Starts the name of every data file.
    pub id: String,
    /// The bucket that holds the data files; none for the folder beside the catalog.
    pub data_url: Option<String>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, PermissionDenied, ReadOnly, SystemIoFailure};
        match error.sqlite_error_code() {
            Some(CannotOpen | DatabaseBusy | DiskFull | PermissionDenied | ReadOnly | SystemIoFailure) => {
                Self::new(ErrorKind::Io, error.to_string())
            }
            _ => damaged(error),
        }
    }
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::damaged(format!("the catalog is damaged: {what}"))
        .with_hint("restore it from a copy, or ingest an export into a new store")
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    // SQLite falls back to reading where it may not write.
    let connection =
        Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(Duration::from_secs(3600))?;
    Ok(connection)
}

/// Applies the migrations that a catalog lacks, all or none.
fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    let applied: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    MIGRATIONS.iter().skip(applied as usize).try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}

impl Catalog {
    /// Writes an empty catalog, unsynced and with no journal. The caller syncs it and gives it its name.
    pub fn create(path: &Path, id: &str, data_url: Option<&str>) -> Result<()> {
        let create = || {
            let mut connection = connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
            connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
            connection.pragma_update(None, "application_id", APPLICATION)?;
            migrate(&mut connection)?;
            connection.execute("INSERT INTO store VALUES (?, ?)", (id, data_url))?;
            Ok::<_, Error>(())
        };
        create().in_file(path)
    }

    /// Opens the catalog at `path`, and refuses one that is not ours or is too new.
    pub fn open(path: &Path) -> Result<Self> {
        Self::connect_and_check(path).in_file(path)
    }

    fn connect_and_check(path: &Path) -> Result<Self> {
        let mut connection = connect(path, OpenFlags::empty())?;
        let number = |name: &str| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        if number("application_id")? != i64::from(APPLICATION) {
            return Err(damaged("it is empty, or another program's"));
        }
        match number("user_version")? {
            format if format > i64::from(FORMAT) => return Err(newer_format(format)),
            format if format < i64::from(FORMAT) => migrate(&mut connection)?,
            _ => {}
        }

        let (id, data_url): (String, _) =
            connection.query_row("SELECT id, data_url FROM store", [], |row| row.try_into())?;
        if !is_plain_name(&id) {
            return Err(damaged("its id is not a plain name"));
        }
        Ok(Self { connection, path: path.into(), id, data_url })
    }

    /// What SQLite's own checks find wrong.
    pub fn integrity(&self) -> Result<Vec<String>> {
        let checks = "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
            UNION ALL SELECT 'a row of ' || \"table\" || ' refers to nothing' FROM pragma_foreign_key_check";
        self.rows(checks, [], |row| Ok(row.get(0)?))
    }

    /// Runs a query, and gives each row to `read`.
    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let rows = || self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect::<Result<_>>();
        rows().in_file(&self.path)
    }
}

/// The refusal of a store or an export that a later release wrote.
pub fn newer_format(format: i64) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("it has format {format}, which is newer than this passk's format {FORMAT}"),
    )
    .with_hint("upgrade passk; nothing was changed")
}

/// Whether a name can only mean a file in the folder it is joined to.
fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// A CRC-32 of a row's values.
fn checksum<'a>(values: impl Iterator<Item = rusqlite::types::ValueRef<'a>>, scratch: &mut Vec<u8>) -> i64 {
    use rusqlite::types::ValueRef;
    // Neither byte occurs in UTF-8.
    const NULL: u8 = 0xfe;
    const SEPARATOR: u8 = 0xff;

    scratch.clear();
    for value in values {
        match value {
            ValueRef::Null => scratch.push(NULL),
            ValueRef::Integer(value) => scratch.extend(value.to_le_bytes()),
            ValueRef::Real(value) => scratch.extend(value.to_le_bytes()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => scratch.extend_from_slice(bytes),
        }
        scratch.push(SEPARATOR);
    }
    crc(scratch).into()
}
