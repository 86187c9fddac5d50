//! Reads the tensors: once for the sums, and again only where the verdict needs evidence.

use qnnscope_core::compare::{Details, Sums};
use qnnscope_core::evidence::{Channel, Evidence, Floor, Grid, Histogram, Outliers};
use qnnscope_core::model::Samples;
use qnnscope_core::quant::dequantize;
use rayon::prelude::*;

use super::layout::Probe;
use super::pairing::Sample;
use super::verdict::{Wanted, wanted_evidence};
use super::{Options, Pair, Record};
use crate::error::{InFile, Result};
use crate::model::samples::Walk;
use crate::workspace::Watcher;

/// The pieces that a thread takes at a time.
const PIECES_PER_TASK: usize = 64;
/// Up to this many values in all, gathering every tensor's evidence takes no noticeable time.
const SMALL_RUN: u64 = 4 << 20;
const MOST_CHANNELS: usize = 1 << 16;

pub(super) fn sum(walk: &Walk<'_>, pieces: impl IntoIterator<Item = usize>) -> Result<Sums> {
    let mut sums = Sums::default();
    walk.visit(pieces, |_, reference, device| sums.add(reference, device).expect("a walk's runs are equally long"))?;
    Ok(sums)
}

fn open<'a>(pair: &Pair, sample: &'a Sample) -> Result<Walk<'a>> {
    Walk::new(&sample.reference, &sample.device, &pair.order)
}

pub(super) fn sums(pairs: Vec<Pair>, probes: Vec<Probe>, watcher: &Watcher) -> Result<Vec<Record>> {
    let bar = watcher.start(
        "Comparing",
        pairs.iter().flat_map(|pair| &pair.samples).map(|sample| sample.reference.byte_len()).sum(),
    );
    let of_sample = |pair: &Pair, sample: &Sample, probed: Option<usize>| -> Result<Vec<Sums>> {
        let walk = open(pair, sample)?;
        let (pieces, bytes) = (walk.pieces(), sample.reference.byte_len());
        let task = |start: usize| {
            let part = start..pieces.min(start + PIECES_PER_TASK);
            bar.advance(bytes / pieces as u64 * part.len() as u64);
            sum(&walk, part.filter(|&piece| Some(piece) != probed))
        };
        (0..pieces).into_par_iter().step_by(PIECES_PER_TASK).map(task).collect()
    };
    let of_pair = |(pair, probe): (Pair, Probe)| {
        let parts = pair
            .samples
            .par_iter()
            .enumerate()
            .map(|(i, sample)| of_sample(&pair, sample, probe.piece.filter(|_| i == 0)));
        // Merged in order, so that the figures do not depend on the number of threads.
        let mut sums = probe.sums;
        parts.collect::<Result<Vec<_>>>()?.iter().flatten().for_each(|part| sums.merge(part));
        let samples = pair.samples.len();
        Ok(Record::new(pair, samples, sums))
    };
    pairs.into_par_iter().zip(probes).map(of_pair).collect()
}

pub(super) fn evidence(records: &mut [Record], options: &Options) -> Result<()> {
    records.par_iter_mut().filter(|record| record.pair.encoding.is_none() && record.link.op.is_none()).try_for_each(
        |record| {
            record.grid = grid_of_values(record)?;
            Ok(())
        },
    )?;
    let everywhere = options.histograms
        || options.details
        || records.iter().map(|record| record.sums.count).sum::<u64>() <= SMALL_RUN;
    let wanted = wanted_evidence(records);
    let bar = options.watcher.start("Gathering evidence", records.len() as u64);
    records.par_iter_mut().zip(wanted).try_for_each(|(record, wanted)| {
        if !everywhere && wanted == Wanted::Glimpse {
            record.glimpse = Some(glimpse(record)?);
        } else if everywhere || wanted > Wanted::Glimpse {
            let histogram = Some(histogram_of(record)).filter(|_| options.histograms);
            record.evidence = Some(Box::new(gather(record, histogram, &mut [], 1)?));
        }
        if wanted == Wanted::Channels {
            record.outliers = outliers(record)?;
        }
        if options.details {
            record.details = Some(Box::new(details(record, Details::after(&record.sums, options.tolerance))?));
        }
        bar.advance(1);
        Ok(())
    })
}

fn visit_sample(
    pair: &Pair,
    sample: &Sample,
    mut add: impl FnMut(u64, Samples<'_>, Samples<'_>) -> qnnscope_core::Result<()>,
) -> Result<()> {
    let (walk, mut added) = (open(pair, sample)?, Ok(()));
    walk.visit(0..walk.pieces(), |first, reference, device| {
        added = added.and_then(|()| add(first, reference, device))
    })?;
    added.in_file(&sample.device.path)
}

