use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::survey::Survey;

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
        let temporary = || {
            tempfile::Builder::new()
                .prefix("qnnscope-demo-")
                .tempdir()
                .map(tempfile::TempDir::keep)
                .in_file(&std::env::temp_dir())
        };
        let folder = self.folder.map_or_else(temporary, Ok)?;
        unpack(&folder)?;
        let mut outcome = self.reporting.analyse(&folder, Survey::of(disk(), &folder)?, Vec::new(), None)?;
        outcome.title = "Demo".into();
        outcome.notes.push(ABOUT.into());
        self.reporting.show(&folder, &outcome)
    }
}

fn files() -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(RUN))?;
    let read = |index| {
        let (mut member, mut content) = (archive.by_index(index)?, Vec::new());
        member.read_to_end(&mut content)?;
        Ok((member.name()?.into_owned(), content))
    };
    (0..zip::ZipArchive::new(Cursor::new(RUN))?.len()).map(read).collect()
}

/// Never writes over a file of the user's.
fn unpack(folder: &Path) -> Result<()> {
    let files: Vec<_> =
        files().in_file(folder)?.into_iter().map(|(name, content)| (folder.join(name), content)).collect();
    let differs = |path: &Path, content: &[u8]| {
        path.metadata().is_ok_and(|found| {
            found.len() != content.len() as u64 || std::fs::read(path).ok().as_deref() != Some(content)
        })
    };
    if let Some((path, _)) = files.iter().find(|(path, content)| differs(path, content)) {
        return Err(Error::file(path, "the demo has a file of this name, and would replace this one")
            .next("Name a new or empty folder."));
    }
    let mut unpacked = WholeSet::default();
    files.iter().try_for_each(|(path, content)| unpacked.write(path, |out| out.write_all(content)))?;
    unpacked.commit()
}
