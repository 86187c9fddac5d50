//! Weights that their encoding leaves with few levels.

use qnnscope_core::model::{Role, Samples};
use qnnscope_core::quant::dequantize;

use super::{Finding, Linked, Risk, Rule};
use crate::model::graph::{Encoding, Op, Tensor};
use crate::text::{counted, percent};

const FLATTENED_CHANNELS: Rule = Rule {
    id: "flattened-channels",
    risk: Risk::Accuracy,
    fix: "Quantize this weight per channel, or equalise the channels across layers first.",
};
const INFLATED_BLOCKS: Rule = Rule {
    id: "inflated-blocks",
    risk: Risk::Accuracy,
    fix: "Smooth or rotate this weight's outliers away before quantizing it, or give it 8 bits per channel.",
};

/// A channel whose largest weight is this many steps or fewer keeps about three bits.
const FLAT_STEPS: f32 = 4.0;
/// A few dead channels are common in trained models.
const TOLERATED_SHARE: f64 = 0.02;

pub(super) fn flattened_channels(linked: &Linked<'_>) -> Vec<Finding> {
    let finding = |(id, weight): (usize, &Tensor)| {
        let axis = linked.consumers[id]
            .iter()
            .map(|&op| &linked.graph.ops[op])
            .find(|op| op.inputs.get(1) == Some(&id))
            .and_then(|op| channel_axis(linked, op))?;
        let peaks = channel_peaks(weight, axis)?;
        let highest = peaks.iter().copied().fold(0.0, f32::max);
        let flat = peaks.iter().filter(|&&peak| peak <= FLAT_STEPS && 16.0 * peak.max(1.0) <= highest).count();
        (flat as f64 > TOLERATED_SHARE * peaks.len() as f64).then(|| {
            let reason = format!(
                "One scale serves its {}. The widest reaches {highest} steps, and {flat} stay within {FLAT_STEPS}.",
                counted(peaks.len(), "channel")
            );
            linked.at_tensor(&FLATTENED_CHANNELS, weight, reason)
        })
    };
    linked
        .graph
        .tensors
        .iter()
        .enumerate()
        .filter(|(_, tensor)| tensor.role == Role::Constant)
        .filter_map(finding)
        .collect()
}

/// The axis of an operator's weight that counts its output channels.
fn channel_axis(linked: &Linked<'_>, op: &Op) -> Option<usize> {
    let shape = linked.tensor(op.inputs[1]).shape.filter(|shape| shape.len() >= 2)?;
    match op.kind.as_str() {
        "Conv2d" | "Conv3d" | "DepthWiseConv2d" | "TransposeConv2d" | "MatMul" => Some(shape.len() - 1),
        "FullyConnected" | "Conv" => Some(0),
        "ConvTranspose" => Some(1),
        // It may take its weight either way round; the bias has one value a channel.
        "Gemm" => {
            let channels = op.inputs.get(2).and_then(|&bias| linked.tensor(bias).shape?.last().copied());
            shape.iter().position(|&dim| Some(dim) == channels).or(Some(0))
        }
        _ => None,
    }
}

/// Each channel's largest magnitude, in steps.
fn channel_peaks(weight: &Tensor, axis: usize) -> Option<Vec<f32>> {
    const CHUNK: usize = 16 << 10;
    let (offset, shape) = (weight.encoding.per_tensor()?.offset as f32, weight.shape?);
    let codes = Samples::new(weight.data.as_ref()?, weight.data_type?, None).ok()?;
    if codes.is_empty() || shape.elements() != Some(codes.len() as u64) {
        return None;
    }
    let run: usize = shape[axis + 1..].iter().map(|&dim| dim as usize).product();
    let mut peaks = vec![0f32; shape[axis] as usize];
    let mut channels = (0..peaks.len()).flat_map(|channel| std::iter::repeat_n(channel, run)).cycle();
    let mut buffer = vec![0.0; CHUNK.min(codes.len())];
    for start in (0..codes.len()).step_by(CHUNK) {
        let chunk = codes.slice(start, CHUNK);
        dequantize(chunk, &mut buffer[..chunk.len()]).ok()?;
        buffer[..chunk.len()]
            .iter()
            .zip(&mut channels)
            .for_each(|(code, channel)| peaks[channel] = peaks[channel].max((code + offset).abs()));
    }
    Some(peaks)
}

/// LPBQ gives a block a whole multiple of its channel's scale, at least 1 and at most 2^bits, so
/// one large block raises the scales of the small ones.
pub(super) fn inflated_blocks(linked: &Linked<'_>) -> Vec<Finding> {
    let finding = |weight: &Tensor| {
        let (inflated, blocks) = match &weight.encoding {
            Encoding::Lpbq { channels, multipliers, .. } => {
                let per_channel = multipliers.len().checked_div(channels.len()).filter(|&count| count > 1)?;
                (at_the_floor(multipliers, per_channel), multipliers.len())
            }
            Encoding::PerBlock { axis: Some(_), blocks_per_channel, blocks, bits } => {
                let doubled = |channel: &[qnnscope_core::model::Affine]| {
                    let floor = channel.iter().map(|block| block.scale).fold(0.0, f32::max) / (*bits as f32).exp2();
                    channel.iter().filter(|block| 2.0 * block.scale <= floor).count()
                };
                (blocks.chunks(*blocks_per_channel).map(doubled).sum(), blocks.len())
            }
            _ => return None,
        };
        (inflated > 0).then(|| {
            let share = percent(inflated as f64 / blocks as f64);
            let reason = format!("{inflated} of its {blocks} blocks ({share}) are so much smaller than their channel's largest that LPBQ raises their scale.");
            linked.at_tensor(&INFLATED_BLOCKS, weight, reason)
        })
    };
    linked.graph.tensors.iter().filter_map(finding).collect()
}

/// The blocks' own scales are gone by now, and a multiplier of 1 may be exact. It is not where a
/// channel has one large block and most of the others at 1.
fn at_the_floor(multipliers: &[u8], per_channel: usize) -> usize {
    const LARGE: u8 = 8;
    let floored = |channel: &[u8]| {
        let ones = channel.iter().filter(|&&multiplier| multiplier == 1).count();
        (channel.iter().any(|&multiplier| multiplier >= LARGE) && 3 * ones > 2 * (per_channel - 1)).then_some(ones)
    };
    multipliers.chunks(per_channel).filter_map(floored).sum()
}
