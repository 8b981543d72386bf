//! Reads a stored run back into the stage, so that it can be built again with more rows.

use std::borrow::Cow;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};

use crate::disk::place::Place;
use crate::disk::reader::each_stored;
use crate::disk::snapshot::Snapshot;
use crate::error::Result;
use crate::ingest::stage::Stage;
use crate::ingest::stage::piece::PieceId;
use crate::ingest::stage::values::{Key, Outcome, Sample, SuiteId};
use crate::ingest::stage::writer::StageWriter;
use crate::model::run::Tags;
use crate::model::tables::Kind;
use crate::model::verdict::{Status, Tally};

/// One row of a data file.
struct Stored<'a>(&'a RecordBatch, usize);

impl<'a> Stored<'a> {
    fn known(&self, name: &str) -> Option<&'a dyn Array> {
        self.0.column_by_name(name).filter(|column| column.is_valid(self.1)).map(|column| &**column)
    }

    fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        Some(self.known(name)?.as_string_view().value(self.1).into())
    }

    fn int(&self, name: &str) -> Option<i64> {
        Some(self.known(name)?.as_primitive::<Int64Type>().value(self.1))
    }

    fn float(&self, name: &str) -> Option<f64> {
        Some(self.known(name)?.as_primitive::<Float64Type>().value(self.1))
    }

    fn outcome(&self) -> Outcome<'a> {
        let passed = self.known("passed").is_some_and(|passed| passed.as_boolean().value(self.1));
        let named = self.text("status").and_then(|name| Status::ALL.into_iter().find(|status| status.name() == name));
        let tests = self.known("failed_tests").map(|tests| tests.as_list::<i32>().value(self.1));
        Outcome {
            status: named.unwrap_or(Status::of(passed)),
            raw_status: self.text("raw_status"),
            score: self.float("score").and_then(|score| Outcome::scored(score).score),
            answer: self.text("answer"),
            selector: self.float("selector"),
            failed_tests: tests
                .map(|tests| tests.as_string::<i32>().iter().flatten().map(|test| test.to_owned().into()).collect()),
            message: self.text("message"),
            sample_id: self.text("sample_id"),
        }
    }

    fn sample(&self) -> Sample<'a> {
        Sample {
            code: self.text("code"),
            input_tokens: self.int("input_tokens"),
            output_tokens: self.int("output_tokens"),
            cost_usd: self.float("cost_usd"),
            seconds: self.float("seconds"),
        }
    }
}

impl Stored<'_> {
    fn attributes(&self) -> Tags {
        let Some(entries) = self.known("attributes").map(|maps| maps.as_map().value(self.1)) else {
            return Tags::new();
        };
        let texts =
            |at: usize| entries.column(at).as_string::<i32>().iter().map(|text| text.unwrap_or_default().into());
        texts(0).zip(texts(1)).collect()
    }

    /// Stages the row, keyed by its `sample`.
    fn write(&self, out: &mut StageWriter<'_>, kind: Kind, suite: SuiteId) -> Result<()> {
        out.task(&self.text("task_id").unwrap_or_default())?;
        out.line = self.int("sample").unwrap_or(0) as u64;
        let key = Key::Number(out.line);
        match (kind, self.int("n"), self.int("c")) {
            (Kind::Outcomes, ..) => out.verdict(suite, key, &self.outcome(), &Sample::UNKNOWN),
            (Kind::Samples, ..) => out.sample(key, &self.sample()),
            (Kind::TaskInfo, ..) => out.describe(&self.attributes()),
            (Kind::Tasks, Some(n @ 1..), Some(c)) => out.counts(
                suite,
                Tally { n, c, timeouts: self.int("timeouts"), errors: self.int("errors"), ..Tally::default() },
            ),
            (Kind::Tasks, ..) => Ok(()),
        }
    }
}

/// A stored run's rows in the stage.
pub struct StoredPiece {
    pub piece: PieceId,
    /// The run's name.
    pub run: String,
}

/// Stages the one run of `snapshot`.
pub fn stage_stored_run(stage: &Stage, place: &Place, snapshot: &Snapshot) -> Result<StoredPiece> {
    let piece = stage.new_piece();
    let mut out = StageWriter::new(stage);
    out.piece(piece);

    // Counts follow from outcomes, where there are any.
    let only_counts = snapshot.parts(Kind::Outcomes)?.is_empty();
    for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Tasks || only_counts) {
        each_stored(place, &snapshot.files, snapshot.parts(kind)?, |part, batch| {
            let suite = out.suite(&snapshot.suite(part.owner()).name)?;
            (0..batch.num_rows()).try_for_each(|row| Stored(&batch, row).write(&mut out, kind, suite))
        })?;
    }
    out.finish()?;
    Ok(StoredPiece { piece, run: snapshot.runs[0].name.clone() })
}
