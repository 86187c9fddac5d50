//! What the NPU does besides the operators' own work: other kernels, loading weights, and waiting.

use foldhash::HashMap;

use super::work::{Blame, Work, total};
use crate::finding::speed::{Cause, Evidence, KernelShare, Purpose, Whole};
use crate::model::detail;
use crate::model::graph::{Class, Outline, Weight};
use crate::speed::kernels::KernelCost;
use crate::speed::thresholds::{
    FEWEST_WEIGHTS_THAT_BIND, MOST_USES_OF_A_BINDING_WEIGHT, SHARE_OF_A_BURDEN, SHARE_OF_A_FAULT, SHARE_OF_A_WASTE,
    SHARE_OF_AN_OPERATOR, USUAL_HVX_THREADS,
};
use crate::speed::{GraphCost, OpCost, Part, Profile};

pub(super) fn find(work: &mut Work<'_>) -> Vec<Evidence> {
    let mut found = Vec::new();
    found.extend(foreign_kernels(work));
    found.extend(reference_kernels(work));
    found.extend(dram(work));
    found.extend(scheduler_waits(work));
    found.extend(one_thread(work));
    found.extend(loading_weights(work).or_else(|| weight_bound(work)));
    found
}

/// Whether a kernel does what the operator's type does not ask for.
fn is_foreign(kernel: &KernelCost, op: &OpCost) -> bool {
    // An operator that only moves data is a finding as a whole, and an unknown one may be meant to.
    if op.is_boundary() || op.kind.is_none() || op.class.only_selects() || op.class == Class::Tile {
        return false;
    }
    match kernel.purpose() {
        Purpose::ChangeLayout | Purpose::ChangeType | Purpose::CopyAtBoundary => true,
        Purpose::Rescale => !op.class.is_clamp() && op.class != Class::UnknownActivation,
        _ => false,
    }
}

fn foreign_kernels(work: &Work<'_>) -> Option<Evidence> {
    let blamed = work.blame(|row| {
        let foreign = row.op.breakdown().kernels.iter().filter(|kernel| is_foreign(kernel, row.op));
        let cycles: f64 = foreign.map(|kernel| kernel.cycles).sum();
        if cycles < SHARE_OF_AN_OPERATOR * row.op.cycles.mean {
            return 0.0;
        }
        row.share_of_kernels(|kernel| is_foreign(kernel, row.op))
    });
    if total(&blamed) < SHARE_OF_A_FAULT {
        return None;
    }
    Some(work.evidence(Cause::ForeignKernels(costliest_kernels(work, &blamed, is_foreign)), &blamed))
}

fn reference_kernels(work: &Work<'_>) -> Option<Evidence> {
    let blamed = work.blame(|row| row.share_of_kernels(|kernel| kernel.is_reference));
    if total(&blamed) < SHARE_OF_A_FAULT {
        return None;
    }
    let kernels = costliest_kernels(work, &blamed, |kernel, _| kernel.is_reference);
    Some(work.evidence(Cause::ReferenceKernels(kernels), &blamed))
}

fn costliest_kernels(work: &Work<'_>, blamed: &[Blame], counts: fn(&KernelCost, &OpCost) -> bool) -> Vec<KernelShare> {
    let mut kernels = Vec::new();
    for &(place, _) in blamed {
        let op = work.rows[place].op;
        if let Some(kernel) = op.breakdown().kernels.iter().find(|kernel| counts(kernel, op)) {
            kernels.push(KernelShare {
                op: op.name.clone(),
                kernel: kernel.name.clone(),
                purpose: kernel.purpose(),
                share: op.share_of(kernel),
            });
        }
    }
    kernels
}

/// Spilling and filling only start transfers. Their cost is in the waits for those.
fn dram(work: &Work<'_>) -> Option<Evidence> {
    let is_about_dram =
        |kernel: &KernelCost| matches!(kernel.purpose(), Purpose::WaitForDma | Purpose::Spill | Purpose::Fill);
    let blamed = work.blame(|row| row.share_of_kernels(is_about_dram));
    let mut kernels = work.rows.iter().flat_map(|row| &row.op.breakdown().kernels);
    let spills = kernels.any(|kernel| kernel.purpose() == Purpose::Spill);
    let traffic = |name| work.profile.graphs.iter().filter_map(|graph| graph.figure(name)).reduce(|a, b| a + b);
    let dram_read = traffic(detail::DRAM_READ);
    let (cause, least_share) = if spills {
        (Cause::SpillFill { dram_read, dram_write: traffic(detail::DRAM_WRITE) }, SHARE_OF_A_FAULT)
    } else {
        (Cause::DmaWait { dram_read }, SHARE_OF_A_WASTE)
    };
    (total(&blamed) >= least_share).then(|| work.evidence(cause, &blamed))
}

