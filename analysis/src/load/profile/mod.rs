//! Profiles of every format into recorded events.

mod ai_hub;
mod autotvm;
mod csv;
pub(crate) mod generation;
mod optrace;
mod qhas;
mod session;
mod sorted;
mod spreadsheet;
mod timeline;
mod viewer_text;

use std::path::Path;

use qnnscope_core::format::profile::etdump::EtDump;
use qnnscope_core::format::profile::{Ending, log};
use qnnscope_core::model::Phase;

use super::capture;
use super::input::Input;
use crate::error::{Error, InFile, Result};
use crate::model::Kind;
use crate::model::recording::{Recording, Source};
use crate::workspace::Workspace;

pub fn open(workspace: &Workspace, path: &Path) -> Result<Recording> {
    read(&Input::open(workspace, path)?)
}

/// A file that is cut off keeps its whole inferences, and is an error only without any.
pub fn read(input: &Input) -> Result<Recording> {
    let path = &input.path;
    let mut recording = Recording::default();
    match input.kind {
        Kind::ProfileLog => {
            let ending = log::read(&input.bytes, &mut recording).in_file(path)?;
            recording.partial = ending == Ending::Cut;
        }
        Kind::EtDump => EtDump::parse(&input.bytes).and_then(|dump| dump.events(&mut recording)).in_file(path)?,
        Kind::ProfileCsv => recording = csv::read(input)?,
        Kind::ViewerText => viewer_text::read(&input.text(), &mut recording).in_file(path)?,
        Kind::Qhas => qhas::read(input, &mut recording)?,
        Kind::Optrace => optrace::read(input, &mut recording)?,
        Kind::SessionProfile => session::read(input, &mut recording)?,
        Kind::AiHubProfile => ai_hub::read(input, &mut recording)?,
        Kind::AutoTvmLog => autotvm::read(&input.text(), &mut recording).in_file(path)?,
        Kind::Capture => {
            let about = capture::replay(input, &mut recording)?;
            recording.source =
                about.is_emulated().map(|is_emulated| if is_emulated { Source::Emulator } else { Source::Device });
            recording.partial = about.partial;
            recording.about = Some(about);
        }
        _ => return Err(input.wrong_kind("a profile")),
    }
    input.bytes.let_go();
    recording.path = path.clone();
    if recording.partial && !recording.batches().any(|(layout, _)| layout.phase == Phase::Execute) {
        return Err(Error::file(path, "cut off before the end of its first inference")
            .next("Copy the file again once the run has finished, and check that the run succeeded."));
    }
    Ok(recording)
}
