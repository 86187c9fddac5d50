//! The binary profiling log of `qnn-net-run` and ONNX Runtime: chunks of a length and a FlatBuffer.

use super::{Ending, fill};
use crate::limits::{Budget, MAX_NESTING};
use crate::model::{Batch, Event, EventKind, EventSink, Phase, Unit, Value};
use crate::syntax::bytes::{self, offset};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::syntax::schema;
use crate::{Error, Result};

// The schema is not published. It was read from logs, and agrees with what `qnn-profile-viewer` prints.
schema! {
    usize;
    root {
        MESSAGES = 1: "[Message]",
    }
    message {
        KIND = 1: "u8: see phase()",
        CALL = 2: "Call",
        EVENTS = 4: "[Event]",
        GRAPH = 5: "string, absent in old logs",
    }
    /// The caller's own clock, in microseconds.
    call {
        START = 0: "u64",
        STOP = 1: "u64",
    }
    event {
        LABEL = 0: "string",
        KIND = 1: "u32",
        VALUE = 2: "u64",
        UNIT = 3: "u32",
        CHILDREN = 4: "[Event]",
    }
}

const LENGTH_BYTES: usize = 4;
/// The least that a table and the offset to it take up.
const TABLE_BYTES: usize = 8;

/// Reads a whole log. A log that is cut inside its first chunk holds nothing, and is an error.
///
/// ```
/// use qnnscope_core::format::profile::{Ending, log};
/// use qnnscope_core::profile::{Bin, Series, Statistics};
///
/// let file = std::fs::read("../tests/data/onnxruntime/cnn_a8w8/profile.log").unwrap();
/// let (mut series, mut names, mut bins) = ([Series::EMPTY; 40], [0; 2048], [Bin::EMPTY; 40 * 8]);
/// let mut statistics = Statistics::new(&mut series, &mut names, &mut bins)?;
/// assert_eq!(log::read(&file, &mut statistics)?, Ending::Complete);
/// assert!(statistics.rows().any(|row| row.name == "QNN (execute) time" && row.summary.count == 6));
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
pub fn read(file: &[u8], sink: &mut impl EventSink) -> Result<Ending> {
    let mut at = 0;
    while at < file.len() {
        let length = bytes::read::<u32>(file, at, "a chunk");
        let Ok(chunk) = length.and_then(|length| bytes::take(file, at + LENGTH_BYTES, offset(length), "a chunk"))
        else {
            return cut(at);
        };
        read_chunk(chunk, at + LENGTH_BYTES, sink)?;
        at += LENGTH_BYTES + chunk.len();
    }
    Ok(Ending::Complete)
}

/// Reads a log a chunk at a time. `buffer` must hold the largest: ONNX Runtime writes one for each
/// inference, and `qnn-net-run` one for the whole log.
pub fn read_from(mut reader: impl embedded_io::Read, buffer: &mut [u8], sink: &mut impl EventSink) -> Result<Ending> {
    let mut at = 0;
    loop {
        let mut length = [0; LENGTH_BYTES];
        match fill(&mut reader, &mut length)? {
            0 => return Ok(Ending::Complete),
            LENGTH_BYTES => {}
            _ => return cut(at),
        }
        let need = offset(u32::from_le_bytes(length));
        let chunk = buffer.get_mut(..need).ok_or(Error::ScratchTooSmall { need })?;
        if fill(&mut reader, chunk)? < need {
            return cut(at);
        }
        at = at.saturating_add(LENGTH_BYTES);
        read_chunk(chunk, at, sink)?;
        at = at.saturating_add(need);
    }
}

fn cut(chunk_at: usize) -> Result<Ending> {
    if chunk_at == 0 { Err(Error::Truncated { at: 0, what: "the log's first chunk" }) } else { Ok(Ending::Cut) }
}

