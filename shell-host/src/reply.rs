//! What the Python package gets for a command, from its own process or from a child: one JSON object, and
//! straight after it an answer's page.

use std::ffi::OsString;
use std::io::{self, Write};

use qnnscope_analysis::internal::report::Report;
use qnnscope_analysis::internal::text::inert;
use qnnscope_analysis::{Error, Format};
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    /// Every form is made at once, so that a result holds on to no array and no file.
    Answer {
        json: Box<RawValue>,
        text: String,
        /// Escaped into the JSON and parsed back, it would take a third of a small call's time.
        #[serde(skip)]
        page: String,
    },
    Error {
        message: String,
        next_step: Option<String>,
        is_runtime_failure: bool,
    },
}

/// The flag comes straight after the command's name, so that even a line that is refused gets a reply.
pub(crate) fn is_wanted(words: &[OsString]) -> bool {
    words.get(2).is_some_and(|word| word == "--reply")
}

impl Reply {
    pub(crate) fn answer(report: &Report<'_>, all_rows: bool) -> io::Result<Self> {
        let json = written(|out| report.write(Format::Json, out))?;
        let coloured = written(|out| report.write_text(all_rows, usize::MAX, out))?;
        Ok(Self::Answer {
            json: RawValue::from_string(json)?,
            text: anstream::adapter::strip_str(&coloured).to_string(),
            page: written(|out| report.write(Format::Html, out))?,
        })
    }

    pub(crate) fn error(error: &Error) -> Self {
        Self::Error {
            message: inert_lines(&error.message),
            next_step: error.next_step.as_deref().map(inert_lines),
            is_runtime_failure: error.is_runtime_failure(),
        }
    }

    pub(crate) fn to_text(&self) -> String {
        let mut text = serde_json::to_string(self).expect("a reply is plain data");
        if let Self::Answer { page, .. } = self {
            text.push_str(page);
        }
        text
    }

    pub(crate) fn print(&self) -> io::Result<()> {
        let mut out = io::stdout().lock();
        out.write_all(self.to_text().as_bytes())?;
        out.flush()
    }
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// A traceback goes to a terminal too.
fn inert_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(inert)).join("\n")
}
