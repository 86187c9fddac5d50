use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::blocks::Block;
use super::{Cell, Report, Table, Tone};
use crate::text::{counted, inert, shortened};

const BAR_CELLS: usize = 10;
/// Names are never shortened below this to make a table fit.
const NARROWEST_TEXT: usize = 24;
/// Without a terminal nothing else stops one long name from padding every row to its length.
const WIDEST_TEXT: usize = 512;

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Headline => Style::new().bold(),
            Self::Detail | Self::Plain => Style::new(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
            Self::Aside => Style::new().dimmed(),
        }
    }
}

impl Report<'_> {
    /// As a terminal `width` columns wide shows it, with its colours.
    pub fn write_text(&self, all_rows: bool, width: usize, out: &mut dyn Write) -> io::Result<()> {
        let mut previous = None;
        for block in self.blocks.iter().filter(|block| is_shown(block)) {
            if previous.is_some_and(|previous| stand_apart(previous, block)) {
                writeln!(out)?;
            }
            match block {
                Block::Text(tone, text) => write_sentence(*tone, &inert(text), width, out)?,
                Block::Table(table) => write_table(table, all_rows, width, out)?,
                Block::Plot(_) => {}
            }
            previous = Some(block);
        }
        Ok(())
    }
}

fn is_shown(block: &Block<'_>) -> bool {
    match block {
        Block::Text(..) => true,
        Block::Plot(_) => false,
        Block::Table(table) => !table.is_empty() && table.columns.iter().any(|column| column.in_terminal),
    }
}

/// An empty line surrounds a table, and comes before a headline.
fn stand_apart(above: &Block<'_>, below: &Block<'_>) -> bool {
    matches!(above, Block::Table(_)) || matches!(below, Block::Table(_) | Block::Text(Tone::Headline, _))
}

fn write_sentence(tone: Tone, text: &str, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let style = tone.style();
    let indent = if tone == Tone::Detail { "  " } else { "" };
    let mut used = indent.len();
    write!(out, "{indent}{style}")?;
    for (i, word) in text.split(' ').enumerate() {
        if i > 0 && used + 1 + word.width() > width {
            write!(out, "\n{indent}")?;
            used = indent.len();
        } else if i > 0 {
            write!(out, " ")?;
            used += 1;
        }
        write!(out, "{word}")?;
        used += word.width();
    }
    writeln!(out, "{style:#}")
}

struct Layout {
    column: usize,
    width: usize,
    is_numeric: bool,
    has_bars: bool,
}

impl Layout {
    /// With the gap before it and its bar.
    fn room(&self) -> usize {
        let bar = if self.has_bars { 1 + BAR_CELLS } else { 0 };
        2 + self.width + bar
    }
}

fn write_table(table: &Table<'_>, all_rows: bool, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let shown: Vec<usize> = match &table.brief {
        Some(brief) if !all_rows => brief.clone(),
        _ => (0..table.len()).collect(),
    };
    let rows: Vec<Vec<Cell>> = shown.iter().map(|&row| table.cells(row)).collect();
    let layouts = lay_out(table, &rows, width);
    let titles: Vec<Cell> =
        table.columns.iter().map(|column| Cell::Marked(Tone::Aside, column.heading.clone())).collect();
    write_row(&titles, &layouts, out)?;
    let dim = Tone::Aside.style();
    let mut next = 0;
    for (&row, cells) in shown.iter().zip(&rows) {
        if row > next && table.marks_gaps {
            writeln!(out, "  {dim}…{dim:#}")?;
        }
        write_row(cells, &layouts, out)?;
        next = row + 1;
    }
    match table.len() - shown.len() {
        0 => Ok(()),
        hidden => writeln!(out, "  {dim}… {} not shown; --all shows them{dim:#}", counted(hidden, "row")),
    }
}

fn lay_out(table: &Table<'_>, shown: &[Vec<Cell>], width: usize) -> Vec<Layout> {
    let mut layouts = Vec::new();
    for (index, column) in table.columns.iter().enumerate() {
        let cells = || shown.iter().map(|row| &row[index]);
        if !column.in_terminal || cells().all(|cell| *cell == Cell::Empty) {
            continue;
        }
        let widest_cell = cells().map(|cell| cell.shown().width()).max().unwrap_or(0);
        layouts.push(Layout {
            column: index,
            width: widest_cell.min(WIDEST_TEXT).max(column.heading.width()),
            is_numeric: cells().any(|cell| cell.number().is_some()),
            has_bars: cells().any(|cell| matches!(cell, Cell::Share(_))),
        });
    }
    narrow_to(width, &mut layouts);
    layouts
}

/// Takes one character at a time from the widest column of text. Numbers are never cut.
fn narrow_to(width: usize, layouts: &mut [Layout]) {
    let total: usize = layouts.iter().map(Layout::room).sum();
    for _ in width..total {
        match layouts.iter_mut().filter(|layout| !layout.is_numeric).max_by_key(|layout| layout.width) {
            Some(widest) if widest.width > NARROWEST_TEXT => widest.width -= 1,
            _ => break,
        }
    }
}

fn write_row(cells: &[Cell], layouts: &[Layout], out: &mut dyn Write) -> io::Result<()> {
    let mut line = String::new();
    for layout in layouts {
        let cell = &cells[layout.column];
        let text = shortened(cell.shown(), layout.width);
        let pad = " ".repeat(layout.width.saturating_sub(text.width()));
        let style = if let Cell::Marked(tone, _) = cell { tone.style() } else { Style::new() };
        if layout.is_numeric {
            line += &format!("  {pad}{style}{text}{style:#}");
        } else {
            line += &format!("  {style}{text}{style:#}{pad}");
        }
        if layout.has_bars {
            let bar = if let Cell::Share(share) = cell { bar(*share) } else { String::new() };
            line += &format!(" {bar:BAR_CELLS$}");
        }
    }
    writeln!(out, "{}", line.trim_end())
}

fn bar(share: f64) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * BAR_CELLS as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
