use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::report::{Report, Tone};
use qnnscope_analysis::text::counted;
use qnnscope_core::model::{DataType, Samples};
use qnnscope_core::quant::Rounding;
use serde_json::json;

use super::files::{CHUNK, Files, settle_shape};
use super::flags::EncodingFlags;
use crate::command::output::Output;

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

impl Dequantize {
    pub(super) fn run(self) -> Result<()> {
        let mut source = self.files.open()?;
        let own_type = source.has_header.then_some(source.data_type);
        let scheme = self.encoding.scheme(own_type, source.shape)?;
        // NumPy has no bf16, so it is saved as 16-bit integers.
        let is_saved_bf16 =
            scheme.data_type == DataType::BF16 && matches!(own_type, Some(DataType::U16 | DataType::I16));
        if let Some(own) = own_type.filter(|own| own.storage() != Some(scheme.storage) && !is_saved_bf16) {
            return Err(Error::file(&source.path, format_args!("it holds {own}, not {}", scheme.data_type))
                .next("Check --dtype or --tensor, and that the file is not dequantized already."));
        }
        source.data_type = scheme.data_type;
        settle_shape(&mut source, scheme.shape)?;

        let (codec, mut values) = (scheme.codec(Rounding::default())?, vec![0.0; CHUNK]);
        let elements = self.files.stream(&source, DataType::F32, |first, codes, write| {
            let values = &mut values[..codes.len()];
            codec.dequantize(first, codes.bytes(), values)?;
            write(Samples::from_f32(values).bytes())
        })?;

        let to = self.files.to.display().to_string();
        let mut report = Report::new(json!({"output": to, "elements": elements, "dtype": "f32"}));
        report.say(
            Tone::Headline,
            format!("Wrote {} to {to} as f32, from {scheme}.", counted(elements as usize, "value")),
        );
        if scheme.is_cast() && !scheme.data_type.is_float() {
            report.say(Tone::Aside, "No --scale was given, so each integer stands for itself.");
        }
        self.output.emit(&report)
    }
}
