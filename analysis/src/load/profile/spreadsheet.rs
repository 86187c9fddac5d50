//! Puts a profile CSV that went through a spreadsheet back as its tool wrote it.

use qnnscope_core::format::profile::csv::COLUMNS;

/// Places among [`COLUMNS`].
const TIMESTAMP: usize = 0;
const TIME: usize = 2;
const UNIT: usize = 3;
const IDENTIFIER: usize = 6;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// What spreadsheets put between groups of digits, or before a fraction, in one locale or another.
const DIGIT_MARKS: [char; 7] = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];
const DIGITS_IN_A_GROUP: usize = 3;

/// Every row stays on its line, so that a later error names the right one. Without a header
/// nothing is left.
pub(super) fn restore(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = text.split_inclusive('\n');
    let mut restored = String::with_capacity(text.len());
    let columns = loop {
        let Some(line) = lines.next() else { return restored };
        match Columns::find(line) {
            Some(columns) => break columns,
            None => restored.push('\n'),
        }
    };
    restored += &(COLUMNS.join(",") + "\n");
    let mut cells = Cells::new(columns.separator);
    for line in lines {
        restored += &columns.row(&cells.of(line));
        if line.ends_with('\n') {
            restored.push('\n');
        }
    }
    restored
}

/// Splits single lines: the tools do not quote, so a stray quote in a name must not join two rows.
struct Cells(csv::Reader<std::io::Cursor<Vec<u8>>>);

impl Cells {
    fn new(separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        Self(builder.delimiter(separator).has_headers(false).flexible(true).from_reader(Default::default()))
    }

    fn of(&mut self, line: &str) -> csv::StringRecord {
        *self.0.get_mut() = std::io::Cursor::new(line.trim_end_matches('\n').into());
        let mut cells = csv::StringRecord::new();
        // Text in memory always reads.
        let _ = self
            .0
            .seek_raw(std::io::SeekFrom::Start(0), csv::Position::new())
            .and_then(|()| self.0.read_record(&mut cells));
        cells
    }
}

struct Columns {
    separator: u8,
    /// Where each of [`COLUMNS`] stands.
    places: [usize; COLUMNS.len()],
    /// Where ONNX Runtime's list of sources stands, which its tool wrote after the identifier.
    sources: Option<usize>,
    /// The first column after those with titles.
    untitled: usize,
}

impl Columns {
    /// `None` unless the line is the header.
    fn find(line: &str) -> Option<Self> {
        if !letters(line).contains(&letters(COLUMNS[IDENTIFIER])) {
            return None;
        }
        SEPARATORS.into_iter().find_map(|separator| Self::split_by(separator, line))
    }

    fn split_by(separator: u8, line: &str) -> Option<Self> {
        let titles: Vec<String> = Cells::new(separator).of(line).iter().map(letters).collect();
        let mut places = [0; COLUMNS.len()];
        for (place, column) in places.iter_mut().zip(COLUMNS) {
            *place = titles.iter().position(|title| *title == letters(column))?;
        }
        let sources = titles.iter().position(|title| title == "onnxsourceops");
        let last_titled = titles.iter().rposition(|title| !title.is_empty())?;
        Some(Self { separator, places, sources, untitled: last_titled + 1 })
    }

    fn row(&self, cells: &csv::StringRecord) -> String {
        let mut row = self.places.map(|place| cells.get(place).unwrap_or_default().trim().to_owned());
        let is_header = row[TIME].eq_ignore_ascii_case(COLUMNS[TIME]);
        if is_header || row.iter().all(String::is_empty) {
            return String::new();
        }
        // A timestamp is not used, and may have gained commas.
        row[TIMESTAMP] = "0".into();
        row[TIME] = number(&row[TIME], &row[UNIT]).unwrap_or_else(|| format!("\"{}\"", row[TIME]));
        row[IDENTIFIER] = self.identifier(cells);
        row.join(",")
    }

    /// A comma in a name spread it over several cells when the file was opened. The titled ones
    /// may have been moved since.
    fn identifier(&self, row: &csv::StringRecord) -> String {
        let mut places = vec![self.places[IDENTIFIER]];
        places.extend(self.sources);
        places.extend(self.untitled..row.len());
        let mut cells: Vec<&str> = places.into_iter().filter_map(|place| row.get(place)).collect();
        if let Some(last) = cells.iter().position(|cell| cell.trim_end().ends_with(" (cycles)")) {
            cells.truncate(last + 1);
        } else if self.sources.is_some() {
            cells.truncate(1);
        }
        cells.join(",")
    }
}

/// A title without its case, spaces and punctuation.
fn letters(title: &str) -> String {
    title.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase()
}

/// Only a rate has a fraction, so in any other row a mark before three digits groups them.
fn number(cell: &str, unit: &str) -> Option<String> {
    if unit.eq_ignore_ascii_case("INF/SEC") {
        let rate: f64 = cell.replace(',', ".").parse().ok()?;
        return Some(format!("{rate:.6}"));
    }
    match cell.split_once(['E', 'e']) {
        Some((mantissa, exponent)) => whole_from_scientific(mantissa, exponent),
        None => whole_from_groups(cell),
    }
}

fn whole_from_scientific(mantissa: &str, exponent: &str) -> Option<String> {
    let digits = mantissa.replace([',', '.'], "");
    let places = exponent.parse::<usize>().ok()?.checked_add(1)?;
    // With fewer digits than places, the spreadsheet has rounded it.
    let (whole, fraction) = digits.split_at_checked(places)?;
    (whole.parse::<u64>().is_ok() && is_all_zeros(fraction)).then(|| whole.to_owned())
}

fn whole_from_groups(cell: &str) -> Option<String> {
    let mut groups: Vec<&str> = cell.split(DIGIT_MARKS).collect();
    // A fraction of zeros goes, unless it could be a group.
    if let [_, .., last] = groups[..]
        && last.len() != DIGITS_IN_A_GROUP
        && is_all_zeros(last)
    {
        groups.pop();
    }
    let (first, others) = groups.split_first()?;
    let is_grouped = first.len() <= DIGITS_IN_A_GROUP && others.iter().all(|group| group.len() == DIGITS_IN_A_GROUP);
    if !others.is_empty() && !is_grouped {
        return None;
    }
    let number: u64 = groups.concat().parse().ok()?;
    Some(number.to_string())
}

fn is_all_zeros(digits: &str) -> bool {
    digits.bytes().all(|digit| digit == b'0')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_commas_is_whole_again_after_columns_were_moved() {
        let saved = "Event Identifier;Remarks;Msg Timestamp;Message;Time;Unit of Measurement;Timing Source;\
                     Event Level;ONNX Source Ops\n\
                     a;checked;0;NODE;7;CYCLES;BACKEND;SUB-EVENT; b;c:OpId_3 (cycles);source\n";
        assert_eq!(restore(saved).lines().nth(1), Some("0,NODE,7,CYCLES,BACKEND,SUB-EVENT,a, b,c:OpId_3 (cycles)"));
    }

    #[test]
    fn grouped_digits_are_joined_and_a_fraction_is_refused() {
        for cell in ["34,344", "34.344", "34 344", "34344.0", "34.344,00", "34'344", "3,43440E+04"] {
            assert_eq!(number(cell, "CYCLES").as_deref(), Some("34344"), "{cell}");
        }
        assert_eq!(["34.34", "3.4E+04", "5148.000", ""].map(|cell| number(cell, "US")), [None, None, None, None]);
        assert_eq!(number("125,457", "INF/SEC").as_deref(), Some("125.457000"));
    }
}
