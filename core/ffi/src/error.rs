//! Status codes, and the text that goes with them.

use core::ffi::{CStr, c_char};
use core::fmt::{self, Display, Write};

/// How a call ended. A later release may add codes.
#[repr(i32)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ok = 0,
    /// An argument makes no sense, such as a NULL pointer or a scale of zero.
    Invalid = 1,
    /// The input is cut off.
    Truncated = 2,
    /// The input breaks its format's rules.
    Malformed = 3,
    /// A version or code that this release does not know.
    Unsupported = 4,
    /// The input passes one of the stated limits.
    TooLarge = 5,
    /// The caller's memory is too small.
    NoRoom = 6,
    /// The caller's write function failed.
    Io = 7,
    /// A call into QNN failed.
    Qnn = 8,
}

/// Why a call failed. A call that succeeds leaves it untouched.
#[repr(C)]
pub struct Error {
    /// What went wrong and where. It ends with NUL.
    pub message: [c_char; 192],
}

/// A few words for a status. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_status_text(status: i32) -> *const c_char {
    const TEXTS: [(Status, &CStr); 9] = [
        (Status::Ok, c"ok"),
        (Status::Invalid, c"invalid argument"),
        (Status::Truncated, c"the input is cut off"),
        (Status::Malformed, c"the input is damaged"),
        (Status::Unsupported, c"not supported"),
        (Status::TooLarge, c"the input passes a limit"),
        (Status::NoRoom, c"not enough memory was given"),
        (Status::Io, c"writing failed"),
        (Status::Qnn, c"a call into QNN failed"),
    ];
    match TEXTS.iter().find(|(known, _)| *known as i32 == status) {
        Some((_, text)) => text.as_ptr(),
        None => c"unknown status".as_ptr(),
    }
}

/// Runs the body of an exported function.
pub(crate) fn report(error: Option<&mut Error>, body: impl FnOnce() -> qnnscope_core::Result<()>) -> Status {
    match body() {
        Ok(()) => Status::Ok,
        Err(fault) => fail(error, status_of(fault), &fault),
    }
}

pub(crate) fn fail(error: Option<&mut Error>, status: Status, reason: &dyn Display) -> Status {
    if let Some(error) = error {
        error.message = [0; _];
        let [room @ .., _nul] = &mut error.message;
        // A message that is too long keeps its start.
        let _ = write!(Message(room.iter_mut()), "{reason}");
    }
    status
}

fn status_of(fault: qnnscope_core::Error) -> Status {
    use qnnscope_core::Error::*;
    match fault {
        Truncated { .. } => Status::Truncated,
        Malformed { .. } | BadLine { .. } => Status::Malformed,
        Unsupported { .. } => Status::Unsupported,
        TooLarge { .. } => Status::TooLarge,
        ScratchTooSmall { .. } => Status::NoRoom,
        Io => Status::Io,
        _ => Status::Invalid,
    }
}

struct Message<'a>(core::slice::IterMut<'a, c_char>);

impl Write for Message<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for (byte, slot) in text.bytes().zip(&mut self.0) {
            *slot = byte as c_char;
        }
        Ok(())
    }
}
