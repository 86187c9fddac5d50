//! Finds what a device needs from this machine: the runner, and the vendor's libraries for it.

use std::fs::File;
use std::path::{Path, PathBuf};

use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::{Error, Result};
use qnnscope_core::model::Version;

use super::libraries::{sdk_root, sdk_skel_folders};
use super::{Backend, Libraries};
use crate::disk::Scratch;

const RUNNER_FILE: &str = "qnnscope-runner-android";
/// Bounds what a damaged archive can unpack to.
const LARGEST_LIBRARY: u64 = 1 << 30;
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
    let mut names = vec![format!("lib{}.so", backend.stem)];
    if backend.is_htp()
        && let Some(arch) = arch
    {
        names.push(format!("libQnnHtpV{arch}Stub.so"));
        names.push(format!("libQnnHtpV{arch}Skel.so"));
    }
    if for_a_dlc {
        names.push("libQnnSystem.so".to_owned());
    }
    names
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
        let name = &names(backend, None, false)[0];
        if let Some(place) = given {
            return Self::checked(place.to_owned(), name, machine, scratch);
        }
        if let Some(library) = &backend.path {
            return Self::checked(library.with_file_name(""), name, machine, scratch);
        }
        for place in host.given().into_iter().chain(sdk_root()) {
            if let Ok(source) = Self::checked(place, name, machine, scratch) {
                return Ok(source);
            }
        }
        Err(Error::runtime(format_args!("no {name} for the device was found")).next(HOW_TO_GET))
    }

    /// `place`, if its library `name` runs on this machine type.
    fn checked(place: PathBuf, name: &str, machine: &str, scratch: &Scratch) -> Result<Self> {
        let source = Self(place);
        if is_for(&source.file(name, scratch)?, machine) {
            return Ok(source);
        }
        Err(Error::runtime(format_args!("{}: its {name} is not for {machine}", source.0.display())).next(HOW_TO_GET))
    }

    /// A library by its file name. One from an AAR is unpacked into `scratch`.
    pub(super) fn file(&self, name: &str, scratch: &Scratch) -> Result<PathBuf> {
        let missing = || {
            Error::runtime(format_args!("{} has no {name}", self.0.display()))
                .next(format_args!("Use a release that supports the device's chip. {HOW_TO_GET}"))
        };
        if !self.0.is_file() {
            let folders = ["", "lib/aarch64-android", "jni/arm64-v8a"].map(|inner| self.0.join(inner));
            let mut places = folders.to_vec();
            for folder in &folders {
                places.extend(sdk_skel_folders(folder));
            }
            return places.iter().map(|folder| folder.join(name)).find(|path| path.is_file()).ok_or_else(missing);
        }
        if scratch.path().join(name).exists() {
            return Ok(scratch.path().join(name));
        }
        let archive = zip::ZipArchive::new(File::open(&self.0).in_file(&self.0)?);
        let mut archive = archive
            .map_err(|error| Error::file(&self.0, format_args!("this is not an AAR: {error}")).next(HOW_TO_GET))?;
        let member = archive.by_name(&format!("jni/arm64-v8a/{name}")).map_err(|_| missing())?;
        scratch.write(name, std::io::Read::take(member, LARGEST_LIBRARY))
    }
}

/// Whether an ELF file can be loaded on a machine of this type.
fn is_for(library: &Path, machine: &str) -> bool {
    const E_MACHINE_OFFSET: usize = 18;
    const EM_X86_64: u8 = 62;
    const EM_AARCH64: u8 = 183;
    let Ok(bytes) = crate::disk::map(library) else { return false };
    if !bytes.starts_with(b"\x7fELF") {
        return true;
    }
    let wanted = if machine == "x86_64" { EM_X86_64 } else { EM_AARCH64 };
    bytes.get(E_MACHINE_OFFSET) == Some(&wanted)
}

/// The SDK release that a library's strings name.
pub(super) fn version(library: &Path) -> Option<Version> {
    Version::parse(&qnnscope_analysis::internal::load::shipment::build_of(&crate::disk::map(library).ok()?)?)
}
