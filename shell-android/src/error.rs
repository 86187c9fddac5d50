use std::fmt;
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A file or a setting cannot be used.
    BadInput(String),
    /// The runtime cannot be loaded, or lacks something that is needed.
    Runtime(String),
    /// A call into the runtime failed.
    Qnn {
        /// The function, as QNN's interface names it.
        call: &'static str,
        /// QNN's error code.
        code: u16,
        /// The runtime's name for the code, where it has one.
        name: Option<String>,
    },
    /// The core refused, or the event sink did.
    Core(qnnscope_core::Error),
}

impl Error {
    pub(crate) fn file(path: &Path, what: impl fmt::Display) -> Self {
        Self::BadInput(format!("{}: {what}", path.display()))
    }

    /// Whether the fault lies in the user's files, and not in the runtime or the device.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::BadInput(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadInput(message) | Self::Runtime(message) => f.write_str(message),
            Self::Qnn { call, code, name: Some(name) } => write!(f, "{call} failed with error {code}, {name}"),
            Self::Qnn { call, code, name: None } => write!(f, "{call} failed with error {code}"),
            Self::Core(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<qnnscope_core::Error> for Error {
    fn from(error: qnnscope_core::Error) -> Self {
        Self::Core(error)
    }
}

/// Names the file in a lower-level error.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: fmt::Display> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::file(path, error))
    }
}
