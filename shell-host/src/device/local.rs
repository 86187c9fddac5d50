//! Runs on this machine, with this program as its own runner.

use std::path::{Path, PathBuf};
use std::process::Command;

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::results::sample_folders;
use qnnscope_runner::Job;

use super::recording::{Recorded, Recording};
use super::{Libraries, Program};
use crate::disk::{Scratch, disk};

/// No x86 machine has an NPU, so there the HTP backend is the vendor's emulator.
pub(crate) const IS_EMULATOR: bool = cfg!(target_arch = "x86_64");

pub(super) fn run(
    libraries: &Libraries,
    program: &Program,
    mut job: Job,
    mut recording: Recording,
    when_ready: impl FnOnce() -> Result<()>,
) -> Result<Recorded> {
    job.settings.backend = libraries.find(&program.backend)?;
    when_ready()?;
    // Results grow out of sight, so that an interrupt leaves no half of one.
    let folder = job.outputs.as_ref().map(|outputs| outputs.folder.clone());
    let scratch = folder.as_deref().map_or_else(Scratch::new, Scratch::inside)?;
    job.outputs.iter_mut().for_each(|outputs| outputs.folder = scratch.path().to_owned());
    let mut command = this_program("__run", &job.settings.backend)?;
    let ended = recording.take(command.arg(recording.write_job(&job, &scratch)?))?;
    folder.iter().try_for_each(|folder| move_results(scratch.path(), folder))?;
    recording.conclude(&ended.stderr, ended.status)
}

pub(super) fn move_results(from: &Path, to: &Path) -> Result<()> {
    sample_folders(disk(), from)
        .iter()
        .try_for_each(|result| std::fs::rename(result, to.join(result.file_name().unwrap_or_default())).in_file(to))
}

/// A child that will load `backend`, with the search paths that its stub and skel need.
pub(crate) fn this_program(subcommand: &str, backend: &Path) -> Result<Command> {
    let program = std::env::current_exe()
        .map_err(|error| Error::runtime(format_args!("qnnscope cannot find itself: {error}")))?;
    let mut command = Command::new(program);
    search_beside(command.arg(subcommand), backend);
    Ok(command)
}

pub(super) fn search_beside(command: &mut Command, backend: &Path) {
    let folder = backend.with_file_name("");
    let variable = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
    let inherited = std::env::var_os(variable);
    let folders = [folder.clone()].into_iter().chain(inherited.iter().flat_map(std::env::split_paths));
    command.envs(std::env::join_paths(folders).map(|joined| (variable, joined)));
    // The DSP's loader splits on `;` on every system.
    let skels = [folder.clone()].into_iter().chain(sdk_skel_folders(&folder)).map(PathBuf::into_os_string);
    let skels: Vec<_> = skels.chain(std::env::var_os("ADSP_LIBRARY_PATH")).collect();
    command.env("ADSP_LIBRARY_PATH", skels.join(";".as_ref()));
}

/// In the SDK, skels lie in `lib/hexagon-v<arch>/unsigned`, apart from the other libraries.
pub(super) fn sdk_skel_folders(libraries: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let siblings = std::fs::read_dir(libraries.join("..")).into_iter().flatten().flatten();
    siblings
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("hexagon-v"))
        .map(|entry| entry.path().join("unsigned"))
}
