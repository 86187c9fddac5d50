//! Feeding profile events to statistics or a capture.

use core::ffi::{c_char, c_void};

use qnnscope_core::Error::{Truncated, Unsupported};
use qnnscope_core::Result;
use qnnscope_core::format::profile::{Ending, csv, etdump::EtDump, log};
use qnnscope_core::limits::{MAX_NAME_BYTES, MAX_NESTING, at_most};
use qnnscope_core::model::{self, Batch, Clock, EventKind, EventSink, Value};

use crate::error::{Error, Status, report};
use crate::memory::{Growing, items, required, string};

/// Where events go: statistics or a capture. A batch is one inference or one load, and counts once it is ended.
pub struct Sink {
    /// Finds the rest of the [`Fed`] that this starts.
    receiver: unsafe fn(*mut Sink) -> *mut dyn Receiver,
}

pub(crate) trait Receiver: EventSink {
    /// Lets go of a batch that will never end, where that is possible.
    fn abandon_batch(&mut self) {}
}

/// A receiver whose address is that of a [`Sink`] too.
#[repr(C)]
pub(crate) struct Fed<T> {
    sink: Sink,
    pub(crate) receiver: T,
}

impl<T: Receiver + 'static> Fed<T> {
    pub(crate) fn new(receiver: T) -> Self {
        // SAFETY: this sink is never apart from its `Fed`, and pointers to it are made from pointers to the whole.
        Self { sink: Sink { receiver: |sink| unsafe { &raw mut (*sink.cast::<Self>()).receiver } }, receiver }
    }
}

/// The core's readers take a sink whose size is known.
struct Feed<'a>(&'a mut dyn Receiver);

impl Feed<'_> {
    /// # Safety
    /// `sink` follows the header's rules.
    unsafe fn of(sink: *mut Sink) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { &mut *(required(sink.as_ref())?.receiver)(sink) }))
    }

    fn abandon_if_failed<E>(&mut self, outcome: core::result::Result<(), E>) -> core::result::Result<(), E> {
        if outcome.is_err() {
            self.0.abandon_batch();
        }
        outcome
    }
}

impl EventSink for Feed<'_> {
    fn event(&mut self, event: &model::Event<'_>) -> Result<()> {
        let outcome = self.0.event(event);
        self.abandon_if_failed(outcome)
    }

    fn end(&mut self, batch: &Batch<'_>) -> Result<()> {
        let outcome = self.0.end(batch);
        self.abandon_if_failed(outcome)
    }
}

/// The stage of a model's life that a batch describes.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Phase {
    Execute = 0,
    Load = 1,
    Finalize = 2,
    Compose = 3,
    Init = 4,
    Deinit = 5,
    Other = 6,
}

pub(crate) const PHASES: [(Phase, model::Phase); 7] = [
    (Phase::Execute, model::Phase::Execute),
    (Phase::Load, model::Phase::Load),
    (Phase::Finalize, model::Phase::Finalize),
    (Phase::Compose, model::Phase::Compose),
    (Phase::Init, model::Phase::Init),
    (Phase::Deinit, model::Phase::Deinit),
    (Phase::Other, model::Phase::Other),
];

/// The unit of an event's value. Up to `COUNT`, these are the codes of `QnnProfile_EventUnit_t`.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Unit {
    Other = 0,
    Microseconds = 1,
    Bytes = 2,
    Cycles = 3,
    Count = 4,
    Nanoseconds = 0x10000,
}

pub(crate) const UNITS: [(Unit, model::Unit); 5] = [
    (Unit::Microseconds, model::Unit::Microseconds),
    (Unit::Bytes, model::Unit::Bytes),
    (Unit::Cycles, model::Unit::Cycles),
    (Unit::Count, model::Unit::Count),
    (Unit::Nanoseconds, model::Unit::Nanoseconds),
];

/// One measurement, as `QnnProfile_getEventData` gives it.
#[repr(C)]
pub struct Event {
    pub size: u32,
    /// A `QnnProfile_EventType_t`: 404 for an operator, or 0 for a measurement of your own.
    pub kind: u32,
    /// Such as `conv1:OpId_23 (cycles)`.
    pub label: *const c_char,
    pub value: u64,
    /// A `QnnscopeUnit`.
    pub unit: u32,
    /// 0 at the root. An event belongs to the nearest shallower one before it.
    pub depth: u8,
    /// Not 0 where this is your own timing of the whole call.
    pub is_callers: u8,
}

// SAFETY: it holds only numbers and raw pointers.
unsafe impl Growing for Event {}

