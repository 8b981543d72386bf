//! An embedded, SQL-queryable store for LLM benchmark results.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let (results, scores) = (folder.path().join("results"), folder.path().join("tiny.csv"));
//! use passk::{IngestOptions, QueryOptions, Store};
//!
//! std::fs::write(&scores, "task_id,passed\nt1,true\nt1,false\nt2,false\nt2,false\n")?;
//! let store = Store::open(&results)?;
//! store.ingest([&scores], &IngestOptions::default())?;
//!
//! let session = store.session(&QueryOptions::default());
//! for batch in session.sql("SELECT pass_at_k FROM leaderboard($k)", &[("k", 2.into())])? {
//!     use passk::arrow::{array::AsArray, datatypes::Float64Type};
//!     assert_eq!(batch?.column(0).as_primitive::<Float64Type>().value(0), 0.5);
//! }
//! store.export(folder.path().join("export"))?;
//! # Ok(())
//! # }
//! ```
//!
//! # One ingest
//!
//! 1. `import` finds each file's format from its content, and reads its rows into the `stage`, which sorts them by
//!    task in bounded memory.
//! 2. `ingest` decides which run each file belongs to, checks the rows, and counts each task's passes.
//! 3. `storage` writes them as Parquet files under fresh names.
//! 4. `store` syncs those, and has the `catalog` record them in one transaction.
//!
//! # One query
//!
//! 1. `store` takes a snapshot of the catalog, and a shared lock that keeps its files in place.
//! 2. `sql` plans the statement with DataFusion. An analysis is a SQL file, inlined as a view.
//! 3. Filters on run fields choose stretches of files from the catalog; `storage` reads and checks only those.
//! 4. The functions hand each task's counts to `stats`, and batches reach the caller as they are ready.

#![deny(unsafe_code)]
#![warn(missing_docs)]

mod cli;
mod decode;
mod disk;
mod error;
mod fault;
mod ingest;
mod limits;
mod model;
mod pool;
mod present;
#[cfg(feature = "python")]
mod python;
mod sql;
mod stats;
mod store;
mod wire;

// The Python module has no main.rs to choose an allocator. Any other program that uses the library keeps its own.
#[cfg(feature = "python")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The version of Arrow that results are in.
pub use arrow;

#[doc(hidden)]
pub use crate::cli::main as __main;
pub use crate::error::Error;
pub use crate::error::ErrorKind;
pub use crate::error::Result;
pub use crate::ingest::options::IngestAction;
pub use crate::ingest::options::IngestOptions;
pub use crate::ingest::options::IngestReport;
pub use crate::ingest::options::IngestedRun;
pub use crate::ingest::options::Merge;
pub use crate::sql::parse::Param;
pub use crate::sql::rows::Rows;
pub use crate::sql::session::QueryOptions;
pub use crate::sql::session::Session;
pub use crate::store::Store;
pub use crate::store::StoreOptions;
pub use crate::store::edit::Edit;
pub use crate::store::upkeep::Compaction;
pub use crate::store::verify::Verification;
