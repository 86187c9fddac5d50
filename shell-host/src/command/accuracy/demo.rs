use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::{Error, Result};

use super::report::Reporting;
use crate::disk::{WholeSet, disk};
use crate::exit::Exit;

/// Made by `scripts/make_demo.py`.
const RUN: &[u8] = include_bytes!("../../../demo/run.zip");

const ABOUT: &str = "This demo is a real run of a small CNN on Qualcomm's x86 emulator, with one planted fault: the range of conv3 was cut to a quarter. For your own run: qnnscope report DIR";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  qnnscope demo\n  qnnscope demo run/ && qnnscope profile run/profile.log --graph run/graph.json"
)]
pub(crate) struct Demo {
    /// Where to unpack the run [default: a new temporary folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

impl Demo {
    pub(super) fn run(self) -> Result<Exit> {
        let folder = match self.folder {
            Some(folder) => folder,
            None => lasting_temporary_folder()?,
        };
        unpack(&folder)?;
        let mut question = self.reporting.question(&folder);
        question.title = Some("Demo".into());
        question.notes.push(ABOUT.into());
        self.reporting.show(&folder, &question.answer(disk())?)
    }
}

/// It outlives the program, as the page in it is opened afterwards.
fn lasting_temporary_folder() -> Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix("qnnscope-demo-").tempdir().in_file(&std::env::temp_dir())?;
    Ok(folder.keep())
}

/// Each file's name and content.
fn files() -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(RUN))?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let mut content = Vec::new();
        member.read_to_end(&mut content)?;
        files.push((member.name()?.into_owned(), content));
    }
    Ok(files)
}

/// Never writes over a file of the user's.
fn unpack(folder: &Path) -> Result<()> {
    let files = files().in_file(folder)?;
    for (name, content) in &files {
        let path = folder.join(name);
        if holds_something_else(&path, content) {
            return Err(Error::file(&path, "the demo has a file of this name, and would replace this one")
                .next("Name a new or empty folder."));
        }
    }
    let mut unpacked = WholeSet::default();
    for (name, content) in &files {
        unpacked.write(&folder.join(name), |out| out.write_all(content))?;
    }
    unpacked.commit()
}

fn holds_something_else(path: &Path, content: &[u8]) -> bool {
    let Ok(found) = path.metadata() else { return false };
    found.len() != content.len() as u64 || std::fs::read(path).ok().as_deref() != Some(content)
}
