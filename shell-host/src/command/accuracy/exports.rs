//! The files that users of ExecuTorch's debugger have scripts for.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use qnnscope_analysis::accuracy::{Comparison, Status};
use qnnscope_analysis::error::{InFile, Result};
use qnnscope_analysis::model::graph::Graph;
use qnnscope_analysis::model::graph::names::{FileNames, undecorated};
use qnnscope_analysis::model::samples::Walk;
use qnnscope_analysis::report::{Cell, Format, Report, Table};
use qnnscope_core::model::Samples;
use qnnscope_core::quant::dequantize;

use crate::disk::{WholeFile, WholeSet};

/// A row for each compared node, under ExecuTorch's column names.
pub(super) fn write_nodes(comparison: &Comparison, graphs: &[Graph], out: &mut dyn Write) -> io::Result<()> {
    let columns = [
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
    let mut table = Table::new("Nodes", columns);
    let consumers: Vec<_> = graphs.iter().map(Graph::consumers).collect();
    for (record, status) in comparison.with_status() {
        let op = record.link.op.map(|(graph, op)| &graphs[graph].ops[op]);
        let users =
            record.link.op.zip(op).and_then(|((graph, _), op)| Some(consumers[graph][*op.outputs.first()?].len()));
        table.row([
            undecorated(record.name()).into(),
            if record.link.is_input { "placeholder" } else { "call_function" }.into(),
            op.map(|op| op.kind.as_str()).into(),
            users.map(|users| Cell::Integer(users as i128)).into(),
            record.shape().map(|shape| format!("torch.Size({:?})", &*shape)).into(),
            record.pair.encoding.map(|encoding| Cell::Real(encoding.scale.into())).into(),
            record.pair.encoding.map(|encoding| Cell::Integer(-i128::from(encoding.offset))).into(),
            op.and_then(|op| op.debug_handle).map(|handle| Cell::Integer(handle.into())).into(),
            Cell::Real(record.sqnr()),
            if status == Status::Good { "True" } else { "False" }.into(),
        ]);
    }
    let mut report = Report::new(());
    report.table(table);
    report.write(Format::Csv, out)
}

/// Both sides of each pair as float32 in the reference's order; several samples get `Result_<n>` folders.
pub(super) fn write_pairs(folder: &Path, comparison: &Comparison) -> Result<()> {
    let several = comparison.records.iter().any(|record| record.samples > 1);
    let (mut names, mut pairs) = (FileNames::default(), WholeSet::default());
    for record in &comparison.records {
        let stem = names.unique(record.name());
        for sample in &record.pair.samples {
            let folder = if several { folder.join(format!("Result_{}", sample.number)) } else { folder.to_owned() };
            let paths = ["cpu", "qnn"].map(|side| folder.join(format!("{stem}_{side}.raw")));
            let mut files = [WholeFile::create(&paths[0])?, WholeFile::create(&paths[1])?];
            let (walk, mut written) = (Walk::new(&sample.reference, &sample.device, &record.pair.order)?, Ok(()));
            walk.visit(0..walk.pieces(), |first, reference, device| {
                if written.is_ok() {
                    written = files
                        .iter_mut()
                        .zip([reference, device])
                        .try_for_each(|(file, run)| write_run(file, first, run));
                }
            })?;
            written.in_file(&folder)?;
            files.into_iter().try_for_each(|file| pairs.add(file))?;
        }
    }
    pairs.commit()
}

fn write_run(file: &mut WholeFile, first: u64, run: Samples<'_>) -> io::Result<()> {
    let mut values = vec![0.0; run.len()];
    dequantize(run, &mut values).map_err(io::Error::other)?;
    file.seek(SeekFrom::Start(4 * first))?;
    file.write_all(Samples::from_f32(&values).bytes())
}
