use crate::kernel::{self, Matrix};
use crate::limits::MAX_RANK;
use crate::model::{Permutation, Storage};
use crate::{Error, Result};

/// One dimension of a box of elements. Strides are in elements.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Axis {
    len: usize,
    source_stride: usize,
    target_stride: usize,
}

type Axes = heapless::Vec<Axis, MAX_RANK>;

/// A reordering of a tensor's dimensions, as NumPy's `transpose`.
///
/// ```
/// use qnnscope_core::model::Storage;
/// use qnnscope_core::quant::Transpose;
///
/// let mut channels_first = [0; 6];
/// Transpose::new(&[1, 3, 2], &[0, 2, 1])?.apply(Storage::U8, b"aAbBcC", &mut channels_first)?;
/// assert_eq!(&channels_first, b"abcABC");
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transpose {
    /// In the target's order, innermost first. None has length 1, and neighbours that stay
    /// neighbours are one axis.
    axes: Axes,
}

/// A tensor cut into [`Tile`]s, which can be taken in any order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tiles {
    whole: Axes,
    tile: Axes,
}

/// A box of a tensor that is small enough to transpose in a buffer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tile {
    /// With the whole tensor's strides.
    axes: Axes,
    source_start: usize,
    target_start: usize,
}

impl Transpose {
    /// Dimension `i` of the target is dimension `permutation[i]` of the source, whose shape is given.
    pub fn new(shape: &[u32], permutation: &[usize]) -> Result<Self> {
        crate::limits::at_most(shape.len(), MAX_RANK, "the rank of a tensor")?;
        if permutation.len() != shape.len() {
            return Err(Permutation::INVALID);
        }
        Self::with(shape, &Permutation::new(permutation.iter().copied())?)
    }

    /// As [`Self::new`], for a [`Permutation`].
    pub fn with(shape: &[u32], permutation: &Permutation) -> Result<Self> {
        if permutation.rank() != shape.len() {
            return Err(Permutation::INVALID);
        }
        // Once the whole product fits, no stride can overflow.
        let size = shape.iter().try_fold(1usize, |size, &dim| size.checked_mul(dim.max(1) as usize));
        if size.is_none() {
            return Err(Error::TooLarge { what: "the size of a tensor", limit: usize::MAX });
        }
        let length_and_stride = |axis: usize| {
            let mut dims = shape.iter().skip(axis).map(|&dim| dim as usize);
            let len = dims.next().unwrap_or(1);
            (len, dims.product())
        };
        Ok(Self::packed(permutation.axes().rev().map(length_and_stride)))
    }

    /// From each axis's length and source stride, in the target's order, innermost first.
    fn packed(dims: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut axes = Axes::new();
        let mut target_stride = 1;
        for (len, source_stride) in dims.filter(|&(len, _)| len != 1) {
            match axes.last_mut() {
                Some(inner) if inner.len * inner.source_stride == source_stride => inner.len *= len,
                _ => push(&mut axes, Axis { len, source_stride, target_stride }),
            }
            target_stride *= len;
        }
        Self { axes }
    }

    /// Whether every element stays where it is, as when only dimensions of 1 move.
    pub fn is_identity(&self) -> bool {
        self.axes.len() <= 1
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        elements(&self.axes)
    }

    /// Reorders a whole tensor.
    pub fn apply(&self, storage: Storage, source: &[u8], target: &mut [u8]) -> Result<()> {
        let size = storage.size();
        super::fits(self.elements().saturating_mul(size), source.len())?;
        super::fits(source.len(), target.len())?;
        if source.is_empty() {
            return Ok(());
        }
        // The axis that is innermost in the target and the one that is in the source make a matrix.
        let single = Axis { len: 1, source_stride: 1, target_stride: 1 };
        let down = self.axes.first().copied().unwrap_or(single);
        let across = self.axes.iter().copied().find(|axis| axis.source_stride == 1).unwrap_or(single);
        let matrix = Matrix {
            rows: down.len,
            columns: across.len,
            source_stride: down.source_stride,
            target_stride: across.target_stride,
            element_size: size,
        };
        let outer = self.axes.iter().filter(|&&axis| axis != down && axis != across);
        for index in 0..elements(outer.clone()) {
            let (from, to) = position(outer.clone(), index);
            let source = source.get(from * size..).unwrap_or_default();
            let target = target.get_mut(to * size..).unwrap_or_default();
            if down == across {
                // They are the same axis, so a row is copied as it is.
                for (slot, byte) in target.iter_mut().zip(source).take(down.len * size) {
                    *slot = *byte;
                }
            } else {
                kernel::transpose(matrix, source, target);
            }
        }
        Ok(())
    }

    /// Cuts the tensor into tiles of at most `most` elements, whose runs are as long as they can be
    /// on both sides.
    pub fn tiles(&self, most: usize) -> Tiles {
        Tiles { whole: self.axes.clone(), tile: self.tile_shape(most) }
    }

    /// Grows a single element, always on the side whose runs are shorter.
    fn tile_shape(&self, most: usize) -> Axes {
        let mut tile = self.axes.clone();
        for axis in &mut tile {
            axis.len = 1;
        }
        loop {
            let room = most.checked_div(elements(&tile)).unwrap_or(0);
            let unfinished = self.axes.iter().zip(&mut tile).filter(|(whole, axis)| axis.len < whole.len);
            // On the innermost unfinished axis of either side, this is the length of that side's runs.
            match unfinished.min_by_key(|(_, axis)| axis.len * axis.source_stride.min(axis.target_stride)) {
                Some((whole, axis)) if room >= 2 => axis.len = whole.len.min(axis.len.saturating_mul(2)),
                _ => return tile,
            }
        }
    }
}

