use std::io::{self, Write};

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::{Cell, Judgement, Report, Table};

/// Excel's limits. A longer table goes on in another sheet; a longer text is cut, and says so.
const MOST_ROWS: usize = 1_048_575;
const MOST_CHARS: usize = 32_767;
const MOST_NAME_CHARS: usize = 31;
/// For the ` 2` that tells a sheet from its namesake.
const ROOM_FOR_A_NUMBER: usize = 6;
/// In pixels, so that one long text does not push the other columns off the screen.
const WIDEST_COLUMN: u32 = 480;

/// A sheet for each table, and a last one for the outcome.
pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&workbook(report).map_err(io::Error::other)?)
}

fn workbook(report: &Report<'_>) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    let mut written: Vec<&Table<'_>> = Vec::new();
    let mut names = Vec::new();
    for table in report.tables() {
        if written.iter().any(|earlier| earlier.is_like(table)) {
            continue;
        }
        written.push(table);
        let mut rows = report.rows_like(table).peekable();
        loop {
            let sheet = workbook.add_worksheet().set_name(sheet_name(&table.name, &mut names))?;
            fill(sheet, table, rows.by_ref().take(MOST_ROWS))?;
            if rows.peek().is_none() {
                break;
            }
        }
    }
    if let Some(judgement) = report.judgement {
        let table = outcome_table(judgement);
        let sheet = workbook.add_worksheet().set_name(sheet_name(&table.name, &mut names))?;
        fill(sheet, &table, table.rows().take(MOST_ROWS))?;
    }
    workbook.save_to_buffer()
}

fn outcome_table(judgement: &Judgement) -> Table<'static> {
    let statement = judgement.statement();
    let mut table = Table::new("Outcome", ["what", "text"]);
    table.row(["outcome".into(), judgement.outcome().name().into()]);
    table.row(["headline".into(), statement.headline.as_str().into()]);
    for detail in &statement.details {
        table.row(["detail".into(), detail.as_str().into()]);
    }
    for gap in judgement.gaps() {
        table.row(["gap".into(), gap.as_str().into()]);
    }
    for path in judgement.read() {
        table.row(["read".into(), path.display().to_string().into()]);
    }
    table
}

fn sheet_name(wanted: &str, taken: &mut Vec<String>) -> String {
    let allowed = wanted.chars().map(|c| if "[]:*?/\\'".contains(c) { '_' } else { c });
    let stem: String = allowed.take(MOST_NAME_CHARS - ROOM_FOR_A_NUMBER).collect();
    let mut name = stem.clone();
    let mut number = 1;
    while taken.contains(&name.to_lowercase()) {
        number += 1;
        name = format!("{stem} {number}");
    }
    taken.push(name.to_lowercase());
    name
}

fn fill(sheet: &mut Worksheet, table: &Table<'_>, rows: impl Iterator<Item = Vec<Cell>>) -> Result<(), XlsxError> {
    let percent = Format::new().set_num_format("0.0%");
    sheet.write_row_with_format(0, 0, table.columns.iter().map(|column| &column.heading), &Format::new().set_bold())?;
    for (row, cells) in (1..).zip(rows) {
        for (column, cell) in (0..).zip(&cells) {
            match (cell, cell.number().filter(|number| number.is_finite())) {
                (Cell::Empty, _) => continue,
                (Cell::Share(_), Some(share)) => sheet.write_number_with_format(row, column, share, &percent)?,
                (_, Some(number)) => sheet.write_number(row, column, number)?,
                (_, None) => sheet.write_string(row, column, fitted(cell.exact()))?,
            };
        }
    }
    sheet.set_freeze_panes(1, 0)?.set_autofit_max_width(WIDEST_COLUMN).autofit();
    Ok(())
}

fn fitted(text: String) -> String {
    const MARK: &str = "… (cut at Excel's limit)";
    // Excel counts UTF-16 units, of which a text never has more than it has bytes.
    if text.len() <= MOST_CHARS {
        text
    } else {
        format!("{}{MARK}", &text[..text.floor_char_boundary(MOST_CHARS - MARK.len())])
    }
}
