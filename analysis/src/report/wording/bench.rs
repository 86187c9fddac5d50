//! A benchmark's findings in words.

use super::Words;
use crate::finding::Place;
use crate::finding::bench::Evidence;
use crate::text::percent;

pub(super) fn words(evidence: &Evidence, _place: &Place) -> Words {
    let (summary, advice) = match *evidence {
        Evidence::DriftAcrossRounds { change } if change > 0.0 => (
            format!("Later rounds are {} slower, as on a chip that heats up.", percent(change)),
            "Raise cool_down_seconds.",
        ),
        Evidence::DriftAcrossRounds { change } => (
            format!("Later rounds are {} faster.", percent(-change)),
            "Let the device settle and cool, then use --fresh.",
        ),
        Evidence::DriftWithinBursts { change } if change > 0.0 => (
            format!("Each burst slows down by {}.", percent(change)),
            "Lower burst_seconds, or use a lower perf_profile.",
        ),
        Evidence::DriftWithinBursts { change } => {
            (format!("Each burst speeds up by {}.", percent(-change)), "Raise warmup.")
        }
        Evidence::Outliers { share, ratio } => (
            format!("{} of the runs are outliers, over {ratio}× the median.", percent(share)),
            "Close other apps, and set rpc_control_latency = 100.",
        ),
        Evidence::Regimes { fast_us, slow_us } => (
            format!("Runs fall into two groups, {} apart, as when clocks change.", percent(slow_us / fast_us - 1.0)),
            "Use perf_profile = \"burst\" on a cool device.",
        ),
    };
    Words { summary, advice: advice.into(), ..Words::default() }
}
