//! The answer to `profile`.

mod by_graph;
mod json;
mod latency;
mod remarks;
mod rollups;
mod sentences;
mod tables;

pub(super) use sentences::misfit_sentence;

use super::{Format, Report, Reportable, Tone, trace};
use crate::finding::Finding;
use crate::model::recording::Recording;
use crate::speed::Profile;

pub(crate) struct ProfileAnswer {
    pub profile: Profile,
    /// Kept for the trace, which shows each run.
    pub recordings: Vec<Recording>,
}

impl Profile {
    /// What the page of a run shows of its profile, besides the summary and each operator's cost.
    pub(super) fn add_to_a_page<'a>(&'a self, report: &mut Report<'a>) {
        sentences::what_to_try(self, report);
        rollups::add(&tables::slowest_first(self), report);
        latency::add(self, report);
    }
}

impl Reportable for ProfileAnswer {
    fn report(&self) -> Report<'_> {
        let mut report = Report::new(&self.profile);
        self.profile.summarise(&mut report);
        tables::add(&self.profile, &mut report);
        latency::add(&self.profile, &mut report);
        self.profile.caveats(&mut report);
        sentences::what_to_try(&self.profile, &mut report);
        if let Some(step) = sentences::next_step(&self.profile) {
            report.say(Tone::Aside, step);
        }
        report.offer(Format::Trace, |out| trace::write(&self.recordings, out));
        report
    }

    fn findings(&self) -> Vec<&Finding> {
        self.profile.findings.iter().collect()
    }
}
