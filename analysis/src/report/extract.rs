//! The answer to `extract`.

use serde::Serialize;

use super::answer::Reportable;
use super::{Cell, Report, Table, Tone};
use crate::text::{counted, listed};

/// Of a bundle's targets, this many are named.
const MOST_TARGETS: usize = 6;

#[derive(Serialize)]
pub(crate) struct ExtractAnswer {
    pub files: Vec<ExtractedFile>,
    #[serde(skip)]
    pub is_from_bundle: bool,
}

#[derive(Serialize)]
pub(crate) struct ExtractedFile {
    pub path: String,
    pub bytes: usize,
    /// Empty for a DLC, which is not compiled.
    pub targets: Vec<String>,
}

impl Reportable for ExtractAnswer {
    fn report(&self) -> Report<'_> {
        let mut table = Table::new("Files", ["file", "size", "for"]);
        for file in &self.files {
            let targets = listed(&file.targets, MOST_TARGETS);
            table.row([file.path.as_str().into(), Cell::Bytes(file.bytes as u64), targets.into()]);
        }
        let mut report = Report::new(self);
        report.say(Tone::Headline, format!("Wrote {}.", counted(self.files.len(), "file")));
        report.table(table);
        if self.is_from_bundle {
            let caveat = "A bundle may keep shared weights apart from its binaries. Ship the bundle, not these.";
            report.say(Tone::Aside, caveat);
        }
        report
    }
}
