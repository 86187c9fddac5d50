//! Profiles, each read into a stream of events.

pub mod csv;
pub mod etdump;
pub mod log;

use crate::{Error, Result};

/// How a profile ended. The sink has every complete batch either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Ending {
    /// After a batch.
    Complete,
    /// Inside a batch, which the sink never saw closed.
    Cut,
}

/// Reads until `buffer` is full or the input ends, and says how much came.
fn fill(reader: &mut impl embedded_io::Read, buffer: &mut [u8]) -> Result<usize> {
    let mut filled = 0;
    while let Some(room @ [_, ..]) = buffer.get_mut(filled..) {
        let count = reader.read(room).map_err(|_| Error::Io)?;
        if count == 0 {
            break;
        }
        filled += count.min(room.len());
    }
    Ok(filled)
}
