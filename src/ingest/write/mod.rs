pub mod build;
pub mod columns;
