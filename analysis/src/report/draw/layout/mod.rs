//! Places boxes in their rows, and routes edges so that none passes through a box.
//!
//! An edge that skips rows gets a waypoint in each. All edges that leave one box share their
//! waypoints, which keeps both the picture and the work small.

mod align;

const ROW_GAP: f64 = 30.0;
const BOX_GAP: f64 = 24.0;
const WAYPOINT_GAP: f64 = 12.0;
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

/// A box or a waypoint.
#[derive(Default)]
struct Vertex {
    row: usize,
    size: (f64, f64),
    /// For a waypoint, the box that its edges leave.
    carries: Option<usize>,
    above: Vec<usize>,
    below: Vec<usize>,
}

struct Grid {
    /// The boxes come first.
    vertices: Vec<Vertex>,
    /// From left to right.
    rows: Vec<Vec<usize>>,
}

/// `edges` are sorted, and each leads to a later layer.
pub(super) fn lay_out(sizes: &[(f64, f64)], layers: &[usize], edges: &[(usize, usize)]) -> Layout {
    let mut grid = Grid::new(sizes, layers, edges);
    (0..SWEEPS).for_each(|sweep| grid.untangle(sweep % 2 == 0));
    let centres = align::centres(&grid);
    let mut tops = vec![0.0];
    for row in &grid.rows {
        let height = row.iter().map(|&vertex| grid.vertices[vertex].size.1).fold(0.0, f64::max);
        tops.push(tops[tops.len() - 1] + height + ROW_GAP);
    }
    let place = |(vertex, centre): (&Vertex, &f64)| {
        let (width, height) = vertex.size;
        Rectangle { x: centre - width / 2.0, y: tops[vertex.row], width, height }
    };
    let mut boxes: Vec<Rectangle> = grid.vertices.iter().zip(&centres).map(place).collect();
    let width = boxes.iter().map(|place| place.x + place.width).fold(0.0, f64::max);
    let wires = grid.wires(&boxes, sizes.len());
    boxes.truncate(sizes.len());
    Layout { boxes, wires, width, height: tops[tops.len() - 1] - ROW_GAP }
}

impl Grid {
    fn new(sizes: &[(f64, f64)], layers: &[usize], edges: &[(usize, usize)]) -> Self {
        let boxes = sizes.iter().zip(layers).map(|(&size, &row)| Vertex { row, size, ..Vertex::default() });
        let mut grid = Self { vertices: boxes.collect(), rows: Vec::new() };
        for leaving in edges.chunk_by(|a, b| a.0 == b.0) {
            let source = leaving[0].0;
            let mut trunk = vec![source];
            for &(_, target) in leaving {
                let span = layers[target] - layers[source];
                while trunk.len() < span {
                    let row = layers[source] + trunk.len();
                    grid.vertices.push(Vertex { row, carries: Some(source), ..Vertex::default() });
                    grid.join(trunk[trunk.len() - 1], grid.vertices.len() - 1);
                    trunk.push(grid.vertices.len() - 1);
                }
                grid.join(trunk[span - 1], target);
            }
        }
        grid.rows = vec![Vec::new(); layers.iter().max().map_or(0, |last| last + 1)];
        grid.vertices.iter().enumerate().for_each(|(index, vertex)| grid.rows[vertex.row].push(index));
        grid
    }

    fn join(&mut self, upper: usize, lower: usize) {
        self.vertices[upper].below.push(lower);
        self.vertices[lower].above.push(upper);
    }

    /// Sorts each row by the mean position of its neighbours in the row before. A vertex that has
    /// none there keeps its position.
    fn untangle(&mut self, downwards: bool) {
        let mut keys = vec![0.0; self.vertices.len()];
        let count = self.rows.len();
        for index in 0..count {
            let row = &mut self.rows[if downwards { index } else { count - 1 - index }];
            let neighbours = |vertex: usize| self.vertices[vertex].towards(downwards);
            let mean =
                |vertex| neighbours(vertex).iter().map(|&n| keys[n]).sum::<f64>() / neighbours(vertex).len() as f64;
            let is_tied = |vertex: &usize| !neighbours(*vertex).is_empty();
            let mut sorted: Vec<(f64, usize)> = row.iter().copied().filter(is_tied).map(|v| (mean(v), v)).collect();
            sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
            row.iter_mut().filter(|slot| is_tied(slot)).zip(sorted).for_each(|(slot, (_, vertex))| *slot = vertex);
            row.iter().enumerate().for_each(|(position, &vertex)| keys[vertex] = position as f64);
        }
    }

    /// The least distance between the centres of two neighbours in a row.
    fn separation(&self, a: usize, b: usize) -> f64 {
        let (a, b) = (&self.vertices[a], &self.vertices[b]);
        (a.size.0 + b.size.0) / 2.0 + if a.carries.and(b.carries).is_some() { WAYPOINT_GAP } else { BOX_GAP }
    }

    fn wires(&self, places: &[Rectangle], boxes: usize) -> Vec<Vec<Segment>> {
        let mut wires = vec![Vec::new(); boxes];
        for (upper, vertex) in self.vertices.iter().enumerate() {
            let from = (places[upper].x + places[upper].width / 2.0, places[upper].y + places[upper].height);
            for &lower in &vertex.below {
                let Rectangle { x, y, width, .. } = places[lower];
                // An edge lands towards the side that it comes from, so arrows do not pile up.
                let (centre, reach) = (x + width / 2.0, 0.42 * width);
                let offset = from.0 - centre;
                let to = (centre + reach * offset / (offset.abs() + reach + 1.0), y);
                let segment = Segment { from, bend_y: y - ROW_GAP, to, ends_at_box: lower < boxes };
                wires[vertex.carries.unwrap_or(upper)].push(segment);
            }
        }
        wires
    }
}

impl Vertex {
    /// Its neighbours in the row that a sweep in this direction comes from.
    fn towards(&self, downwards: bool) -> &[usize] {
        if downwards { &self.above } else { &self.below }
    }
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
            let sizes: Vec<(f64, f64)> = (0..count).map(|_| (random.u8(40..).into(), random.u8(20..).into())).collect();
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
        let sizes = [(100.0, 20.0), (50.0, 20.0), (80.0, 20.0), (60.0, 20.0)];
        let layout = lay_out(&sizes, &[0, 0, 1, 1], &[(0, 3), (1, 2)]);
        assert!(layout.wires.iter().flatten().all(|segment| segment.from.0 == segment.to.0));
    }
}
