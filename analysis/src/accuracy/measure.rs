//! Reads all the tensors in parallel: once for the sums, and again where evidence is wanted.

use qnnscope_core::compare::{Details, Sums};
use qnnscope_core::evidence::Histogram;
use rayon::prelude::*;

use super::options::Options;
use super::pair::Pair;
use super::record::{Needs, Record};
use super::spread::Spread;
use super::{implied_grid, indices, mask, passes};
use crate::error::Result;
use crate::workspace::{Task, Watcher};

/// The pieces that a thread takes at a time.
const PIECES_PER_TASK: usize = 64;
/// Up to this many values in all, giving the table every tensor's floor takes no noticeable time.
const SMALL_RUN: u64 = 4 << 20;
/// A histogram has this share of its width free at each end. That is more than a bin, so its end bins hold only
/// what lies beyond the span.
const HISTOGRAM_PADDING: f64 = 0.02;

/// `probed` has the sums of each pair's [probed piece](passes::probed_piece).
pub(super) fn sums(pairs: Vec<Pair>, probed: Vec<Sums>, watcher: &Watcher) -> Result<Vec<Record>> {
    let bytes = pairs.iter().flat_map(|pair| &pair.samples).map(|sample| sample.reference.byte_len()).sum();
    let task = watcher.start("Comparing", bytes);
    pairs.into_par_iter().zip(probed).map(|(pair, probed)| record_of(pair, probed, &*task)).collect()
}

fn record_of(mut pair: Pair, probed: Sums, task: &dyn Task) -> Result<Record> {
    let samples = (0..pair.samples.len()).into_par_iter();
    let mut by_sample: Vec<Sums> = samples.map(|index| sums_of_sample(&pair, index, task)).collect::<Result<_>>()?;
    by_sample[0].merge(&probed);
    let whole = merged(&by_sample);

    let indices = indices::find(&pair, &whole)?;
    let mask = if indices.is_some() { None } else { mask::find(&pair, &whole)? };
    if let Some(mask) = mask {
        pair.mask_ceiling = Some(mask.ceiling);
        by_sample = passes::unmasked_sums(&pair)?;
    }
    let may_be_differing_indices = indices.is_none() && indices::may_be_differing(&pair, &whole)?;
    let mut record = Record::new(pair, merged(&by_sample));
    record.may_be_differing_indices = may_be_differing_indices;
    record.indices = indices;
    record.mask = mask;
    record.spread = Spread::of(&by_sample);
    Ok(record)
}

/// In order, so that the figures do not depend on the number of threads.
fn merged(parts: &[Sums]) -> Sums {
    let mut sums = Sums::default();
    for part in parts {
        sums.merge(part);
    }
    sums
}

/// Without the probed piece.
fn sums_of_sample(pair: &Pair, index: usize, task: &dyn Task) -> Result<Sums> {
    let sample = &pair.samples[index];
    let walk = sample.walk(&pair.order)?;
    let probed = if index == 0 { passes::probed_piece(&walk) } else { None };
    let pieces = walk.pieces();
    let starts = (0..pieces).into_par_iter().step_by(PIECES_PER_TASK);
    let parts: Vec<Sums> = starts
        .map(|start| {
            let part = start..pieces.min(start + PIECES_PER_TASK);
            task.advance(sample.reference.byte_len() / pieces as u64 * part.len() as u64);
            passes::sums(&walk, part.filter(|&piece| Some(piece) != probed))
        })
        .collect::<Result<_>>()?;
    Ok(merged(&parts))
}

/// Gives a grid to the tensors of which no graph says anything, where their values show one.
pub(super) fn implied_grids(records: &mut [Record]) -> Result<()> {
    records.par_iter_mut().try_for_each(|record| {
        if record.pair.encoding.is_none()
            && record.link.op.is_none()
            && record.indices.is_none()
            && record.mask.is_none()
        {
            record.grid = implied_grid::of(record)?;
        }
        Ok(())
    })
}

/// Gathers what the verdict is expected to need, and what the report is to show.
pub(super) fn evidence(records: &mut [Record], needs: Vec<Needs>, options: &Options) -> Result<()> {
    let wants_details = options.metrics.iter().any(|metric| metric.needs_details() && !metric.is_by_token());
    let is_small = records.iter().map(|record| record.sums.count).sum::<u64>() <= SMALL_RUN;
    let shows_every_floor = is_small || wants_details;
    let task = options.watcher.start("Gathering evidence", records.len() as u64);
    records.par_iter_mut().zip(needs).try_for_each(|(record, needs)| {
        if options.histograms {
            record.gather_histogram(empty_histogram(record))?;
        }
        record.gather(Needs { floor: needs.floor || shows_every_floor, ..needs });
        if wants_details {
            let details = passes::details(&record.pair, Details::after(&record.sums, options.tolerance))?;
            record.details = Some(Box::new(details));
        }
        task.advance(1);
        record.check_reads()
    })
}

/// Spans the reference, and the grid too unless that would squeeze the values into a few bins.
fn empty_histogram(record: &Record) -> Histogram {
    let values = record.reference_span();
    let width = if values.high > values.low { values.high - values.low } else { 1.0 };
    let mut shown = values;
    if let Some(grid) = record.grid {
        shown.low = f64::from(grid.low).clamp(values.low - width, values.low);
        shown.high = f64::from(grid.high).clamp(values.high, values.high + width);
    }
    let padding = HISTOGRAM_PADDING * (shown.high - shown.low).max(width);
    Histogram::new((shown.low - padding) as f32, (shown.high + padding) as f32)
}
