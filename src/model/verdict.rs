//! What a suite says of a sample, and how those verdicts add up for a task.

/// The suite of a benchmark's original tests.
pub const BASE: &str = "base";
/// The suite that a sample passes when it passes base and the extra tests.
pub const PLUS: &str = "plus";

/// One suite's verdict on one sample.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Status {
    Pass,
    #[default]
    Fail,
    Timeout,
    /// No verdict: the harness broke.
    Error,
}

impl Status {
    /// Every status, in the order of its number.
    pub const ALL: [Self; 4] = [Self::Pass, Self::Fail, Self::Timeout, Self::Error];

    /// A plain pass or a plain failure.
    pub fn of(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }

    /// The status whose [`Status::name`] this is.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }

    /// Whether it counts towards c.
    pub fn passed(self) -> bool {
        self == Self::Pass
    }

    /// Whether it says more than true or false can.
    pub fn is_timeout_or_error(self) -> bool {
        matches!(self, Self::Timeout | Self::Error)
    }

    /// Its word in `outcomes.status`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Timeout => "timeout",
            Self::Error => "error",
        }
    }
}

/// One suite's counts for one task: a row of `tasks`, whose columns schemas/tables.toml explains. None is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub n: i64,
    pub c: i64,
    pub timeouts: Option<i64>,
    pub errors: Option<i64>,
    pub accepted: Option<i64>,
    pub false_positives: Option<i64>,
    pub accepted_errors: Option<i64>,
}

impl Tally {
    /// No samples yet. What base accepted can be counted only in a run that has a base suite.
    pub fn empty(has_base: bool) -> Self {
        let of_base = has_base.then_some(0);
        Self {
            n: 0,
            c: 0,
            timeouts: Some(0),
            errors: Some(0),
            accepted: of_base,
            false_positives: of_base,
            accepted_errors: of_base,
        }
    }

    /// Counts one more sample.
    #[inline]
    pub fn count(&mut self, status: Status, base_passed: Option<bool>) {
        let add = |count: &mut Option<i64>, more: bool| *count = count.map(|count| count + i64::from(more));
        let accepted = base_passed == Some(true);
        let false_positive = accepted && !status.passed();

        self.n += 1;
        self.c += i64::from(status.passed());
        add(&mut self.timeouts, status == Status::Timeout);
        add(&mut self.errors, status == Status::Error);
        add(&mut self.accepted, accepted);
        add(&mut self.false_positives, false_positive);
        add(&mut self.accepted_errors, false_positive && status == Status::Error);
    }

    /// Adds the counts of further samples. A count that either side does not know becomes unknown.
    pub fn add(&mut self, more: Self) {
        let add = |sum: &mut Option<i64>, more: Option<i64>| *sum = sum.zip(more).map(|(sum, more)| sum + more);
        self.n += more.n;
        self.c += more.c;
        add(&mut self.timeouts, more.timeouts);
        add(&mut self.errors, more.errors);
        add(&mut self.accepted, more.accepted);
        add(&mut self.false_positives, more.false_positives);
        add(&mut self.accepted_errors, more.accepted_errors);
    }
}
