//! Every tensor's encoding, in the form of the workbook that ExecuTorch's DrawGraph writes.

use qnnscope_analysis::model::graph::{Encoding, Graph, Tensor};
use qnnscope_analysis::report::{Cell, Table};
use qnnscope_core::model::{Affine, Role};

const COLUMNS: [&str; 3] = ["name", "scale", "offset"];
/// As many as always fit in a cell. A tensor with more goes on in the next row.
const SCALES_IN_A_ROW: usize = 1024;

/// The constants, then the other tensors, under these two names.
pub(super) fn tables(graphs: &[Graph], names: [&str; 2]) -> [Table; 2] {
    let mut tables = names.map(|name| Table::new(name, COLUMNS).export_only(&COLUMNS));
    for tensor in graphs.iter().flat_map(|graph| &graph.tensors) {
        let table = &mut tables[usize::from(tensor.role != Role::Constant)];
        let affines = affines(&tensor.encoding);
        if affines.is_empty() {
            table.row(row(tensor, &[]));
        }
        affines.chunks(SCALES_IN_A_ROW).for_each(|part| table.row(row(tensor, part)));
    }
    tables
}

fn row(tensor: &Tensor, affines: &[Affine]) -> [Cell; 3] {
    let scales: Vec<f64> = affines.iter().map(|affine| affine.scale.into()).collect();
    let offsets: Vec<i32> = affines.iter().map(|affine| affine.offset).collect();
    [tensor.name.as_str().into(), format!("{scales:?}").into(), format!("{offsets:?}").into()]
}

/// Blocks come channel after channel, each with the scale that its codes are multiplied by.
fn affines(encoding: &Encoding) -> Vec<Affine> {
    match encoding {
        Encoding::Lpbq { channels, multipliers, .. } => {
            let blocks = multipliers.chunks((multipliers.len() / channels.len().max(1)).max(1));
            let expand =
                |channel: Affine| move |&times: &u8| Affine { scale: channel.scale * f32::from(times), ..channel };
            channels.iter().zip(blocks).flat_map(|(&channel, blocks)| blocks.iter().map(expand(channel))).collect()
        }
        other => other.affines().to_vec(),
    }
}
