use std::io::{self, Write};

use super::blocks::Block;
use super::{Report, Table, Tone};
use crate::text::inert;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for block in &report.blocks {
        match block {
            Block::Text(Tone::Headline, text) => writeln!(out, "**{}**\n", escaped(text))?,
            Block::Text(_, text) => writeln!(out, "{}\n", escaped(text))?,
            Block::Plot(_) => {}
            Block::Table(table) if table.is_empty() => {}
            Block::Table(table) => write_table(table, out)?,
        }
    }
    if let Some(judgement) = report.judgement {
        writeln!(out, "Outcome: **{}**.\n", judgement.outcome().name())?;
        if let Some(read) = judgement.read_sentence()
            && !report.names_its_files
        {
            writeln!(out, "{}\n", escaped(&read))?;
        }
    }
    Ok(())
}

fn write_table(table: &Table<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut line = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
    let rows: Vec<_> = table.rows().collect();
    let is_numeric = |column: usize| rows.iter().any(|row| row[column].number().is_some());
    let alignment = |column: usize| if is_numeric(column) { "--:" } else { "---" };
    line(table.columns.iter().map(|column| escaped(&column.heading)).collect())?;
    line((0..table.columns.len()).map(|column| alignment(column).to_owned()).collect())?;
    for row in rows {
        line(row.iter().map(|cell| escaped(&cell.shown())).collect())?;
    }
    writeln!(out)
}

fn escaped(text: &str) -> String {
    let chars: Vec<char> = inert(text).chars().collect();
    let mut escaped = String::new();
    for (i, &c) in chars.iter().enumerate() {
        // An underscore inside a word is no emphasis, and names are full of them.
        let inside_word =
            || i > 0 && chars[i - 1].is_alphanumeric() && chars.get(i + 1).is_some_and(|c| c.is_alphanumeric());
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if inside_word() => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
