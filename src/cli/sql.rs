use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use clap::Args;

use super::output::{Out, Output, warn};
use super::reading::Slice;
use super::{Global, pair, shell};
use crate::decode::input::{decode, head, utf8};
use crate::error::{Error, InFile, Result};
use crate::limits;
use crate::present::text::stream::write_rows;
use crate::present::text::{Format, Style};
use crate::sql::parse::{self, Param};
use crate::sql::session::Session;

/// Run SQL: one query, a script, or with neither a shell
#[derive(Args)]
#[command(after_help = "Examples:
  passk sql \"SELECT run, suite, mean_pass_at_k(n, c, 10) FROM tasks GROUP BY run, suite\"
  passk sql 'SELECT * FROM leaderboard($k)' --param k=10 -o board.parquet
  passk sql --attach prices=prices.csv \"SELECT * FROM costs JOIN prices USING (model)\"
  passk sql \"SHOW TABLES\"")]
pub struct Sql {
    /// The statements; without them, standard input is read
    #[arg(conflicts_with = "file")]
    query: Option<String>,
    /// Read the statements from a file
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// The value of $NAME: a number, true or false, or else text; single quotes force text
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    param: Vec<(String, String)>,
    /// Make a CSV or Parquet file a table
    #[arg(long, value_name = "NAME=FILE", value_parser = pair)]
    attach: Vec<(String, String)>,
    /// Run on the scheduler at this address
    #[arg(long, value_name = "URL")]
    cluster: Option<String>,
    #[command(flatten)]
    slice: Slice,
    #[command(flatten)]
    output: Output,
}

/// A number only if it reads back as typed, so that 007 stays text.
fn param(text: &str) -> Param {
    let digits = text.trim_start_matches('-');
    let padded = digits.starts_with('0') && digits[1..].starts_with(|next: char| next.is_ascii_digit());
    match (
        text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')),
        text.parse(),
        text.parse::<f64>(),
        text.parse(),
    ) {
        (Some(inside), ..) if !inside.contains('\'') => inside.into(),
        (_, Ok(int), ..) if !padded => Param::Int(int),
        (_, _, Ok(float), _) if !padded && text.contains('.') && float.is_finite() => Param::Float(float),
        (.., Ok(truth)) => Param::Bool(truth),
        _ => text.into(),
    }
}

fn read_script(from: impl Read + Send) -> Result<String> {
    let bytes = head(&mut decode(from, None), limits::SQL_BYTES as u64 + 4)?;
    // Past the limit, the parser refuses it whatever it holds.
    Ok(if bytes.len() > limits::SQL_BYTES {
        String::from_utf8_lossy(&bytes).into()
    } else {
        utf8(&bytes, 1).map_err(|error| error.fix("save it as UTF-8"))?.into()
    })
}

impl Sql {
    pub fn run(self, global: &Global) -> Result<()> {
        if self.cluster.is_some() && !cfg!(feature = "cluster") {
            return Err(Error::needs_feature("cluster", "`--cluster`"));
        }
        let script = match (self.query, &self.file) {
            (Some(query), _) if query != "-" => Some(query),
            (_, Some(path)) if path.as_os_str() != "-" => {
                Some(std::fs::File::open(path).map_err(Error::from).and_then(read_script).in_file(path)?)
            }
            _ => None,
        };
        let mut reading = self.slice.open(global)?;
        let interactive = script.is_none() && std::io::stdin().is_terminal();
        (reading.options.cluster, reading.options.interruptible) = (self.cluster, interactive);
        let session = reading.session();
        self.attach.iter().try_for_each(|(name, path)| session.attach(name, path))?;
        let params = self.param.iter().map(|(name, value)| (name.trim_start_matches('$'), param(value))).collect();
        let mut runner = Runner { session, params, style: self.output.style(global), results: 0, timed: false };
        if interactive {
            return shell::run(runner);
        }
        let script = script.map_or_else(|| read_script(std::io::stdin()), Ok)?;
        self.output.write(|out| runner.script(out, &script))
    }
}

/// Runs statements and dot commands, for a script or the shell.
pub struct Runner<'a> {
    pub session: Session,
    params: Vec<(&'a str, Param)>,
    pub style: Style,
    pub results: usize,
    pub timed: bool,
}

impl Runner<'_> {
    /// A dot command takes one line, where a statement could start.
    fn script(&mut self, out: Out<'_>, script: &str) -> Result<()> {
        parse::split(script)
            .map(drop)
            .or_else(|error| if error.kind() == crate::ErrorKind::Limit { Err(error) } else { Ok(()) })?;
        let (mut start, mut at) = (0, 0);
        for line in script.split_inclusive('\n') {
            if line.trim_start().starts_with('.') && parse::split(&script[start..at]).is_ok_and(|(_, ended)| ended) {
                self.statements(out, &script[start..at])?;
                if !shell::command(self, out, line)? {
                    return Ok(());
                }
                start = at + line.len();
            }
            at += line.len();
        }
        self.statements(out, &script[start..])
    }

    pub fn statements(&mut self, out: Out<'_>, text: &str) -> Result<()> {
        for statement in parse::split(text)?.0 {
            let (started, mut rows) = (std::time::Instant::now(), self.session.sql(statement, &self.params)?);
            if rows.schema().fields().is_empty() {
                continue;
            }
            match self.style.format {
                Format::Parquet if self.results > 0 => {
                    return Err(Error::input("a Parquet file holds one result, and the script has several"));
                }
                format if self.results > 0 && format.is_for_people() => writeln!(out)?,
                _ => {}
            }
            self.results += 1;
            write_rows(out, self.style, rows.schema(), &mut rows)?;
            out.flush()?;
            warn(rows.warnings());
            if self.timed {
                super::output::say(format_args!("{:.3} s", started.elapsed().as_secs_f64()));
            }
        }
        Ok(())
    }
}
