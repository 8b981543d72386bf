//! Tasks that are given as counts, with no single samples.

use crate::error::{Error, Result};
use crate::model::verdict::Tally;

/// One row's counts with what base accepted filled in. `base` is the base row's, if this is that row or plus.
///
/// Counts can tell false positives only for plus, whose passes are all base passes.
pub fn beside_base(mut own: Tally, base: Option<Tally>) -> Result<Tally> {
    if let Some(base) = base {
        // With one sample it is known which one the extra tests passed, so base can overrule it.
        if base.n != own.n || (own.c > base.c && own.n > 1) {
            let message =
                format!("plus has {} of {} correct, which cannot follow base's {} of {}", own.c, own.n, base.c, base.n);
            return Err(Error::input(message).with_hint("plus means base AND the extra tests, on the same samples"));
        }
        own.c = own.c.min(base.c);
        own.accepted = Some(base.c);
        own.false_positives = Some(base.c - own.c);
    }

    // Which false positives were errors is known only when there are none of one or the other.
    own.accepted_errors = (own.errors == Some(0) || own.false_positives == Some(0)).then_some(0);
    Ok(own)
}
