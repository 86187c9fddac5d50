//! Places boxes in their rows, and routes edges so that none passes through a box.
//!
//! An edge that skips rows gets a waypoint in each. All edges that leave one box share their
//! waypoints, which keeps both the picture and the work small.

mod align;
mod grid;

use grid::Grid;
pub(super) use grid::Size;

const ROW_GAP: f64 = 30.0;
/// From a box's centre, in its widths: short of the corner, so that the arrowhead stays on the box.
const FURTHEST_LANDING: f64 = 0.42;
/// Down and up in turn. An odd number ends downwards, the way that the picture is read.
const SWEEPS: usize = 5;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rectangle {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) width: f64,
    pub(super) height: f64,
}

/// An edge's way from one row to the next: straight down to `bend_y`, then a curve to `to`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Segment {
    pub(super) from: (f64, f64),
    pub(super) bend_y: f64,
    pub(super) to: (f64, f64),
    pub(super) ends_at_box: bool,
}

pub(super) struct Layout {
    pub(super) boxes: Vec<Rectangle>,
    /// For each box, the edges that leave it.
    pub(super) wires: Vec<Vec<Segment>>,
    pub(super) width: f64,
    pub(super) height: f64,
}

/// `edges` are sorted, and each leads to a later layer.
pub(super) fn lay_out(sizes: &[Size], layers: &[usize], edges: &[(usize, usize)]) -> Layout {
    let mut grid = Grid::new(sizes, layers, edges);
    for sweep in 0..SWEEPS {
        grid.untangle(sweep % 2 == 0);
    }
    let mut tops = Vec::new();
    let mut next_top = 0.0;
    for row in &grid.rows {
        let height = row.iter().map(|&vertex| grid.vertices[vertex].size.height).fold(0.0, f64::max);
        tops.push(next_top);
        next_top += height + ROW_GAP;
    }
    let mut places = Vec::new();
    for (vertex, centre) in grid.vertices.iter().zip(align::centres(&grid)) {
        let Size { width, height } = vertex.size;
        places.push(Rectangle { x: centre - width / 2.0, y: tops[vertex.row], width, height });
    }
    let width = places.iter().map(|place| place.x + place.width).fold(0.0, f64::max);
    let wires = wires(&grid, &places, sizes.len());
    places.truncate(sizes.len());
    Layout { boxes: places, wires, width, height: next_top - ROW_GAP }
}

fn wires(grid: &Grid, places: &[Rectangle], boxes: usize) -> Vec<Vec<Segment>> {
    // Most have one segment, and a vector that grows makes room for four.
    let mut wires: Vec<_> = (0..boxes).map(|_| Vec::with_capacity(1)).collect();
    for (upper, vertex) in grid.vertices.iter().enumerate() {
        let from = (places[upper].x + places[upper].width / 2.0, places[upper].y + places[upper].height);
        for &lower in &vertex.below {
            let Rectangle { x, y, width, .. } = places[lower];
            // An edge lands towards the side that it comes from, so arrows do not pile up.
            let centre = x + width / 2.0;
            let reach = FURTHEST_LANDING * width;
            let offset = from.0 - centre;
            let to = (centre + reach * offset / (offset.abs() + reach + 1.0), y);
            let segment = Segment { from, bend_y: y - ROW_GAP, to, ends_at_box: lower < boxes };
            wires[vertex.carries.unwrap_or(upper)].push(segment);
        }
    }
    wires
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_never_overlap_and_edges_never_cross_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let count = random.usize(2..40);
            let layers: Vec<usize> = (0..count).map(|_| random.usize(0..8)).collect();
            let sizes: Vec<Size> =
                (0..count).map(|_| Size { width: random.u8(40..).into(), height: random.u8(20..).into() }).collect();
            let pairs = (0..count).flat_map(|a| (0..count).map(move |b| (a, b)));
            let edges: Vec<_> = pairs.filter(|&(a, b)| layers[a] < layers[b] && random.f32() < 0.15).collect();
            let layout = lay_out(&sizes, &layers, &edges);

            let segments = layout.wires.iter().flatten();
            assert_eq!(segments.clone().filter(|segment| segment.ends_at_box).count(), edges.len());
            let drops =
                segments.map(|s| Rectangle { x: s.from.0, y: s.from.1, width: 0.0, height: s.bend_y - s.from.1 });
            let all: Vec<Rectangle> = layout.boxes.iter().copied().chain(drops).collect();
            for (index, a) in layout.boxes.iter().enumerate() {
                assert!(a.x > -1e-6 && a.x + a.width <= layout.width && a.y + a.height <= layout.height);
                let is_apart = |b: &Rectangle| {
                    a.x + a.width <= b.x || b.x + b.width <= a.x || a.y + a.height <= b.y || b.y + b.height <= a.y
                };
                assert!(all[index + 1..].iter().all(is_apart), "{layers:?} {edges:?}");
            }
        }
    }

    #[test]
    fn a_chain_is_straight_and_two_chains_do_not_cross() {
        let sizes = [100.0, 50.0, 80.0, 60.0].map(|width| Size { width, height: 20.0 });
        let layout = lay_out(&sizes, &[0, 0, 1, 1], &[(0, 3), (1, 2)]);
        assert!(layout.wires.iter().flatten().all(|segment| segment.from.0 == segment.to.0));
    }
}
