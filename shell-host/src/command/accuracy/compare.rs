use std::path::PathBuf;

use qnnscope_analysis::accuracy::{self, Options, Stated, Subject};
use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::{Input, model};
use qnnscope_analysis::model::Kind;
use qnnscope_analysis::model::results::{Results, Side};
use qnnscope_core::model::{Affine, DataType, Shape};

use super::flags::Scoring;
use super::outcome::{Form, Outcome};
use crate::command::graph_files::GraphFiles;
use crate::command::output::Output;
use crate::command::values::{parse_data_type, parse_scale, parse_shape};
use crate::disk::disk;
use crate::exit::Exit;
use crate::terminal::print_note;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  qnnscope compare reference/ output/ --graph model.dlc
  qnnscope compare logits.npy logits_native.raw --dtype u8 --scale 0.02 --offset -128 --threshold sqnr_db=30
  qnnscope compare reference/ etdump.etdp --graph model.pte --graph etrecord.bin")]
pub(crate) struct Compare {
    /// The right answers: a .raw or .npy file, a folder of them, or a tree of Result_<n> folders
    reference: PathBuf,
    /// The device's, in the same forms or as an ETDump. Leave it out for a folder of _cpu.raw and _qnn.raw
    /// pairs, or for a capture that holds scores
    device: Option<PathBuf>,
    #[command(flatten)]
    graph: GraphFiles,
    /// An ETDump's debug buffer [default: the one beside it]
    #[arg(long, value_name = "FILE")]
    debug_buffer: Option<PathBuf>,
    #[command(flatten)]
    files: RawFiles,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What the files hold, where no --graph says")]
struct RawFiles {
    /// The device's type, such as ufixed8, i16 or f16
    #[arg(long, value_parser = parse_data_type)]
    dtype: Option<DataType>,
    /// The device's scale
    #[arg(long, value_parser = parse_scale)]
    scale: Option<f32>,
    /// QNN's offset, which is minus the zero point
    #[arg(long, allow_negative_numbers = true, requires = "scale")]
    offset: Option<i32>,
    /// ONNX's and PyTorch's zero point
    #[arg(long, allow_negative_numbers = true, requires = "scale", conflicts_with = "offset")]
    zero_point: Option<i32>,
    /// The device's shape, such as 1,56,56,64
    #[arg(long, value_parser = parse_shape)]
    shape: Option<Shape>,
    /// The graph's name for the tensor, when comparing two files
    #[arg(long, value_name = "NAME", requires = "graph")]
    tensor: Option<String>,
    /// The type of a raw reference [default: f32]
    #[arg(long, value_name = "DTYPE", value_parser = parse_data_type)]
    reference_dtype: Option<DataType>,
}

impl Compare {
    pub(super) fn run(self) -> Result<Exit> {
        let RawFiles { dtype, scale, offset, zero_point, shape, tensor, reference_dtype } = self.files;
        let encoding =
            scale.map(|scale| Affine { scale, offset: offset.or(zero_point.map(i32::saturating_neg)).unwrap_or(0) });
        let stated = Stated { data_type: dtype, encoding, shape, tensor, reference_type: reference_dtype };
        let options = Options { stated, ..self.scoring.options(&self.output) };
        let subject = Subject::new(
            self.graph.paths.iter().map(|path| Ok(model::open(disk(), path)?.graphs)).collect::<Result<_>>()?,
        );
        let device = self.device.as_ref().unwrap_or(&self.reference);
        let capture = Some(device)
            .filter(|path| path.is_file())
            .and_then(|path| Input::open(disk(), path).ok())
            .filter(|input| input.kind == Kind::Capture);
        let scored = capture.as_ref().map(|capture| compare_scores(capture, &subject, &options)).transpose()?.flatten();
        // A capture without scores stands for the tensors that its run saved beside it.
        let tensors = if capture.is_some() { device.with_file_name(".") } else { device.clone() };
        let open = |path, side| Results::open(disk(), path, side, self.debug_buffer.as_deref());
        let comparison = match scored {
            Some(comparison) => comparison,
            None => {
                let (reference, results) =
                    rayon::join(|| open(&self.reference, Side::Reference), || open(&tensors, Side::Device));
                let one_side = || {
                    Error::file(device, "this is one side only")
                        .next("Name the reference, then the device's tensors; or run with --reference.")
                };
                let (reference, results) = match (reference, results) {
                    (Err(_), _) if self.device.is_none() && capture.is_some() => return Err(one_side()),
                    (reference, results) => (reference?, results?),
                };
                if self.device.is_none() && reference.first_file() == results.first_file() {
                    return Err(one_side());
                }
                if reference.is_native() && !results.is_native() {
                    print_note(
                        "The reference holds the device's own types, and the device floats. Are they the wrong way round?",
                    );
                }
                accuracy::compare(reference, results, &subject, &options)?
            }
        };
        let outcome = Outcome {
            title: device.display().to_string(),
            subject,
            comparison: Some(comparison),
            ..Outcome::default()
        };
        outcome.show(Form::Comparison, &self.scoring, &self.output, None)
    }
}

pub(super) fn compare_scores(
    capture: &Input,
    subject: &Subject,
    options: &Options,
) -> Result<Option<accuracy::Comparison>> {
    let (scores, is_cut) = qnnscope_analysis::load::capture::scores(capture)?;
    Ok(accuracy::compare_scores(&scores, is_cut, subject, options))
}
