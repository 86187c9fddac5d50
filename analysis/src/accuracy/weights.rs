//! Scores each layer's weights: the float model's, on the grid that the quantized graph gives them.

use qnnscope_core::model::{Affine, DataType, Role, Samples};
use qnnscope_core::quant::dequantize;
use rayon::prelude::*;

use super::overrides::Fix;
use super::record::decibels;
use super::{Record, Subject};
use crate::model::graph::{Encoding, Op, Tensor};

#[derive(Debug)]
pub(super) struct Weights {
    pub(super) name: String,
    /// The compared tensor that they compute.
    pub(super) record: usize,
    pub(super) bits: u32,
    pub(super) now_db: f64,
    /// With 8 bits and a scale for each channel.
    pub(super) cured_db: f64,
    pub(super) fix: Fix,
}

/// Empty without the float model, or without the quantized graph's scales.
pub(super) fn score(records: &[Record], subject: &Subject) -> Vec<Weights> {
    let Some(float_model) = &subject.float_model else { return Vec::new() };
    let (by_name, readers) = (float_model.tensor_index(), float_model.consumers());
    let score_layer = |(id, record): (usize, &Record)| {
        let (graph, op) = record.link.op?;
        let graph = &subject.graphs[graph];
        let quantized = graph.ops[op]
            .inputs
            .iter()
            .map(|&input| &graph.tensors[input])
            .find(|tensor| tensor.role == Role::Constant && tensor.shape.is_some_and(|shape| shape.len() >= 2))?;
        let source = std::iter::once(&quantized.name).chain(&quantized.aliases).find_map(|name| by_name.find(name))?;
        let axis = output_axis(&float_model.ops[*readers[source].first()?], &float_model.tensors[source], record)?;
        score_tensor(&float_model.tensors[source], quantized, axis, id)
    };
    records.par_iter().enumerate().filter_map(score_layer).collect()
}

/// The axis of the output channels, in the float model's order.
fn output_axis(op: &Op, weights: &Tensor, output: &Record) -> Option<usize> {
    let shape = weights.shape?;
    Some(match op.kind.as_str() {
        "Conv" => 0,
        "ConvTranspose" => 1,
        "MatMul" => shape.len().checked_sub(1)?,
        // Exporters set transB, so axis 0 wins where the shape fits both.
        "Gemm" => usize::from(output.shape().is_some_and(|output| output.last() != shape.first())),
        _ => return None,
    })
}

/// One output channel's sums.
#[derive(Clone, Copy, Default)]
struct Channel {
    reach: f32,
    signal: f64,
    noise: f64,
    cured_noise: f64,
}

fn score_tensor(float: &Tensor, quantized: &Tensor, axis: usize, record: usize) -> Option<Weights> {
    let shape = float.shape?;
    let values =
        Samples::new(float.data.as_ref()?, float.data_type.filter(|data_type| data_type.is_float())?, None).ok()?;
    let (count, run) =
        (*shape.get(axis)? as usize, shape[axis + 1..].iter().map(|&dim| dim as usize).product::<usize>());
    let (encodings, bits) = match &quantized.encoding {
        Encoding::PerTensor { affine, bits } => (std::slice::from_ref(affine), *bits),
        Encoding::PerChannel { channels, bits, .. } if channels.len() == count => (channels.as_slice(), *bits),
        _ => return None,
    };
    if shape.elements()? != values.len() as u64 || values.is_empty() || !(2..=16).contains(&bits) {
        return None;
    }
    let lowest = if quantized.data_type.and_then(DataType::code_range)?.0 < 0 { -(1 << (bits - 1)) } else { 0 };
    let codes = (lowest as f32, (lowest + (1 << bits) - 1) as f32);
    let mut channels = vec![Channel::default(); count];
    for_each_value(values, run, count, |c, value| channels[c].reach = channels[c].reach.max(value.abs()));
    for_each_value(values, run, count, |c, value| {
        let channel = &mut channels[c];
        channel.signal += f64::from(value).powi(2);
        channel.noise += loss(value, encodings[c % encodings.len()], codes);
        channel.cured_noise += loss(value, Affine { scale: channel.reach / 127.0, offset: 0 }, (-127.0, 127.0));
    });
    let sqnr = |noise: fn(&Channel) -> f64| {
        decibels(channels.iter().map(noise).sum::<f64>() / channels.iter().map(|channel| channel.signal).sum::<f64>())
    };
    let fix = Fix::Weights {
        name: float.name.clone(),
        axis,
        reaches: channels.iter().map(|channel| channel.reach).collect(),
    };
    Some(Weights {
        name: float.name.clone(),
        record,
        bits,
        now_db: sqnr(|channel| channel.noise),
        cured_db: sqnr(|channel| channel.cured_noise),
        fix,
    })
}

/// Calls `visit` with each value's channel and the value.
fn for_each_value(values: Samples<'_>, run: usize, channels: usize, mut visit: impl FnMut(usize, f32)) {
    let mut buffer = [0.0; 4096];
    for start in (0..values.len()).step_by(buffer.len()) {
        let part = values.slice(start, buffer.len());
        if dequantize(part, &mut buffer[..part.len()]).is_ok() {
            (start..).zip(&buffer[..part.len()]).for_each(|(i, &value)| visit(i / run % channels, value));
        }
    }
}

fn loss(value: f32, encoding: Affine, (lowest, highest): (f32, f32)) -> f64 {
    if value == 0.0 {
        return 0.0;
    }
    let offset = encoding.offset as f32;
    let code = ((value / encoding.scale).round_ties_even() - offset).clamp(lowest, highest);
    f64::from(value - (code + offset) * encoding.scale).powi(2)
}
