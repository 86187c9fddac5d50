//! What a verdict needs to know of a tensor beyond its sums.
//!
//! The sums say how wrong a tensor is. These say how much of that its own encoding must cost,
//! worked out from the reference alone, so that no error from upstream can get into them.
//!
//! ```
//! use qnnscope_core::evidence::{Evidence, Grid};
//! use qnnscope_core::model::{Affine, DataType, Samples};
//!
//! let encoding = Affine { scale: 0.01, offset: 0 }; // holds 0 to 2.55
//! let reference = Samples::from_f32(&[0.5, 1.0, 2.0, 4.55]);
//! let device = Samples::new(&[50, 100, 200, 255], DataType::UFIXED8, Some(encoding))?;
//!
//! let mut evidence = Evidence::new(Grid::new(DataType::UFIXED8, encoding), None);
//! evidence.add(reference, device, &mut [], 1, 0)?;
//! assert_eq!(evidence.floor.above, 1);
//! assert!((evidence.floor.clipping - 4.0).abs() < 1e-4);
//! # Ok::<(), qnnscope_core::Error>(())
//! ```

mod channels;
mod floor;
mod histogram;

pub use channels::{Channel, Outliers};
pub use floor::{Floor, Grid};
pub use histogram::Histogram;

use crate::model::Samples;
use crate::{Error, Result, quant};

/// Values converted at a time: two such buffers must fit a firmware's stack.
const BLOCK: usize = if cfg!(target_os = "none") { 32 } else { 512 };

/// The evidence on one tensor. Records of chunks, threads and samples merge.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Evidence {
    /// The device tensor's grid; `None` for floats, which have no floor.
    pub grid: Option<Grid>,
    /// What quantizing the reference on that grid costs.
    pub floor: Floor,
    /// Where the values of both sides lie.
    pub histogram: Option<Histogram>,
}

impl Evidence {
    /// Starts a record. A histogram costs more than all the rest, so it is kept only if given.
    pub const fn new(grid: Option<Grid>, histogram: Option<Histogram>) -> Self {
        Self { grid, floor: Floor::EMPTY, histogram }
    }

    /// Adds two equal runs that start at element `first` of the reference.
    ///
    /// Element `i` belongs to `channels[i / run % channels.len()]`: `run` is H × W for a
    /// channels-first tensor and 1 for a channels-last one. `channels` may be empty.
    pub fn add(
        &mut self,
        reference: Samples<'_>,
        device: Samples<'_>,
        channels: &mut [Channel],
        run: usize,
        first: usize,
    ) -> Result<()> {
        if reference.len() != device.len() {
            return Err(Error::LengthMismatch { expected: reference.len(), found: device.len() });
        }
        let mut buffer = [0.0; BLOCK];
        let mut done = 0;
        while done < reference.len() {
            let values = real_values(reference.slice(done, BLOCK), &mut buffer)?;
            if let Some(grid) = &self.grid {
                self.floor.add(grid, values);
                channels::add(channels, run, first.wrapping_add(done), grid, values);
            }
            if let Some(histogram) = &mut self.histogram {
                histogram.add_reference(values);
                histogram.add_device(real_values(device.slice(done, BLOCK), &mut buffer)?);
            }
            done += BLOCK;
        }
        Ok(())
    }

    /// Adds a record that was started with the same grid and histogram span.
    pub fn merge(&mut self, other: &Self) {
        self.floor.merge(&other.floor);
        if let (Some(ours), Some(theirs)) = (&mut self.histogram, &other.histogram) {
            ours.merge(theirs);
        }
    }
}

fn real_values<'b>(samples: Samples<'_>, buffer: &'b mut [f32; BLOCK]) -> Result<&'b [f32]> {
    let values = buffer.get_mut(..samples.len()).ok_or(Error::ScratchTooSmall { need: samples.len() })?;
    quant::dequantize(samples, values)?;
    Ok(values)
}
