use std::fmt::Display;
use std::path::Path;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The process's exit status. Scripts depend on these numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
    RuntimeFailed = 3,
}

impl Exit {
    pub(crate) fn check(passed: bool) -> Self {
        if passed { Self::Done } else { Self::CheckFailed }
    }
}

/// What went wrong and where, and what to do about it.
#[derive(Debug, Clone)]
pub(crate) struct Error {
    exit: Exit,
    pub(crate) message: String,
    pub(crate) next_step: Option<String>,
}

impl Error {
    pub(crate) fn usage(message: impl Display) -> Self {
        Self { exit: Exit::BadInput, message: message.to_string(), next_step: None }
    }

    pub(crate) fn file(path: &Path, what: impl Display) -> Self {
        Self::usage(format_args!("{}: {what}", path.display()))
    }

    /// The vendor's runtime or the device failed.
    pub(crate) fn runtime(message: impl Display) -> Self {
        Self { exit: Exit::RuntimeFailed, ..Self::usage(message) }
    }

    pub(crate) fn next(self, step: impl Display) -> Self {
        Self { next_step: Some(step.to_string()), ..self }
    }

    /// For a fault that is listed in a report, and does not end the command.
    pub(crate) fn in_one_line(&self) -> String {
        self.next_step.as_ref().map_or_else(|| self.message.clone(), |step| format!("{}. {step}", self.message))
    }

    pub(crate) fn exit(&self) -> Exit {
        self.exit
    }
}

/// Names the file in a lower-level error.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

const COPY_AGAIN: &str = "Copy the file again and compare its size with the original's.";

impl<T> InFile<T> for std::io::Result<T> {
    fn in_file(self, path: &Path) -> Result<T> {
        use std::io::ErrorKind;
        self.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::file(path, "no such file or folder").next("Check the path."),
            ErrorKind::StorageFull => {
                Error::file(path, "the disk is full").next("Free some space, or write elsewhere.")
            }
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
        self.map_err(|error| match error.is_eof() {
            true => Error::file(path, format_args!("cut off: {error}")).next(COPY_AGAIN),
            false => Error::file(path, error).next("Correct that place, or use the file as its tool wrote it."),
        })
    }
}
