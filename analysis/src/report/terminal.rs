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
        write(self, all_rows, width, out)
    }
}

fn write(report: &Report<'_>, all_rows: bool, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut after_table = None;
    for block in &report.blocks {
        match block {
            Block::Text(tone, text) => {
                if after_table.is_some_and(|after_table| after_table || *tone == Tone::Headline) {
                    writeln!(out)?;
                }
                write_sentence(*tone, &inert(text), width, out)?;
                after_table = Some(false);
            }
            Block::Table(table) if table.rows.is_empty() || table.columns.iter().all(|column| !column.in_terminal) => {}
            Block::Table(table) => {
                if after_table.is_some() {
                    writeln!(out)?;
                }
                write_table(table, all_rows, width, out)?;
                after_table = Some(true);
            }
        }
    }
    Ok(())
}

fn write_sentence(tone: Tone, text: &str, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let (style, indent) = (tone.style(), if tone == Tone::Detail { "  " } else { "" });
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

fn write_table(table: &Table, all_rows: bool, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let shown: Vec<usize> =
        table.brief.clone().filter(|_| !all_rows).unwrap_or_else(|| (0..table.rows.len()).collect());
    let layouts = lay_out(table, &shown, width);
    let titles: Vec<Cell> =
        table.columns.iter().map(|column| Cell::Marked(Tone::Aside, column.title.clone())).collect();
    write_row(&titles, &layouts, out)?;
    let dim = Tone::Aside.style();
    let mut next = 0;
    for &row in &shown {
        if row > next {
            writeln!(out, "  {dim}…{dim:#}")?;
        }
        write_row(&table.rows[row], &layouts, out)?;
        next = row + 1;
    }
    match table.rows.len() - shown.len() {
        0 => Ok(()),
        hidden => writeln!(out, "  {dim}… {} not shown; --all shows them{dim:#}", counted(hidden, "row")),
    }
}

fn lay_out(table: &Table, shown: &[usize], width: usize) -> Vec<Layout> {
    let cells = |column: usize| shown.iter().map(move |&row| &table.rows[row][column]);
    let visible =
        (0..table.columns.len()).filter(|&i| table.columns[i].in_terminal && cells(i).any(|cell| *cell != Cell::Empty));
    let mut layouts: Vec<Layout> = visible
        .map(|column| Layout {
            column,
            width: cells(column)
                .map(|cell| cell.shown().width().min(WIDEST_TEXT))
                .fold(table.columns[column].title.width(), usize::max),
            is_numeric: cells(column).any(|cell| cell.number().is_some()),
            has_bars: cells(column).any(|cell| matches!(cell, Cell::Share(_))),
        })
        .collect();
    let total: usize =
        layouts.iter().map(|layout| 2 + layout.width + usize::from(layout.has_bars) * (1 + BAR_CELLS)).sum();
    for _ in width..total {
        match layouts.iter_mut().filter(|layout| !layout.is_numeric).max_by_key(|layout| layout.width) {
            Some(widest) if widest.width > NARROWEST_TEXT => widest.width -= 1,
            _ => break,
        }
    }
    layouts
}

fn write_row(cells: &[Cell], layouts: &[Layout], out: &mut dyn Write) -> io::Result<()> {
    let mut line = String::new();
    for layout in layouts {
        let cell = &cells[layout.column];
        let text = shortened(cell.shown(), layout.width);
        let pad = " ".repeat(layout.width.saturating_sub(text.width()));
        let style = if let Cell::Marked(tone, _) = cell { tone.style() } else { Style::new() };
        line += &if layout.is_numeric {
            format!("  {pad}{style}{text}{style:#}")
        } else {
            format!("  {style}{text}{style:#}{pad}")
        };
        if layout.has_bars {
            line += &format!(" {:BAR_CELLS$}", if let Cell::Share(share) = cell { bar(*share) } else { String::new() });
        }
    }
    writeln!(out, "{}", line.trim_end())
}

fn bar(share: f64) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * BAR_CELLS as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
