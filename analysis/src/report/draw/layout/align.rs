//! Horizontal positions, by the method of Brandes and Köpf: vertices are joined into vertical
//! columns starting from each of the four corners, and the four results are balanced.

use super::grid::Grid;

/// Where a draft starts from.
#[derive(Clone, Copy)]
struct Corner {
    downwards: bool,
    from_left: bool,
}

const CORNERS: [Corner; 4] = [
    Corner { downwards: true, from_left: true },
    Corner { downwards: true, from_left: false },
    Corner { downwards: false, from_left: true },
    Corner { downwards: false, from_left: false },
];

pub(super) fn centres(grid: &Grid) -> Vec<f64> {
    let mut drafts = CORNERS.map(|corner| draft(grid, corner));
    let extents = drafts.each_ref().map(|draft| extent(grid, draft));
    let narrowest = extents.iter().map(|(left, right)| right - left).fold(f64::INFINITY, f64::min);
    // Each draft lines up with the narrowest, on the side that it started from.
    for (index, draft) in drafts.iter_mut().enumerate() {
        let (left, right) = extents[index];
        shift(draft, if CORNERS[index].from_left { left } else { right - narrowest });
    }
    let mut centres = Vec::new();
    for vertex in 0..grid.vertices.len() {
        let mut xs = drafts.each_ref().map(|draft| draft[vertex]);
        xs.sort_by(f64::total_cmp);
        centres.push((xs[1] + xs[2]) / 2.0);
    }
    let (left, _) = extent(grid, &centres);
    shift(&mut centres, left);
    centres
}

fn shift(centres: &mut [f64], leftwards: f64) {
    for centre in centres {
        *centre -= leftwards;
    }
}

/// The left and the right edge of the whole.
fn extent(grid: &Grid, centres: &[f64]) -> (f64, f64) {
    let mut left = f64::INFINITY;
    let mut right = f64::NEG_INFINITY;
    for (vertex, centre) in grid.vertices.iter().zip(centres) {
        left = left.min(centre - vertex.size.width / 2.0);
        right = right.max(centre + vertex.size.width / 2.0);
    }
    (left, right)
}

fn draft(grid: &Grid, Corner { downwards, from_left }: Corner) -> Vec<f64> {
    let mut rows = grid.rows.clone();
    if !downwards {
        rows.reverse();
    }
    if !from_left {
        for row in &mut rows {
            row.reverse();
        }
    }
    let columns = columns(grid, &rows, downwards);
    let xs = pack(grid, &rows, &columns);
    columns.iter().map(|&column| if from_left { xs[column] } else { -xs[column] }).collect()
}

/// For each vertex, the first vertex of its column. Columns never cross.
fn columns(grid: &Grid, rows: &[Vec<usize>], downwards: bool) -> Vec<usize> {
    let mut position = vec![0; grid.vertices.len()];
    for row in rows {
        for (at, &vertex) in row.iter().enumerate() {
            position[vertex] = at;
        }
    }
    let is_waypoint = |vertex: usize| grid.vertices[vertex].is_waypoint();
    let mut columns: Vec<usize> = (0..grid.vertices.len()).collect();
    for row in rows {
        // A long edge has the right of way, so that it runs straight.
        let continued = |&vertex: &usize| {
            let neighbours = grid.vertices[vertex].towards(downwards);
            neighbours.iter().copied().find(|&other| is_waypoint(vertex) && is_waypoint(other))
        };
        let mut ahead = row.iter().filter_map(continued).map(|other| position[other]).peekable();
        let mut first_free = 0;
        for &vertex in row {
            let mut neighbours = grid.vertices[vertex].towards(downwards).to_vec();
            neighbours.sort_by_key(|&other| position[other]);
            let partner = match continued(&vertex) {
                Some(other) => {
                    ahead.next();
                    (position[other] >= first_free).then_some(other)
                }
                None => {
                    let free = first_free..ahead.peek().copied().unwrap_or(usize::MAX);
                    medians(&neighbours).iter().copied().find(|&other| free.contains(&position[other]))
                }
            };
            if let Some(partner) = partner {
                columns[vertex] = columns[partner];
                first_free = position[partner] + 1;
            }
        }
    }
    columns
}

/// The middle one, or the middle two of an even number.
fn medians(sorted: &[usize]) -> &[usize] {
    match sorted.len() {
        0 => &[],
        count => &sorted[(count - 1) / 2..=count / 2],
    }
}

/// Pushes every column as far to the start as it goes, then lets it close up to the next one.
fn pack(grid: &Grid, rows: &[Vec<usize>], columns: &[usize]) -> Vec<f64> {
    let mut followers = vec![Vec::new(); columns.len()];
    let mut waiting = vec![0usize; columns.len()];
    for &[a, b] in rows.iter().flat_map(|row| row.array_windows()) {
        followers[columns[a]].push((columns[b], grid.separation(a, b)));
        waiting[columns[b]] += 1;
    }
    let mut xs = vec![0.0f64; columns.len()];
    let mut ready: Vec<usize> = (0..columns.len()).filter(|&column| waiting[column] == 0).collect();
    let mut placed = Vec::new();
    while let Some(column) = ready.pop() {
        placed.push(column);
        for &(next, gap) in &followers[column] {
            xs[next] = xs[next].max(xs[column] + gap);
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready.push(next);
            }
        }
    }
    for &column in placed.iter().rev() {
        xs[column] = followers[column].iter().map(|&(next, gap)| xs[next] - gap).reduce(f64::min).unwrap_or(xs[column]);
    }
    xs
}
