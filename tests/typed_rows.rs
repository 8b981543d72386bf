//! A mistyped column name is an error, and never 0 or an empty text.

use serde::Deserialize;

use crate::model::values::{float_column, named_columns, text_column};
use crate::source::sql::typed::typed_rows;

#[derive(Debug, Deserialize, PartialEq)]
struct Score {
    run: String,
    score: Option<f64>,
}

#[test]
fn a_field_must_name_a_column_even_if_it_is_optional_or_there_are_no_rows() {
    let with = |name| named_columns([("run", text_column([Some("a")])), (name, float_column([None]))]).unwrap();
    assert_eq!(typed_rows::<Score>(&with("score")).unwrap(), [Score { run: "a".into(), score: None }]);
    for batch in [with("scoer"), with("scoer").slice(0, 0)] {
        assert_eq!(typed_rows::<Score>(&batch).unwrap_err().message(), "the result has no column `score`");
    }
}

#[test]
fn null_is_not_an_empty_text() {
    let batch = named_columns([("run", text_column([None::<&str>])), ("score", float_column([Some(0.5)]))]).unwrap();
    assert!(typed_rows::<Score>(&batch).is_err());
}
