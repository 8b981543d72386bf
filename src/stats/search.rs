//! Searches along one number.

/// Where in `low..=high` a function with one peak is highest, by golden-section search.
pub fn peak(mut low: f64, mut high: f64, height: impl Fn(f64) -> f64) -> f64 {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let probe = |at: f64| (at, height(at));

    // Each step drops the end beside the lower probe. The other probe then lies just where the next step needs one.
    let mut left = probe(high - GOLDEN * (high - low));
    let mut right = probe(low + GOLDEN * (high - low));
    while high - low > 1e-6 {
        if left.1 >= right.1 {
            high = right.0;
            right = left;
            left = probe(high - GOLDEN * (high - low));
        } else {
            low = left.0;
            left = right;
            right = probe(low + GOLDEN * (high - low));
        }
    }
    (low + high) / 2.0
}

/// How far one can go from `inside` towards `limit` while `holds` is true, by bisection.
pub fn edge(mut inside: f64, mut limit: f64, holds: impl Fn(f64) -> bool) -> f64 {
    while (limit - inside).abs() > 1e-4 {
        let middle = (inside + limit) / 2.0;
        if holds(middle) {
            inside = middle;
        } else {
            limit = middle;
        }
    }
    inside
}
