//! The table of nodes that users of ExecuTorch's debugger have scripts for.

use std::io::{self, Write};

use crate::accuracy::{Comparison, Status};
use crate::model::graph::Graph;
use crate::model::graph::names::undecorated;
use crate::report::{Cell, Format, Report, Table};

/// ExecuTorch's names.
const COLUMNS: [&str; 10] = [
    "name",
    "op_code",
    "target",
    "num_users",
    "pytorch_layout",
    "scale(s)",
    "zero_point(s)",
    "debug_handle",
    "sqnr",
    "is_valid_score",
];

pub(super) fn write(comparison: &Comparison, graphs: &[Graph], out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new("Nodes", COLUMNS);
    let consumers: Vec<_> = graphs.iter().map(Graph::consumers).collect();
    for (record, status) in comparison.with_status() {
        let op = record.link.op.map(|place| place.get(graphs));
        let users = record.link.op.and_then(|place| {
            let output = *place.get(graphs).outputs.first()?;
            Some(consumers[place.graph][output].len())
        });
        let op_code = if record.link.is_input { "placeholder" } else { "call_function" };
        let is_valid = if status == Status::Good { "True" } else { "False" };
        table.row([
            undecorated(record.name()).into(),
            op_code.into(),
            op.map(|op| op.kind.as_str()).into(),
            users.map(|users| Cell::Integer(users as i128)).into(),
            record.shape().map(|shape| format!("torch.Size({:?})", &*shape)).into(),
            record.pair.encoding.map(|encoding| Cell::Real(encoding.scale.into())).into(),
            record.pair.encoding.map(|encoding| Cell::Integer(-i128::from(encoding.offset))).into(),
            op.and_then(|op| op.debug_handle).map(|handle| Cell::Integer(handle.into())).into(),
            Cell::Real(record.sqnr()),
            is_valid.into(),
        ]);
    }
    let mut report = Report::new(());
    report.table(table);
    report.write(Format::Csv, out)
}
