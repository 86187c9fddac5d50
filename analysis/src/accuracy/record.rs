//! All that is kept of a compared tensor. The verdict reads nothing else.

use std::sync::OnceLock;

use qnnscope_core::capture::Score;
use qnnscope_core::compare::{Details, Metric, Sums};
use qnnscope_core::evidence::{Floor, Grid, Histogram, Outliers};
use qnnscope_core::model::Shape;

use super::distribution::Distribution;
use super::indices::{self, Indices};
use super::link::Link;
use super::mask::Mask;
use super::pair::Pair;
use super::passes;
use super::spread::Spread;
use super::tokens::ByToken;
use crate::error::{Error, Result};
use crate::finding::accuracy::Span;

/// What is large or rare is boxed: there may be 100,000 records, and their list is copied when threads have made it.
#[derive(Debug)]
pub struct Record {
    pub pair: Box<Pair>,
    pub link: Box<Link>,
    pub samples: usize,
    /// Without the masked positions.
    pub sums: Box<Sums>,
    pub mask: Option<Mask>,
    pub indices: Option<Indices>,
    pub(super) may_be_differing_indices: bool,
    pub(super) spread: Option<Spread>,
    /// From the encoding, or else as the device's values show it.
    pub grid: Option<Grid>,
    pub histogram: Option<Box<Distribution>>,
    pub(super) details: Option<Box<Details>>,
    pub(super) by_token: Option<Box<ByToken>>,
    source: Source,
    // Each of these takes another pass over the files, so it is read when it is first asked for.
    floor: OnceLock<Option<Box<Floor>>>,
    sampled_floor: OnceLock<Option<Box<Floor>>>,
    outliers: OnceLock<Option<Box<Outliers>>>,
    failed_read: OnceLock<Box<Error>>,
}

#[derive(Debug)]
enum Source {
    Files,
    /// The device gathered the floor and these, and no value is at hand.
    Capture {
        outliers: Option<Box<Outliers>>,
    },
}

/// Which of a record's evidence to read now.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Needs {
    pub(super) floor: bool,
    pub(super) sampled_floor: bool,
    pub(super) outliers: bool,
}

/// The multiple of the reference that best fits the device's values.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub(super) gain: f64,
    /// The noise that it leaves, against the reference.
    pub(super) residue: f64,
}

impl Fit {
    /// The noise that the tensor would have with the gain taken out.
    pub(super) fn noise_without_gain(self) -> f64 {
        self.residue / self.gain.powi(2)
    }
}

/// The mean of device − reference.
#[derive(Clone, Copy)]
pub(super) struct Shift {
    pub(super) bias: f64,
    /// The share of the error that it accounts for.
    pub(super) error_share: f64,
}

/// A ratio of noise to signal, as an SQNR.
pub(crate) fn decibels(noise_ratio: f64) -> f64 {
    -10.0 * noise_ratio.log10()
}

/// Σe² of rounding this many values: each is a twelfth of a squared step off, on average.
pub(super) fn rounding_energy(values: u64, step: f64) -> f64 {
    values as f64 * step.powi(2) / 12.0
}

impl Record {
    pub(super) fn new(pair: Pair, sums: Sums) -> Self {
        Self {
            grid: pair.encoding.and_then(|encoding| Grid::new(pair.data_type, encoding)),
            samples: pair.samples.len(),
            pair: Box::new(pair),
            link: Box::default(),
            sums: Box::new(sums),
            mask: None,
            indices: None,
            may_be_differing_indices: false,
            spread: None,
            histogram: None,
            details: None,
            by_token: None,
            source: Source::Files,
            floor: OnceLock::new(),
            sampled_floor: OnceLock::new(),
            outliers: OnceLock::new(),
            failed_read: OnceLock::new(),
        }
    }

    pub(super) fn captured(pair: Pair, score: &Score<'_>) -> Self {
        let floor = score.evidence.grid.map(|_| score.evidence.floor);
        Self {
            samples: score.samples as usize,
            indices: indices::of_scores(&pair, &score.sums),
            histogram: score.evidence.histogram.map(|histogram| Box::new(Distribution::new(&histogram))),
            source: Source::Capture { outliers: score.outliers.map(Box::new) },
            floor: floor.map(Box::new).into(),
            sampled_floor: floor.map(Box::new).into(),
            ..Self::new(pair, score.sums)
        }
    }
}

