//! Hashes of texts, in hexadecimal, as DuckDB and `sha256sum` write them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringViewArray};
use arrow::datatypes::DataType;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};
use md5::{Digest, Md5};

use super::about::About;
use super::about::Takes::Key;
use super::scalar::as_given;
use crate::model::hash::sha256;

/// The hashes that SQL offers.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Algorithm {
    Md5,
    Sha256,
}

impl Algorithm {
    /// Each of them.
    pub const ALL: [Self; 2] = [Self::Md5, Self::Sha256];

    /// Its function's name and arguments.
    pub fn about(self) -> &'static About {
        match self {
            Self::Md5 => {
                &About { name: "md5", arguments: &[("text", Key)], meaning: "The MD5 of a text, in hexadecimal" }
            }
            Self::Sha256 => {
                &About { name: "sha256", arguments: &[("text", Key)], meaning: "The SHA-256 of a text, in hexadecimal" }
            }
        }
    }

    /// Its function.
    pub fn function(self) -> ScalarUDF {
        Function { algorithm: self, signature: Signature::user_defined(Volatility::Immutable) }.into()
    }

    fn hash(self, text: &str) -> String {
        match self {
            Self::Md5 => hex::encode(Md5::digest(text)),
            Self::Sha256 => sha256(text),
        }
    }
}

#[derive(Debug, Eq, Hash, PartialEq)]
struct Function {
    algorithm: Algorithm,
    signature: Signature,
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        self.algorithm.about().name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> datafusion::error::Result<Vec<DataType>> {
        self.algorithm.about().coerce(given)
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(DataType::Utf8View)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion::error::Result<ColumnarValue> {
        let arguments = ColumnarValue::values_to_arrays(&call.args)?;
        let hashes = arguments[0].as_string_view().iter().map(|text| Some(self.algorithm.hash(text?)));
        as_given(&call, Arc::new(hashes.collect::<StringViewArray>()) as ArrayRef)
    }
}
