//! Any report as a plain page, with no script.

use std::io::{self, Write};

use super::blocks::Block;
use super::draw::escaped;
use super::{Cell, Format, Report, Table, Tone};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>qnnscope</title>
<style>
body { margin: 24px; color: #1c2430; font: 14px/1.45 system-ui, sans-serif; }
h1 { font-size: 22px; overflow-wrap: anywhere; }
p { max-width: 120ch; margin: 6px 0; }
p.warning { padding: 2px 10px; background: #fff8e1; }
table { margin: 20px 0; border-collapse: collapse; }
caption { font-weight: 600; text-align: left; }
th, td { padding: 3px 16px 3px 0; border-bottom: 1px solid #dde2ea; text-align: left; }
.number { font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap; }
</style>"#;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{HEAD}")?;
    for block in &report.blocks {
        match block {
            Block::Text(Tone::Headline, text) => writeln!(out, "<h1>{}</h1>", escaped(text))?,
            Block::Text(Tone::Warning | Tone::Bad, text) => {
                writeln!(out, "<p class=\"warning\">{}</p>", escaped(text))?
            }
            Block::Text(_, text) => writeln!(out, "<p>{}</p>", escaped(text))?,
            Block::Table(table) => write_table(table, out)?,
        }
    }
    // A report that has a picture shows it too.
    report.writers.iter().filter(|(format, _)| *format == Format::Svg).try_for_each(|(_, draw)| draw(out))?;
    writeln!(out, "</html>")
}

/// With the columns that a terminal shows, and every row.
fn write_table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let column = |index: usize| table.rows.iter().map(move |row| &row[index]);
    let class = |index| if column(index).any(|cell| cell.number().is_some()) { " class=\"number\"" } else { "" };
    let is_shown = |&index: &usize| table.columns[index].in_terminal && column(index).any(|cell| *cell != Cell::Empty);
    let shown: Vec<(usize, &str)> =
        (0..table.columns.len()).filter(is_shown).map(|index| (index, class(index))).collect();
    if shown.is_empty() {
        return Ok(());
    }
    let line = |tag: &str, text: &dyn Fn(usize) -> String| -> String {
        shown.iter().map(|&(index, class)| format!("<{tag}{class}>{}</{tag}>", escaped(&text(index)))).collect()
    };
    writeln!(out, "<table>\n<caption>{}</caption>", escaped(&table.name))?;
    writeln!(out, "<tr>{}</tr>", line("th", &|index| table.columns[index].title.clone()))?;
    for row in &table.rows {
        writeln!(out, "<tr>{}</tr>", line("td", &|index| row[index].shown()))?;
    }
    writeln!(out, "</table>")
}
