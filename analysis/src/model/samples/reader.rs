use std::ops::Range;

use qnnscope_core::model::{Samples, Storage};
use qnnscope_core::quant::{Tile, Tiles, Transpose};

use super::stored::{Place, Stored};
use crate::error::{InFile, Result};
use crate::workspace::ReadAt;

/// The most bytes in a tile of a transposed tensor.
const TILE_BYTES: usize = 1 << 20;

/// An open tensor, little-endian and in row order. Threads may share it.
pub(crate) struct Reader<'a> {
    stored: &'a Stored,
    source: Source<'a>,
    storage: Storage,
    big_endian: bool,
}

enum Source<'a> {
    File { file: Box<dyn ReadAt>, start: u64 },
    Memory(&'a [u8]),
}

/// Memory that is reused from run to run.
#[derive(Default)]
pub(crate) struct Buffer(Vec<u8>);

impl Buffer {
    /// `len` bytes of any content. They start a cache line, so that no vector load straddles two.
    pub(crate) fn take(&mut self, len: usize) -> &mut [u8] {
        const CACHE_LINE: usize = 64;
        if self.0.len() < len + CACHE_LINE {
            self.0 = vec![0; len + CACHE_LINE];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        &mut self.0[start..start + len]
    }
}

#[derive(Default)]
pub(super) struct TileBuffers {
    as_stored: Buffer,
    transposed: Buffer,
}

impl<'a> Reader<'a> {
    pub(crate) fn open(stored: &'a Stored) -> Result<Self> {
        let source = match &stored.place {
            Place::File(workspace, range) => Source::File { file: workspace.open(&stored.path)?, start: range.start },
            Place::Memory(bytes) => Source::Memory(bytes),
            Place::Member(member, range) => {
                let (file, start) = member.open()?;
                Source::File { file, start: start + range.start }
            }
        };
        let reader = Self { stored, source, storage: stored.storage()?, big_endian: stored.big_endian };
        match &stored.fortran_shape {
            Some(shape) => reader.copied_in_row_order(shape),
            None => Ok(reader),
        }
    }

    /// Arrays in Fortran order are rare. A temporary copy spares all other code from knowing of them.
    fn copied_in_row_order(self, stored_shape: &[u32]) -> Result<Self> {
        let reversed: Vec<usize> = (0..stored_shape.len()).rev().collect();
        let transpose = Transpose::new(stored_shape, &reversed).in_file(&self.stored.path)?;
        let size = self.storage.size();
        let mut buffers = TileBuffers::default();
        let mut file = match &self.stored.place {
            Place::File(workspace, _) => workspace.temporary().in_file(&self.stored.path)?,
            Place::Member(member, _) => member.workspace().temporary().in_file(&self.stored.path)?,
            Place::Memory(_) => Box::new(Vec::new()),
        };
        let tiles = self.tiles(&transpose);
        for tile in (0..tiles.count()).map(|index| tiles.tile(index)) {
            let mut rest = self.read_tile(&tile, &mut buffers)?.bytes();
            for run in tile.target_runs() {
                let part = rest.split_off(..run.len() * size).expect("a tile holds its runs");
                file.write_at((run.start * size) as u64, part).in_file(&self.stored.path)?;
            }
        }
        Ok(Self { source: Source::File { file, start: 0 }, big_endian: false, ..self })
    }

    pub(crate) fn read<'b>(&'b self, elements: Range<usize>, buffer: &'b mut Buffer) -> Result<Samples<'b>> {
        let size = self.storage.size();
        // A copy would take as long as the comparison itself.
        if let Source::Memory(all) = self.source
            && !self.big_endian
        {
            return self.samples(&all[elements.start * size..elements.end * size]);
        }
        let bytes = buffer.take(elements.len() * size);
        self.fill(elements.start, bytes)?;
        self.samples(bytes)
    }

    pub(super) fn tiles(&self, transpose: &Transpose) -> Tiles {
        transpose.tiles(TILE_BYTES / self.storage.size())
    }

    /// The tile's target runs, laid end to end.
    pub(super) fn read_tile<'b>(&self, tile: &Tile, buffers: &'b mut TileBuffers) -> Result<Samples<'b>> {
        let transpose = tile.transpose();
        let size = self.storage.size();
        let as_stored = buffers.as_stored.take(transpose.elements() * size);
        let mut rest = &mut *as_stored;
        for run in tile.source_runs() {
            self.fill(run.start, rest.split_off_mut(..run.len() * size).expect("a tile holds its runs"))?;
        }
        let transposed = buffers.transposed.take(as_stored.len());
        transpose.apply(self.storage, as_stored, transposed).in_file(&self.stored.path)?;
        self.samples(transposed)
    }

    fn fill(&self, first: usize, bytes: &mut [u8]) -> Result<()> {
        let at = first * self.storage.size();
        match &self.source {
            Source::File { file, start } => file.read_at(start + at as u64, bytes).in_file(&self.stored.path)?,
            Source::Memory(all) => bytes.copy_from_slice(&all[at..][..bytes.len()]),
        }
        if self.big_endian {
            for element in bytes.chunks_exact_mut(self.storage.size()) {
                element.reverse();
            }
        }
        Ok(())
    }

    fn samples<'b>(&self, bytes: &'b [u8]) -> Result<Samples<'b>> {
        Samples::new(bytes, self.stored.data_type, self.stored.encoding).in_file(&self.stored.path)
    }
}
