//! Two tensors side by side, whatever their layouts.

use std::cell::Cell;

use qnnscope_core::layout::Order;
use qnnscope_core::model::Samples;
use qnnscope_core::quant::Tiles;

use super::reader::{Buffer, Reader, TileBuffers};
use super::stored::Stored;
use crate::error::{Error, InFile, Result};
use crate::text::grouped;

/// The most elements in a run. Two such runs are still in the L2 cache after they are read.
const RUN: usize = 32 << 10;

/// Visits all of both tensors. See [`Walk::visit`].
pub(crate) fn walk(
    reference: &Stored,
    device: &Stored,
    order: &Order,
    visit: impl FnMut(u64, Samples<'_>, Samples<'_>),
) -> Result<()> {
    let walk = Walk::new(reference, device, order)?;
    walk.visit(0..walk.pieces(), visit)
}

/// A pair of open tensors, cut into pieces that can be visited in any order and from any thread.
pub struct Walk<'a> {
    reference: Reader<'a>,
    device: Reader<'a>,
    /// From the device's order to the reference's, where they differ.
    tiles: Option<Tiles>,
    elements: usize,
}

#[derive(Default)]
struct Buffers {
    reference: Buffer,
    device: Buffer,
    tile: TileBuffers,
}

thread_local! {
    static BUFFERS: Cell<Buffers> = Cell::default();
}

impl<'a> Walk<'a> {
    pub fn new(reference: &'a Stored, device: &'a Stored, order: &Order) -> Result<Self> {
        let transpose = order.transpose().in_file(&device.path)?;
        let elements = reference.elements()?;
        check_count(device, device.elements()?, reference, elements)?;
        if let Some(transpose) = &transpose {
            check_count(device, transpose.elements() as u64, reference, elements)?;
        }
        let reference = Reader::open(reference)?;
        let device = Reader::open(device)?;
        let tiles = transpose.filter(|transpose| !transpose.is_identity()).map(|transpose| device.tiles(&transpose));
        Ok(Self { reference, device, tiles, elements: elements as usize })
    }

    pub fn pieces(&self) -> usize {
        self.tiles.as_ref().map_or(self.elements.div_ceil(RUN), Tiles::count)
    }

    /// At most `most` pieces, spread evenly over the tensor.
    pub fn sample(&self, most: usize) -> impl Iterator<Item = usize> + use<> {
        let pieces = self.pieces();
        let taken = pieces.min(most);
        (0..taken).map(move |i| (2 * i + 1) * pieces / (2 * taken))
    }

    /// Hands out these pieces as pairs of equally long runs. A run is consecutive in the
    /// reference's order and starts at the element given; the runs come in no stated order.
    pub fn visit(
        &self,
        pieces: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(u64, Samples<'_>, Samples<'_>),
    ) -> Result<()> {
        let mut buffers = BUFFERS.take();
        let visited = pieces.into_iter().try_for_each(|piece| self.visit_piece(piece, &mut buffers, &mut visit));
        BUFFERS.set(buffers);
        visited
    }

    fn visit_piece(
        &self,
        piece: usize,
        buffers: &mut Buffers,
        visit: &mut dyn FnMut(u64, Samples<'_>, Samples<'_>),
    ) -> Result<()> {
        let Some(tiles) = &self.tiles else {
            let run = piece * RUN..self.elements.min((piece + 1) * RUN);
            let reference = self.reference.read(run.clone(), &mut buffers.reference)?;
            visit(run.start as u64, reference, self.device.read(run, &mut buffers.device)?);
            return Ok(());
        };
        let tile = tiles.tile(piece);
        let device = self.device.read_tile(&tile, &mut buffers.tile)?;
        let mut done = 0;
        for run in tile.target_runs() {
            for first in run.clone().step_by(RUN) {
                let reference = self.reference.read(first..run.end.min(first + RUN), &mut buffers.reference)?;
                visit(first as u64, reference, device.slice(done, reference.len()));
                done += reference.len();
            }
        }
        Ok(())
    }
}

fn check_count(device: &Stored, found: u64, reference: &Stored, expected: u64) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    let what =
        format!("it has {} values, where {} has {}", grouped(found), reference.path.display(), grouped(expected));
    Err(Error::file(&device.path, what).next("Check that both are the same tensor, and the types of both."))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use qnnscope_core::model::{DataType, Permutation, Shape};

    use super::*;
    use crate::bytes::Bytes;

    #[test]
    fn a_tensor_of_several_tiles_is_met_once_in_the_references_order() {
        let (rows, columns) = (700, 500);
        let stored = |values: Vec<u32>| {
            let bytes = Vec::from_iter(values.into_iter().flat_map(u32::to_le_bytes));
            Stored::in_memory(Path::new("tensor"), Bytes::new(bytes), DataType::U32)
        };
        let reference = stored((0..rows * columns).collect());
        let device = stored((0..rows * columns).map(|i| i % rows * columns + i / rows).collect());
        let order = Order::Permuted {
            shape: Shape::new([columns, rows]).unwrap(),
            permutation: Permutation::new([1, 0]).unwrap(),
        };
        let walk = Walk::new(&reference, &device, &order).unwrap();
        let mut visits = vec![0; (rows * columns) as usize];
        let visit = |first: u64, reference: Samples<'_>, device: Samples<'_>| {
            assert_eq!(reference.bytes(), device.bytes());
            assert!(reference.bytes().starts_with(&(first as u32).to_le_bytes()));
            for count in &mut visits[first as usize..][..reference.len()] {
                *count += 1;
            }
        };
        walk.visit(walk.sample(usize::MAX), visit).unwrap();
        assert!(walk.pieces() > 1 && visits.iter().all(|&count| count == 1));
    }
}
