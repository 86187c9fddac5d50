//! Why a profile is slow. Each rule claims only what the files show, and only with a real share of the run.

mod clocks;
mod hardware;
mod moving;
mod outliers;
mod outside;
mod work;

use self::work::Work;
use super::profile::Profile;
use crate::finding::{self, Finding, Place};
use crate::model::graph::Graph;
use crate::model::recording::Source;

pub(super) use outside::npu_share;

/// The largest share first.
pub(super) fn find(profile: &Profile, graphs: &[Graph]) -> Vec<Finding> {
    if profile.source == Source::Emulator {
        return Vec::new();
    }
    // The more particular a rule, the earlier it takes its operators, so that no cycle is blamed twice.
    let mut work = Work::of(profile, graphs);
    let mut found = outliers::find(&mut work);
    found.extend(hardware::find(&mut work));
    found.extend(moving::find(&mut work));
    found.extend(hardware::few_threads(profile));
    found.extend(outside::find(profile));
    found.extend(clocks::find(profile));
    found.sort_by(|a, b| b.share.total_cmp(&a.share));

    let mut findings = Vec::new();
    for evidence in found {
        let place = evidence.ops.first().map(|name| place_of(profile, name)).unwrap_or_default();
        findings.push(Finding::new(finding::Evidence::Speed(evidence), place));
    }
    findings
}

fn place_of(profile: &Profile, operator: &str) -> Place {
    let mut place = Place { operator: Some(operator.to_owned()), ..Place::default() };
    for graph in profile.graphs.iter().chain(&profile.methods) {
        if let Some(op) = graph.ops.iter().find(|op| op.name == operator) {
            place.graph = Some(graph.name.clone());
            place.origin = op.origin.as_deref().cloned();
            break;
        }
    }
    place
}
