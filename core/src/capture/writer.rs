use embedded_io::Write;
use postcard::ser_flavors::{Flavor, Size};
use serde::Serialize;

use super::wire::{self, tag};
use super::{Failure, Reading, Score, score};
use crate::model::{Batch, Event, EventSink};
use crate::{Error, Result};

/// Writes a capture. It holds no buffer: each record is measured, then streamed out in small
/// pieces, so give it a buffered writer where calls are costly. Each complete batch is flushed.
#[derive(Debug)]
pub struct Writer<W> {
    out: W,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(mut out: W) -> Result<Self> {
        write_all(&mut out, &wire::MAGIC)?;
        write_all(&mut out, &wire::VERSION.to_le_bytes())?;
        Ok(Self { out })
    }

    /// Records a fact about the device, the model or the settings; see [`key`](super::key).
    pub fn note(&mut self, key: &str, value: &str) -> Result<()> {
        self.record(tag::NOTE, &(key, value))
    }

    /// Records what a sensor shows.
    pub fn reading(&mut self, reading: Reading<'_>) -> Result<()> {
        match reading {
            Reading::Temperature { zone, millidegrees } => self.record(tag::TEMPERATURE, &(zone, millidegrees)),
            Reading::PeakMemory(bytes) => self.record(tag::PEAK_MEMORY, &bytes),
        }
    }

    /// Records how a tensor compares with its reference.
    pub fn score(&mut self, score: &Score<'_>) -> Result<()> {
        self.record(tag::SCORE, &score::wire(score))
    }

    /// Passes on what the underlying writer has buffered.
    pub fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(|_| Error::Io)
    }

    /// Marks the capture as complete. Without this, readers report it as partial.
    pub fn finish(self) -> Result<W> {
        self.close(tag::FINISH, &())
    }

    /// Ends the capture with the reason why the run stopped early.
    pub fn fail(self, failure: Failure<'_>) -> Result<W> {
        self.close(tag::FAILURE, &(failure.message, failure.is_bad_input))
    }

    fn close(mut self, tag: u8, payload: &impl Serialize) -> Result<W> {
        self.record(tag, payload)?;
        self.flush()?;
        Ok(self.out)
    }

    fn record(&mut self, tag: u8, payload: &impl Serialize) -> Result<()> {
        let length: usize = postcard::serialize_with_flavor(payload, Size::default()).map_err(|_| Error::Io)?;
        postcard::serialize_with_flavor(&(tag, length, payload), Stream(&mut self.out)).map_err(|_| Error::Io)
    }
}

impl<W: Write> EventSink for Writer<W> {
    fn event(&mut self, event: &Event<'_>) -> Result<()> {
        self.record(tag::EVENT, &wire::Event::from(event))
    }

    fn end(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.record(tag::END, &wire::Batch::from(batch))?;
        self.flush()
    }
}

/// The trait's own `write_all` panics on a writer that takes nothing.
fn write_all(out: &mut impl Write, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        let taken = out.write(bytes).map_err(|_| Error::Io)?;
        if taken == 0 {
            return Err(Error::Io);
        }
        bytes = bytes.get(taken..).ok_or(Error::Io)?;
    }
    Ok(())
}

struct Stream<'a, W>(&'a mut W);

impl<W: Write> Flavor for Stream<'_, W> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        write_all(self.0, bytes).map_err(|_| postcard::Error::SerializeBufferFull)
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