fn scheduler_waits(work: &Work<'_>) -> Option<Evidence> {
    let blamed = work.blame(|row| match (row.op.scheduler_wait(), row.op.path_cycles()) {
        (Some(wait), Some(path)) if path > 0.0 => row.share * wait / path,
        _ => 0.0,
    });
    (total(&blamed) >= SHARE_OF_A_BURDEN).then(|| work.evidence(Cause::SchedulerWait, &blamed))
}

/// Vector work that the backend did not divide among its threads.
fn one_thread(work: &Work<'_>) -> Option<Evidence> {
    let threads = work.profile.slowest_graph()?.figure(detail::HVX_THREADS).filter(|&threads| threads > 1.0)?;
    let blamed = work.blame(|row| {
        let is_mostly_hvx = row.op.detail(detail::HVX).is_some_and(|cycles| 2.0 * cycles > row.op.cycles.mean);
        let is_alone = row.op.detail(detail::OWN_THREADS) == Some(1.0);
        if is_mostly_hvx && is_alone && row.share >= SHARE_OF_A_FAULT { row.share } else { 0.0 }
    });
    (total(&blamed) >= SHARE_OF_A_WASTE).then(|| work.evidence(Cause::OneThread { threads }, &blamed))
}

/// Its share is the most that the missing threads could save.
pub(super) fn few_threads(profile: &Profile) -> Option<Evidence> {
    let graph = profile.slowest_graph()?;
    let threads = graph.figure(detail::HVX_THREADS).filter(|threads| (1.0..USUAL_HVX_THREADS).contains(threads))?;
    let share = compute_share(graph) * (1.0 - threads / USUAL_HVX_THREADS);
    let cause = Cause::FewThreads { threads, usual: USUAL_HVX_THREADS };
    (share >= SHARE_OF_A_WASTE).then(|| Evidence { cause, share, whole: Whole::Time, ops: Vec::new() })
}

/// A summary of kernels has no other times than the NPU's.
fn compute_share(graph: &GraphCost) -> f64 {
    graph.part(Part::Compute).map_or(1.0, |time| time.share)
}

fn loading_weights(work: &Work<'_>) -> Option<Evidence> {
    let blamed = work.blame(|row| row.share_of_kernels(|kernel| kernel.purpose() == Purpose::LoadWeights));
    (total(&blamed) >= SHARE_OF_A_BURDEN).then(|| work.evidence(Cause::LoadingWeights, &blamed))
}

/// A large weight that is used so seldom that fetching it takes longer than multiplying by it.
fn binding_weight(op: &OpCost) -> Option<(Weight, f64)> {
    let Outline { weight, macs, .. } = op.outline.as_deref()?;
    let weight = weight.filter(|weight| weight.elements >= FEWEST_WEIGHTS_THAT_BIND)?;
    let uses = *macs as f64 / weight.elements as f64;
    (uses > 0.0 && uses <= MOST_USES_OF_A_BINDING_WEIGHT).then_some((weight, uses))
}

fn weight_bound(work: &mut Work<'_>) -> Option<Evidence> {
    // A fused layer's cycles stand with the operator that carries it.
    let mut layers = HashMap::<&str, Vec<(Weight, f64)>>::default();
    for row in work.rows.iter().filter(|row| !row.is_explained) {
        if let Some(binding) = binding_weight(row.op) {
            layers.entry(row.op.fused_into.as_ref().unwrap_or(&row.op.name)).or_default().push(binding);
        }
    }
    let blamed = work.blame_whole(|op| layers.contains_key(op.name.as_str()));
    if total(&blamed) < SHARE_OF_A_BURDEN {
        return None;
    }
    let weights = || layers.values().flatten();
    let cause = Cause::WeightBound {
        weights: weights().fold(0, |sum, (weight, _)| weight.elements.saturating_add(sum)),
        uses: weights().map(|&(_, uses)| uses).fold(0.0, f64::max),
        bits: weights().filter_map(|(weight, _)| weight.bits).min(),
    };
    work.explain(&blamed);
    Some(work.evidence(cause, &blamed))
}
