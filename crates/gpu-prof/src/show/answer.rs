//! The rows that a query gives.

use std::io::{self, Write};

use gpu_prof_query::Answer;
use gpu_prof_sink_tables::Value;
use gpu_prof_strings::{csv, text};

use crate::cli::StatsFormat;

/// So many rows set the widths of a table.
const MEASURED_ROWS: usize = 1000;
const LEAST_TEXT_WIDTH: usize = 16;
const GAP: &str = "  ";

pub fn write(answer: Answer<'_>, format: StatsFormat, width: usize, out: &mut dyn Write) -> io::Result<()> {
    match format {
        StatsFormat::Table => write_table(answer, width, out),
        StatsFormat::Csv => write_csv(answer, out),
        StatsFormat::Json => write_json(answer, out),
    }
}

fn write_csv(answer: Answer<'_>, out: &mut dyn Write) -> io::Result<()> {
    let line = |values: &[Value<'_>]| {
        let cell = |value: &Value<'_>| match *value {
            Value::Text(text) => {
                let mut cell = String::new();
                csv::push_cell(&csv::guarded(text), &mut cell);
                cell
            }
            // A line with nothing on it would be no row.
            Value::Missing if values.len() == 1 => "\"\"".to_owned(),
            other => exact(other),
        };
        Vec::from_iter(values.iter().map(cell)).join(",") + "\n"
    };
    // It is held back, so that a query which fails writes nothing.
    let mut header = line(&Vec::from_iter(answer.columns().iter().map(|name| Value::Text(name))));
    answer.each_row(|values| out.write_all((std::mem::take(&mut header) + &line(values)).as_bytes()))?;
    out.write_all(header.as_bytes())
}

fn write_json(answer: Answer<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (names, mut before) = (answer.columns(), "[\n");
    if let Some(twice) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
        return Err(io::Error::other(format!(
            "two columns are named {}, and JSON would keep one. Rename one with AS",
            twice.1
        )));
    }
    let key = |(at, name)| format!("{}{}: ", if at == 0 { "  {" } else { ", " }, serde_json::json!(name));
    let keys = Vec::from_iter(names.iter().enumerate().map(key));
    answer.each_row(|values| {
        let mut line = Vec::from(std::mem::replace(&mut before, ",\n"));
        for (key, value) in keys.iter().zip(values) {
            line.extend_from_slice(key.as_bytes());
            value.push_json(&mut line)?;
        }
        line.push(b'}');
        out.write_all(&line)
    })?;
    out.write_all(if before == "[\n" { b"[]\n" } else { b"\n]\n" })
}

fn exact(value: Value<'_>) -> String {
    match value {
        Value::Missing => String::new(),
        Value::Integer(number) => number.to_string(),
        Value::Real(real) => real.to_string(),
        Value::Flag(flag) => u8::from(flag).to_string(),
        Value::Text(text) => text.to_owned(),
    }
}

/// With whether it is a text.
type Cell = (String, bool);

fn for_people(value: &Value<'_>) -> Cell {
    match *value {
        Value::Real(real) if real != 0.0 && !(1e-3..1e18).contains(&real.abs()) => (format!("{real:.2e}"), false),
        Value::Real(real) => (format!("{real:.3}"), false),
        Value::Text(text) => (text::printable(text).into_owned(), true),
        other => (exact(other), false),
    }
}

fn write_table(answer: Answer<'_>, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut held =
        vec![Vec::from_iter(answer.columns().iter().map(|name| (text::printable(name).into_owned(), false)))];
    let mut layout = None;
    let mut write_held = |held: &mut Vec<Vec<Cell>>| {
        let layout = layout.get_or_insert_with(|| lay_out(held, width));
        held.drain(..).try_for_each(|row| out.write_all(line(&row, layout).as_bytes()))
    };
    answer.each_row(|values| {
        held.push(values.iter().map(for_people).collect());
        if held.len() > MEASURED_ROWS { write_held(&mut held) } else { Ok(()) }
    })?;
    write_held(&mut held)
}

/// The width of each column, and whether it has texts. The widest of those are cut until all fit.
fn lay_out(rows: &[Vec<Cell>], width: usize) -> Vec<(usize, bool)> {
    let of_column = |at: usize| {
        (rows.iter().map(|row| text::width(&row[at].0)).max().unwrap_or_default(), rows.iter().any(|row| row[at].1))
    };
    let whole = Vec::from_iter((0..rows[0].len()).map(of_column));
    let cut =
        |most: usize| whole.iter().map(move |&(own, is_text)| (if is_text { own.min(most) } else { own }, is_text));
    let fits = |&most: &usize| cut(most).map(|own| own.0 + GAP.len()).sum::<usize>() <= width + GAP.len();
    cut((LEAST_TEXT_WIDTH..=width).rev().find(fits).unwrap_or(LEAST_TEXT_WIDTH)).collect()
}

fn line(row: &[Cell], layout: &[(usize, bool)]) -> String {
    let padded = |((cell, is_text), &(width, has_texts)): (&Cell, &(usize, bool))| {
        let cell = if *is_text || has_texts { text::fit(cell, width.max(LEAST_TEXT_WIDTH)) } else { cell.clone() };
        let space = " ".repeat(width.saturating_sub(text::width(&cell)));
        if has_texts { cell + &space } else { space + &cell }
    };
    format!("{}\n", Vec::from_iter(row.iter().zip(layout).map(padded)).join(GAP).trim_end())
}
