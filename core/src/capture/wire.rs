//! The bytes of each record, as docs/capture.md gives them. These types are apart from the public
//! ones so that those can change. A record may gain fields at its end, and a new kind of record
//! takes a new tag; anything else needs a new [`VERSION`].

use serde::{Deserialize, Serialize};

use crate::model::{self, Clock, EventKind, Phase, Unit};

pub(super) const MAGIC: [u8; 4] = *b"\x89QSC";
pub(super) const VERSION: u32 = 1;

pub(super) mod tag {
    /// Never written: a file system that lost power can leave zeros where data should be.
    pub(in crate::capture) const UNWRITTEN: u8 = 0;
    pub(in crate::capture) const NOTE: u8 = 1;
    pub(in crate::capture) const EVENT: u8 = 2;
    pub(in crate::capture) const END: u8 = 3;
    pub(in crate::capture) const TEMPERATURE: u8 = 4;
    pub(in crate::capture) const PEAK_MEMORY: u8 = 5;
    pub(in crate::capture) const FAILURE: u8 = 6;
    pub(in crate::capture) const FINISH: u8 = 7;
    pub(in crate::capture) const SCORE: u8 = 8;
}

// A value's code is its place in its table. An unknown code reads as the first entry.
const UNITS: [Unit; 6] = [Unit::Other, Unit::Microseconds, Unit::Bytes, Unit::Cycles, Unit::Count, Unit::Nanoseconds];
const CLOCKS: [Clock; 2] = [Clock::Backend, Clock::Caller];
const PHASES: [Phase; 8] = [
    Phase::Other,
    Phase::Init,
    Phase::Load,
    Phase::Compose,
    Phase::Finalize,
    Phase::Execute,
    Phase::Deinit,
    Phase::Throughput,
];

fn encode<T: PartialEq>(table: &[T], value: T) -> u8 {
    table.iter().position(|entry| *entry == value).unwrap_or(0) as u8
}

fn decode<T: Copy, const N: usize>(table: &[T; N], code: u8) -> T {
    table.get(usize::from(code)).copied().unwrap_or(table[0])
}

#[derive(Serialize, Deserialize)]
pub(super) struct Event<'a> {
    pub(super) label: &'a str,
    kind: u32,
    #[serde(borrow)]
    value: Value<'a>,
    unit: u8,
    pub(super) depth: u8,
    clock: u8,
    start: Option<u64>,
    track: Option<u32>,
}

#[derive(Serialize, Deserialize)]
enum Value<'a> {
    Integer(u64),
    Real(f64),
    Text(&'a str),
}

impl<'a> From<&model::Event<'a>> for Event<'a> {
    fn from(event: &model::Event<'a>) -> Self {
        Self {
            label: event.label,
            kind: event.kind.0,
            value: match event.value {
                model::Value::Integer(value) => Value::Integer(value),
                model::Value::Real(value) => Value::Real(value),
                model::Value::Text(value) => Value::Text(value),
            },
            unit: encode(&UNITS, event.unit),
            depth: event.depth,
            clock: encode(&CLOCKS, event.clock),
            start: event.start,
            track: event.track,
        }
    }
}

impl<'a> From<Event<'a>> for model::Event<'a> {
    fn from(wire: Event<'a>) -> Self {
        let value = match wire.value {
            Value::Integer(value) => model::Value::Integer(value),
            Value::Real(value) => model::Value::Real(value),
            Value::Text(value) => model::Value::Text(value),
        };
        Self {
            depth: wire.depth,
            clock: decode(&CLOCKS, wire.clock),
            start: wire.start,
            track: wire.track,
            ..Self::new(wire.label, EventKind(wire.kind), value, decode(&UNITS, wire.unit))
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Batch<'a> {
    phase: u8,
    #[serde(borrow)]
    graph: Option<&'a str>,
    partition: Option<u32>,
}

impl<'a> From<&model::Batch<'a>> for Batch<'a> {
    fn from(batch: &model::Batch<'a>) -> Self {
        Self { phase: encode(&PHASES, batch.phase), graph: batch.graph, partition: batch.partition }
    }
}

impl<'a> From<Batch<'a>> for model::Batch<'a> {
    fn from(wire: Batch<'a>) -> Self {
        let mut batch = Self::new(decode(&PHASES, wire.phase), wire.graph);
        batch.partition = wire.partition;
        batch
    }
}
