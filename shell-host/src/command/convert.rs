//! Quantizing files, both ways.

use std::path::PathBuf;

use qnnscope_analysis::Result;
use qnnscope_analysis::internal::convert::{Direction, Stated};
use qnnscope_analysis::internal::question::Convert;
use qnnscope_core::model::{DataType, Shape};
use qnnscope_core::quant::Rounding;

use super::graph_files::GraphFiles;
use super::output::Output;
use super::values::{parse_data_type, parse_scale, parse_shape};
use crate::disk::{WholeFile, disk};
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Quantize(Quantize),
    Dequantize(Dequantize),
}

/// Turn a file of floats into quantized codes, f16 or bf16
#[derive(clap::Args)]
#[command(after_help = "A .raw input holds f32. Examples:
  qnnscope quantize image.npy --to image.raw --dtype ufixed8 --scale 0.0187 --zero-point 114
  qnnscope quantize image.npy --to image.raw --graph model.bin --tensor image
  qnnscope quantize weight.npy --to weight.raw --dtype i8 --scale 0.01,0.02,0.04 --axis 0")]
pub(crate) struct Quantize {
    #[command(flatten)]
    files: Files,
    /// Whose arithmetic to match bit for bit; they differ only at or beside a tie
    #[arg(long, value_enum, default_value = "onnx", ignore_case = true)]
    rounding: Rule,
    #[command(flatten)]
    encoding: EncodingFlags,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rule {
    /// round(x / scale) + zero_point
    Onnx,
    /// round(x * (1 / scale)) + zero_point
    Torch,
    /// round(x / scale + zero_point), as for constants
    Executorch,
}

/// Turn a file of quantized codes, f16 or bf16 into f32
#[derive(clap::Args)]
#[command(after_help = "Examples:
  qnnscope dequantize logits.raw --to logits.npy --dtype ufixed8 --scale 0.05 --offset -128
  qnnscope dequantize logits.raw --to logits.npy --graph model.bin --tensor logits")]
pub(crate) struct Dequantize {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    encoding: EncodingFlags,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Files {
    /// A .npy file, or bare little-endian elements as in a .raw file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where to write: a NumPy array if it ends in .npy, and otherwise bare elements
    #[arg(long, value_name = "OUT")]
    to: PathBuf,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Encoding")]
struct EncodingFlags {
    /// The type of the codes: ufixed8, sfixed16, u8, i4, f16, bf16 and so on
    #[arg(long, value_name = "TYPE", value_parser = parse_data_type)]
    dtype: Option<DataType>,
    /// The step between codes; with --axis, a list with one for each channel
    #[arg(long, value_delimiter = ',', value_parser = parse_scale, allow_hyphen_values = true)]
    scale: Vec<f32>,
    /// QNN's offset, which is minus the zero point; one, or one for each channel [default: 0]
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, requires = "scale")]
    offset: Vec<i32>,
    /// The zero point of ONNX and PyTorch, in place of --offset
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, requires = "scale", conflicts_with = "offset")]
    zero_point: Vec<i32>,
    /// The dimension that holds the channels; -1 is the last
    #[arg(long, allow_negative_numbers = true)]
    axis: Option<isize>,
    /// The dimensions of a .raw file, such as 1,3,224,224
    #[arg(long, value_parser = parse_shape)]
    shape: Option<Shape>,
    #[command(flatten)]
    graph: GraphFiles,
    /// Take the type, shape and encoding from this tensor of --graph; other flags override it
    #[arg(long, value_name = "NAME", requires = "graph")]
    tensor: Option<String>,
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Quantize(Quantize { files, rounding, encoding, output }) => {
                let rounding = match rounding {
                    Rule::Onnx => Rounding::Onnx,
                    Rule::Torch => Rounding::Torch,
                    Rule::Executorch => Rounding::ExecuTorch,
                };
                convert(files, encoding, Direction::Quantize(rounding), &output)
            }
            Self::Dequantize(Dequantize { files, encoding, output }) => {
                convert(files, encoding, Direction::Dequantize, &output)
            }
        }
    }
}

fn convert(files: Files, flags: EncodingFlags, direction: Direction, output: &Output) -> Result<Exit> {
    let mut offsets = flags.offset;
    offsets.extend(flags.zero_point.iter().map(|zero_point| zero_point.saturating_neg()));
    let stated = Stated {
        data_type: flags.dtype,
        scales: flags.scale,
        offsets,
        axis: flags.axis,
        shape: flags.shape,
        tensor: flags.tensor,
    };
    let question = Convert { input: files.input, to: files.to, graphs: flags.graph.paths, stated, direction };
    let (answer, file) = question.answer(disk(), || WholeFile::create(&question.to))?;
    file.commit()?;
    output.show(&answer)
}
