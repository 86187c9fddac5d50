//! Boxes and waypoints in their rows, and their order from left to right.

const BOX_GAP: f64 = 24.0;
const WAYPOINT_GAP: f64 = 12.0;

#[derive(Debug, Clone, Copy, Default)]
pub(in crate::report::draw) struct Size {
    pub(in crate::report::draw) width: f64,
    pub(in crate::report::draw) height: f64,
}

/// A box or a waypoint.
#[derive(Default)]
pub(super) struct Vertex {
    pub(super) row: usize,
    pub(super) size: Size,
    /// For a waypoint, the box that its edges leave.
    pub(super) carries: Option<usize>,
    above: Vec<usize>,
    pub(super) below: Vec<usize>,
}

pub(super) struct Grid {
    /// The boxes come first.
    pub(super) vertices: Vec<Vertex>,
    /// From left to right.
    pub(super) rows: Vec<Vec<usize>>,
}

impl Grid {
    pub(super) fn new(sizes: &[Size], layers: &[usize], edges: &[(usize, usize)]) -> Self {
        let boxes = sizes.iter().zip(layers).map(|(&size, &row)| Vertex { row, size, ..Vertex::default() });
        let mut grid = Self { vertices: boxes.collect(), rows: Vec::new() };
        for leaving in edges.chunk_by(|a, b| a.0 == b.0) {
            let source = leaving[0].0;
            // The box, then its waypoint in each row below it.
            let mut trunk = vec![source];
            for &(_, target) in leaving {
                let span = layers[target] - layers[source];
                while trunk.len() < span {
                    let waypoint = grid.vertices.len();
                    let row = layers[source] + trunk.len();
                    grid.vertices.push(Vertex { row, carries: Some(source), ..Vertex::default() });
                    grid.join(trunk[trunk.len() - 1], waypoint);
                    trunk.push(waypoint);
                }
                grid.join(trunk[span - 1], target);
            }
        }
        grid.rows = vec![Vec::new(); layers.iter().max().map_or(0, |last| last + 1)];
        for (index, vertex) in grid.vertices.iter().enumerate() {
            grid.rows[vertex.row].push(index);
        }
        grid
    }

    fn join(&mut self, upper: usize, lower: usize) {
        self.vertices[upper].below.push(lower);
        self.vertices[lower].above.push(upper);
    }

    /// Sorts each row by the mean position of its neighbours in the row before. A vertex that has
    /// none there keeps its position.
    pub(super) fn untangle(&mut self, downwards: bool) {
        let mut positions = vec![0.0; self.vertices.len()];
        let count = self.rows.len();
        for step in 0..count {
            let row = &mut self.rows[if downwards { step } else { count - 1 - step }];
            let mut slots = Vec::new();
            let mut by_mean = Vec::new();
            for (slot, &vertex) in row.iter().enumerate() {
                let neighbours = self.vertices[vertex].towards(downwards);
                if !neighbours.is_empty() {
                    let sum: f64 = neighbours.iter().map(|&other| positions[other]).sum();
                    slots.push(slot);
                    by_mean.push((sum / neighbours.len() as f64, vertex));
                }
            }
            by_mean.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (slot, (_, vertex)) in slots.into_iter().zip(by_mean) {
                row[slot] = vertex;
            }
            for (position, &vertex) in row.iter().enumerate() {
                positions[vertex] = position as f64;
            }
        }
    }

    /// The least distance between the centres of two neighbours in a row.
    pub(super) fn separation(&self, left: usize, right: usize) -> f64 {
        let left = &self.vertices[left];
        let right = &self.vertices[right];
        let gap = if left.is_waypoint() && right.is_waypoint() { WAYPOINT_GAP } else { BOX_GAP };
        (left.size.width + right.size.width) / 2.0 + gap
    }
}

impl Vertex {
    pub(super) fn is_waypoint(&self) -> bool {
        self.carries.is_some()
    }

    /// Its neighbours in the row that a sweep in this direction comes from.
    pub(super) fn towards(&self, downwards: bool) -> &[usize] {
        if downwards { &self.above } else { &self.below }
    }
}
