use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::report::{Real, Report, Tone};
use qnnscope_analysis::text::{counted, significant};
use qnnscope_core::compare::{Metric, Sums};
use qnnscope_core::model::Samples;
use qnnscope_core::quant::{self, Rounding};
use serde_json::json;

use super::files::{CHUNK, Files, settle_shape};
use super::flags::EncodingFlags;
use super::scheme::Scheme;
use crate::command::output::Output;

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

impl Quantize {
    pub(super) fn run(self) -> Result<()> {
        let mut source = self.files.open()?;
        let scheme = self.encoding.scheme(None, source.shape)?;
        if !source.data_type.is_float() && !scheme.is_cast() {
            return Err(Error::file(&source.path, format_args!("it holds {}, not floats", source.data_type))
                .next("If it is not quantized already, `qnnscope dequantize` without --scale makes floats of it."));
        }
        settle_shape(&mut source, scheme.shape)?;
        let codec = scheme.codec(match self.rounding {
            Rule::Onnx => Rounding::Onnx,
            Rule::Torch => Rounding::Torch,
            Rule::Executorch => Rounding::ExecuTorch,
        })?;

        let (mut values, mut codes, mut loss) =
            (vec![0.0; CHUNK], vec![0; CHUNK * scheme.storage.size()], Sums::default());
        let elements = self.files.stream(&source, scheme.data_type, |first, floats, write| {
            let (values, codes) = (&mut values[..floats.len()], &mut codes[..floats.len() * scheme.storage.size()]);
            quant::dequantize(floats, values).in_file(&source.path)?;
            codec.quantize(first, values, codes)?;
            codec.dequantize(first, codes, values)?;
            loss.add(floats, Samples::from_f32(values)).in_file(&source.path)?;
            write(codes)
        })?;
        self.output.emit(&self.report(&scheme, elements, &loss))
    }

    fn report(&self, scheme: &Scheme, elements: u64, loss: &Sums) -> Report<'static> {
        let (to, sqnr) = (self.files.to.display().to_string(), loss.metric(Metric::SqnrDb));
        let mut report = Report::new(json!({
            "output": to, "elements": elements, "dtype": scheme.data_type.to_string(),
            "sqnr_db": Real(sqnr), "max_abs": Real(loss.error_max), "non_finite": loss.non_finite,
        }));
        report.say(Tone::Headline, format!("Wrote {} to {to} as {scheme}.", counted(elements as usize, "value")));
        if loss.error_max > 0.0 {
            let largest = significant(loss.error_max, 3);
            report.say(Tone::Detail, format!("That keeps an SQNR of {sqnr:.1} dB; the largest error is {largest}."));
        }
        warnings(scheme, loss).for_each(|warning| report.say(Tone::Warning, warning));
        report
    }
}

fn warnings(scheme: &Scheme, loss: &Sums) -> impl Iterator<Item = String> {
    let range = |low: f64, high: f64| format!("[{}, {}]", significant(low, 4), significant(high, 4));
    let encoding = scheme.encoding.per_tensor();
    let clipping = encoding.zip(scheme.code_range()).and_then(|(encoding, (lowest, highest))| {
        let real = |code: i64| (code + i64::from(encoding.offset)) as f64 * f64::from(encoding.scale);
        (loss.reference_min < real(lowest - 1) || loss.reference_max > real(highest + 1)).then(|| {
            let (holds, spans) = (range(real(lowest), real(highest)), range(loss.reference_min, loss.reference_max));
            let hint = if real(lowest) > 0.0 { " QNN's offset is minus the zero point: check its sign." } else { "" };
            format!("Values were clipped: the encoding holds {holds}, and the input spans {spans}.{hint}")
        })
    });
    let some = |count: u64, what: &str| (count > 0).then(|| format!("{what}: {}.", counted(count as usize, "value")));
    let non_finite = match scheme.data_type.is_float() {
        true => "NaN or infinite in the input",
        false => "NaN in the input became the lowest code, and infinities saturated",
    };
    let overflowed = loss.non_finite - loss.non_finite_reference;
    [
        clipping,
        some(loss.non_finite_reference, non_finite),
        some(overflowed, &format!("Too large for {}, and now infinite", scheme.data_type)),
        (scheme.is_cast() && !scheme.data_type.is_float() && loss.error_max > 0.0)
            .then(|| "No --scale was given, so the values were only rounded to integers.".to_owned()),
    ]
    .into_iter()
    .flatten()
}