/// The kinds of stored profile.
#[repr(u32)]
pub enum ProfileFormat {
    /// The binary log of `qnn-net-run` and ONNX Runtime.
    Log = 0,
    /// The CSV of `qnn-profile-viewer` and ONNX Runtime, in UTF-8.
    Csv = 1,
    /// ExecuTorch's ETDump.
    Etdump = 2,
}

/// Adds one event to the open batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_sink_event(
    sink: *mut Sink,
    event: *const Event,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let mut feed = unsafe { Feed::of(sink)? };
        // SAFETY: likewise.
        let given = unsafe { Event::read(event)? };
        // SAFETY: the header's rules.
        let label = unsafe { string(given.label)? };
        at_most(label.len(), MAX_NAME_BYTES, "the length of a name")?;
        at_most(given.depth.into(), MAX_NESTING, "the nesting of events")?;
        let known = UNITS.iter().find(|&&(code, _)| code as u32 == given.unit);
        let unit = known.map_or(model::Unit::Other, |&(_, unit)| unit);
        let mut event = model::Event::new(label, EventKind(given.kind), Value::Integer(given.value), unit);
        event.depth = given.depth;
        event.clock = if given.is_callers == 0 { Clock::Backend } else { Clock::Caller };
        feed.event(&event)
    })
}

/// Adds the events of your last profiled QNN call to the open batch.
///
/// `qnn_interface` is the `const QnnInterface_t *` that `QnnInterface_getProviders` listed, of SDK 2.28 or later.
/// `profile` is your `Qnn_ProfileHandle_t`, which stays yours. No other thread may use it during this call.
#[cfg(feature = "qnn")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_sink_qnn_profile(
    sink: *mut Sink,
    qnn_interface: *const c_void,
    profile: *mut c_void,
    error: Option<&mut Error>,
) -> Status {
    use core::ptr::NonNull;

    let hand_over = || {
        required(NonNull::new(qnn_interface.cast_mut()))?;
        required(NonNull::new(profile))?;
        // SAFETY: the header's rules, and this function's own.
        let mut feed = unsafe { Feed::of(sink)? };
        // SAFETY: likewise.
        let profile = unsafe { qnnscope_runner::Profile::borrowed(qnn_interface, profile)? };
        let outcome = profile.events(&mut feed);
        feed.abandon_if_failed(outcome)
    };
    match hand_over() {
        Ok(()) => Status::Ok,
        Err(qnnscope_runner::Error::Core(fault)) => report(error, || Err(fault)),
        Err(fault) => crate::error::fail(error, Status::Qnn, &fault),
    }
}

/// Ends the open batch. `phase` is a `QnnscopePhase`, and `graph` is the graph's name or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_sink_end(
    sink: *mut Sink,
    phase: u32,
    graph: *const c_char,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        let known = PHASES.iter().find(|&&(code, _)| code as u32 == phase);
        let &(_, phase) = known.ok_or(Unsupported { what: "phase", found: phase.into() })?;
        // SAFETY: the header's rules.
        let mut feed = unsafe { Feed::of(sink)? };
        // SAFETY: the header's rules.
        let graph = if graph.is_null() { None } else { Some(unsafe { string(graph)? }) };
        feed.end(&Batch::new(phase, graph))
    })
}

/// Adds every batch of a stored profile. `format` is a `QnnscopeProfileFormat`.
///
/// A file that is cut off gives `QNNSCOPE_STATUS_TRUNCATED`, after its complete batches have been added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_sink_file(
    sink: *mut Sink,
    format: u32,
    file: *const c_void,
    file_size: usize,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let mut feed = unsafe { Feed::of(sink)? };
        // SAFETY: likewise.
        let file = unsafe { items(file.cast(), file_size)? };
        let outcome = read_file(format, file, &mut feed);
        feed.abandon_if_failed(outcome)
    })
}

fn read_file(format: u32, file: &[u8], feed: &mut Feed<'_>) -> Result<()> {
    let ending = if format == ProfileFormat::Log as u32 {
        log::read(file, feed)?
    } else if format == ProfileFormat::Csv as u32 {
        csv::Rows::new(file)?.read(feed)?
    } else if format == ProfileFormat::Etdump as u32 {
        EtDump::parse(file)?.events(feed)?;
        Ending::Complete
    } else {
        return Err(Unsupported { what: "profile format", found: format.into() });
    };
    if ending == Ending::Complete { Ok(()) } else { Err(Truncated { at: file.len(), what: "the last batch" }) }
}
