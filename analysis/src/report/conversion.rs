//! The answers to `quantize` and `dequantize`.

use std::path::PathBuf;

use qnnscope_core::compare::{Metric, Sums};
use serde_json::json;

use super::{Real, Report, Reportable, Tone};
use crate::convert::{Converted, Direction, Scheme};
use crate::text::{counted, significant};

pub(crate) struct ConversionAnswer {
    pub converted: Converted,
    pub to: PathBuf,
}

impl Reportable for ConversionAnswer {
    fn report(&self) -> Report<'_> {
        let to = self.to.display().to_string();
        match self.converted.direction {
            Direction::Quantize(_) => quantized(&self.converted, &to),
            Direction::Dequantize => dequantized(&self.converted, &to),
        }
    }
}

fn dequantized(Converted { scheme, elements, .. }: &Converted, to: &str) -> Report<'static> {
    let mut report = Report::new(json!({"output": to, "elements": elements, "dtype": "f32"}));
    report.say(Tone::Headline, format!("Wrote {} to {to} as f32, from {}.", values(*elements), described(scheme)));
    if scheme.is_cast() && !scheme.data_type.is_float() {
        report.say(Tone::Aside, "No --scale was given, so each integer stands for itself.");
    }
    report
}

fn quantized(Converted { scheme, elements, loss, .. }: &Converted, to: &str) -> Report<'static> {
    let sqnr = loss.metric(Metric::SqnrDb);
    let mut report = Report::new(json!({
        "output": to,
        "elements": elements,
        "dtype": scheme.data_type.to_string(),
        "sqnr_db": Real(sqnr),
        "max_abs": Real(loss.error_max),
        "non_finite": loss.non_finite,
    }));
    report.say(Tone::Headline, format!("Wrote {} to {to} as {}.", values(*elements), described(scheme)));
    if loss.error_max > 0.0 {
        let largest = significant(loss.error_max, 3);
        report.say(Tone::Detail, format!("That keeps an SQNR of {sqnr:.1} dB; the largest error is {largest}."));
    }
    if let Some(warning) = clipping(scheme, loss) {
        report.say(Tone::Warning, warning);
    }
    if loss.non_finite_reference > 0 {
        let what = if scheme.data_type.is_float() {
            "NaN or infinite in the input"
        } else {
            "NaN in the input became the lowest code, and infinities saturated"
        };
        report.say(Tone::Warning, format!("{what}: {}.", values(loss.non_finite_reference)));
    }
    let overflowed = loss.non_finite - loss.non_finite_reference;
    if overflowed > 0 {
        report.say(
            Tone::Warning,
            format!("Too large for {}, and now infinite: {}.", scheme.data_type, values(overflowed)),
        );
    }
    if scheme.is_cast() && !scheme.data_type.is_float() && loss.error_max > 0.0 {
        report.say(Tone::Warning, "No --scale was given, so the values were only rounded to integers.");
    }
    report
}

/// Where the input goes more than a step beyond the encoding's range.
fn clipping(scheme: &Scheme, loss: &Sums) -> Option<String> {
    let encoding = scheme.encoding.per_tensor()?;
    let (lowest, highest) = scheme.code_range()?;
    let real = |code: i64| (code + i64::from(encoding.offset)) as f64 * f64::from(encoding.scale);
    let is_clipped = loss.reference_min < real(lowest - 1) || loss.reference_max > real(highest + 1);
    if !is_clipped {
        return None;
    }
    let holds = range(real(lowest), real(highest));
    let spans = range(loss.reference_min, loss.reference_max);
    let hint = if real(lowest) > 0.0 { " QNN's offset is minus the zero point: check its sign." } else { "" };
    Some(format!("Values were clipped: the encoding holds {holds}, and the input spans {spans}.{hint}"))
}

fn described(scheme: &Scheme) -> String {
    if scheme.is_cast() { scheme.data_type.to_string() } else { format!("{} ({})", scheme.data_type, scheme.encoding) }
}

fn values(count: u64) -> String {
    counted(count as usize, "value")
}

fn range(low: f64, high: f64) -> String {
    format!("[{}, {}]", significant(low, 4), significant(high, 4))
}
