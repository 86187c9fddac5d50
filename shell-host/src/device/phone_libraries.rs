//! Finds what a device needs from this machine: the runner, and the vendor's libraries for it.

use std::fs::File;
use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_core::model::Version;

use super::libraries::{sdk_root, sdk_skel_folders};
use super::{Backend, Libraries};
use crate::disk::Scratch;

const RUNNER_FILE: &str = "qnnscope-runner-android";
const HOW_TO_GET: &str = "The x86 wheel has no libraries for a phone. Set QNN_SDK_ROOT to Qualcomm's SDK, or download \
    the AAR of the Maven artifact com.qualcomm.qti:qnn-runtime, which needs no account, and give it to --device-lib.";

pub(super) fn runner(given: Option<&Path>) -> Result<PathBuf> {
    let program = std::env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    let places = match given {
        Some(path) => vec![path.to_owned()],
        None => vec![
            program.with_file_name(RUNNER_FILE),
            program.with_file_name("..").join("share/qnnscope").join(RUNNER_FILE),
        ],
    };
    places.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
        Error::runtime(format_args!("the Android runner was not found at {}", places[0].display())).next(
            "qnnscope's wheel carries it. From a checkout, `scripts/build-android` makes it, with no NDK; then put it \
             there, or give its path to --runner or QNNSCOPE_RUNNER.",
        )
    })
}

/// The libraries that `backend` needs on a device of this Hexagon architecture; its own comes first.
pub(super) fn names(backend: &Backend, arch: Option<u32>, for_a_dlc: bool) -> Vec<String> {
    let htp = arch
        .filter(|_| backend.is_htp())
        .into_iter()
        .flat_map(|arch| ["Stub", "Skel"].map(|part| format!("QnnHtpV{arch}{part}")));
    let stems = [backend.stem.clone()].into_iter().chain(htp).chain(for_a_dlc.then(|| "QnnSystem".into()));
    stems.map(|stem| format!("lib{stem}.so")).collect()
}

/// An SDK, a folder of libraries, or an AAR.
pub(super) struct Source(PathBuf);

impl Source {
    /// The first place that has `backend` for this machine type, as `uname -m` names it.
    pub(super) fn find(
        given: Option<&Path>,
        host: &Libraries,
        backend: &Backend,
        machine: &str,
        scratch: &Scratch,
    ) -> Result<Self> {
        let named = given.map(Path::to_owned).or_else(|| Some(backend.path.as_ref()?.with_file_name("")));
        let name = &names(backend, None, false)[0];
        let usable = |place: PathBuf| {
            let source = Self(place);
            match is_for(&source.file(name, scratch)?, machine) {
                true => Ok(source),
                false => Err(Error::runtime(format_args!("{}: its {name} is not for {machine}", source.0.display()))
                    .next(HOW_TO_GET)),
            }
        };
        match named {
            Some(place) => usable(place),
            None => host
                .given()
                .into_iter()
                .chain(sdk_root())
                .find_map(|place| usable(place).ok())
                .ok_or_else(|| Error::runtime(format_args!("no {name} for the device was found")).next(HOW_TO_GET)),
        }
    }

    /// A library by its file name. One from an AAR is unpacked into `scratch`.
    pub(super) fn file(&self, name: &str, scratch: &Scratch) -> Result<PathBuf> {
        let missing = || {
            Error::runtime(format_args!("{} has no {name}", self.0.display()))
                .next(format_args!("Use a release that supports the device's chip. {HOW_TO_GET}"))
        };
        if !self.0.is_file() {
            let folders = ["", "lib/aarch64-android", "jni/arm64-v8a"].map(|inner| self.0.join(inner));
            let skels = folders.iter().flat_map(|folder| sdk_skel_folders(folder));
            return folders
                .iter()
                .cloned()
                .chain(skels)
                .map(|folder| folder.join(name))
                .find(|path| path.is_file())
                .ok_or_else(missing);
        }
        if scratch.path().join(name).exists() {
            return Ok(scratch.path().join(name));
        }
        let archive = zip::ZipArchive::new(File::open(&self.0).in_file(&self.0)?);
        let mut archive = archive
            .map_err(|error| Error::file(&self.0, format_args!("this is not an AAR: {error}")).next(HOW_TO_GET))?;
        const LARGEST_LIBRARY: u64 = 1 << 30;
        let member = archive.by_name(&format!("jni/arm64-v8a/{name}")).map_err(|_| missing())?;
        scratch.write(name, std::io::Read::take(member, LARGEST_LIBRARY))
    }
}

/// Whether an ELF file can be loaded on a machine of this type.
fn is_for(library: &Path, machine: &str) -> bool {
    const MACHINE_AT: usize = 18;
    let wanted = if machine == "x86_64" { 62 } else { 183 };
    crate::disk::map(library)
        .is_ok_and(|bytes| !bytes.starts_with(b"\x7fELF") || bytes.get(MACHINE_AT) == Some(&wanted))
}

/// The SDK release that a library's strings name.
pub(super) fn version(library: &Path) -> Option<Version> {
    Version::parse(&qnnscope_analysis::load::shipment::build_of(&crate::disk::map(library).ok()?)?)
}
