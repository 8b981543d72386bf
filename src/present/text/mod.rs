//! Results as text. Whatever came from a user's file stays text in every format.

pub mod escape;
pub mod grid;
pub mod stream;

use self::grid::Window;

/// How to write a result.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "text")]
    Table,
    Csv,
    Json,
    Jsonl,
    #[value(alias = "md")]
    Markdown,
    Latex,
    Parquet,
}

impl Format {
    pub fn of_file(path: &std::path::Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "txt" => Self::Table,
            "csv" => Self::Csv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::Jsonl,
            "md" => Self::Markdown,
            "tex" => Self::Latex,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }

    /// Tables for people show per cent; the other formats keep fractions and every digit.
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Table | Self::Markdown | Self::Latex)
    }
}

/// A format, and what the place that it goes to allows.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub format: Format,
    /// Set when writing to a terminal.
    pub window: Option<Window>,
    /// Leaves CSV cells that a spreadsheet would run as they are.
    pub raw: bool,
}

/// A fraction in per cent, to one decimal; a dash if it is unknown.
pub fn percent(fraction: Option<f64>) -> String {
    fraction.map_or("-".into(), |fraction| rounded(100.0 * fraction, 1))
}

/// Halves round away from zero, as on paper, even where the double is a hair short of the half.
pub fn rounded(value: f64, decimals: usize) -> String {
    let scale = 10f64.powi(decimals as i32);
    format!("{:.decimals$}", (value * scale * (1.0 + 1e-13)).round() / scale + 0.0)
}

pub fn p_value(p: Option<f64>) -> String {
    match p {
        Some(p) if p < 0.001 => "<0.001".into(),
        Some(p) => format!("{p:.3}"),
        None => "-".into(),
    }
}

/// `10`, or `1-10` when they differ.
pub fn range(low: i64, high: i64) -> String {
    if low == high { low.to_string() } else { format!("{low}-{high}") }
}
