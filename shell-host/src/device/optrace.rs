//! Drives the SDK's own tools to an optrace and a QHAS summary, which only they can decode.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::{InputList, files_below, model};
use qnnscope_core::model::{DataType, Soc};
use qnnscope_runner::Span;
use serde_json::json;

use super::adb::quoted;
use super::libraries::{SDK_TARGETS, sdk_root, search_beside};
use super::phone::Phone;
use super::program::{Choice, contexts_for};
use super::remote::among_libraries;
use super::{Device, Program, child, failure};
use crate::disk::{Scratch, disk, write_whole};
use crate::terminal::{self, print_note};

const PROFILING: [&str; 4] = ["--profiling_level", "detailed", "--profiling_option", "optrace"];
const EXTENSIONS_LIBRARY: &str = "libQnnHtpNetRunExtensions.so";

struct Tools<'a> {
    sdk: PathBuf,
    phone: &'a Phone,
    soc: &'static Soc,
    timeout: Duration,
}

impl Device {
    /// Traces each DLC or context binary in `path`, and returns the files written to `folder`. The
    /// list feeds the first; the others' inputs come from inside the model, and are zeros.
    pub(crate) fn optrace(
        &self,
        path: &Path,
        choice: &Choice,
        list: Option<(&InputList, bool)>,
        folder: &Path,
    ) -> Result<Vec<PathBuf>> {
        let sdk = sdk_root().ok_or_else(|| {
            Error::runtime("an optrace needs the tools of Qualcomm's SDK").next("Set QNN_SDK_ROOT to it.")
        })?;
        let phone = self
            .phone
            .as_ref()
            .ok_or_else(|| Error::usage("an optrace needs a device behind adb").next("Add --device."))?;
        let soc = choice.soc.or(self.soc()).ok_or_else(|| phone.unknown_soc().next("Name it with --soc."))?;
        let (tools, model) = (Tools { sdk, phone, soc, timeout: self.access.timeout }, model::open(disk(), path)?);
        let binaries =
            contexts_for(&model, Some(soc)).into_iter().filter_map(|context| Some((context.bytes.as_ref()?, false)));
        let parts: Vec<_> = model.dlcs().map(|dlc| (dlc, true)).chain(binaries).collect();
        if parts.is_empty() {
            return Err(super::program::nothing_to_run(&model));
        }
        let mut written = Vec::new();
        for (index, (bytes, is_dlc)) in parts.into_iter().enumerate() {
            let (scratch, _spinner) = (Scratch::new()?, terminal::spinner(format!("Tracing part {index}")));
            let binary =
                if is_dlc { tools.generate(bytes, &scratch)? } else { scratch.write("model.bin", &**bytes)? };
            let program = Program::open(&binary, self, &Choice::default())?;
            let schematic = schematic(if is_dlc { scratch.path() } else { path.parent().unwrap_or(path) }, &program)?;
            tools.run(&program, list.filter(|_| index == 0), &scratch)?;
            for (made, ending) in tools.view(&schematic, &scratch)? {
                let (to, content) =
                    (folder.join(format!("optrace_{index}{ending}")), crate::disk::map(&made).in_file(&made)?);
                write_whole(&to, |out| out.write_all(&content))?;
                written.push(to);
            }
        }
        Ok(written)
    }
}

