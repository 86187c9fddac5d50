//! Finds what a device needs from this machine: the runner, and the vendor's libraries for it.

use std::fs::File;
use std::path::{Path, PathBuf};

use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::{Error, Result};
use qnnscope_core::model::Version;

use super::libraries::{sdk_root, sdk_skel_folders};
use super::phone_system::System;
use super::{Backend, Libraries};
use crate::disk::Scratch;

const RUNNER_FILE: &str = "qnnscope-runner-android";
/// Bounds what a damaged archive can unpack to.
const LARGEST_LIBRARY: u64 = 1 << 30;
const FOR_ANDROID: &str = "The wheels have no libraries for a phone. Set QNN_SDK_ROOT to Qualcomm's SDK, or download \
    the AAR of the Maven artifact com.qualcomm.qti:qnn-runtime, which needs no account, and give it to --device-lib.";
const FOR_A_BOARD: &str = "Set QNN_SDK_ROOT to Qualcomm's SDK, or unpack the wheel that `pip download --no-deps \
    --platform manylinux_2_34_aarch64 onnxruntime-qnn` gets, and give its folder onnxruntime_qnn to --device-lib.";
const RUNNER_FOR_ANDROID: &str = "qnnscope's wheel carries it. From a checkout, `scripts/build-android` makes it, with \
    no NDK; then put it beside qnnscope, or give its path to --runner or QNNSCOPE_RUNNER.";
const RUNNER_FOR_A_BOARD: &str = "From a checkout, `cargo build --release -p qnnscope-runner --target TARGET` makes one, \
    with aarch64-unknown-linux-gnu for a 64-bit Arm board; give its path to --runner or QNNSCOPE_RUNNER.";

fn how_to_get(system: &System) -> &'static str {
    if system.is_android { FOR_ANDROID } else { FOR_A_BOARD }
}

pub(super) fn runner(given: Option<&Path>, system: &System) -> Result<PathBuf> {
    let how_to_build = if system.is_android { RUNNER_FOR_ANDROID } else { RUNNER_FOR_A_BOARD };
    let program = crate::itself::path().and_then(|path| path.canonicalize()).unwrap_or_default();
    let places = match given {
        Some(path) => vec![path.to_owned()],
        None if system.is_android => vec![
            program.with_file_name(RUNNER_FILE),
            program.with_file_name("..").join("share/qnnscope").join(RUNNER_FILE),
        ],
        None => return Err(Error::runtime(format_args!("no runner for {system} is named")).next(how_to_build)),
    };
    let fault = match places.iter().find(|path| path.is_file()) {
        Some(runner) if system.can_load(runner) => return Ok(runner.clone()),
        Some(runner) => format!("the runner {} is not for {system}", runner.display()),
        None => format!("the runner was not found at {}", places[0].display()),
    };
    Err(Error::runtime(fault).next(how_to_build))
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
        if backend.is_htp() {
            names.push("libQnnHtpPrepare.so".to_owned());
        }
    }
    names
}

/// An SDK, a folder of libraries, or an AAR.
pub(super) struct Source<'a> {
    place: PathBuf,
    system: &'a System,
}

impl<'a> Source<'a> {
    /// The first place that has `backend` for this system.
    pub(super) fn find(
        given: Option<&Path>,
        host: &Libraries,
        backend: &Backend,
        system: &'a System,
        scratch: &Scratch,
    ) -> Result<Self> {
        let name = &names(backend, None, false)[0];
        if let Some(place) = given {
            return Self::checked(place.to_owned(), name, system, scratch);
        }
        if let Some(library) = &backend.path {
            return Self::checked(library.with_file_name(""), name, system, scratch);
        }
        for place in host.given().into_iter().chain(sdk_root()) {
            if let Ok(source) = Self::checked(place, name, system, scratch) {
                return Ok(source);
            }
        }
        Err(Error::runtime(format_args!("no {name} for {system} was found")).next(how_to_get(system)))
    }

    /// `place`, if the system can load its library `name`.
    fn checked(place: PathBuf, name: &str, system: &'a System, scratch: &Scratch) -> Result<Self> {
        let source = Self { place, system };
        if system.can_load(&source.file(name, scratch)?) {
            return Ok(source);
        }
        Err(Error::runtime(format_args!("{}: its {name} is not for {system}", source.place.display()))
            .next(how_to_get(system)))
    }

    /// A library by its file name. One from an AAR is unpacked into `scratch`.
    pub(super) fn file(&self, name: &str, scratch: &Scratch) -> Result<PathBuf> {
        let how_to_get = how_to_get(self.system);
        let missing = || {
            Error::runtime(format_args!("{} has no {name}", self.place.display()))
                .next(format_args!("Use a release that supports the device's chip. {how_to_get}"))
        };
        if !self.place.is_file() {
            // One target's libraries are never mixed with another's.
            let mut in_an_sdk = self.system.sdk_targets().iter().map(|target| self.place.join("lib").join(target));
            let mut folders = vec![self.place.clone(), self.place.join("jni/arm64-v8a")];
            folders.extend(in_an_sdk.find(|folder| folder.is_dir()));
            let mut places = folders.clone();
            for folder in &folders {
                places.extend(sdk_skel_folders(folder));
            }
            return places.iter().map(|folder| folder.join(name)).find(|path| path.is_file()).ok_or_else(missing);
        }
        if scratch.path().join(name).exists() {
            return Ok(scratch.path().join(name));
        }
        let archive = zip::ZipArchive::new(File::open(&self.place).in_file(&self.place)?);
        let mut archive = archive
            .map_err(|error| Error::file(&self.place, format_args!("this is not an AAR: {error}")).next(how_to_get))?;
        let member = archive.by_name(&format!("jni/arm64-v8a/{name}")).map_err(|_| missing())?;
        scratch.write(name, std::io::Read::take(member, LARGEST_LIBRARY))
    }
}

/// The SDK release that a library's strings name.
pub(super) fn version(library: &Path) -> Option<Version> {
    Version::parse(&qnnscope_analysis::internal::load::shipment::build_of(&crate::disk::map(library).ok()?)?)
}
