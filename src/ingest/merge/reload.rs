//! Reads a stored run back into the stage, so that it can be built again with more rows.

use std::borrow::Cow;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};

use crate::disk::place::Place;
use crate::disk::reader::each_stored;
use crate::disk::snapshot::Snapshot;
use crate::error::Result;
use crate::ingest::stage::Stage;
use crate::ingest::stage::row::{Key, Outcome, Sample};
use crate::ingest::stage::writer::Writer;
use crate::model::tables::Kind;
use crate::model::{Status, Tally};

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

/// Stages the one run of `snapshot`, and returns its piece.
pub fn stage(stage: &Stage, place: &Place, snapshot: &Snapshot) -> Result<usize> {
    let (mut out, piece) = (Writer::new(stage), stage.new_piece());
    out.piece(piece);
    let only_counts = snapshot.parts(Kind::Outcomes)?.is_empty();
    for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Tasks || only_counts) {
        each_stored(place, snapshot, kind, |part, batch| {
            let suite = out.suite(&snapshot.runs[0].suites[part.suite as usize].0)?;
            (0..batch.num_rows()).map(|at| Stored(&batch, at)).try_for_each(|row| {
                out.task(&row.text("task_id").unwrap_or_default())?;
                out.line = row.int("sample").unwrap_or(0) as u64;
                let key = Key::Number(out.line);
                match kind {
                    Kind::Outcomes => out.verdict(suite, key, &row.outcome(), &Sample::UNKNOWN),
                    Kind::Samples => out.sample(key, &row.sample()),
                    Kind::Tasks => match [row.int("n"), row.int("c"), row.int("timeouts"), row.int("errors")] {
                        [Some(n @ 1..), Some(c), timeouts, errors] => {
                            out.counts(suite, Tally { n, c, timeouts, errors, ..Tally::default() })
                        }
                        _ => Ok(()),
                    },
                    Kind::TaskInfo => {
                        let entries = row.known("attributes").map(|maps| maps.as_map().value(row.1));
                        let pairs = entries.iter().flat_map(|entries| {
                            let texts = |at: usize| {
                                entries.column(at).as_string::<i32>().iter().map(|text| text.unwrap_or_default().into())
                            };
                            texts(0).zip(texts(1))
                        });
                        out.describe(&pairs.collect())
                    }
                }
            })
        })?;
    }
    out.finish().map(|()| piece)
}
