//! From staged files to the rows of runs.
//!
//! 1. `gather` reads the files into the stage, side by side.
//! 2. `naming` decides each file's run fields, making *members*: what one file, or one run's folder, gives one run.
//! 3. `plan` applies the merging rules, making *drafts*: a run, and the pieces that feed it. A stored run that
//!    grows is read back as one more piece (`reload`), so a run's rows are always the output of one build.
//! 4. `resolve` turns one task's rows into numbered samples, verdicts and counts, or refuses them.
//! 5. `build` encodes those into data files.
//!
//! Nothing here changes a store. Committing is the store's job.

pub mod formats;
pub mod gather;
pub mod lookalikes;
pub mod merge;
pub mod naming;
pub mod options;
pub mod read;
pub mod stage;
pub mod walk;
pub mod write;
