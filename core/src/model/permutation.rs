use core::fmt;

use super::Shape;
use crate::limits::MAX_RANK;
use crate::{Error, Result};

/// A reordering of a tensor's axes, as ONNX's `perm` and NumPy's `transpose` give it: axis `i` of the
/// result is axis number `i` of this list in the source.
///
/// ```
/// use qnnscope_core::model::Permutation;
///
/// let to_nhwc = Permutation::to_channels_last(4)?;
/// assert_eq!(to_nhwc, Permutation::new([0, 2, 3, 1])?);
/// assert_eq!(*to_nhwc.apply(&[1, 3, 224, 160]).unwrap(), [1, 224, 160, 3]);
/// assert_eq!(to_nhwc.moved_axis(1), Some(3));
/// assert_eq!(to_nhwc.inverse(), Permutation::to_channels_first(4)?);
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Permutation {
    /// Zero from `rank` on, so that the derived comparisons hold.
    axes: [u8; MAX_RANK],
    rank: u8,
}

impl Permutation {
    const EMPTY: Self = Self { axes: [0; MAX_RANK], rank: 0 };
    const TOO_LONG: Error = Error::TooLarge { what: "the rank of a tensor", limit: MAX_RANK };
    pub(crate) const INVALID: Error = Error::Invalid { what: "a permutation must name each dimension once" };

    /// Fails unless each axis is named once, and above [`MAX_RANK`] axes.
    pub fn new(axes: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut permutation = Self::EMPTY;
        for axis in axes {
            if permutation.rank() == MAX_RANK {
                return Err(Self::TOO_LONG);
            }
            permutation.push(axis);
        }
        for axis in 0..permutation.rank() {
            if !permutation.contains(axis) {
                return Err(Self::INVALID);
            }
        }
        Ok(permutation)
    }

    /// Leaves every axis where it is.
    pub fn identity(rank: usize) -> Result<Self> {
        Self::new(0..rank)
    }

    /// From NCHW to NHWC, at any rank: `[0, 2, 3, 1]`. Below rank 3 nothing moves.
    pub fn to_channels_last(rank: usize) -> Result<Self> {
        if rank < 3 {
            return Self::identity(rank);
        }
        Self::new([0].into_iter().chain(2..rank).chain([1]))
    }

    /// From NHWC to NCHW, at any rank: `[0, 3, 1, 2]`. Below rank 3 nothing moves.
    pub fn to_channels_first(rank: usize) -> Result<Self> {
        Ok(Self::to_channels_last(rank)?.inverse())
    }

    /// Every permutation that turns the dimensions `source` into `target`, in lexicographic order. The
    /// first keeps equal dimensions in their order. `n` equal dimensions make `n!` of them.
    pub fn between(source: &Shape, target: &Shape) -> impl Iterator<Item = Self> + use<> {
        let source = *source;
        let target = *target;
        let first = Self::EMPTY.completed(&source, &target);
        core::iter::successors(first, move |previous| previous.next_between(&source, &target))
    }

    /// The one that a converter most likely put between a model's input, `source`, and the graph's: none
    /// if the shapes allow it, else channels-last, else the first of [`Self::between`].
    pub fn likeliest_between(source: &Shape, target: &Shape) -> Option<Self> {
        let channels_last = Self::to_channels_last(source.len()).ok()?;
        if source != target && channels_last.apply(source) == Some(*target) {
            return Some(channels_last);
        }
        Self::between(source, target).next()
    }

    /// The way back from a graph's tensor to the source model's, where the shapes alone tell whether the
    /// converter moved the channels last. `None` where both answers fit, or neither.
    pub fn evident_between(graph: &Shape, source: &Shape) -> Option<Self> {
        let channels_first = Self::to_channels_first(graph.len()).ok()?;
        let fits_unmoved = graph == source;
        let fits_moved = channels_first.apply(graph) == Some(*source);
        if fits_unmoved == fits_moved {
            None
        } else if fits_moved {
            Some(channels_first)
        } else {
            Self::identity(graph.len()).ok()
        }
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        usize::from(self.rank)
    }

