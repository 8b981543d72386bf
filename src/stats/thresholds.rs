//! Where a difference starts to count. The files in queries/ have these as `$tie`, `$alpha` and `$detectable`.

/// Scores closer than this are tied: float error must not decide an order.
pub const TIE: f64 = 1e-12;

/// The significance level of every test. Intervals cover the rest.
pub const ALPHA: f64 = 0.05;

/// How many standard errors wide a gap must be for a test at [`ALPHA`] to find it four times in five.
pub const DETECTABLE_STDERRS: f64 = 2.8016;

/// Whether a test with this p tells two runs apart.
pub fn is_significant(p: f64) -> bool {
    p < ALPHA
}
