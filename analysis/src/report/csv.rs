use std::io::{self, Write};

use super::{Cell, Report};

/// The report's main table.
pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let Some(main) = report.tables().find(|table| table.is_main).or_else(|| report.tables().next()) else {
        return Err(io::Error::other("this report has no table to write; use .json or .md"));
    };
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(main.columns.iter().map(|column| as_text(column.title.clone()))).map_err(cause)?;
    for row in report.rows_like(main) {
        csv.write_record(row.iter().map(field)).map_err(cause)?;
    }
    csv.flush()
}

/// The crate's own conversion hides the kind, such as a full disk.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn field(cell: &Cell) -> String {
    if cell.number().is_some() { cell.exact() } else { as_text(cell.exact()) }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) {
        format!("'{text}")
    } else {
        text
    }
}