    /// For each axis of the result, the source's axis.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone + use<> {
        self.axes.into_iter().take(self.rank()).map(usize::from)
    }

    /// Where the result has the source's `axis`; `None` if there is no such axis.
    pub fn moved_axis(&self, axis: usize) -> Option<usize> {
        self.axes().position(|source| source == axis)
    }

    /// The permutation that undoes this one.
    pub fn inverse(&self) -> Self {
        let mut inverse = Self::EMPTY;
        for axis in 0..self.rank() {
            inverse.push(self.moved_axis(axis).unwrap_or(axis));
        }
        inverse
    }

    /// The result's dimensions, given the source's; `None` if they are of another rank.
    pub fn apply(&self, dims: &[u32]) -> Option<Shape> {
        if dims.len() != self.rank() {
            return None;
        }
        Shape::new(self.axes().filter_map(|axis| dims.get(axis).copied())).ok()
    }

    /// Whether every axis stays where it is.
    pub fn is_identity(&self) -> bool {
        self.axes().is_sorted()
    }

    /// What it does to the elements of a source of these dimensions: the same permutation without the
    /// axes of length 1, which can go anywhere. `None` if no element moves.
    pub(crate) fn effect_on(&self, dims: &[u32]) -> Option<Self> {
        let is_long = |axis: &usize| dims.get(*axis) != Some(&1);
        let mut effect = Self::EMPTY;
        for axis in self.axes().filter(is_long) {
            let long_axes_before = (0..axis).filter(is_long).count();
            effect.push(long_axes_before);
        }
        if effect.is_identity() { None } else { Some(effect) }
    }

    fn contains(&self, axis: usize) -> bool {
        self.moved_axis(axis).is_some()
    }

    fn push(&mut self, axis: usize) {
        if let Some(slot) = self.axes.get_mut(usize::from(self.rank)) {
            *slot = u8::try_from(axis).unwrap_or(u8::MAX);
            self.rank += 1;
        }
    }

    /// The first unused axis of `source`, from `lowest` on, that is as long as the next of `target`.
    fn fitting_axis(&self, lowest: usize, source: &[u32], target: &[u32]) -> Option<usize> {
        let wanted = target.get(self.rank())?;
        (lowest..source.len()).find(|&axis| source.get(axis) == Some(wanted) && !self.contains(axis))
    }

    /// Extends the start of a permutation with the lowest axes that fit.
    fn completed(mut self, source: &[u32], target: &[u32]) -> Option<Self> {
        if source.len() != target.len() {
            return None;
        }
        for _ in self.rank()..target.len() {
            self.push(self.fitting_axis(0, source, target)?);
        }
        Some(self)
    }

    /// Raises the last axis that can be raised, and starts those after it again from their lowest.
    fn next_between(&self, source: &[u32], target: &[u32]) -> Option<Self> {
        for (position, axis) in self.axes().enumerate().rev() {
            let mut start = Self::EMPTY;
            for kept in self.axes().take(position) {
                start.push(kept);
            }
            if let Some(higher) = start.fitting_axis(axis + 1, source, target) {
                start.push(higher);
                return start.completed(source, target);
            }
        }
        None
    }
}

/// Such as `[0,3,1,2]`.
impl fmt::Display for Permutation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for (position, axis) in self.axes().enumerate() {
            if position > 0 {
                f.write_str(",")?;
            }
            write!(f, "{axis}")?;
        }
        f.write_str("]")
    }
}

