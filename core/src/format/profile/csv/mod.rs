//! The CSV of `qnn-profile-viewer` and that of ONNX Runtime, as those tools write them.

mod batches;
mod row;

use self::batches::{Batches, GraphName, NO_HEADER, first_line};
pub use self::row::COLUMNS;
use self::row::{Header, Row};
use super::{Ending, fill};
use crate::model::{Clock, EventSink, Phase};
use crate::{Error, Result};

/// The least buffer to ask for: it holds the header's line and a short name.
const SMALLEST_USEFUL_BUFFER: usize = 256;

/// The rows of a CSV in memory, or a part of them.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    header: Header,
    /// From the start of the file to the end of this part, so that an error can count lines.
    text: &'a [u8],
    start: usize,
    is_last: bool,
}

impl<'a> Rows<'a> {
    /// Finds the header.
    pub fn new(text: &'a [u8]) -> Result<Self> {
        let mut rest = text;
        while !rest.is_empty() {
            let (line, after) = first_line(rest).unwrap_or((rest, &[]));
            rest = after;
            if let Some(header) = Header::parse(line) {
                return Ok(Self { header, text, start: text.len() - rest.len(), is_last: true });
            }
        }
        Err(NO_HEADER)
    }

    /// Two parts that can be read apart, divided between batches after the first `bytes` bytes.
    pub fn split(&self, bytes: usize) -> Option<(Self, Self)> {
        let (_, mut rest) = first_line(self.text.get(self.start.checked_add(bytes)?..)?)?;
        let mut follows_a_total = false;
        loop {
            let (line, after) = first_line(rest)?;
            if let Ok(root) = Row::parse(line, self.header)
                && root.event.depth == 0
            {
                // Only ONNX Runtime gives a row no stage.
                if root.event.clock == Clock::Caller || (follows_a_total && root.phase().is_none()) {
                    let at = self.text.len() - rest.len();
                    let first = Self { text: self.text.get(..at)?, is_last: false, ..*self };
                    let second = Self { start: at, ..*self };
                    return Some((first, second));
                }
                follows_a_total = root.phase() == Some(Phase::Execute);
            }
            rest = after;
        }
    }

    /// Gives every row to `sink`.
    pub fn read(&self, sink: &mut impl EventSink) -> Result<Ending> {
        let (before, rows) = self.text.split_at_checked(self.start).unwrap_or_default();
        self.read_rows(rows, sink).map_err(|error| match error {
            Error::BadLine { line, what } => {
                let lines_before = before.iter().filter(|&&byte| byte == b'\n').count();
                Error::BadLine { line: lines_before + line, what }
            }
            other => other,
        })
    }

    /// An error counts its line from the start of `rows`.
    fn read_rows(&self, rows: &[u8], sink: &mut impl EventSink) -> Result<Ending> {
        let mut batches = Batches::below(self.header);
        let mut graph = GraphName { fresh: None, kept: "" };
        let last = batches.lines(rows, &mut graph, sink)?;
        if self.is_last {
            return batches.finish(last, &mut graph, sink);
        }
        batches.close(&mut graph, sink)?;
        Ok(Ending::Complete)
    }
}

/// Reads a CSV of any length through `buffer`. Three quarters of it must hold the longest line,
/// and the rest a graph's name: 512 bytes do for most files.
///
/// ```
/// use qnnscope_core::format::profile::{Ending, csv};
/// use qnnscope_core::profile::{Bin, Series, Statistics};
///
/// let file = "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier\n\
///             0,BACKEND,900,CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)\n\
///             0,NODE,900,CYCLES,BACKEND,SUB-EVENT,conv1:OpId_23 (cycles)\n\
///             0,EXECUTE,70,US,BACKEND,ROOT,QNN (execute) time\n";
/// let (mut series, mut names, mut bins) = ([Series::EMPTY; 4], [0; 128], [Bin::EMPTY; 32]);
/// let mut statistics = Statistics::new(&mut series, &mut names, &mut bins)?;
/// assert_eq!(csv::read_from(file.as_bytes(), &mut [0; 256], &mut statistics)?, Ending::Complete);
/// assert!(statistics.rows().any(|row| row.name == "conv1" && row.summary.median == 900.0));
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
pub fn read_from(mut reader: impl embedded_io::Read, buffer: &mut [u8], sink: &mut impl EventSink) -> Result<Ending> {
    let too_small = Error::ScratchTooSmall { need: buffer.len().saturating_mul(2).max(SMALLEST_USEFUL_BUFFER) };
    let (name, window) = buffer.split_at_mut_checked(buffer.len() / 4).ok_or(too_small)?;
    let mut batches = Batches::default();
    let mut name_len = 0;
    // The bytes of an unfinished line at the start of the window.
    let mut held = 0;
    loop {
        let room = window.get_mut(held..).filter(|room| !room.is_empty()).ok_or(too_small)?;
        let filled = held + fill(&mut reader, room)?;
        let kept = name.get(..name_len).and_then(|name| str::from_utf8(name).ok()).unwrap_or_default();
        let mut graph = GraphName { fresh: None, kept };
        let rest = batches.lines(window.get(..filled).unwrap_or_default(), &mut graph, sink)?;
        if filled < window.len() {
            return batches.finish(rest, &mut graph, sink);
        }
        if let Some(fresh) = graph.fresh {
            name_len = fresh.len();
            let room = name.get_mut(..name_len).ok_or(too_small)?;
            for (to, from) in room.iter_mut().zip(fresh.bytes()) {
                *to = from;
            }
        }
        held = rest.len();
        move_to_start(window, filled - held);
    }
}

/// Moves the bytes from `start` on to the front. `copy_within` keeps a path that panics.
fn move_to_start(bytes: &mut [u8], start: usize) {
    let cells = core::cell::Cell::from_mut(bytes).as_slice_of_cells();
    for (to, from) in cells.iter().zip(cells.iter().skip(start)) {
        to.set(from.get());
    }
}
