//! Writes a query's batches as they come.

use std::io::{self, Write};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float64Type, SchemaRef};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::ArrowWriter;
use parquet::errors::ParquetError;

use super::grid::{Cell, Grid};
use super::{Format, Style, escape};
use crate::disk::writer::compressed;
use crate::error::{Error, Result};
use crate::model::values;

type Batches<'a> = &'a mut dyn Iterator<Item = Result<RecordBatch>>;

/// The batches are [`values::plain`].
pub fn write_rows(out: &mut (dyn Write + Send), style: Style, schema: SchemaRef, batches: Batches<'_>) -> Result<()> {
    // A query that fails at once prints nothing but its error.
    let mut batches = batches.next().transpose()?.map(Ok).into_iter().chain(batches);
    match style.format {
        Format::Csv => csv(out, style, &schema, &mut batches),
        Format::Json | Format::Jsonl => json(out, style.format == Format::Json, &schema, &mut batches),
        Format::Parquet if style.window.is_some() => {
            Err(Error::input("Parquet cannot go to a terminal").fix("add `-o FILE.parquet`"))
        }
        Format::Parquet => parquet(out, schema, &mut batches),
        Format::Table | Format::Markdown | Format::Latex => {
            let columns =
                schema.fields().iter().map(|field| (field.name().clone(), field.data_type().is_numeric())).collect();
            let mut rows = batches.flat_map(|batch| {
                let rows = batch.as_ref().map_or(1, RecordBatch::num_rows);
                (0..rows).map(move |row| {
                    batch.clone()?.columns().iter().map(|column| shown(column, row)).collect::<Result<_>>()
                })
            });
            Ok(Grid { columns, ..Grid::default() }.write_with(
                out,
                style,
                &mut rows.by_ref().map(|row| row.map_err(io::Error::other)),
            )?)
        }
    }
}

/// A value for people: six digits are plenty.
fn shown(column: &ArrayRef, row: usize) -> Result<Cell> {
    Ok(match (column.as_primitive_opt::<Float64Type>().map(|floats| floats.value(row)), values::json(column, row)?) {
        (_, serde_json::Value::Null) => "NULL".into(),
        (Some(float), _) if float != 0.0 && !(1e-4..1e15).contains(&float.abs()) => format!("{float:.3e}").into(),
        (Some(float), _) => {
            let text = format!("{float:.6}");
            text[..text.trim_end_matches('0').len().max(text.len() - 5)].into()
        }
        (_, serde_json::Value::String(text)) => text.into(),
        (_, other) => other.to_string().into(),
    })
}

fn csv(out: &mut dyn Write, style: Style, schema: &SchemaRef, batches: Batches<'_>) -> Result<()> {
    let mut out = csv::Writer::from_writer(out);
    let failed = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => Error::from(error),
        other => Error::query(format!("{other:?}")),
    };
    let write_text = |out: &mut csv::Writer<_>, text: &str| {
        let text = if style.raw { text.into() } else { escape::inert(text) };
        out.write_field(if style.window.is_some() { escape::lines(&text) } else { (&*text).into() }.as_bytes())
            .map_err(failed)
    };
    schema.fields().iter().try_for_each(|field| write_text(&mut out, field.name()))?;
    out.write_record(None::<&[u8]>).map_err(failed)?;
    let (options, mut text) = (FormatOptions::default(), String::new());
    for batch in batches {
        let batch = batch?;
        let formatters = batch
            .columns()
            .iter()
            .map(|column| ArrayFormatter::try_new(column, &options))
            .collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            for (column, formatter) in batch.columns().iter().zip(&formatters) {
                text.clear();
                match column.data_type() {
                    _ if column.is_null(row) => {}
                    kind if kind.is_nested() => text = values::json(column, row)?.to_string(),
                    _ => formatter.value(row).write(&mut text)?,
                }
                match column.data_type() {
                    kind if kind.is_nested() || *kind == DataType::Utf8 => write_text(&mut out, &text)?,
                    _ => out.write_field(&text).map_err(failed)?,
                }
            }
            out.write_record(None::<&[u8]>).map_err(failed)?;
        }
    }
    Ok(out.flush()?)
}

fn json(out: &mut dyn Write, array: bool, schema: &SchemaRef, batches: Batches<'_>) -> Result<()> {
    let names: Vec<String> =
        schema.fields().iter().map(|field| escape::json(serde_json::json!(field.name()).to_string())).collect();
    let mut before = if array { "[\n" } else { "" };
    for batch in batches {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            write!(out, "{before}{{")?;
            for (at, (name, column)) in names.iter().zip(batch.columns()).enumerate() {
                write!(
                    out,
                    "{}{name}:{}",
                    if at == 0 { "" } else { "," },
                    escape::json(values::json(column, row)?.to_string())
                )?;
            }
            out.write_all(if array { b"}" } else { b"}\n" })?;
            before = if array { ",\n" } else { "" };
        }
    }
    Ok(if array { out.write_all(if before == "[\n" { b"[]\n" } else { b"\n]\n" }) } else { Ok(()) }?)
}

fn parquet(out: &mut (dyn Write + Send), schema: SchemaRef, batches: Batches<'_>) -> Result<()> {
    let failed = |error: ParquetError| match error {
        ParquetError::External(cause) => cause
            .downcast::<io::Error>()
            .map_or_else(|cause| ParquetError::External(cause).into(), |cause| Error::from(*cause)),
        other => other.into(),
    };
    let mut writer = ArrowWriter::try_new(out, schema, Some(compressed().build())).map_err(failed)?;
    for batch in batches {
        writer.write(&batch?).map_err(failed)?;
        if writer.in_progress_size() > 64 << 20 {
            writer.flush().map_err(failed)?;
        }
    }
    writer.close().map(drop).map_err(failed)
}
