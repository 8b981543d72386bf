//! 95% intervals of a score.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::thresholds::ALPHA;

/// The ends of an interval.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// The share of a distribution that lies below an interval's upper end.
const UPPER: f64 = 1.0 - ALPHA / 2.0;

/// Wilson's interval for a `share` of `count` trials.
pub fn wilson(share: f64, count: f64) -> Interval {
    let z = Normal::standard().inverse_cdf(UPPER);
    let pull = z * z / count;
    let spread = z * (share * (1.0 - share) / count + pull / (4.0 * count)).sqrt();
    let end = |side: f64| ((share + pull / 2.0 + side * spread) / (1.0 + pull)).clamp(0.0, 1.0);

    // At 0 and at 1 float error would leave the score just outside its own interval.
    Interval { low: if share == 0.0 { 0.0 } else { end(-1.0) }, high: if share == 1.0 { 1.0 } else { end(1.0) } }
}

/// How many standard errors Student's interval reaches on each side. `freedom` is at least 1.
pub fn t_critical(freedom: f64) -> f64 {
    if freedom <= 1000.0 {
        return StudentsT::new(0.0, 1.0, freedom).expect("the degrees of freedom are positive").inverse_cdf(UPPER);
    }

    // Further out statrs loses digits: it is wrong in the fifth at a million. There t is close to the normal
    // distribution, and three terms of the Cornish-Fisher expansion give twelve.
    let z = Normal::standard().inverse_cdf(UPPER);
    let first = (z.powi(3) + z) / 4.0;
    let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0;
    let third = (3.0 * z.powi(7) + 19.0 * z.powi(5) + 17.0 * z.powi(3) - 15.0 * z) / 384.0;
    z + first / freedom + second / freedom.powi(2) + third / freedom.powi(3)
}
