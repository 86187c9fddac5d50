use core::fmt;

/// The result of anything in this crate that can fail.
pub type Result<T> = core::result::Result<T, Error>;

/// What went wrong, and where.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The input ends before something that it promises.
    Truncated {
        /// Byte offset of the missing part.
        at: usize,
        /// The missing part.
        what: &'static str,
    },
    /// Bytes break the format's rules.
    Malformed {
        /// Byte offset of the fault.
        at: usize,
        /// The fault.
        what: &'static str,
    },
    /// A line of text breaks the format's rules.
    BadLine {
        /// Counted from 1.
        line: usize,
        /// The fault.
        what: &'static str,
    },
    /// A version or code that this release does not know.
    Unsupported {
        /// What kind of version or code.
        what: &'static str,
        /// Its value.
        found: u64,
    },
    /// The input passes one of the [`limits`](crate::limits).
    TooLarge {
        /// What there is too much of.
        what: &'static str,
        /// The most allowed.
        limit: usize,
    },
    /// The caller's buffer is too small.
    ScratchTooSmall {
        /// Elements needed.
        need: usize,
    },
    /// Two buffers that must agree in length do not.
    LengthMismatch {
        /// The length that would fit.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// An argument makes no sense, such as a scale of zero.
    Invalid {
        /// The fault.
        what: &'static str,
    },
    /// The caller's reader or writer failed.
    Io,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Truncated { at, what } => write!(f, "cut off: {what} at byte {at} runs past the end"),
            Self::Malformed { at, what } => write!(f, "damaged at byte {at}: {what}"),
            Self::BadLine { line, what } => write!(f, "line {line}: {what}"),
            Self::Unsupported { what, found } => write!(f, "{what} {found} is not supported"),
            Self::TooLarge { what, limit } => write!(f, "{what} passes the limit of {limit}"),
            Self::ScratchTooSmall { need } => write!(f, "the buffer is too small: {need} needed"),
            Self::LengthMismatch { expected, found } => write!(f, "the length is {found}, where {expected} would fit"),
            Self::Invalid { what } => f.write_str(what),
            Self::Io => f.write_str("reading or writing failed"),
        }
    }
}

impl core::error::Error for Error {}
