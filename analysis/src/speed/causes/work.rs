//! All operators that ran on the NPU, each with its share of the whole run.

use qnnscope_core::model::Unit;

use crate::finding::speed::{Cause, Evidence, Whole};
use crate::model::graph::Graph;
use crate::speed::kernels::KernelCost;
use crate::speed::{OpCost, Profile};

pub(super) struct Work<'a> {
    pub(super) profile: &'a Profile,
    pub(super) graphs: &'a [Graph],
    /// Graph after graph, in the order that they ran.
    pub(super) rows: Vec<Row<'a>>,
    whole: Whole,
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub(super) op: &'a OpCost,
    /// The place of its graph in the profile.
    pub(super) graph: usize,
    pub(super) share: f64,
    /// A finding accounts for it.
    pub(super) is_explained: bool,
}

/// A row's place, and the share of the run that a finding lays on it.
pub(super) type Blame = (usize, f64);

impl<'a> Work<'a> {
    pub(super) fn of(profile: &'a Profile, graphs: &'a [Graph]) -> Self {
        let in_cycles = || profile.graphs.iter().enumerate().filter(|(_, graph)| graph.unit == Unit::Cycles);
        let all_work: f64 = in_cycles().map(|(_, graph)| graph.listed_work()).sum();
        let mut rows = Vec::new();
        for (place, graph) in in_cycles() {
            let weight = graph.listed_work() / all_work.max(f64::MIN_POSITIVE);
            for op in graph.in_run_order() {
                rows.push(Row { op, graph: place, share: weight * op.ranking_share(), is_explained: false });
            }
        }
        let has_path = rows.iter().any(|row| row.op.path_share.is_some());
        Self { profile, graphs, rows, whole: if has_path { Whole::CriticalPath } else { Whole::Cycles } }
    }

    /// What `share_of` lays on each row that no finding has yet, the largest first.
    pub(super) fn blame(&self, share_of: impl Fn(&Row<'a>) -> f64) -> Vec<Blame> {
        let open = self.rows.iter().enumerate().filter(|(_, row)| !row.is_explained);
        let mut blamed: Vec<Blame> = open.map(|(place, row)| (place, share_of(row))).collect();
        blamed.retain(|&(_, share)| share > 0.0);
        blamed.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        blamed
    }

    /// The whole share of each row that `is_blamed`.
    pub(super) fn blame_whole(&self, is_blamed: impl Fn(&OpCost) -> bool) -> Vec<Blame> {
        self.blame(|row| if is_blamed(row.op) { row.share } else { 0.0 })
    }

    pub(super) fn explain(&mut self, blamed: &[Blame]) {
        for &(place, _) in blamed {
            self.rows[place].is_explained = true;
        }
    }

    pub(super) fn evidence(&self, cause: Cause, blamed: &[Blame]) -> Evidence {
        let ops = blamed.iter().map(|&(place, _)| self.rows[place].op.name.clone()).collect();
        Evidence { cause, share: total(blamed), whole: self.whole, ops }
    }
}

pub(super) fn total(blamed: &[Blame]) -> f64 {
    blamed.iter().map(|(_, share)| share).sum()
}

impl Row<'_> {
    /// The part of its share that these of its kernels have.
    pub(super) fn share_of_kernels(&self, counts: impl Fn(&KernelCost) -> bool) -> f64 {
        let cycles: f64 =
            self.op.breakdown().kernels.iter().filter(|kernel| counts(kernel)).map(|kernel| kernel.path_cycles).sum();
        match self.op.path_cycles() {
            Some(path) if path > 0.0 => self.share * cycles / path,
            _ => 0.0,
        }
    }
}