impl fmt::Debug for Permutation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(dims: &[u32]) -> Shape {
        Shape::new(dims.iter().copied()).unwrap()
    }

    fn axes(permutation: Option<Permutation>) -> Option<Vec<usize>> {
        permutation.map(|permutation| permutation.axes().collect())
    }

    #[test]
    fn each_axis_must_be_named_once() {
        for refused in [&[1][..], &[0, 0], &[0, 2], &[256, 1], &[usize::MAX]] {
            assert_eq!(Permutation::new(refused.iter().copied()), Err(Permutation::INVALID), "{refused:?}");
        }
        assert_eq!(Permutation::identity(MAX_RANK).unwrap().rank(), MAX_RANK);
        assert_eq!(Permutation::identity(MAX_RANK + 1), Err(Permutation::TOO_LONG));
        assert_eq!(Permutation::to_channels_last(usize::MAX), Err(Permutation::TOO_LONG));
    }

    #[test]
    fn the_channels_move_at_any_rank() {
        let cases = [
            (0, "[]", "[]"),
            (2, "[0,1]", "[0,1]"),
            (3, "[0,2,1]", "[0,2,1]"),
            (4, "[0,2,3,1]", "[0,3,1,2]"),
            (5, "[0,2,3,4,1]", "[0,4,1,2,3]"),
        ];
        for (rank, last, first) in cases {
            assert_eq!(Permutation::to_channels_last(rank).unwrap().to_string(), last);
            assert_eq!(Permutation::to_channels_first(rank).unwrap().to_string(), first);
        }
    }

    #[test]
    fn between_finds_every_fitting_permutation_once_and_the_inverse_undoes_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let source: Vec<u32> = (0..rng.usize(..7)).map(|_| rng.u32(1..4)).collect();
            let mut target = source.clone();
            rng.shuffle(&mut target);
            let found: Vec<_> = Permutation::between(&shape(&source), &shape(&target)).collect();

            // Equal dimensions can be exchanged freely, so the count is a product of factorials.
            let ways = |dim| (1..=source.iter().filter(|&&other| other == dim).count()).product::<usize>();
            assert_eq!(found.len(), ways(1) * ways(2) * ways(3), "{source:?} {target:?}");
            assert!(found.is_sorted_by(|a, b| a.axes().lt(b.axes())));
            for permutation in found {
                assert_eq!(permutation.apply(&source), Some(shape(&target)));
                assert_eq!(permutation.inverse().apply(&target), Some(shape(&source)));
                for (position, axis) in permutation.axes().enumerate() {
                    assert_eq!(permutation.moved_axis(axis), Some(position));
                }
            }
        }
    }

    #[test]
    fn the_likeliest_is_none_then_channels_last_then_any() {
        let likeliest = |source, target| axes(Permutation::likeliest_between(&shape(source), &shape(target)));
        assert_eq!(likeliest(&[1, 8, 8, 8], &[1, 8, 8, 8]), Some(vec![0, 1, 2, 3]));
        assert_eq!(likeliest(&[1, 8, 8, 3], &[1, 8, 3, 8]), Some(vec![0, 2, 3, 1]));
        assert_eq!(likeliest(&[1, 1, 896], &[1, 896, 1]), Some(vec![0, 2, 1]));
        assert_eq!(likeliest(&[5, 2, 7], &[2, 5, 7]), Some(vec![1, 0, 2]));
        assert_eq!(likeliest(&[1, 6], &[6]), None);
        assert_eq!(likeliest(&[1, 6], &[1, 7]), None);
    }

    #[test]
    fn an_order_is_evident_only_where_one_answer_fits() {
        let evident = |graph, source| axes(Permutation::evident_between(&shape(graph), &shape(source)));
        assert_eq!(evident(&[1, 8, 8, 3], &[1, 3, 8, 8]), Some(vec![0, 3, 1, 2]));
        assert_eq!(evident(&[1, 3, 8, 8], &[1, 3, 8, 8]), Some(vec![0, 1, 2, 3]));
        assert_eq!(evident(&[1, 8, 8, 8], &[1, 8, 8, 8]), None);
        assert_eq!(evident(&[1, 8, 8, 3], &[1, 8, 3, 8]), None);
        assert_eq!(evident(&[4, 10], &[4, 10]), None);
    }
}
