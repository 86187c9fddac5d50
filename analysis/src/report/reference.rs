//! What `reference` says of the tree that it wrote.

use std::path::Path;

use super::{Cell, Report, Table, Tone};
use crate::model::results::Listed;
use crate::text::counted;

/// Enough to see that the names are the expected ones.
const ROWS_SHOWN: usize = 8;

pub fn written(tensors: &[Listed], samples: usize, folder: &Path) -> Report<'static> {
    let mut report = Report::new(serde_json::json!({"samples": samples, "tensors": tensors}));
    let folder = folder.display();
    let headline =
        format!("Wrote {} for each of {} to {folder}.", counted(tensors.len(), "tensor"), counted(samples, "sample"));
    report.say(Tone::Headline, headline);
    let mut table = Table::new("Tensors", ["tensor", "shape", "file"]).export_only(&["file"]);
    for tensor in tensors {
        let shape = tensor.shape().unwrap_or_default().to_string();
        table.row([tensor.name.as_str(), &shape, &tensor.file].map(Cell::from));
    }
    report.table(table.brief(0..ROWS_SHOWN));
    report.say(Tone::Aside, format!("Next: qnnscope compare {folder} DEVICE_OUTPUT --graph MODEL"));
    report
}
