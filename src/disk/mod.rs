#[cfg(feature = "s3")]
mod bucket;
#[cfg(not(feature = "s3"))]
#[path = "no_bucket.rs"]
mod bucket;
pub mod catalog;
pub mod folder;
pub mod manifest;
pub mod place;
pub mod reader;
pub mod snapshot;
pub mod writer;
