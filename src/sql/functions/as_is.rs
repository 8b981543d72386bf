//! A function that changes nothing, and so hides a condition from the optimizer.

use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

const NAME: &str = "_as_is";

/// The condition, hidden.
pub fn as_is(condition: Expr) -> Expr {
    ScalarUDF::from(AsIs::default()).call(vec![condition])
}

/// Whether [`as_is`] made this expression.
pub fn is_as_is(expression: &Expr) -> bool {
    matches!(expression, Expr::ScalarFunction(call) if call.name() == NAME)
}

/// The function itself.
#[derive(Debug, Eq, Hash, PartialEq)]
pub struct AsIs(Signature);

impl Default for AsIs {
    fn default() -> Self {
        Self(Signature::exact(vec![DataType::Boolean], Volatility::Immutable))
    }
}

impl ScalarUDFImpl for AsIs {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(call.args.swap_remove(0))
    }
}
