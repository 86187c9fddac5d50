//! Where models run: this machine, or a device behind adb. Either way another process calls the
//! vendor's runtime, so that a crash in it becomes a message, and a capture streams back.

pub(crate) mod adb;
pub(crate) mod bench;
pub(crate) mod child;
mod chip;
pub(crate) mod compile;
pub(crate) mod failure;
mod graph_json;
pub(crate) mod libraries;
pub(crate) mod local;
mod npu;
mod optrace;
pub(crate) mod phone;
mod phone_compiler;
mod phone_libraries;
mod phone_system;
pub(crate) mod program;
mod recording;
mod remote;
mod run_folder;
mod scalar_params;
mod steps;
pub(crate) mod suite;
mod tensor_files;
pub(crate) mod worker;

use std::path::{Path, PathBuf};
use std::time::Duration;

use qnnscope_analysis::{Error, Result};
use qnnscope_core::capture::key;
use qnnscope_core::model::Soc;
use qnnscope_runner::{Job, Span};

use self::adb::Adb;
use self::compile::{Compiler, Site};
use self::phone::{Phone, PhoneArgs};
use self::recording::{Outcome, Recording};

pub(crate) use chip::{Chip, soc};
pub(crate) use libraries::{Backend, HAS_A_RUNTIME, Libraries, python_package};
pub(crate) use npu::Npu;
pub(crate) use program::Program;
pub(crate) use qnnscope_analysis::internal::loading::FIRST_HTP_ARCH;
pub(crate) use recording::Recorded;
pub(crate) use run_folder::RunFolder;
pub(crate) use steps::Parts;

pub(crate) const LOCAL: &str = "local";
pub(crate) const CAPTURE_FILE: &str = "capture.qsc";
/// What the emulator stands for, where no chip is named.
const EMULATED_SOC: &str = "SM8650";

/// The flags of every command that runs a model.
#[derive(Debug, Clone, clap::Args)]
pub(crate) struct DeviceArgs {
    /// Where to run: `local` (on x86, the emulator), an adb serial, a SoC, or `adb` for the only device attached
    #[arg(long, value_name = "D", default_value = LOCAL, help_heading = "Device")]
    pub(crate) device: String,
    #[command(flatten)]
    pub(crate) access: Access,
}

/// How to reach any device.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Device")]
pub(crate) struct Access {
    #[command(flatten)]
    pub(crate) libraries: Libraries,
    #[command(flatten)]
    phone: PhoneArgs,
    /// Give up when loading, or one inference, takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    timeout: Duration,
}

pub(crate) struct Device {
    /// `None` for this machine.
    phone: Option<Phone>,
    access: Access,
}

impl DeviceArgs {
    pub(crate) fn open(&self) -> Result<Device> {
        self.access.open(&self.device, None)
    }
}

impl Access {
    /// The runtimes that the user named, if any.
    fn libraries_named(&self) -> [Option<PathBuf>; 3] {
        [self.libraries.given(), self.phone.device_lib.clone(), libraries::sdk_root()]
    }

    /// `server` is the `host:port` of another machine's adb server.
    pub(crate) fn open(&self, wanted: &str, server: Option<&str>) -> Result<Device> {
        let mut phone = None;
        if !wanted.eq_ignore_ascii_case(LOCAL) {
            phone = Some(Phone::choose(&Adb::new(server), wanted, self)?);
        }
        Ok(Device { phone, access: self.clone() })
    }
}

impl Device {
    /// `local`, or the serial.
    pub(crate) fn name(&self) -> &str {
        self.phone.as_ref().map_or(LOCAL, |phone| &phone.identity.serial)
    }

    pub(crate) fn is_emulator(&self) -> bool {
        self.phone.is_none() && self.access.libraries.is_emulator()
    }

    pub(crate) fn soc(&self) -> Option<&'static Soc> {
        self.phone.as_ref()?.identity.soc
    }

    /// Whether it settles the chip to compile for. The emulator runs a binary for any.
    pub(crate) fn has_its_own_chip(&self) -> bool {
        if self.phone.is_some() { self.soc().is_some() } else { !self.is_emulator() }
    }

    /// The chip to compile for, unless the user `named` one. A local NPU tells the compiler what it is.
    pub(crate) fn target_soc(&self, named: Option<Chip>) -> Result<Option<Chip>> {
        match (named.or(self.soc().map(Chip::from)), &self.phone) {
            (None, Some(phone)) => Err(phone.unknown_soc().next("Give --soc its part number or QNN's id for it.")),
            (None, None) if self.is_emulator() => Ok(Soc::find(EMULATED_SOC).map(Chip::from)),
            (chip, _) => Ok(chip),
        }
    }

    /// Compiles for this device: on this machine, or on a phone where this machine has no runtime.
    pub(crate) fn compiler(&self, soc: Option<Chip>) -> Result<Compiler<'_>> {
        let soc = self.target_soc(soc)?;
        let libraries = &self.access.libraries;
        let site = match &self.phone {
            Some(phone) if libraries.find(&Backend::default()).is_err() => Site::Phone(phone),
            _ => Site::Here(libraries),
        };
        Ok(Compiler { site, soc, timeout: Duration::MAX })
    }

    /// Runs `job`, which [`Program::job`] started. `place_capture` is called once nothing is known to be missing,
    /// and says where the capture goes.
    fn record(
        &self,
        program: &Program,
        mut job: Job,
        place_capture: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<Outcome> {
        job.check().map_err(from_runner)?;
        job.notes.extend(self.notes(program)?.into_iter().map(|(key, value)| (key.to_owned(), value)));
        let recording = Recording::new(&job, program, self.access.timeout);
        match &self.phone {
            Some(phone) => phone.run(program, job, recording, place_capture),
            None => local::run(&self.access.libraries, program, job, recording, place_capture),
        }
    }

    fn notes(&self, program: &Program) -> Result<Vec<(&'static str, String)>> {
        let mut notes = vec![("model", program.name.clone()), (key::MODEL_SHA256, program.sha256()?.to_owned())];
        match &self.phone {
            Some(Phone { identity, .. }) => {
                notes.extend([(key::DEVICE, identity.product.clone()), ("serial", identity.serial.clone())])
            }
            None => notes.push((key::DEVICE, LOCAL.to_owned())),
        }
        if let Some(soc) = self.soc().or(program.target_soc()) {
            notes.push((key::SOC, soc.part.to_owned()));
        }
        Ok(notes)
    }
}

fn from_runner(error: qnnscope_runner::Error) -> Error {
    if error.is_bad_input() { Error::usage(error) } else { Error::runtime(error) }
}

fn whole(path: &Path) -> Result<Span> {
    Span::whole(path).map_err(from_runner)
}

pub(crate) fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    const FORM: &str = "give a number of seconds above 0";
    let number: f64 = text.trim_end_matches('s').parse().map_err(|_| FORM)?;
    match Duration::try_from_secs_f64(number) {
        Ok(time) if !time.is_zero() => Ok(time),
        _ => Err(FORM),
    }
}
