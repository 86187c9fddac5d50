//! A report's sentences, tables and plots as the sections of a page. All but the plots can be read with no script.

use std::io::{self, Write};

use super::frame::{paragraph, write_json_element};
use crate::report::blocks::Block;
use crate::report::markup::html_text;
use crate::report::{Cell, Table, Tone};

/// The script shows a table a page at a time. A browser must not lay out all the rest before that starts.
const ROWS_AT_FIRST: usize = 100;
/// A column with more characters than this gets a line of its own where there is little room.
const LONG_TEXT: usize = 14;
/// A table with more columns or longer text than this does not share the page's width.
const NARROW_COLUMNS: usize = 6;
const NARROW_TEXT: usize = 70;

/// Sentences that follow each other share a section, up to the next headline.
pub(super) fn write(blocks: &[Block<'_>], out: &mut dyn Write) -> io::Result<()> {
    let goes_on = |above: &Block<'_>, below: &Block<'_>| {
        matches!(above, Block::Text(..)) && matches!(below, Block::Text(tone, _) if *tone != Tone::Headline)
    };
    let shown: Vec<&Block<'_>> = blocks.iter().filter(|block| is_shown(block)).collect();
    writeln!(out, "<div class=\"sections\">")?;
    for group in shown.chunk_by(|above, below| goes_on(above, below)) {
        match group[0] {
            Block::Table(table) => write_listing(table, out)?,
            Block::Plot(plot) => {
                write!(out, "<section class=\"plot\">\n{}", heading(plot.title()))?;
                write_json_element("class=\"points\"", plot, out)?;
            }
            Block::Text(..) => write!(out, "<section class=\"prose\">\n{}", prose(group))?,
        }
        writeln!(out, "</section>")?;
    }
    writeln!(out, "</div>")
}

fn is_shown(block: &Block<'_>) -> bool {
    let Block::Table(table) = block else { return true };
    let is_filled = |row: Vec<Cell>| {
        row.iter().zip(&table.columns).any(|(cell, column)| column.in_terminal && *cell != Cell::Empty)
    };
    table.rows().any(is_filled)
}

fn heading(text: &str) -> String {
    format!("<h2>{}</h2>\n", html_text(text))
}

fn prose(blocks: &[&Block<'_>]) -> String {
    let mut prose = String::new();
    for block in blocks {
        match block {
            Block::Text(Tone::Headline, text) => prose += &heading(text),
            Block::Text(tone, text) => prose += &paragraph(class_of(*tone), text),
            Block::Table(_) | Block::Plot(_) => {}
        }
    }
    prose
}

pub(super) fn class_of(tone: Tone) -> &'static str {
    match tone {
        Tone::Headline | Tone::Plain => "plain",
        Tone::Detail => "detail",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
        Tone::Aside => "aside",
    }
}

/// What a column holds, which its heading tells before any row.
#[derive(Default)]
struct Contents {
    column: usize,
    is_filled: bool,
    /// Of its numbers, if it has any; at least 0.
    largest: Option<f64>,
    /// The characters of its longest text.
    longest: usize,
}

impl Contents {
    /// Of the columns that a terminal shows.
    fn of(table: &Table<'_>) -> Vec<Self> {
        let in_terminal = (0..table.columns.len()).filter(|&column| table.columns[column].in_terminal);
        let mut columns: Vec<Self> = in_terminal.map(|column| Self { column, ..Self::default() }).collect();
        for row in table.rows() {
            for contents in &mut columns {
                contents.add(&row[contents.column]);
            }
        }
        columns.retain(|contents| contents.is_filled);
        columns
    }

    fn add(&mut self, cell: &Cell) {
        self.is_filled |= *cell != Cell::Empty;
        match cell.number() {
            Some(number) => self.largest = Some(self.largest.unwrap_or(0.0).max(number)),
            None => self.longest = self.longest.max(cell.shown().chars().count()),
        }
    }

    fn has_text_longer_than(&self, characters: usize) -> bool {
        self.largest.is_none() && self.longest > characters
    }
}

/// With every row. It leaves its section open.
fn write_listing(table: &Table<'_>, out: &mut dyn Write) -> io::Result<()> {
    let columns = Contents::of(table);
    let is_wide =
        columns.len() > NARROW_COLUMNS || columns.iter().any(|contents| contents.has_text_longer_than(NARROW_TEXT));
    writeln!(out, "<section class=\"{}\">", if is_wide { "listing wide" } else { "listing" })?;
    write!(out, "<div class=\"bar\">{}</div>\n<div class=\"scroller\"><table>\n<thead><tr>", heading(&table.name))?;
    for contents in &columns {
        let attributes = match contents.largest {
            Some(largest) => format!(" class=\"number\" data-largest=\"{}\"", largest as f32),
            None if contents.has_text_longer_than(LONG_TEXT) => " class=\"long\"".to_owned(),
            None => String::new(),
        };
        let title = html_text(&table.columns[contents.column].heading_with_unit());
        write!(out, "<th scope=\"col\"{attributes}>{title}</th>")?;
    }
    writeln!(out, "</tr></thead>\n<tbody>")?;
    for (number, row) in table.rows().enumerate() {
        if number == ROWS_AT_FIRST {
            writeln!(out, "</tbody><tbody class=\"later\">")?;
        }
        write!(out, "<tr>")?;
        for contents in &columns {
            write_cell(&row[contents.column], out)?;
        }
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</tbody></table></div>")
}

/// A figure comes with the value that it is sorted by.
fn write_cell(cell: &Cell, out: &mut dyn Write) -> io::Result<()> {
    match (cell, cell.number()) {
        (Cell::Marked(tone, _), _) => write!(out, "<td class=\"{}\">", class_of(*tone))?,
        (Cell::Share(_), Some(value)) => write!(out, "<td class=\"number share\" data-value=\"{}\">", value as f32)?,
        (_, Some(value)) => write!(out, "<td class=\"number\" data-value=\"{value}\">")?,
        (_, None) => write!(out, "<td>")?,
    }
    write!(out, "{}</td>", html_text(&cell.shown()))
}
