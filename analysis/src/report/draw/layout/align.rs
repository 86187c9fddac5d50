//! Horizontal positions, by the method of Brandes and Köpf: vertices are joined into vertical
//! columns starting from each of the four corners, and the four results are balanced.

use super::Grid;

pub(super) fn centres(grid: &Grid) -> Vec<f64> {
    let corners = [(true, true), (true, false), (false, true), (false, false)];
    let drafts = corners.map(|(downwards, from_left)| draft(grid, downwards, from_left));
    let extents = drafts.each_ref().map(|draft| extent(grid, draft));
    let narrowest = extents.iter().map(|(left, right)| right - left).fold(f64::INFINITY, f64::min);
    let balanced = |vertex: usize| {
        let mut xs: [f64; 4] = std::array::from_fn(|corner| {
            let (left, right) = extents[corner];
            drafts[corner][vertex] - if corners[corner].1 { left } else { right - narrowest }
        });
        xs.sort_by(f64::total_cmp);
        (xs[1] + xs[2]) / 2.0
    };
    let centres: Vec<f64> = (0..grid.vertices.len()).map(balanced).collect();
    let (left, _) = extent(grid, &centres);
    centres.into_iter().map(|centre| centre - left).collect()
}

fn extent(grid: &Grid, centres: &[f64]) -> (f64, f64) {
    grid.vertices.iter().zip(centres).fold((f64::INFINITY, f64::NEG_INFINITY), |(left, right), (vertex, centre)| {
        (left.min(centre - vertex.size.0 / 2.0), right.max(centre + vertex.size.0 / 2.0))
    })
}

fn draft(grid: &Grid, downwards: bool, from_left: bool) -> Vec<f64> {
    let mut rows = grid.rows.clone();
    if !downwards {
        rows.reverse();
    }
    if !from_left {
        rows.iter_mut().for_each(|row| row.reverse());
    }
    let columns = columns(grid, &rows, downwards);
    let xs = pack(grid, &rows, &columns);
    columns.iter().map(|&column| if from_left { xs[column] } else { -xs[column] }).collect()
}

/// For each vertex, the first vertex of its column. Columns never cross.
fn columns(grid: &Grid, rows: &[Vec<usize>], downwards: bool) -> Vec<usize> {
    let mut position = vec![0; grid.vertices.len()];
    rows.iter().flat_map(|row| row.iter().enumerate()).for_each(|(at, &vertex)| position[vertex] = at);
    let is_waypoint = |vertex: usize| grid.vertices[vertex].carries.is_some();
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
            let medians =
                &neighbours[neighbours.len().saturating_sub(1) / 2..neighbours.len().min(neighbours.len() / 2 + 1)];
            let partner = match continued(&vertex) {
                Some(other) => ahead.next().filter(|&at| at >= first_free).map(|_| other),
                None => {
                    let free = first_free..ahead.peek().copied().unwrap_or(usize::MAX);
                    medians.iter().copied().find(|&other| free.contains(&position[other]))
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

/// Pushes every column as far to the start as it goes, then lets it close up to the next one.
fn pack(grid: &Grid, rows: &[Vec<usize>], columns: &[usize]) -> Vec<f64> {
    let (mut followers, mut waiting) = (vec![Vec::new(); columns.len()], vec![0usize; columns.len()]);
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
            ready.extend((waiting[next] == 0).then_some(next));
        }
    }
    for &column in placed.iter().rev() {
        xs[column] = followers[column].iter().map(|&(next, gap)| xs[next] - gap).reduce(f64::min).unwrap_or(xs[column]);
    }
    xs
}
