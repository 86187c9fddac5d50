use serde::Serialize;

use crate::model::graph::Origin;

/// An operator's place in the user's source code, as every answer's JSON has it.
#[derive(Serialize)]
pub(super) struct OriginJson<'a> {
    module: &'a str,
    file: &'a str,
    line: u32,
}

impl<'a> OriginJson<'a> {
    pub(super) fn new(origin: &'a Origin) -> Self {
        Self { module: &origin.module, file: &origin.file, line: origin.line }
    }
}
