//! A device behind adb: choosing it, and running a job on it.

use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::model::Context;
use qnnscope_analysis::text::listed;
use qnnscope_core::model::{Soc, Version};
use qnnscope_runner::{Job, Span};

use super::adb::{Adb, Attached, quoted};
use super::child::MOST_LOG_BYTES;
use super::phone_libraries::{self, Source};
use super::recording::{Recorded, Recording};
use super::remote::{Remote, Workspace, among_libraries};
use super::{Access, Backend, Program, local};
use crate::disk::Scratch;
use crate::terminal;

/// Stands for the only device that is attached.
const ANY: &str = "adb";

#[derive(Debug, Clone, clap::Args)]
pub(super) struct PhoneArgs {
    /// QNN's libraries for an adb device: an SDK, a folder, or Qualcomm's AAR [default: from QNN_SDK_ROOT]
    #[arg(long, value_name = "PATH", env = "QNN_DEVICE_LIB", hide_env_values = true)]
    pub(super) device_lib: Option<PathBuf>,
    /// The qnnscope-runner to push to an adb device [default: the one installed with qnnscope]
    #[arg(long, value_name = "FILE", env = "QNNSCOPE_RUNNER", hide_env_values = true)]
    runner: Option<PathBuf>,
    /// Our folder on an adb device
    #[arg(long, value_name = "DIR", env = "QNNSCOPE_REMOTE_DIR", hide_env_values = true, default_value = "/data/local/tmp/qnnscope", value_parser = absolute)]
    remote_dir: String,
}