/// The evidence that a rule can ask for. A tensor without a grid has none.
impl Record {
    /// What quantizing the reference on the tensor's own grid costs.
    pub(super) fn floor(&self) -> Option<Floor> {
        let read = || {
            let evidence = self.unless_failed(passes::evidence(&self.pair, Some(self.grid?), None))?;
            Some(Box::new(evidence.floor))
        };
        self.floor.get_or_init(read).as_deref().copied()
    }

    /// The floor of a part of it, which is enough to tell whether the reference lies on the grid.
    pub(super) fn sampled_floor(&self) -> Option<Floor> {
        let read = || self.unless_failed(passes::sampled_floor(&self.pair, self.grid?)).map(Box::new);
        self.sampled_floor.get_or_init(read).as_deref().copied()
    }

    /// The channels that take most of the grid, if any do.
    pub(super) fn outliers(&self) -> Option<Outliers> {
        let read = || match &self.source {
            Source::Files => self.unless_failed(passes::outliers(&self.pair, self.grid?))?.map(Box::new),
            Source::Capture { outliers } => outliers.clone(),
        };
        self.outliers.get_or_init(read).as_deref().copied()
    }

    /// Whether a rule was told of no outliers, though they might lie along an axis that the device did not try.
    pub(super) fn left_outliers_in_doubt(&self) -> bool {
        let was_asked = self.outliers.get().is_some();
        was_asked
            && matches!(self.source, Source::Capture { outliers: None })
            && passes::channel_axes(&self.pair).len() > 1
    }

    /// The other sample whose reference is nearest to what the device gave for this one.
    pub(super) fn nearest_other_sample(&self, index: usize) -> Option<passes::Nearest> {
        self.unless_failed(passes::nearest_other_sample(&self.pair, index))?
    }

    /// A part of it, scored slice by slice along each axis that may count rows or channels.
    pub(super) fn slices(&self) -> Vec<passes::Slices> {
        self.unless_failed(passes::slices(&self.pair)).unwrap_or_default()
    }

    pub(super) fn gather(&self, needs: Needs) {
        if needs.floor {
            self.floor();
        }
        if needs.sampled_floor {
            self.sampled_floor();
        }
        if needs.outliers {
            self.outliers();
        }
    }

    /// Fills this histogram, and gathers the floor in the same pass.
    pub(super) fn gather_histogram(&mut self, empty: Histogram) -> Result<()> {
        let evidence = passes::evidence(&self.pair, self.grid, Some(empty))?;
        self.histogram = evidence.histogram.map(|histogram| Box::new(Distribution::new(&histogram)));
        self.floor = self.grid.map(|_| Box::new(evidence.floor)).into();
        Ok(())
    }

    /// Fails if any evidence that was asked for could not be read. No verdict stands until this has passed.
    pub(super) fn check_reads(&self) -> Result<()> {
        match self.failed_read.get() {
            Some(error) => Err(Error::clone(error)),
            None => Ok(()),
        }
    }

    fn unless_failed<T>(&self, read: Result<T>) -> Option<T> {
        match read {
            Ok(evidence) => Some(evidence),
            Err(error) => {
                self.failed_read.get_or_init(|| Box::new(error));
                None
            }
        }
    }
}

/// What reports show. None of it reads a file.
impl Record {
    /// These follow from the grid and the floor, so they hold for float files and captures too.
    pub const METRICS_OF_THE_GRID: [Metric; 3] = [Metric::MaxSteps, Metric::MeanSteps, Metric::Clipped];

    pub fn name(&self) -> &str {
        &self.pair.name
    }

    pub fn layout(&self) -> String {
        self.pair.order.to_string()
    }

    /// In the reference's order.
    pub fn shape(&self) -> Option<Shape> {
        self.pair.shape()
    }

    pub fn sqnr(&self) -> f64 {
        self.metric(Metric::SqnrDb)
    }

    pub fn is_empty(&self) -> bool {
        self.sums.count == 0 && self.sums.non_finite == 0
    }

    /// Whether its scores are those of a capture, which holds no values.
    pub(super) fn is_captured(&self) -> bool {
        matches!(self.source, Source::Capture { .. })
    }

