use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::finding::loading::{self, Obstacle};
use crate::finding::{Evidence, Finding, Place};

/// Whether something will load. It lists each obstacle once for a file, though every partition may meet it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Verdict {
    reasons: Vec<Finding>,
    unknowns: Vec<Finding>,
    listed: BTreeSet<(Option<PathBuf>, Obstacle)>,
}

impl Verdict {
    /// `None` where it cannot be told.
    pub(crate) fn loads(&self) -> Option<bool> {
        if !self.reasons.is_empty() {
            Some(false)
        } else if self.unknowns.is_empty() {
            Some(true)
        } else {
            None
        }
    }

    /// Why it will not load.
    pub(crate) fn reasons(&self) -> &[Finding] {
        &self.reasons
    }

    /// What may stop it, and the files do not settle.
    pub(crate) fn unknowns(&self) -> &[Finding] {
        &self.unknowns
    }

    /// The obstacles of its reasons.
    pub(crate) fn certain_obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.reasons.iter().filter_map(obstacle_of)
    }

    /// The obstacles of its unknowns.
    pub(crate) fn possible_obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.unknowns.iter().filter_map(obstacle_of)
    }

    pub(super) fn fail(&mut self, obstacle: Obstacle) {
        let finding = self.unless_listed(None, obstacle);
        self.reasons.extend(finding);
    }

    pub(super) fn doubt(&mut self, obstacle: Obstacle) {
        let finding = self.unless_listed(None, obstacle);
        self.unknowns.extend(finding);
    }

    pub(super) fn fail_in(&mut self, file: &Path, obstacle: Obstacle) {
        let finding = self.unless_listed(Some(file.to_owned()), obstacle);
        self.reasons.extend(finding);
    }

    pub(super) fn doubt_in(&mut self, file: &Path, obstacle: Obstacle) {
        let finding = self.unless_listed(Some(file.to_owned()), obstacle);
        self.unknowns.extend(finding);
    }

    fn unless_listed(&mut self, file: Option<PathBuf>, obstacle: Obstacle) -> Option<Finding> {
        if !self.listed.insert((file.clone(), obstacle.clone())) {
            return None;
        }
        let evidence = Evidence::Loading(loading::Evidence::Obstacle(obstacle));
        Some(Finding::new(evidence, Place { file, ..Place::default() }))
    }
}

fn obstacle_of(finding: &Finding) -> Option<&Obstacle> {
    match &finding.evidence {
        Evidence::Loading(loading::Evidence::Obstacle(obstacle)) => Some(obstacle),
        _ => None,
    }
}
