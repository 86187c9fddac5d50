use std::path::PathBuf;

use qnnscope_analysis::error::Result;
use qnnscope_analysis::load::{Input, InputList};
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::text::counted;

use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;
use crate::onnx_runtime::{Feeding, Library, write_reference};

#[derive(clap::Args)]
#[command(after_help = "Example:
  qnnscope reference model.onnx --input-list inputs.txt --output-dir reference
  qnnscope compare reference output --graph model_net.json")]
pub(crate) struct ReferenceArgs {
    /// The float model; or a QDQ model, to get a quantized simulation
    #[arg(value_name = "MODEL.onnx")]
    model: PathBuf,
    #[command(flatten)]
    cpu_run: CpuRun,
    #[command(flatten)]
    output: Output,
}

/// The flags of both commands that run a model on the CPU.
#[derive(clap::Args)]
pub(super) struct CpuRun {
    /// A line of files for each inference, as qnn-net-run takes; in the ONNX model's own layout
    #[arg(long, alias = "input_list", value_name = "FILE")]
    pub(super) input_list: PathBuf,
    /// Where to write
    #[arg(long, alias = "output_dir", value_name = "DIR")]
    pub(super) output_dir: PathBuf,
    #[command(flatten)]
    pub(super) feeding: Feeding,
    #[command(flatten)]
    pub(super) library: Library,
}

impl ReferenceArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let CpuRun { input_list, output_dir, feeding, library } = &self.cpu_run;
        let (model, list) = (Input::open(disk(), &self.model)?, InputList::open(disk(), input_list)?);
        let reference = write_reference(|| library.locate(None), &model, feeding, &list, output_dir)?;
        let mut report = Report::new(serde_json::json!({"samples": reference.samples, "tensors": reference.layers}));
        let (tensors, samples) = (counted(reference.layers.len(), "tensor"), counted(reference.samples, "sample"));
        report.say(Tone::Headline, format!("Wrote {tensors} for each of {samples} to {}.", output_dir.display()));
        let mut table = Table::new("Tensors", ["tensor", "shape", "file"]).export_only(&["file"]);
        for layer in &reference.layers {
            table.row([layer.name.as_str(), &layer.shape.to_string(), &layer.file].map(Cell::from));
        }
        report.table(table.brief(0..8));
        report.say(Tone::Aside, format!("Next: qnnscope compare {} DEVICE_OUTPUT --graph MODEL", output_dir.display()));
        self.output.emit(&report)?;
        Ok(Exit::Done)
    }
}
