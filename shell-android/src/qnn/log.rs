//! The vendor's log goes to stderr. On Android it would otherwise go only to logcat.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;

// The Windows C runtime defines `vsnprintf` in a header, and exports it only from this library.
#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut c_void) -> c_int;
}

/// `arguments` is a `va_list`, which every 64-bit ABI passes as one pointer.
pub(super) unsafe extern "C" fn to_stderr(format: *const c_char, level: u32, _time: u64, arguments: *mut c_void) {
    let mut line = [0u8; 2048];
    // SAFETY: the runtime gives a format with its arguments, and the size bounds what is written.
    unsafe { vsnprintf(line.as_mut_ptr().cast(), line.len(), format, arguments) };
    let line = CStr::from_bytes_until_nul(&line).map_or(&[][..], CStr::to_bytes).trim_ascii();
    let level = match level {
        1 => "[ ERROR ] ",
        2 => "[WARNING] ",
        3 => "[ INFO  ] ",
        _ => "[VERBOSE] ",
    };
    let mut stderr = std::io::stderr().lock();
    // A log that cannot be written must not fail the run.
    let _ = [level.as_bytes(), line, b"\n"].into_iter().try_for_each(|part| stderr.write_all(part));
}
