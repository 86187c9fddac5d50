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
pub enum Unit {
    /// QNN's unit of time.
    Microseconds,
    /// A finer time, from a caller or a framework.
    Nanoseconds,
    /// A size.
    Bytes,
    /// Work on the NPU, which is no measure of time.
    Cycles,
    /// A number of occurrences.
    Count,
    /// Any other unit, or none.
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
    /// The whole call that loads a context binary.
    pub const LOAD: Self = Self(100);
    /// The whole call that compiles a graph.
    pub const FINALIZE: Self = Self(300);
    /// The whole execute call.
    pub const EXECUTE: Self = Self(400);
    /// One operator.
    pub const OPERATOR: Self = Self(404);
    /// The call across to the NPU. Only hardware reports it.
    pub const RPC: Self = Self(3001);
    /// QNN's own code on the NPU, inside [`RPC`](Self::RPC).
    pub const NPU_RUNTIME: Self = Self(3002);
    /// The cycles of all operators, summed over threads.
    pub const OPERATOR_CYCLES: Self = Self(3003);
    /// The graph on the NPU, inside [`NPU_RUNTIME`](Self::NPU_RUNTIME).
    pub const ACCELERATOR: Self = Self(3004);
    /// Getting the NPU's fast memory. It is no part of the nested times.
    pub const VTCM_ACQUIRE: Self = Self(3010);
    /// Powering on the vector and matrix units, which can take longer than the run it is logged in.
    pub const POWER_ON: Self = Self(3011);
    /// [`ACCELERATOR`](Self::ACCELERATOR) without its waits.
    pub const COMPUTE: Self = Self(3012);
    /// How long an operator waited for the scheduler, at the linting level.
    pub const WAIT: Self = Self(5001);
    /// The units that an operator used, as text, at the linting level.
    pub const RESOURCES: Self = Self(5004);
    /// The cycles on the critical path, at the linting level.
    pub const CRITICAL_PATH: Self = Self(6001);

    const YIELDS: Self = Self(3009);
    const OVERLAP: Self = Self(5002);
    const OVERLAP_WHILE_WAITING: Self = Self(5003);
    /// A child of [`OVERLAP`](Self::OVERLAP).
    pub(crate) const OVERLAPPING_OPERATOR: Self = Self(5005);
    /// A child of [`OVERLAP_WHILE_WAITING`](Self::OVERLAP_WHILE_WAITING).
    pub(crate) const OPERATOR_OVERLAPPING_WAIT: Self = Self(5006);
    const HVX_THREADS: Self = Self(8001);
    const FIRST_BACKEND_SPECIFIC: Self = Self(1000);

    /// The code that goes with one of the HTP backend's labels, for formats that keep only the label.
    pub fn from_label(label: &str) -> Self {
        const LABELS: &[(&str, EventKind)] = &[
            ("QNN (load binary) time", EventKind::LOAD),
            ("QNN (finalize) time", EventKind::FINALIZE),
            ("QNN (execute) time", EventKind::EXECUTE),
            ("RPC (execute) time", EventKind::RPC),
            ("QNN accelerator (execute) time", EventKind::NPU_RUNTIME),
            ("Accelerator (execute) time (cycles)", EventKind::OPERATOR_CYCLES),
            ("Accelerator (execute) time", EventKind::ACCELERATOR),
            ("Accelerator (execute excluding wait) time", EventKind::COMPUTE),
            ("Accelerator (critical path execute) time (cycles)", EventKind::CRITICAL_PATH),
            ("Num times yield occured", EventKind::YIELDS),
            ("Time for initial VTCM acquire", EventKind::VTCM_ACQUIRE),
            ("Time for HVX + HMX power on and acquire", EventKind::POWER_ON),
            ("Wait (Scheduler) time", EventKind::WAIT),
            ("Overlap time", EventKind::OVERLAP),
            ("Overlap (wait) time", EventKind::OVERLAP_WHILE_WAITING),
            ("Resources", EventKind::RESOURCES),
            ("Number of HVX threads used", EventKind::HVX_THREADS),
        ];
        LABELS.iter().find(|(known, _)| known.eq_ignore_ascii_case(label)).map_or(Self::UNKNOWN, |&(_, kind)| kind)
    }