fn gather(record: &Record, histogram: Option<Histogram>, channels: &mut [Channel], run: usize) -> Result<Evidence> {
    let mut evidence = Evidence::new(record.grid, histogram);
    for sample in record.pair.samples.iter().filter(|_| record.grid.is_some() || histogram.is_some()) {
        visit_sample(&record.pair, sample, |first, reference, device| {
            evidence.add(reference, device, channels, run, first as usize)
        })?;
    }
    Ok(evidence)
}

fn glimpse(record: &Record) -> Result<Floor> {
    let sample = &record.pair.samples[0];
    let (walk, mut evidence, mut added) = (open(&record.pair, sample)?, Evidence::new(record.grid, None), Ok(()));
    walk.visit(walk.sample(3), |_, reference, device| {
        added = added.and_then(|()| evidence.add(reference, device, &mut [], 1, 0))
    })?;
    added.in_file(&sample.device.path).map(|()| evidence.floor)
}

fn details(record: &Record, mut details: Details) -> Result<Details> {
    for sample in &record.pair.samples {
        visit_sample(&record.pair, sample, |first, reference, device| details.add(first, reference, device))?;
        details.end_sample();
    }
    Ok(details)
}

/// Spans the reference, and the grid too unless that would squeeze the values into a few bins.
fn histogram_of(record: &Record) -> Histogram {
    let (low, high) = record.reach();
    let margin = if high > low { high - low } else { 1.0 };
    let (grid_low, grid_high) = record.grid.map_or((low, high), |grid| (grid.low.into(), grid.high.into()));
    let pad = 0.02 * margin;
    Histogram::new(
        (grid_low.clamp(low - margin, low) - pad) as f32,
        (grid_high.clamp(high, high + margin) + pad) as f32,
    )
}

/// A model's channels are on axis 1 or last. Outliers show on the right one.
fn outliers(record: &Record) -> Result<Option<Outliers>> {
    let Some(shape) = record.shape().filter(|shape| shape.len() >= 2) else { return Ok(None) };
    let split =
        |axis: usize| (shape[axis] as usize, shape[axis + 1..].iter().map(|&dim| dim as usize).product::<usize>());
    let splits = std::collections::BTreeSet::from([split(1), split(shape.len() - 1)]);
    let mut found = Vec::new();
    for (count, run) in splits.into_iter().filter(|(count, _)| (3..=MOST_CHANNELS).contains(count)) {
        let mut channels = vec![Channel::default(); count];
        gather(record, None, &mut channels, run)?;
        found.extend(Outliers::find(&channels));
    }
    Ok(found.into_iter().max_by(|a, b| a.noise_of_the_rest.total_cmp(&b.noise_of_the_rest)))
}

/// Dequantized values still lie on their grid, which gives its step. Its ends show only where values
/// reach them, so it is otherwise placed where it clips least.
fn grid_of_values(record: &Record) -> Result<Option<Grid>> {
    const ENOUGH_VALUES: usize = 4096;
    let sample = &record.pair.samples[0];
    if !sample.device.data_type.is_float() || record.sums.error_squared == 0.0 {
        return Ok(None);
    }
    let (walk, mut values) = (open(&record.pair, sample)?, vec![0.0f32]);
    walk.visit(walk.sample(1), |_, _, device| {
        let mut more = vec![0.0; device.len().min(ENOUGH_VALUES.saturating_sub(values.len()))];
        values.extend(dequantize(device.slice(0, more.len()), &mut more).map(|()| more).into_iter().flatten());
    })?;
    let count = values.len();
    values.sort_unstable_by(f32::total_cmp);
    values.dedup();
    let gap = values.windows(2).map(|pair| pair[1] - pair[0]).fold(f32::INFINITY, f32::min);
    let (least, most) = (values[0], values[values.len() - 1]);
    let codes = ((most - least) / gap).round();
    let step = (most - least) / codes;
    let on_grid = |value: &f32| (value / step - (value / step).round()).abs() < 0.01;
    // Only an 8-bit grid is dense enough to be read from a few thousand values.
    if !(count >= 64 && (2.0..=255.0).contains(&codes) && values.iter().all(on_grid)) {
        return Ok(None);
    }
    let (wanted_low, wanted_high) = record.reach();
    let spare = (255.0 - codes) * step;
    let share_below = ((f64::from(least) - wanted_low).max(0.0)
        / ((f64::from(least) - wanted_low).max(0.0) + (wanted_high - f64::from(most)).max(0.0)))
    .max(0.0);
    let low = least - (spare * share_below as f32 / step).round() * step;
    Ok(Some(Grid { low, high: low + 255.0 * step, step }))
}
