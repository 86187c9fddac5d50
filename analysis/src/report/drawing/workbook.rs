//! Every tensor's encoding, in the form of the workbook that ExecuTorch's DrawGraph writes.

use qnnscope_core::model::{Affine, Role};

use crate::model::graph::{Graph, Tensor};
use crate::report::{Cell, Table};

const COLUMNS: [&str; 3] = ["name", "scale", "offset"];
/// As many as always fit in a cell. A tensor with more goes on in the next row.
const SCALES_IN_A_ROW: usize = 1024;

/// The constants, then the other tensors, under these two names.
pub(super) fn tables(graphs: &[Graph], names: [&str; 2]) -> [Table<'static>; 2] {
    let [mut constants, mut others] = names.map(|name| Table::new(name, COLUMNS).export_only(&COLUMNS));
    for tensor in graphs.iter().flat_map(|graph| &graph.tensors) {
        let table = if tensor.role == Role::Constant { &mut constants } else { &mut others };
        let affines = tensor.encoding.applied_affines();
        if affines.is_empty() {
            table.row(row(tensor, &[]));
        }
        for part in affines.chunks(SCALES_IN_A_ROW) {
            table.row(row(tensor, part));
        }
    }
    [constants, others]
}

fn row(tensor: &Tensor, affines: &[Affine]) -> [Cell; 3] {
    let scales: Vec<f64> = affines.iter().map(|affine| affine.scale.into()).collect();
    let offsets: Vec<i32> = affines.iter().map(|affine| affine.offset).collect();
    [tensor.name.as_str().into(), format!("{scales:?}").into(), format!("{offsets:?}").into()]
}
