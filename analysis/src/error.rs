use std::fmt::Display;
use std::path::Path;

/// A value, or why there is none.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong and where, and what to do about it.
#[derive(Debug, Clone)]
pub struct Error {
    is_runtime_failure: bool,
    is_missing_side_file: bool,
    /// The fault, with its file and its place there.
    pub message: String,
    /// What the user can do about it.
    pub next_step: Option<String>,
}

impl Error {
    /// Whether the vendor's runtime or the device failed. Otherwise the input or the question is at fault.
    pub fn is_runtime_failure(&self) -> bool {
        self.is_runtime_failure
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.in_one_line())
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl Error {
    pub fn usage(message: impl Display) -> Self {
        Self { is_runtime_failure: false, is_missing_side_file: false, message: message.to_string(), next_step: None }
    }

    pub fn file(path: &Path, what: impl Display) -> Self {
        Self::usage(format_args!("{}: {what}", path.display()))
    }

    /// The vendor's runtime or the device failed.
    pub fn runtime(message: impl Display) -> Self {
        Self { is_runtime_failure: true, ..Self::usage(message) }
    }

    /// The wrapper at `path` names a context binary that is not there.
    pub(crate) fn missing_side_file(path: &Path, name: &str) -> Self {
        let error = Self::file(path, format_args!("its context binary, {name}, is not beside it"));
        Self { is_missing_side_file: true, ..error }
    }

    /// Whether it is a fault of the file at `path`.
    pub(crate) fn is_about(&self, path: &Path) -> bool {
        self.message.starts_with(&Self::file(path, "").message)
    }

    pub(crate) fn is_missing_side_file(&self) -> bool {
        self.is_missing_side_file
    }

    pub fn next(self, step: impl Display) -> Self {
        Self { next_step: Some(step.to_string()), ..self }
    }

    /// For a fault that is listed in a report, and does not end the command.
    pub fn in_one_line(&self) -> String {
        match &self.next_step {
            Some(step) => format!("{}. {step}", self.message),
            None => self.message.clone(),
        }
    }
}

/// Names the file in a lower-level error.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

pub(crate) const COPY_AGAIN: &str = "Copy the file again and compare its size with the original's.";

impl<T> InFile<T> for std::io::Result<T> {
    fn in_file(self, path: &Path) -> Result<T> {
        use std::io::ErrorKind;
        self.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::file(path, "no such file or folder").next("Check the path."),
            ErrorKind::StorageFull => {
                Error::file(path, "the disk is full").next("Free some space, or write elsewhere.")
            }
            ErrorKind::ReadOnlyFilesystem => Error::file(path, "its disk is read-only").next("Write elsewhere."),
            ErrorKind::UnexpectedEof => Error::file(path, "cut off: it ends early").next(COPY_AGAIN),
            _ => Error::file(path, error),
        })
    }
}

impl<T> InFile<T> for qnnscope_core::Result<T> {
    fn in_file(self, path: &Path) -> Result<T> {
        use qnnscope_core::Error as Core;
        self.map_err(|error| {
            let named = Error::file(path, error);
            match error {
                Core::Truncated { .. } | Core::Malformed { .. } => named.next(COPY_AGAIN),
                Core::BadLine { .. } => named.next("Correct that line, or use the file as its tool wrote it."),
                Core::Unsupported { .. } => named.next("docs/formats.md lists the versions that this release reads."),
                Core::TooLarge { .. } => named.next("The file is probably damaged; docs/formats.md lists the limits."),
                _ => named,
            }
        })
    }
}

impl<T> InFile<T> for serde_json::Result<T> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            if error.is_eof() {
                Error::file(path, format_args!("cut off: {error}")).next(COPY_AGAIN)
            } else {
                Error::file(path, error).next("Correct that place, or use the file as its tool wrote it.")
            }
        })
    }
}
