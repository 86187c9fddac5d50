//! Groups rows into batches.
//!
//! The viewer opens each with a `NETRUN` row that names its stage. ONNX Runtime marks nothing: the
//! stage stands in one of the last root rows, and the next root row belongs to another batch.
//! Timestamps are not used, as a spreadsheet rounds them all to the same number.

use super::row::{Header, Row, is_filler};
use crate::format::profile::Ending;
use crate::model::{Batch, Clock, Event, EventKind, EventSink, Phase, Unit};
use crate::{Error, Result};

#[derive(Debug, Default, Clone, Copy)]
struct Open {
    rows: usize,
    phase: Option<Phase>,
    /// Whether it began with a `NETRUN` row.
    is_from_viewer: bool,
    /// The HTP ends every inference with its total, so a cut in one is certain to show.
    is_from_htp: bool,
    last_kind: Option<EventKind>,
}

#[derive(Debug, Default)]
pub(super) struct Batches {
    pub(super) header: Option<Header>,
    /// Lines taken so far.
    pub(super) line: usize,
    open: Open,
    rows_of_last_run: usize,
}

/// The open batch's graph: as a line in hand names it, or else as the caller kept it from earlier lines.
pub(super) struct GraphName<'text, 'kept> {
    pub(super) fresh: Option<&'text str>,
    pub(super) kept: &'kept str,
}

impl Batches {
    pub(super) fn below(header: Header) -> Self {
        Self { header: Some(header), ..Self::default() }
    }

    /// Takes the whole lines of `text`, and returns what follows them.
    pub(super) fn lines<'a>(
        &mut self,
        mut text: &'a [u8],
        graph: &mut GraphName<'a, '_>,
        sink: &mut impl EventSink,
    ) -> Result<&'a [u8]> {
        while let Some((line, rest)) = first_line(text) {
            self.line = self.line.saturating_add(1);
            match self.header.map(|header| Row::parse(line, header)) {
                None => self.header = Header::parse(line),
                Some(Ok(ref mut row)) => self.row(row, graph, sink)?,
                // A second file begins, and its first rows need not open a batch.
                Some(Err(_)) if self.open.is_from_viewer && Header::parse(line).is_some() => self.close(graph, sink)?,
                Some(Err(_)) if is_filler(line) => {}
                Some(Err(what)) => return Err(Error::BadLine { line: self.line, what }),
            }
            text = rest;
        }
        Ok(text)
    }

    /// `last` is what follows the last line break: nothing, a row that lost only that, or part of one.
    pub(super) fn finish<'a>(
        mut self,
        last: &'a [u8],
        graph: &mut GraphName<'a, '_>,
        sink: &mut impl EventSink,
    ) -> Result<Ending> {
        let header = self.header.or(Header::parse(last)).ok_or(NO_HEADER)?;
        let last_row = Row::parse(last, header).ok();
        let is_terminated = last_row.is_none();
        let is_torn = is_terminated && !is_filler(last);
        if let Some(mut row) = last_row {
            self.row(&mut row, graph, sink)?;
        }
        let is_whole = self.open_batch_is_whole(is_terminated, is_torn);
        if is_whole {
            self.close(graph, sink)?;
        }
        Ok(if is_whole && !is_torn { Ending::Complete } else { Ending::Cut })
    }

    /// At the end of the file. `is_terminated` unless its last row lacks a line break; `is_torn` if it ends
    /// in part of a row.
    fn open_batch_is_whole(&self, is_terminated: bool, is_torn: bool) -> bool {
        let Open { rows, phase, is_from_htp, last_kind, .. } = self.open;
        if rows == 0 {
            return true;
        }
        let Some(phase) = phase else { return false };
        if phase != Phase::Execute {
            return true;
        }
        if is_from_htp {
            return last_kind == Some(EventKind::EXECUTE);
        }
        // Other backends mark no end, so the run before is the only measure.
        if self.rows_of_last_run == 0 {
            rows > 1 && is_terminated && !is_torn
        } else {
            rows >= self.rows_of_last_run && is_terminated
        }
    }

    #[inline]
    fn row<'a>(&mut self, row: &mut Row<'a>, graph: &mut GraphName<'a, '_>, sink: &mut impl EventSink) -> Result<()> {
        match row.event.depth {
            0 => self.root(row, graph, sink)?,
            _ if self.open.rows == 0 => {
                return Err(Error::BadLine { line: self.line, what: "a SUB-EVENT has no ROOT row above it" });
            }
            1 if self.open.phase == Some(Phase::Execute) || row.is_node() => row.event.kind = EventKind::OPERATOR,
            1 if row.phase() == Some(Phase::Execute) && self.open.is_from_viewer => {
                let what = "a row of an inference stands in another stage, so the rows seem to have been sorted";
                return Err(Error::BadLine { line: self.line, what });
            }
            _ => row.event.kind = EventKind::from_label(row.event.label),
        }
        self.open.rows = self.open.rows.saturating_add(1);
        self.open.last_kind = Some(row.event.kind);
        sink.event(&row.event)
    }

    fn root<'a>(&mut self, row: &mut Row<'a>, graph: &mut GraphName<'a, '_>, sink: &mut impl EventSink) -> Result<()> {
        let is_callers = row.event.clock == Clock::Caller;
        if is_callers || (self.open.phase.is_some() && !self.open.is_from_viewer) {
            self.close(graph, sink)?;
        }
        self.open.phase = self.open.phase.or(row.phase());
        if is_callers {
            self.open.is_from_viewer = true;
            graph.fresh = Some(graph_name(row.event.label).unwrap_or_default());
            row.event.label = if row.event.unit == Unit::Other { "NetRun IPS" } else { Event::call(0).label };
        }
        row.event.kind = EventKind::from_label(row.event.label);
        self.open.is_from_htp |= row.event.kind.is_backend_specific();
        if row.event.kind == EventKind::LOAD {
            self.open.phase = Some(Phase::Load);
        }
        Ok(())
    }

    /// Ends the open batch, which the caller knows to be whole.
    pub(super) fn close(&mut self, graph: &mut GraphName<'_, '_>, sink: &mut impl EventSink) -> Result<()> {
        let Open { rows, phase, .. } = core::mem::take(&mut self.open);
        if phase == Some(Phase::Execute) {
            self.rows_of_last_run = rows;
        }
        let name = graph.fresh.unwrap_or(graph.kept);
        graph.fresh = Some("");
        if rows == 0 {
            return Ok(());
        }
        let name = if name.is_empty() { None } else { Some(name) };
        sink.end(&Batch::new(phase.unwrap_or(Phase::Other), name))
    }
}

pub(super) const NO_HEADER: Error =
    Error::Invalid { what: "no line names a profile's seven columns, from `Msg Timestamp` to `Event Identifier`" };

/// A line without its break, and the text after that.
#[inline]
pub(super) fn first_line(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (line, rest) = text.split_at_checked(memchr::memchr(b'\n', text)?)?;
    Some((line, rest.get(1..)?))
}

/// From `Graph 0: name`.
fn graph_name(label: &str) -> Option<&str> {
    let numbered = label.strip_prefix("Graph ")?;
    let digits = numbered.bytes().take_while(u8::is_ascii_digit).count();
    numbered.get(digits..)?.strip_prefix(": ")
}
