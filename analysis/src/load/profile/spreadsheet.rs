//! Puts a profile CSV that went through a spreadsheet back as its tool wrote it.

use qnnscope_core::format::profile::csv::COLUMNS;

const TIME: usize = 2;
const UNIT: usize = 3;
const IDENTIFIER: usize = 6;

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
        restored.extend(line.ends_with('\n').then_some('\n'));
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
    places: [usize; 7],
    /// Where ONNX Runtime's list of sources stands, which its tool wrote after the identifier.
    sources: Option<usize>,
    /// The first column after those with titles.
    untitled: usize,
}

impl Columns {
    fn find(line: &str) -> Option<Self> {
        let letters = |title: &str| title.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
        letters(line).contains("eventidentifier").then_some(())?;
        b",;\t|".iter().find_map(|&separator| {
            let titles: Vec<String> = Cells::new(separator).of(line).iter().map(letters).collect();
            let places = COLUMNS.map(|column| titles.iter().position(|title| *title == letters(column)));
            let places: [usize; 7] = places.into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()?;
            let sources = titles.iter().position(|title| title == "onnxsourceops");
            Some(Self { separator, places, sources, untitled: titles.iter().rposition(|title| !title.is_empty())? + 1 })
        })
    }

    fn row(&self, cells: &csv::StringRecord) -> String {
        let mut row = self.places.map(|place| cells.get(place).unwrap_or_default().trim().to_owned());
        let is_header = row[TIME].eq_ignore_ascii_case(COLUMNS[TIME]);
        if is_header || row.iter().all(String::is_empty) {
            return String::new();
        }
        // A timestamp is not used, and may have gained commas.
        row[0] = "0".into();
        row[TIME] = number(&row[TIME], &row[UNIT]).unwrap_or_else(|| format!("\"{}\"", row[TIME]));
        row[IDENTIFIER] = self.identifier(cells);
        row.join(",")
    }

    /// A comma in a name spread it over several cells when the file was opened. The titled ones
    /// may have been moved since.
    fn identifier(&self, row: &csv::StringRecord) -> String {
        let places = [self.places[IDENTIFIER]].into_iter().chain(self.sources).chain(self.untitled..row.len());
        let cells: Vec<&str> = places.filter_map(|place| row.get(place)).collect();
        let last = cells.iter().position(|cell| cell.trim_end().ends_with(" (cycles)"));
        let count = last.map_or(if self.sources.is_some() { 1 } else { cells.len() }, |last| last + 1);
        cells[..count.min(cells.len())].join(",")
    }
}

/// Only a rate has a fraction, so in any other row a mark before three digits groups them.
fn number(cell: &str, unit: &str) -> Option<String> {
    if unit.eq_ignore_ascii_case("INF/SEC") {
        return cell.replace(',', ".").parse::<f64>().ok().map(|rate| format!("{rate:.6}"));
    }
    if let Some((mantissa, exponent)) = cell.split_once(['E', 'e']) {
        // With fewer digits than places, the spreadsheet has rounded it.
        let digits = mantissa.replace([',', '.'], "");
        let (whole, fraction) = digits.split_at_checked(exponent.parse::<usize>().ok()?.checked_add(1)?)?;
        return (whole.parse::<u64>().is_ok() && fraction.bytes().all(|digit| digit == b'0')).then(|| whole.to_owned());
    }
    let mut groups: Vec<&str> = cell.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let is_zero_fraction = |group: &&str| group.len() != 3 && group.bytes().all(|digit| digit == b'0');
    if groups.len() > 1 && groups.last().is_some_and(is_zero_fraction) {
        groups.pop();
    }
    let is_grouped = groups.len() == 1 || (groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3));
    groups.concat().parse::<u64>().ok().filter(|_| is_grouped).map(|number| number.to_string())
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
