use super::Cell;
use super::on_demand::OnDemand;

pub struct Table<'a> {
    /// Names the sheet. Tables of one name and the same columns are one table in a spreadsheet.
    pub(super) name: String,
    pub(super) columns: Vec<Column>,
    /// The rows in groups, each with the index of its first.
    groups: Vec<(usize, OnDemand<'a, Vec<Cell>>)>,
    /// The rows that a terminal shows without `--all`; every export has them all.
    pub(super) brief: Option<Vec<usize>>,
    pub(super) marks_gaps: bool,
    pub(super) is_main: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Column {
    /// As a CSV has it, which scripts read.
    pub(super) title: String,
    /// As a person reads it.
    pub(super) heading: String,
    /// Of its figures, where a terminal has no room to say so.
    unit: &'static str,
    pub(super) in_terminal: bool,
}

impl Column {
    pub(super) fn heading_with_unit(&self) -> String {
        if self.unit.is_empty() { self.heading.clone() } else { format!("{} ({})", self.heading, self.unit) }
    }
}

impl<'a> Table<'a> {
    /// A column that is empty in every row is left out of the terminal.
    pub fn new(name: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let titles = columns.into_iter().map(Into::<String>::into);
        let columns =
            titles.map(|title| Column { heading: title.clone(), title, unit: "", in_terminal: true }).collect();
        Self { name: name.into(), columns, groups: Vec::new(), brief: None, marks_gaps: true, is_main: false }
    }

    pub(super) fn len(&self) -> usize {
        self.groups.last().map_or(0, |(first, rows)| first + rows.len())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes the cells of one row.
    pub(super) fn cells(&self, row: usize) -> Vec<Cell> {
        let begun = self.groups.partition_point(|(first, _)| *first <= row);
        let (first, rows) = &self.groups[begun - 1];
        let cells = rows.get(row - first);
        debug_assert_eq!(cells.len(), self.columns.len(), "cells in a row of {}", self.name);
        cells
    }

    /// Makes each row in turn.
    pub(super) fn rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        (0..self.len()).map(|row| self.cells(row))
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.name == other.name && self.columns == other.columns
    }

    /// These columns appear in exports only. With all of them named, so does the table.
    pub fn export_only(mut self, titles: &[&str]) -> Self {
        for column in &mut self.columns {
            if titles.contains(&column.title.as_str()) {
                column.in_terminal = false;
            }
        }
        self
    }

    /// Gives a column a fuller heading than its title, for every form but the CSV.
    pub(super) fn headed(mut self, title: &str, heading: impl Into<String>) -> Self {
        if let Some(column) = self.columns.iter_mut().find(|column| column.title == title) {
            column.heading = heading.into();
        }
        self
    }

    /// A page adds the unit to these columns' headings.
    pub(super) fn measured_in(mut self, unit: &'static str, titles: &[&str]) -> Self {
        for column in self.columns.iter_mut().filter(|column| titles.contains(&column.title.as_str())) {
            column.unit = unit;
        }
        self
    }

    /// Makes it the table that a CSV holds, which is otherwise the report's first.
    pub fn main(self) -> Self {
        Self { is_main: true, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        // A vector that grew has up to twice the room that its cells need.
        let mut row = Vec::with_capacity(self.columns.len());
        row.extend(cells);
        self.rows_on_demand(1, move |_| row.clone());
    }

    /// Adds `count` rows that take no room for their cells. `make` is given a row's index among them.
    pub(super) fn rows_on_demand(&mut self, count: usize, make: impl Fn(usize) -> Vec<Cell> + 'a) {
        self.groups.push((self.len(), OnDemand::new(count, make)));
    }

    /// As [`brief`](Self::brief), for a ranking whose other rows say nothing more: no mark stands for those between.
    pub(super) fn top(self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { marks_gaps: false, ..self.brief(rows) }
    }

    /// A terminal shows only these rows, given in rising order, unless `--all` is set.
    pub fn brief(self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { brief: Some(rows.into_iter().take_while(|&row| row < self.len()).collect()), ..self }
    }
}
