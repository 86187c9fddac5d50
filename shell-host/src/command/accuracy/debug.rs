use std::path::PathBuf;

use qnnscope_analysis::accuracy::{self, Subject};
use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::{self, Input, InputList, model};
use qnnscope_analysis::model::graph::Graph;
use qnnscope_analysis::model::results::{Results, Side, Sides};
use qnnscope_analysis::model::{Kind, Model, Work};
use qnnscope_analysis::report::accuracy::{Examined, Note};
use qnnscope_analysis::speed;
use qnnscope_analysis::text::{counted, listed};
use qnnscope_core::model::Soc;

use super::reference::CpuRun;
use super::report::Reporting;
use super::tapping::Tapping;
use crate::device::{self, DeviceArgs};
use crate::disk::{ResultTree, Scratch, disk, write_whole};
use crate::exit::Exit;
use crate::onnx_runtime::{Reference, dlcs_of, write_reference};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  qnnscope debug float.onnx quantized.onnx --input-list inputs.txt --output-dir run -o fix.overrides.json
  qnnscope debug float.onnx model.dlc --input-list inputs.txt --output-dir run --device SM8650")]
pub(crate) struct Debug {
    /// The float model
    #[arg(value_name = "FLOAT.onnx")]
    float: PathBuf,
    /// The quantized model: a DLC, or an ONNX model in QDQ form
    quantized: PathBuf,
    #[command(flatten)]
    cpu_run: CpuRun,
    /// The chip to compile for [default: the device's; SM8650 on the emulator]
    #[arg(long, value_parser = device::soc)]
    soc: Option<&'static Soc>,
    /// Tap the layers in batches of at most this size for one inference
    #[arg(long, value_name = "MIB", default_value_t = 256.0)]
    tap_budget: f64,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    reporting: Reporting,
}

impl Debug {
    pub(super) fn run(self) -> Result<Exit> {
        let CpuRun { input_list, output_dir: folder, feeding, library } = &self.cpu_run;
        let (float, quantized, list) = (
            Input::open(disk(), &self.float)?,
            Input::open(disk(), &self.quantized)?,
            InputList::open(disk(), input_list)?,
        );
        let quantized_model = model::read(&quantized)?;
        if quantized_model.dlcs().next().is_none()
            && (quantized.kind != Kind::Onnx || !quantized_model.contexts.is_empty())
        {
            return Err(Error::file(
                &quantized.path,
                format_args!("this is {}, in which no layer can be tapped", quantized.kind.description()),
            )
            .next("Name the DLC or the QDQ ONNX model that it was compiled from."));
        }
        let (device, qnn_folder) = (self.device.open()?, self.device.access.libraries.folder()?);
        let locate = || library.locate(Some(&qnn_folder));
        let tree = ResultTree::begin(&folder.join("device"))?;
        let reference = write_reference(locate, &float, feeding, &list, &folder.join("reference"))?;

        let scratch = Scratch::inside(folder)?;
        let mut models = vec![quantized_model];
        if quantized.kind == Kind::Onnx {
            let made = dlcs_of(&locate()?, &qnn_folder, &quantized.path, &reference.dimensions, scratch.path())?;
            models.extend(
                made.iter()
                    .filter(|file| matches!(file.kind, Kind::Dlc | Kind::OperatorTrace))
                    .map(model::read)
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        let mut files: Vec<Vec<Graph>> = models.iter().map(|model| model.graphs.clone()).collect();
        files.push(with_shapes(model::read(&float)?.graphs, &reference));
        let subject = Subject::new(files);

        let budget = (self.tap_budget * f64::from(1 << 20)) as u64;
        let mut tapping = Tapping::new(&device, self.soc, budget, &reference, &subject.graphs, &tree, scratch.path());
        let mut recordings = Vec::new();
        for (number, dlc) in models.iter().flat_map(Model::dlcs).enumerate() {
            let path = folder.join(format!("partition_{number}.dlc"));
            write_whole(&path, |out| out.write_all(dlc))?;
            if let Some(capture) = tapping.run_partition(&path)? {
                write_whole(&path.with_extension("qsc"), |out| out.write_all(&capture.bytes))?;
                recordings.push(load::profile::read(&capture)?);
            }
        }
        let notes = [left_on_the_cpu(&models), tapping.notes()].concat();
        if recordings.is_empty() {
            return Err(
                Error::file(&quantized.path, notes.join(" ")).next("Check that it was made from this float model.")
            );
        }
        tree.commit(&serde_json::json!({"model": self.quantized}))?;
        let profile = Some(speed::analyse(&recordings, &subject.graphs, self.reporting.warmup)?);
        let open = |name, side| Results::open(disk(), &folder.join(name), side, None);
        let sides = Sides { reference: open("reference", Side::Reference)?, device: open("device", Side::Device)? };
        let scoring = self.reporting.question(folder).scoring;
        let comparison = Some(accuracy::compare(sides, &subject, &scoring.options(disk()))?);
        let title = self.quantized.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let notes = notes.into_iter().map(Note::Text).collect();
        let examined = Examined { title, subject, profile, comparison, notes, ..Examined::default() };
        self.reporting.show(folder, &scoring.answer(examined))
    }
}

/// An ONNX file seldom states its inner shapes, and they tell which tensors the converter permuted.
fn with_shapes(mut graphs: Vec<Graph>, reference: &Reference) -> Vec<Graph> {
    for graph in &mut graphs {
        for layer in &reference.layers {
            if let Some(id) = graph.tensor_id(&layer.name) {
                graph.tensors[id].shape = Some(layer.shape);
            }
        }
    }
    graphs
}

fn left_on_the_cpu(models: &[Model]) -> Vec<String> {
    let steps = models.iter().flat_map(|model| &model.methods).flat_map(|method| &method.steps);
    let on_cpu = steps.filter_map(|step| {
        if let Work::Cpu { name, op_type, .. } = &step.work { Some(format!("{name} ({op_type})")) } else { None }
    });
    let on_cpu: Vec<String> = on_cpu.collect();
    let note = || {
        format!(
            "Left on the CPU, and so not scored: {}, {}. Each partition was fed the float model's values.",
            counted(on_cpu.len(), "operator"),
            listed(&on_cpu, 20)
        )
    };
    (!on_cpu.is_empty()).then(note).into_iter().collect()
}
