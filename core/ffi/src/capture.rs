//! Writing a capture, which `qnnscope` reads on the desk.

use core::ffi::{c_char, c_void};

use embedded_io::ErrorKind;
use qnnscope_core::Result;
use qnnscope_core::capture::Writer;
use qnnscope_core::model::{self, Batch, EventSink, Shape};

use crate::compare::Comparison;
use crate::error::{Error, Status, report};
use crate::memory::{Arena, items, required, room_for, string};
use crate::sink::{Fed, Receiver, Sink};

/// A capture that is being written.
pub struct Capture(Fed<Recording>);

const _: () = assert!(core::mem::offset_of!(Capture, 0) == 0);

/// Takes all `size` bytes, and returns true, or fails and returns false.
pub type Write = Option<extern "C" fn(user: *mut c_void, bytes: *const c_void, size: usize) -> bool>;

struct Output {
    write: extern "C" fn(*mut c_void, *const c_void, usize) -> bool,
    user: *mut c_void,
}

impl embedded_io::ErrorType for Output {
    type Error = ErrorKind;
}

impl embedded_io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> core::result::Result<usize, ErrorKind> {
        let is_written = (self.write)(self.user, bytes.as_ptr().cast(), bytes.len());
        if is_written { Ok(bytes.len()) } else { Err(ErrorKind::Other) }
    }

    fn flush(&mut self) -> core::result::Result<(), ErrorKind> {
        Ok(())
    }
}

/// `None` once it has stopped. What follows half a record or half a batch would be misread, so a
/// failure stops it too, and leaves a capture that reads as cut off.
struct Recording(Option<Writer<Output>>);

const STOPPED: qnnscope_core::Error = qnnscope_core::Error::Invalid { what: "the capture has finished or failed" };

impl Recording {
    fn record(&mut self, write: impl FnOnce(&mut Writer<Output>) -> Result<()>) -> Result<()> {
        let outcome = write(self.0.as_mut().ok_or(STOPPED)?);
        if outcome.is_err() {
            self.0 = None;
        }
        outcome
    }
}

impl EventSink for Recording {
    fn event(&mut self, event: &model::Event<'_>) -> Result<()> {
        self.record(|writer| writer.event(event))
    }

    fn end(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.record(|writer| writer.end(batch))
    }
}

impl Receiver for Recording {
    fn abandon_batch(&mut self) {
        self.0 = None;
    }
}

/// The memory that a capture needs.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_capture_size() -> usize {
    room_for::<Capture>(1)
}

/// Starts a capture. Nothing is buffered: `write` gets a few bytes at a time, so give it a buffered stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_capture_init(
    memory: *mut c_void,
    memory_size: usize,
    write: Write,
    user: *mut c_void,
    capture: Option<&mut *mut Capture>,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let mut arena = unsafe { Arena::new(memory, memory_size, qnnscope_capture_size())? };
        let capture = required(capture)?;
        let writer = Writer::new(Output { write: required(write)?, user })?;
        *capture = arena.place(Capture(Fed::new(Recording(Some(writer)))))?;
        Ok(())
    })
}

/// The sink that writes to this capture. When it fails, the capture stops, and keeps its complete batches.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_capture_sink(capture: *mut Capture) -> *mut Sink {
    capture.cast()
}

/// Records a fact. Readers act on the keys `source` (`device` or `emulator`), `device`, `soc`, `runtime` and `warmup`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_capture_note(
    capture: Option<&mut Capture>,
    key: *const c_char,
    value: *const c_char,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let key = unsafe { string(key)? };
        // SAFETY: likewise.
        let value = unsafe { string(value)? };
        required(capture)?.0.receiver.record(|writer| writer.note(key, value))
    })
}

/// Records how a tensor compares with its reference. `dims` is the shape of one sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_capture_score(
    capture: Option<&mut Capture>,
    name: *const c_char,
    dims: *const u32,
    rank: usize,
    comparison: Option<&Comparison>,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let name = unsafe { string(name)? };
        // SAFETY: likewise.
        let dims = unsafe { items(dims, rank)? };
        let score = required(comparison)?.score(name, Shape::new(dims.iter().copied())?)?;
        required(capture)?.0.receiver.record(|writer| writer.score(&score))
    })
}

/// Marks the capture as complete. Without this, readers report it as partial.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_capture_finish(capture: Option<&mut Capture>, error: Option<&mut Error>) -> Status {
    report(error, || {
        let Recording(writer) = &mut required(capture)?.0.receiver;
        writer.take().ok_or(STOPPED)?.finish()?;
        Ok(())
    })
}