fn read_chunk(chunk: &[u8], start: usize, sink: &mut impl EventSink) -> Result<()> {
    // The chunk is whole, so an offset that leaves it is damage and not a cut.
    read_messages(chunk, sink).map_err(|error| match error {
        Error::Truncated { at, .. } => {
            Error::Malformed { at: start.saturating_add(at), what: "an offset leaves its chunk" }
        }
        Error::Malformed { at, what } => Error::Malformed { at: start.saturating_add(at), what },
        other => other,
    })
}

fn read_messages(chunk: &[u8], sink: &mut impl EventSink) -> Result<()> {
    let mut budget = Budget::for_input(chunk.len());
    for message in Table::root(chunk, 0)?.tables(root::MESSAGES)? {
        read_message(&message?, &mut budget, sink)?;
    }
    Ok(())
}

/// From a message's kind.
fn phase(kind: u8) -> Phase {
    match kind {
        1 => Phase::Execute,
        2 => Phase::Finalize,
        4 => Phase::Load,
        5 => Phase::Deinit,
        6 => Phase::Init,
        7 => Phase::Compose,
        8 => Phase::Throughput,
        _ => Phase::Other,
    }
}

fn read_message(message: &Table<'_>, budget: &mut Budget, sink: &mut impl EventSink) -> Result<()> {
    let phase = phase(message.scalar(message::KIND)?);
    let graph = message.text(message::GRAPH)?;
    budget.spend(TABLE_BYTES + graph.len())?;
    if let Some(call) = message.table(message::CALL)? {
        let start = call.scalar::<u64>(call::START)?;
        let stop = call.scalar::<u64>(call::STOP)?;
        if stop > 0 && stop >= start {
            sink.event(&Event { start: Some(start), ..Event::call(stop - start) })?;
        }
    }
    read_events(message.tables(message::EVENTS)?, budget, sink)?;
    sink.end(&Batch::new(phase, Some(graph).filter(|name| !name.is_empty())))
}

/// Walks the tree with a stack of its own, whose size does not depend on the file.
fn read_events(roots: Tables<'_>, budget: &mut Budget, sink: &mut impl EventSink) -> Result<()> {
    let too_deep = Error::TooLarge { what: "the nesting of events", limit: MAX_NESTING };
    let mut levels = [roots; MAX_NESTING];
    let mut depth = 0u8;
    while let Some(level) = levels.get_mut(usize::from(depth)) {
        let Some(table) = level.next().transpose()? else {
            let Some(parent) = depth.checked_sub(1) else { break };
            depth = parent;
            continue;
        };
        let event = Event { depth, ..event(&table)? };
        budget.spend(TABLE_BYTES + event.label.len())?;
        sink.event(&event)?;
        let children = table.tables(event::CHILDREN)?;
        if children.len() > 0 {
            depth += 1;
            *levels.get_mut(usize::from(depth)).ok_or(too_deep)? = children;
        }
    }
    Ok(())
}

fn event<'a>(table: &Table<'a>) -> Result<Event<'a>> {
    /// By the bits of the value: 1 is HVX, 2 is HMX and 4 is DMA.
    const RESOURCES: [&str; 8] = ["", "HVX", "HMX", "HVX, HMX", "DMA", "HVX, DMA", "HMX, DMA", "HVX, HMX, DMA"];
    let mut label = table.text(event::LABEL)?;
    let kind = EventKind(table.scalar(event::KIND)?);
    let number = table.scalar::<u64>(event::VALUE)?;
    let value = match kind {
        EventKind::RESOURCES if let Some(units) = RESOURCES.get(offset(number)) => Value::Text(units),
        // The label names an operator that ran meanwhile. The number is its id, and no measurement.
        EventKind::OVERLAPPING_OPERATOR | EventKind::OPERATOR_OVERLAPPING_WAIT => {
            label = label.trim_ascii_end();
            Value::Text("")
        }
        _ => Value::Integer(number),
    };
    Ok(Event::new(label, kind, value, Unit::from_code(table.scalar(event::UNIT)?)))
}