impl Tiles {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.whole.iter().zip(&self.tile).map(|(whole, tile)| tiles_along(whole, tile)).product()
    }

    /// One of them, for an `index` below [`Self::count`].
    pub fn tile(&self, mut index: usize) -> Tile {
        let mut tile = Tile { axes: self.tile.clone(), source_start: 0, target_start: 0 };
        for (whole, axis) in self.whole.iter().zip(&mut tile.axes) {
            let start = take_digit(&mut index, tiles_along(whole, axis)) * axis.len;
            axis.len = axis.len.min(whole.len - start);
            tile.source_start += start * axis.source_stride;
            tile.target_start += start * axis.target_stride;
        }
        tile
    }
}

fn tiles_along(whole: &Axis, tile: &Axis) -> usize {
    whole.len.div_ceil(tile.len.max(1))
}

impl Tile {
    /// Reorders the [source runs](Self::source_runs), laid end to end, into the
    /// [target runs](Self::target_runs), laid end to end.
    pub fn transpose(&self) -> Transpose {
        let inside = |outer: &Axis| elements(self.axes.iter().filter(|axis| axis.source_stride < outer.source_stride));
        Transpose::packed(self.axes.iter().map(|axis| (axis.len, inside(axis))))
    }

    /// The elements that it covers in the source, in rising order.
    pub fn source_runs(&self) -> impl Iterator<Item = core::ops::Range<usize>> + use<> {
        self.runs(self.source_start, |axis| axis.source_stride)
    }

    /// The elements that it covers in the target, in rising order.
    pub fn target_runs(&self) -> impl Iterator<Item = core::ops::Range<usize>> + use<> {
        self.runs(self.target_start, |axis| axis.target_stride)
    }

    fn runs(&self, start: usize, stride: fn(&Axis) -> usize) -> impl Iterator<Item = core::ops::Range<usize>> + use<> {
        let mut run = 1;
        let mut outer = Axes::new();
        // The axes are taken by rising stride. Those that continue the run join it, and the rest repeat it.
        let mut passed = 0;
        while let Some(axis) = self.axes.iter().filter(|axis| stride(axis) > passed).min_by_key(|axis| stride(axis)) {
            passed = stride(axis);
            if passed == run {
                run *= axis.len;
            } else {
                push(&mut outer, Axis { source_stride: passed, ..*axis });
            }
        }
        (0..elements(&outer)).map(move |index| {
            let (offset, _) = position(&outer, index);
            let first = start + offset;
            first..first + run
        })
    }
}

/// There is always room, as no tensor has more than [`MAX_RANK`] axes.
fn push(axes: &mut Axes, axis: Axis) {
    let _ = axes.push(axis);
}

fn elements<'a>(axes: impl IntoIterator<Item = &'a Axis>) -> usize {
    axes.into_iter().map(|axis| axis.len).product()
}

/// Where the `index`th element of a box lies in the source and in the target.
fn position<'a>(axes: impl IntoIterator<Item = &'a Axis>, mut index: usize) -> (usize, usize) {
    let mut source = 0;
    let mut target = 0;
    for axis in axes {
        let at = take_digit(&mut index, axis.len);
        source += at * axis.source_stride;
        target += at * axis.target_stride;
    }
    (source, target)
}

fn take_digit(number: &mut usize, base: usize) -> usize {
    let digit = number.checked_rem(base).unwrap_or(0);
    *number = number.checked_div(base).unwrap_or(0);
    digit
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each element of the target, its index in the source.
    fn source_indices(shape: &[u32], permutation: &[usize]) -> Vec<u32> {
        permutation.iter().fold(vec![0], |outer, &axis| {
            let stride: u32 = shape[axis + 1..].iter().product();
            outer.iter().flat_map(|start| (0..shape[axis]).map(move |i| start + i * stride)).collect()
        })
    }

    #[test]
    fn tiles_of_any_size_make_up_any_transpose() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let rank = rng.usize(..6);
            let shape = Vec::from_iter((0..rank).map(|_| rng.u32(..if rank > 3 { 7 } else { 20 })));
            let mut permutation = Vec::from_iter(0..rank);
            rng.shuffle(&mut permutation);
            let (whole, most) = (Transpose::new(&shape, &permutation).unwrap(), 1 << rng.usize(..14));
            let (tiles, mut target) = (whole.tiles(most), vec![u32::MAX; whole.elements()]);
            for tile in (0..tiles.count()).map(|index| tiles.tile(index)) {
                let source = Vec::from_iter(tile.source_runs().flatten().map(|index| index as u32));
                assert!(source.len() <= most);
                let mut moved = source.clone();
                tile.transpose()
                    .apply(Storage::U32, bytemuck::cast_slice(&source), bytemuck::cast_slice_mut(&mut moved))
                    .unwrap();
                tile.target_runs().flatten().zip(moved).for_each(|(index, value)| target[index] = value);
            }
            assert_eq!(target, source_indices(&shape, &permutation), "{shape:?} {permutation:?} {most}");
        }
    }

    #[test]
    fn a_tile_has_long_runs_on_both_sides() {
        let tile = Transpose::new(&[1, 4096, 4096], &[0, 2, 1]).unwrap().tiles(1 << 20).tile(0);
        assert_eq!([tile.source_runs().next(), tile.target_runs().next()], [Some(0..1024), Some(0..1024)]);
    }
}
