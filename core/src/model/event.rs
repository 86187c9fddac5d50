/// The stage of a model's life that a batch of events describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Phase {
    /// Starting the backend.
    Init,
    /// Loading a compiled model.
    Load,
    /// Building the graph from a model library or a DLC.
    Compose,
    /// Compiling the graph.
    Finalize,
    /// One inference.
    Execute,
    /// Freeing the model.
    Deinit,
    /// Totals over all inferences.
    Throughput,
    /// A stage that this release does not know.
    Other,
}

/// The unit of an event's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Unit {
    Microseconds,
    Nanoseconds,
    Bytes,
    Cycles,
    Count,
    Other,
}

impl Unit {
    /// From QNN's unit code.
    pub const fn from_code(code: u32) -> Self {
        match code {
            1 => Self::Microseconds,
            2 => Self::Bytes,
            3 => Self::Cycles,
            4 => Self::Count,
            _ => Self::Other,
        }
    }
}

/// QNN's event type code. The set is open; 0 means that the source gave none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct EventKind(pub u32);

impl EventKind {
    /// The source gave no code.
    pub const UNKNOWN: Self = Self(0);
    /// The whole execute call.
    pub const EXECUTE: Self = Self(400);
    /// One operator.
    pub const OPERATOR: Self = Self(404);
    /// The call across to the NPU. Only hardware reports it.
    pub const RPC: Self = Self(3001);
}

/// Who measured an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Clock {
    /// The QNN backend.
    Backend,
    /// The program that called it: `qnn-net-run`, a framework, or our runner.
    Caller,
}

/// What an event measured.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Value<'a> {
    Integer(u64),
    Real(f64),
    Text(&'a str),
}

/// One measurement.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Event<'a> {
    /// The label as the backend wrote it, such as `conv1:OpId_23 (cycles)`.
    pub label: &'a str,
    /// Its type code.
    pub kind: EventKind,
    /// Its value.
    pub value: Value<'a>,
    /// The value's unit.
    pub unit: Unit,
    /// 0 at the root. An event belongs to the nearest shallower one before it.
    pub depth: u8,
    /// Who measured it.
    pub clock: Clock,
    /// When it began, in its own unit, where the source says.
    pub start: Option<u64>,
    /// The thread that it ran on, where the source says.
    pub track: Option<u32>,
}

impl<'a> Event<'a> {
    /// A root event of the backend; set the other fields as needed.
    pub const fn new(label: &'a str, kind: EventKind, value: Value<'a>, unit: Unit) -> Self {
        Self { label, kind, value, unit, depth: 0, clock: Clock::Backend, start: None, track: None }
    }
}

/// What a run of events has in common: one inference of one graph, or one load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The stage described.
    pub phase: Phase,
    /// The graph's name, where the source gives one. Different graphs can share a name.
    pub graph: Option<&'a str>,
    /// Tells apart the partitions of one model, where the source can.
    pub partition: Option<u32>,
}

impl<'a> Batch<'a> {
    /// A batch whose partition is not known.
    pub const fn new(phase: Phase, graph: Option<&'a str>) -> Self {
        Self { phase, graph, partition: None }
    }
}

/// Takes the events of any profile, stored or live.
///
/// A batch's events come first and [`end`](Self::end) closes it, because some formats say only in
/// their last row what the rows were about. Events that no `end` follows were cut off.
pub trait EventSink {
    /// One event of the open batch.
    fn event(&mut self, event: &Event<'_>) -> crate::Result<()>;

    /// The events since the last call are a complete batch.
    fn end(&mut self, batch: &Batch<'_>) -> crate::Result<()>;
}