    /// NaN for a metric that was not gathered, and for a tensor with no values.
    pub fn metric(&self, metric: Metric) -> f64 {
        if self.is_empty() && metric != Metric::NonFinite {
            return f64::NAN;
        }
        // Its relative tolerance would let a large id be hundreds off.
        if metric == Metric::NotClose
            && let Some(Indices { differing: Some(differing) }) = self.indices
        {
            return differing as f64 / self.sums.count as f64;
        }
        if let Some(value) = self.metric_of_the_grid(metric) {
            return value;
        }
        if metric.is_by_token() {
            return self.by_token.as_ref().map_or(f64::NAN, |scores| scores.all.metric(metric));
        }
        match &self.details {
            Some(details) => details.metric(metric),
            None => self.sums.metric(metric),
        }
    }

    /// Its scores by token, if it is a language model's logits.
    pub fn as_logits(&self) -> Option<&ByToken> {
        self.by_token.as_deref().filter(|scores| scores.is_logits)
    }

    /// The best SQNR that its encoding allows, if the floor was gathered.
    pub fn floor_db(&self) -> Option<f64> {
        let floor = self.gathered_floor()?;
        Some(decibels(self.relative(floor.clipping + floor.rounding)))
    }

    fn gathered_floor(&self) -> Option<Floor> {
        self.floor.get()?.as_deref().copied()
    }

    fn metric_of_the_grid(&self, metric: Metric) -> Option<f64> {
        let grid = self.grid?;
        match metric {
            Metric::MaxSteps => Some(self.sums.metric(Metric::MaxAbs) / f64::from(grid.step)),
            Metric::MeanSteps => Some(self.sums.metric(Metric::Mae) / f64::from(grid.step)),
            Metric::Clipped => self.clipped_share(grid),
            _ => None,
        }
    }

    fn clipped_share(&self, grid: Grid) -> Option<f64> {
        if let Some(floor) = self.gathered_floor() {
            return Some((floor.below + floor.above) as f64 / self.sums.count as f64);
        }
        let half_step = f64::from(0.5 * grid.step / (grid.high - grid.low));
        if self.overshoot() <= half_step { Some(0.0) } else { None }
    }
}

/// What the sums alone say.
impl Record {
    /// An energy as a fraction of the reference's.
    pub(super) fn relative(&self, energy: f64) -> f64 {
        if energy == 0.0 { 0.0 } else { energy / self.sums.reference_squared }
    }

    pub(super) fn noise(&self) -> f64 {
        self.relative(self.sums.error_squared)
    }

    /// Σe² that its step would cost evenly spread values. Floats have no step.
    pub(super) fn expected_rounding(&self) -> f64 {
        self.grid.map_or(0.0, |grid| rounding_energy(self.sums.count, grid.step.into()))
    }

    /// The reference's range, widened to hold 0 as every encoding's does.
    pub(super) fn reference_span(&self) -> Span {
        Span { low: self.sums.reference_min.min(0.0), high: self.sums.reference_max.max(0.0) }
    }

    /// How far the reference goes beyond the grid, in widths of the grid.
    pub(super) fn overshoot(&self) -> f64 {
        let Some(grid) = self.grid else { return 0.0 };
        let above = self.sums.reference_max - f64::from(grid.high);
        let below = f64::from(grid.low) - self.sums.reference_min;
        above.max(below).max(0.0) / f64::from(grid.high - grid.low)
    }

    /// The share of the grid that the reference needs.
    pub(super) fn usage(&self) -> f64 {
        let Span { low, high } = self.reference_span();
        self.grid.map_or(1.0, |grid| (high - low) / f64::from(grid.high - grid.low))
    }

    pub(super) fn fit(&self) -> Fit {
        let sums = &self.sums;
        let gain = if sums.reference_squared > 0.0 { sums.product / sums.reference_squared } else { 1.0 };
        Fit { gain, residue: (self.noise() - (gain - 1.0).powi(2)).max(0.0) }
    }

    pub(super) fn shift(&self) -> Shift {
        let count = self.sums.count as f64;
        let bias = (self.sums.device - self.sums.reference) / count;
        Shift { bias, error_share: count * bias * bias / self.sums.error_squared }
    }

    /// The device's variance over the reference's.
    pub(super) fn variance_ratio(&self) -> f64 {
        let sums = &self.sums;
        let count = sums.count as f64;
        (sums.device_squared - sums.device.powi(2) / count) / (sums.reference_squared - sums.reference.powi(2) / count)
    }
}