fn absolute(folder: &str) -> std::result::Result<String, &'static str> {
    if folder.starts_with('/') && folder.len() > 1 {
        Ok(folder.to_owned())
    } else {
        Err("give a folder's absolute path")
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Identity {
    pub(crate) serial: String,
    pub(crate) product: String,
    /// As the device names its chip; it may be empty.
    pub(crate) chip: String,
    pub(crate) soc: Option<&'static Soc>,
    machine: String,
}

pub(crate) struct Phone {
    pub(crate) identity: Identity,
    pub(super) remote: Remote,
    access: Access,
    /// For libraries out of an AAR.
    unpacked: Scratch,
}

impl Phone {
    pub(super) fn choose(adb: &Adb, wanted: &str, access: &Access) -> Result<Self> {
        let attached = adb.attached()?;
        let all = listed(attached.iter().map(|device| &device.serial), usize::MAX);
        let serial = std::env::var("ANDROID_SERIAL").ok().filter(|_| wanted == ANY).unwrap_or(wanted.to_owned());
        if let Some(device) = attached.iter().find(|device| device.serial == serial) {
            return Self::open(adb, device, access);
        }
        match (&attached[..], Soc::find(wanted)) {
            ([], _) => Err(Error::runtime("no device is attached").next(
                "Plug in a phone with USB debugging on, or use `adb connect`. `--device local` runs on this machine.",
            )),
            ([only], _) if serial == ANY => Self::open(adb, only, access),
            _ if serial == ANY => Err(Error::runtime("several devices are attached")
                .next(format_args!("Give --device a SoC, or one of {all}."))),
            (_, None) => Err(Error::runtime(format_args!("no device {serial} is attached"))
                .next(format_args!("Give --device a SoC, or one of {all}."))),
            (_, Some(soc)) => {
                let (ready, unready): (Vec<_>, Vec<_>) =
                    attached.iter().map(|device| Self::open(adb, device, access)).partition(Result::is_ok);
                let found = ready.into_iter().flatten().find(|phone| phone.identity.soc == Some(soc));
                found.map(Ok).or(unready.into_iter().next()).unwrap_or_else(|| {
                    Err(Error::runtime(format_args!("no attached device has an {}", soc.part))
                        .next("`qnnscope devices` shows what each has."))
                })
            }
        }
    }

    pub(crate) fn open(adb: &Adb, device: &Attached, access: &Access) -> Result<Self> {
        if let Some(fix) = device.obstacle() {
            return Err(Error::runtime(format_args!("the device {} is {}", device.serial, device.state)).next(fix));
        }
        let adb = adb.for_device(&device.serial);
        // Before Android 12, and on Linux boards, only the kernel names the chip.
        let answers = adb.shell(
            "for question in 'getprop ro.product.model' 'getprop ro.soc.model' 'cat /sys/devices/soc0/machine' 'uname -m'; \
             do echo \"$($question 2>/dev/null)\"; done",
        )?;
        let mut answers = answers.lines().map(|line| line.trim().to_owned());
        let [product, chip, kernel_chip, machine] = std::array::from_fn(|_| answers.next().unwrap_or_default());
        let soc = Soc::find(&chip).or(Soc::find(&kernel_chip));
        let chip = if chip.is_empty() { kernel_chip } else { chip };
        Ok(Self {
            identity: Identity { serial: device.serial.clone(), product, chip, soc, machine },
            remote: Remote::new(adb, &access.phone.remote_dir),
            access: access.clone(),
            unpacked: Scratch::new()?,
        })
    }

    pub(super) fn unknown_soc(&self) -> Error {
        Error::runtime(format_args!(
            "the chip of {} (\"{}\") is not one that this release knows",
            self.identity.serial, self.identity.chip
        ))
    }

    /// What stands in the way of running a model on its NPU.
    pub(crate) fn lacks(&self) -> Vec<Error> {
        let soc = self
            .identity
            .soc
            .ok_or_else(|| self.unknown_soc().next("If it is a Snapdragon, a context binary for it may still run."));
        let libraries = self.libraries(
            &Backend::default(),
            &phone_libraries::names(&Backend::default(), self.identity.soc.map(|soc| soc.arch), false),
        );
        [soc.and_then(has_htp).err(), self.runner().err(), libraries.err()].into_iter().flatten().collect()
    }

    pub(crate) fn clean(&self) -> Result<()> {
        self.remote.clean()
    }

    fn runner(&self) -> Result<PathBuf> {
        phone_libraries::runner(self.access.phone.runner.as_deref())
    }

    pub(super) fn libraries(&self, backend: &Backend, names: &[String]) -> Result<Vec<(String, Span)>> {
        let Access { phone, libraries, .. } = &self.access;
        let source =
            Source::find(phone.device_lib.as_deref(), libraries, backend, &self.identity.machine, &self.unpacked)?;
        names.iter().map(|name| Ok((name.clone(), super::whole(&source.file(name, &self.unpacked)?)?))).collect()
    }

    /// The libraries that `program` needs, the backend first, once it is known that they can load it.
    pub(super) fn libraries_for(&self, program: &Program) -> Result<Vec<(String, Span)>> {
        let context = program.context.as_ref();
        let soc = self.identity.soc.filter(|_| program.backend.is_htp()).map(has_htp).transpose()?;
        let arch = soc.map(|soc| soc.arch).or(context.and_then(|context| context.htp_arch));
        let libraries =
            self.libraries(&program.backend, &phone_libraries::names(&program.backend, arch, context.is_none()))?;
        context.into_iter().try_for_each(|context| is_new_enough(&libraries[0].1.path, context))?;
        Ok(libraries)
    }

    pub(super) fn run(
        &self,
        program: &Program,
        mut job: Job,
        mut recording: Recording,
        when_ready: impl FnOnce() -> Result<()>,
    ) -> Result<Recorded> {
        let (libraries, runner) = (self.libraries_for(program)?, self.runner()?);
        let workspace = self.remote.workspace()?;
        let (adb, work) = (&self.remote.adb, &workspace.path);
        let runner = workspace.keep(&[("qnnscope-runner".into(), super::whole(&runner)?)])? + "/qnnscope-runner";
        let local_outputs = job.outputs.as_ref().map(|outputs| outputs.folder.clone());
        let libraries = send(&workspace, program, &mut job, libraries)?;
        adb.push(&recording.write_job(&job, &workspace.scratch)?, &format!("{work}/job"))?;

        when_ready()?;
        // Only `exec-out` is safe for binary data on every host, but it has no status and no stderr.
        let script = format!(
            "{} exec {} --job {work}/job 2>{work}/log",
            among_libraries(&libraries),
            quoted(&runner),
            work = quoted(work)
        );
        let ended = recording.take(&mut adb.command(["exec-out", &script]))?;
        let fetch = || {
            let log = adb.shell(&format!("cd {} && mkdir -p results && head -c {MOST_LOG_BYTES} log", quoted(work)))?;
            local_outputs.iter().try_for_each(|folder| pull_results(&workspace, folder)).map(|()| log)
        };
        let log = fetch().map_err(|error| recording.cut_short(error))?;
        let log = if recording.is_finished() { log } else { log + &ended.stderr };
        recording.conclude(&log, ended.status)
    }
}

fn has_htp(soc: &'static Soc) -> Result<&'static Soc> {
    const FIRST_HTP: u32 = 68;
    if soc.arch >= FIRST_HTP {
        return Ok(soc);
    }
    Err(Error::runtime(format_args!("the {} has no HTP", soc.part))
        .next("Run a DLC on it with `--backend gpu` or `--backend cpu`."))
}

fn is_new_enough(backend: &Path, context: &Context) -> Result<()> {
    let release = |version: Version| (version.major, version.minor);
    match (phone_libraries::version(backend), context.sdk()) {
        (Some(runtime), Some(binary)) if release(runtime) < release(binary) => Err(Error::runtime(format_args!(
            "the device's libraries are from SDK {runtime}, older than the {binary} that compiled the model"
        ))
        .next(format_args!(
            "Use com.qualcomm.qti:qnn-runtime:{binary} or that SDK, or compile the model with {runtime}."
        ))),
        _ => Ok(()),
    }
}

/// Pushes everything that `job` names, and rewrites it in the device's paths. Returns the libraries' folder.
fn send(
    workspace: &Workspace<'_>,
    program: &Program,
    job: &mut Job,
    mut libraries: Vec<(String, Span)>,
) -> Result<String> {
    // A package that is not on this machine is taken to be on the device.
    for package in job.settings.op_packages.iter_mut().filter(|package| package.library.is_file()) {
        let name = package.library.file_name().unwrap_or_default().to_string_lossy().into_owned();
        libraries.push((name.clone(), super::whole(&std::mem::replace(&mut package.library, name.into()))?));
    }
    let folder = workspace.keep(&libraries)?;
    job.settings.backend = format!("{folder}/{}", libraries[0].0).into();
    workspace.remote.know(&job.model, program.sha256()?);
    for span in [&mut job.model].into_iter().chain(&mut job.bundle) {
        let kept = workspace.keep(&[("model".into(), span.clone())])? + "/model";
        *span = Span { path: kept.into(), start: 0, len: span.len };
    }
    workspace.keep_tensors("inputs", &mut job.inputs)?;
    workspace.keep_tensors("references", &mut job.references)?;
    job.outputs.iter_mut().for_each(|outputs| outputs.folder = format!("{}/results", workspace.path).into());
    Ok(folder)
}

fn pull_results(workspace: &Workspace<'_>, folder: &Path) -> Result<()> {
    let (_spinner, scratch) = (terminal::spinner("Pulling the results"), Scratch::inside(folder)?);
    workspace.remote.adb.pull(&format!("{}/results", workspace.path), scratch.path())?;
    local::move_results(&scratch.path().join("results"), folder)
}