impl Tools<'_> {
    fn generate(&self, dlc: &[u8], scratch: &Scratch) -> Result<PathBuf> {
        self.write_configs(scratch, &self.library("QnnHtpNetRunExtensions").to_string_lossy(), "htp.json")?;
        scratch.write("model.dlc", dlc)?;
        let mut command = self.command("qnn-context-binary-generator", scratch)?;
        command.arg("--backend").arg(self.library("QnnHtp")).arg("--model").arg(self.library("QnnModelDlc"));
        command.args([
            "--dlc_path",
            "model.dlc",
            "--config_file",
            "extensions.json",
            "--binary_file",
            "model",
            "--output_dir",
            ".",
        ]);
        let binary = scratch.path().join("model.bin");
        make(command.args(PROFILING), &[&binary]).map(|()| binary)
    }

    /// Leaves the profiling log in `scratch`.
    fn run(&self, program: &Program, list: Option<(&InputList, bool)>, scratch: &Scratch) -> Result<()> {
        let mut files = self.phone.libraries_for(program)?;
        files.extend(self.phone.libraries(&program.backend, &[EXTENSIONS_LIBRARY.into(), "libQnnSystem.so".into()])?);
        files.push(("qnn-net-run".into(), super::whole(&self.tool("aarch64-android", "qnn-net-run")?)?));
        let workspace = self.phone.remote.workspace()?;
        let (libraries, work, adb) = (workspace.keep(&files)?, &workspace.path, &self.phone.remote.adb);
        let binary = workspace.keep(&[("model".into(), program.job().model)])? + "/model";

        let (inputs, is_native) = first_sample(program, list, scratch)?;
        // qnn-net-run splits its list at spaces, which --remote-dir may have.
        let line: Vec<String> =
            (0..inputs.len()).map(|index| format!("{}/{index}.raw", workspace.seen_from_kept())).collect();
        inputs.iter().enumerate().try_for_each(|(index, span)| workspace.push(span, &format!("{index}.raw"), work))?;
        scratch.write("inputs.txt", line.join(" ").as_bytes())?;
        self.write_configs(scratch, EXTENSIONS_LIBRARY, &format!("{work}/htp.json"))?;
        for name in ["inputs.txt", "htp.json", "extensions.json"] {
            adb.push(&scratch.path().join(name), &format!("{work}/{name}"))?;
        }
        let script = format!(
            "{} ./qnn-net-run --backend libQnnHtp.so --retrieve_context {} --input_list {work}/inputs.txt --output_dir {work}/output \
             --config_file {work}/extensions.json --use_native_output_files {} {} 2>&1; true",
            among_libraries(&libraries),
            quoted(&binary),
            if is_native { "--use_native_input_files" } else { "" },
            PROFILING.join(" "),
            work = quoted(work),
        );
        let log = adb.shell_within(&script, self.timeout)?;
        let pulled = adb.pull(&format!("{work}/output/qnn-profiling-data_0.log"), &scratch.path().join("profile.log"));
        pulled.map_err(|error| failure::with_log(&format!("qnn-net-run left no profile ({})", error.message), &log))
    }

    /// The two results, each with the ending of its name.
    fn view(&self, schematic: &Path, scratch: &Scratch) -> Result<[(PathBuf, &'static str); 2]> {
        scratch.write("viewer.json", json!({"features": {"qhas_json": true}}).to_string().as_bytes())?;
        let mut command = self.command("qnn-profile-viewer", scratch)?;
        command.arg("--schematic").arg(schematic).arg("--reader").arg(self.library("QnnHtpOptraceProfilingReader"));
        command.args(["--config", "viewer.json", "--input_log", "profile.log", "--output", "trace.json"]);
        let made = [".json", "_qnn_htp_analysis_summary.json"]
            .map(|ending| (scratch.path().join(format!("trace{ending}")), ending));
        make(&mut command, &[&made[0].0, &made[1].0]).map(|()| made)
    }

    fn write_configs(&self, scratch: &Scratch, library: &str, htp_config: &str) -> Result<()> {
        let core = json!({"perf_profile": "burst", "rpc_control_latency": 100});
        let htp = json!({"devices": [{"soc_id": self.soc.model, "profiling_level": "linting", "cores": [core]}]});
        let extensions =
            json!({"backend_extensions": {"shared_library_path": library, "config_file_path": htp_config}});
        scratch.write("htp.json", htp.to_string().as_bytes())?;
        scratch.write("extensions.json", extensions.to_string().as_bytes()).map(drop)
    }

    fn library(&self, stem: &str) -> PathBuf {
        let path = self.sdk.join("lib").join(SDK_TARGETS[0]).join(libloading::library_filename(stem));
        std::path::absolute(&path).unwrap_or(path)
    }

    fn tool(&self, target: &str, name: &str) -> Result<PathBuf> {
        let path = std::path::absolute(self.sdk.join("bin").join(target).join(name)).in_file(&self.sdk)?;
        let missing =
            || Error::runtime(format_args!("{} is missing", path.display())).next("Point QNN_SDK_ROOT at a whole SDK.");
        if path.is_file() { Ok(path) } else { Err(missing()) }
    }

    fn command(&self, name: &str, scratch: &Scratch) -> Result<Command> {
        let mut command = Command::new(self.tool(SDK_TARGETS[0], &[name, std::env::consts::EXE_SUFFIX].concat())?);
        search_beside(command.current_dir(scratch.path()), &self.library("QnnHtp"));
        Ok(command)
    }
}

/// The SDK's tools can exit with 0 and write nothing.
fn make(command: &mut Command, results: &[&Path]) -> Result<()> {
    let (stdout, ended) = child::output(command, Duration::MAX)?;
    if ended.succeeded() && results.iter().all(|path| path.is_file()) {
        return Ok(());
    }
    let tool = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    Err(failure::with_log(&format!("{tool} did not write its result"), &(stdout + &ended.stderr)))
}

/// `<graph>_schematic.bin`, or else the only schematic in `folder`.
fn schematic(folder: &Path, program: &Program) -> Result<PathBuf> {
    let (folder, name) = (
        std::path::absolute(folder.join(".")).in_file(folder)?,
        format!("{}_schematic.bin", program.graph.as_deref().unwrap_or("")),
    );
    let mut all = files_below(disk(), &folder, 0, &|_| false)?;
    all.retain(|path| path.to_string_lossy().ends_with("_schematic.bin"));
    all.iter().find(|path| path.ends_with(&name)).or(all.first().filter(|_| all.len() == 1)).cloned().ok_or_else(|| {
        Error::file(&folder, format_args!("there is no {name} here"))
            .next("A ready binary must have been compiled with optrace on, and its schematic kept beside it. Or give the DLC.")
    })
}

/// One inference's inputs, and whether they are in the graph's own types.
fn first_sample(program: &Program, list: Option<(&InputList, bool)>, scratch: &Scratch) -> Result<(Vec<Span>, bool)> {
    if let Some((list, native)) = list {
        let mut job = program.job();
        job.inputs = program.samples(list, native)?;
        job.check().map_err(super::from_runner)?;
        let files = job.inputs.swap_remove(0);
        let is_native = files.iter().any(|file| file.data_type != Some(DataType::F32.0));
        return Ok((files.into_iter().map(|file| file.span).collect(), is_native));
    }
    print_note("This part is traced on inputs of zeros.");
    let zeros = |(index, tensor): (usize, &qnnscope_analysis::model::graph::Tensor)| {
        let elements = tensor.shape.and_then(|shape| shape.elements()).unwrap_or(0);
        let bytes = elements.saturating_mul(size_of::<f32>() as u64).min(u32::MAX.into());
        super::whole(&scratch.write(&format!("{index}.raw"), std::io::Read::take(std::io::repeat(0), bytes))?)
    };
    Ok((program.inputs.iter().enumerate().map(zeros).collect::<Result<_>>()?, false))
}
