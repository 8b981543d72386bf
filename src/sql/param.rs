//! The values of a statement's parameters.

use std::collections::HashMap;

use datafusion::sql::sqlparser::ast::{Array, Expr, UnaryOperator, Value};

/// The value of a `$name` in a statement.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Param {
    /// NULL.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// Text, whatever it holds.
    Text(String),
}

impl From<bool> for Param {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Param {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Param {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<&str> for Param {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Param {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Param {
    /// The value as it would be typed, for showing.
    pub(crate) fn literal(&self) -> String {
        if let Self::Text(text) = self {
            format!("'{}'", text.replace('\'', "''"))
        } else {
            self.expression().to_string()
        }
    }

    /// The value as a literal of a syntax tree.
    pub(super) fn expression(&self) -> Expr {
        let value = |value: Value| Expr::Value(value.into());
        let number = |text: String| match text.strip_prefix('-') {
            Some(size) => {
                Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(value(Value::Number(size.into(), false))) }
            }
            None => value(Value::Number(text, false)),
        };
        match self {
            Self::Null => value(Value::Null),
            Self::Bool(truth) => value(Value::Boolean(*truth)),
            Self::Int(int) => number(int.to_string()),
            Self::Float(float) => number(format!("{float:?}")),
            Self::Text(text) => value(Value::SingleQuotedString(text.clone())),
        }
    }
}

/// A list of texts as a literal of a syntax tree.
pub(super) fn text_list<'a>(texts: impl Iterator<Item = &'a str>) -> Expr {
    Expr::Array(Array { elem: texts.map(|text| Param::from(text).expression()).collect(), named: false })
}

/// Each parameter's name, and the expression that takes its place.
pub type Bindings = HashMap<String, Expr>;

/// The bindings of some named values.
pub fn bindings_of<'a>(params: impl IntoIterator<Item = &'a (&'a str, Param)>) -> Bindings {
    params.into_iter().map(|(name, value)| (name.to_string(), value.expression())).collect()
}
