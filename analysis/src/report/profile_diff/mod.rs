//! The answer to `diff`, for two profiles.

mod json;
mod sentences;
mod tables;

use super::{Report, Reportable};
use crate::speed::diff::Diff;

pub(crate) struct ProfileDiffAnswer {
    pub diff: Diff,
    /// Whether the question asked for a check.
    pub fails_on_regression: bool,
}

impl Reportable for ProfileDiffAnswer {
    fn report(&self) -> Report<'_> {
        let mut report = Report::new(&self.diff);
        sentences::summarise(&self.diff, &mut report);
        tables::add(&self.diff, &mut report);
        sentences::caveats(&self.diff, &mut report);
        report
    }

    fn passed(&self) -> bool {
        !(self.fails_on_regression && self.diff.regressed)
    }
}
