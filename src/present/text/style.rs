//! How a result is to be written.

/// How to write a result.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum OutputFormat {
    Table,
    Csv,
    Json,
    Jsonl,
    Markdown,
    Latex,
    Parquet,
}

impl OutputFormat {
    /// The format that a file's ending implies.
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
    pub format: OutputFormat,
    /// Set when writing to a terminal.
    pub window: Option<Window>,
    /// Leaves CSV cells that a spreadsheet would run as they are.
    pub raw: bool,
}

impl Style {
    /// A format, for anywhere but a terminal.
    pub fn plain(format: OutputFormat) -> Self {
        Self { format, window: None, raw: false }
    }
}

/// What fits on a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub columns: usize,
    pub rows: usize,
}