    /// Whether one backend defines this code. Lower ones are common to all.
    pub const fn is_backend_specific(self) -> bool {
        self.0 >= Self::FIRST_BACKEND_SPECIFIC.0
    }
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
pub enum Value<'a> {
    /// All that the QNN runtime itself reports.
    Integer(u64),
    /// Such as inferences a second.
    Real(f64),
    /// Such as the units that an operator used.
    Text(&'a str),
}

impl Value<'_> {
    /// `None` for a text.
    pub const fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            Self::Text(_) => None,
        }
    }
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
    /// An operator's number, where the source gives it apart from the label.
    pub id: Option<u32>,
}

impl<'a> Event<'a> {
    /// A root event of the backend; set the other fields as needed.
    pub const fn new(label: &'a str, kind: EventKind, value: Value<'a>, unit: Unit) -> Self {
        Self { label, kind, value, unit, depth: 0, clock: Clock::Backend, start: None, track: None, id: None }
    }

    /// A whole call in microseconds, as the program that made it timed it. The label is the one
    /// that `qnn-profile-viewer` gives to any caller's time.
    pub const fn call(microseconds: u64) -> Self {
        let value = Value::Integer(microseconds);
        Self { clock: Clock::Caller, ..Self::new("NetRun", EventKind::UNKNOWN, value, Unit::Microseconds) }
    }

    /// The name and the number of the operator that this measures. Numbers change from one compile
    /// to the next, so join on names. A nameless operator is named by its label, `OpId_17`.
    ///
    /// ```
    /// use qnnscope_core::model::{Event, EventKind, Unit, Value};
    ///
    /// let event = Event::new("conv1:OpId_23 (cycles)", EventKind::OPERATOR, Value::Integer(41_200), Unit::Cycles);
    /// assert_eq!(event.operator(), Some(("conv1", Some(23))));
    /// ```
    pub fn operator(&self) -> Option<(&'a str, Option<u32>)> {
        if self.kind != EventKind::OPERATOR {
            return None;
        }
        let label = self.label.strip_suffix(" (cycles)").or(self.label.strip_suffix(" (us)")).unwrap_or(self.label);
        Some(numbered(label).unwrap_or((label, self.id)))
    }
}

/// Splits `conv1:OpId_23` and `Input OpId_2`.
fn numbered(label: &str) -> Option<(&str, Option<u32>)> {
    let digits = label.bytes().rev().take_while(u8::is_ascii_digit).count();
    let (stem, id) = label.split_at_checked(label.len() - digits)?;
    let stem = stem.strip_suffix("OpId_")?;
    let name = if stem.is_empty() { label } else { stem.strip_suffix(":").or(stem.strip_suffix(" "))? };
    Some((name, Some(id.parse().ok()?)))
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
    /// Whether this is a framework's view of a whole method, whose partitions have batches of their own.
    pub spans_partitions: bool,
}

impl<'a> Batch<'a> {
    /// A batch whose partition is not known.
    pub const fn new(phase: Phase, graph: Option<&'a str>) -> Self {
        Self { phase, graph, partition: None, spans_partitions: false }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operator_is_named_by_what_stands_before_its_last_number() {
        let cases = [
            ("Input OpId_2 (cycles)", "Input", Some(2)),
            ("OpId_17 (cycles)", "OpId_17", Some(17)),
            ("fake:OpId_7 (cycles)_op:OpId_157 (cycles)", "fake:OpId_7 (cycles)_op", Some(157)),
            ("/head/out:0:OpId_9 (us)", "/head/out:0", Some(9)),
            ("layer1_0", "layer1_0", None),
            ("myOpId_3", "myOpId_3", None),
        ];
        for (label, name, id) in cases {
            let event = Event::new(label, EventKind::OPERATOR, Value::Integer(0), Unit::Cycles);
            assert_eq!(event.operator(), Some((name, id)));
        }
    }
}
