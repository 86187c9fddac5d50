use std::io::{self, Write};

use super::Format;
use crate::text;

pub(super) type Writer<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// What a command has to say: the answer first and the next step last.
pub struct Report<'a> {
    pub(super) blocks: Vec<Block>,
    /// The forms that are not made from the blocks: JSON always, and pictures, pages and traces.
    pub(super) writers: Vec<(Format, Writer<'a>)>,
}

pub(super) enum Block {
    Text(Tone, String),
    Table(Table),
}

/// What a sentence or a cell is to the reader. It picks the colour, never the meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// The answer, or the title of a section.
    Headline,
    /// Belongs to the sentence before it.
    Detail,
    Plain,
    Good,
    Warning,
    Bad,
    /// A caveat or the next step.
    Aside,
}

impl<'a> Report<'a> {
    /// `json` must serialize as an object; `"schema"` is added to it.
    pub fn new(json: impl serde::Serialize + 'a) -> Self {
        Self { blocks: Vec::new(), writers: vec![(Format::Json, Box::new(move |out| super::json::write(&json, out)))] }
    }

    pub fn say(&mut self, tone: Tone, sentence: impl Into<String>) {
        self.blocks.push(Block::Text(tone, sentence.into()));
    }

    /// The sentences that `write` adds to a report, for a form that lays them out itself.
    pub fn sentences_of(write: impl FnOnce(&mut Self)) -> Vec<String> {
        let mut report = Self { blocks: Vec::new(), writers: Vec::new() };
        write(&mut report);
        report
            .blocks
            .into_iter()
            .filter_map(|block| if let Block::Text(_, text) = block { Some(text) } else { None })
            .collect()
    }

    pub fn table(&mut self, table: Table) {
        self.blocks.push(Block::Table(table));
    }

    /// Lets `-o` ask for one more format. `write` runs only if it does.
    pub fn offer(&mut self, format: Format, write: impl Fn(&mut dyn Write) -> io::Result<()> + 'a) {
        self.writers.push((format, Box::new(write)));
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Table(table) => Some(table),
            Block::Text(..) => None,
        })
    }

    /// The rows of `like`, and of every table with its name and columns.
    pub(super) fn rows_like<'s>(&'s self, like: &'s Table) -> impl Iterator<Item = &'s Vec<Cell>> {
        self.tables().filter(|table| table.is_like(like)).flat_map(|table| &table.rows)
    }
}

pub struct Table {
    /// Names the sheet. Tables of one name and the same columns are one table in a spreadsheet.
    pub(super) name: String,
    pub(super) columns: Vec<Column>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// The rows that a terminal shows without `--all`; every export has them all.
    pub(super) brief: Option<Vec<usize>>,
    pub(super) is_main: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Column {
    pub(super) title: String,
    pub(super) in_terminal: bool,
}

impl Table {
    /// A column that is empty in every row is left out of the terminal.
    pub fn new(name: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let columns = columns.into_iter().map(|title| Column { title: title.into(), in_terminal: true }).collect();
        Self { name: name.into(), columns, rows: Vec::new(), brief: None, is_main: false }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.name == other.name && self.columns == other.columns
    }

    /// These columns appear in exports only. With all of them named, so does the table.
    pub fn export_only(mut self, titles: &[&str]) -> Self {
        self.columns.iter_mut().for_each(|column| column.in_terminal &= !titles.contains(&column.title.as_str()));
        self
    }

    /// Makes it the table that a CSV holds, which is otherwise the report's first.
    pub fn main(self) -> Self {
        Self { is_main: true, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells: Vec<Cell> = cells.into_iter().collect();
        debug_assert_eq!(cells.len(), self.columns.len(), "cells in a row of {}", self.name);
        self.rows.push(cells);
    }

    /// A terminal shows only these rows, given in rising order, unless `--all` is set.
    pub fn brief(self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { brief: Some(rows.into_iter().take_while(|&row| row < self.rows.len()).collect()), ..self }
    }
}

/// A value that is still a number in a spreadsheet, and reads well in a terminal.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Empty,
    Text(String),
    /// Text that a terminal colours.
    Marked(Tone, String),
    Integer(i128),
    /// Shown to four significant digits.
    Real(f64),
    /// Shown with this many decimals and this unit; from 1,000 on, in groups.
    Fixed(f64, usize, &'static str),
    /// A fraction, shown as a percentage with a bar.
    Share(f64),
    Bytes(u64),
}

impl Cell {
    /// As a person reads it.
    pub(super) fn shown(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text) | Self::Marked(_, text) => text::inert(text).into_owned(),
            Self::Integer(value) => text::grouped(*value),
            Self::Real(value) => text::significant(*value, 4),
            Self::Fixed(value, decimals, unit) => {
                let number = match value.abs() {
                    1000.0..1e30 => text::grouped(value.round() as i128),
                    size if size * 10f64.powi(*decimals as i32) < 0.5 => format!("{:.decimals$}", 0.0),
                    _ => format!("{value:.decimals$}").to_lowercase(),
                };
                if unit.is_empty() { number } else { format!("{number} {unit}") }
            }
            Self::Share(fraction) => format!("{:.1} %", 100.0 * fraction),
            Self::Bytes(count) => text::bytes(*count),
        }
    }

    pub(super) fn number(&self) -> Option<f64> {
        match *self {
            Self::Empty | Self::Text(_) | Self::Marked(..) => None,
            Self::Integer(value) => Some(value as f64),
            Self::Bytes(count) => Some(count as f64),
            Self::Real(value) | Self::Fixed(value, ..) | Self::Share(value) => Some(value),
        }
    }

    /// In full, without a unit.
    pub(super) fn exact(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text) | Self::Marked(_, text) => text.clone(),
            Self::Integer(value) => value.to_string(),
            Self::Bytes(count) => count.to_string(),
            Self::Real(value) | Self::Fixed(value, ..) | Self::Share(value) => value.to_string().to_lowercase(),
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text) }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
