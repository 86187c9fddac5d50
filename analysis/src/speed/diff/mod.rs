//! What changed between two profiles, and whether that is more than noise.

mod balance;
pub(crate) mod builds;
mod join;
mod noise;
mod renames;
mod testing;

use qnnscope_core::model::Unit;

pub(crate) use self::balance::{Balance, Entry, Fate, Group};
use self::join::Joined;
use self::renames::Row;
pub(crate) use self::testing::Compared;
use self::testing::{is_past_limit, is_regression};
use super::analyse::{common_source, measure};
use super::profile::Profile;
use super::robust::Change;
use super::structure::Misfit;
use super::thresholds::{ALPHA, SHARE_OF_A_WASTE, SHARE_OF_ONE_MODEL, SHARE_THAT_ALWAYS_MATTERS, SHARE_THAT_MATTERS};
use crate::error::{Error, Result};
use crate::model::graph::Graph;
use crate::model::recording::{Recording, Source};

#[derive(Debug)]
pub(crate) struct Diff {
    /// Whether the total, or a graph or an operator that matters to it, is slower, both significantly and by more
    /// than the threshold.
    pub regressed: bool,
    pub threshold_percent: f64,
    pub source: Source,
    /// A profile is cut off.
    pub partial: bool,
    /// The latency in microseconds or, where a profile has none, the work.
    pub total: Change,
    pub total_unit: Unit,
    /// How many runs the total is taken over.
    pub base_runs: usize,
    pub new_runs: usize,
    /// The sum of the operators' costs.
    pub work: Option<Change>,
    /// The smallest slowdown that these runs could show in a typical operator that matters, as a fraction.
    pub smallest_visible_in_an_op: Option<f64>,
    /// The latency of each, where there are several.
    pub graphs: Vec<Compared>,
    /// Regressions first, then by the cost that was added or saved.
    pub ops: Vec<Compared>,
    /// `None` unless both have operators, in one unit.
    pub balance: Option<Balance>,
    /// Operators that only the new profile has make the work slower, or cost more than those that they replace,
    /// significantly and past the threshold.
    pub added_work_regressed: bool,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// These also have the old and the new name of each operator that was renamed.
    pub names_only_in_base: Vec<String>,
    pub names_only_in_new: Vec<String>,
    pub has_regimes: bool,
    /// The NPU's share of the time in each profile, where it fell.
    pub fallen_npu_shares: Option<[f64; 2]>,
    pub only_one_is_detailed: bool,
    /// Those of the operators' costs in each profile, where they differ.
    pub unlike_units: Option<[Unit; 2]>,
    /// How many fewer graphs the new profile has, where nothing shows that their work is in the rest.
    pub graphs_lost: usize,
    /// In either profile, the share of the cycles that belong to no listed operator.
    pub missing_share: Option<f64>,
    /// How the graph files miss a profile.
    pub misfit: Option<Misfit>,
}

impl Diff {
    pub(crate) fn is_past_limit(&self, ratio: f64) -> bool {
        is_past_limit(ratio, self.threshold_percent)
    }

    pub(crate) fn is_regression(&self, change: &Change) -> bool {
        is_regression(change, self.threshold_percent)
    }

    pub(crate) fn has_slower_total(&self) -> bool {
        self.is_regression(&self.total) || self.added_work_regressed
    }

    /// Whether a change looks like a regression, with too few runs to test that.
    pub(crate) fn is_untested_slowdown(&self, change: &Change) -> bool {
        !change.has_interval() && self.is_past_limit(change.ratio)
    }

    /// Whether the costliest operators all slowed, with no change to the model that the profiles show.
    pub(crate) fn slowed_as_one(&self) -> bool {
        const COSTLIEST: usize = 3;
        let mut ops: Vec<&Compared> = self.ops.iter().collect();
        ops.sort_by(|a, b| b.change.new.total_cmp(&a.change.new));
        let is_one_model = self.names_only_in_base.is_empty() && self.names_only_in_new.is_empty();
        let slowed = ops.iter().take(COSTLIEST).filter(|op| self.is_past_limit(op.change.ratio));
        is_one_model
            && self.source != Source::Emulator
            && self.is_regression(&self.total)
            && slowed.count() == COSTLIEST
    }

    /// Whether both profiles have operators, and too few in common to be of one model.
    pub(crate) fn shares_few_operators(&self) -> bool {
        let in_the_smaller = self.ops.len() + self.added.len().min(self.removed.len());
        (self.ops.len() as f64) < SHARE_OF_ONE_MODEL * in_the_smaller as f64
    }
}

/// One figure for each run of a whole profile.
struct Series {
    values: Vec<f64>,
    unit: Unit,
}

pub(crate) fn profiles(
    recordings: &[Recording; 2],
    graphs: [&[Graph]; 2],
    warmup: Option<usize>,
    threshold_percent: f64,
) -> Result<Diff> {
    let source = common_source(recordings)?;
    let base = profile_with_runs(&recordings[0], graphs[0], warmup)?;
    let new = profile_with_runs(&recordings[1], graphs[1], warmup)?;

    let base_work = work_of_each_run(&base);
    let new_work = work_of_each_run(&new);
    let only_one_is_detailed = base_work.is_some() != new_work.is_some();
    let units = base_work.as_ref().zip(new_work.as_ref()).map(|(base, new)| [base.unit, new.unit]);
    let work = base_work.zip(new_work).filter(|(base, new)| base.unit == new.unit);
    let latency = latency_of_each_run(&base).zip(latency_of_each_run(&new));
    let Some((base_total, new_total)) = latency.as_ref().or(work.as_ref()) else {
        return Err(Error::usage("the two profiles have neither a latency nor operators' costs of one unit in common")
            .next("Profile both models in the same way."));
    };
    let total = Change::between(&base_total.values, &new_total.values, ALPHA);

    let joined = join::profiles(&base, &new);
    let are_one_graph = std::ptr::eq(graphs[0], graphs[1]);
    let graphs = testing::graphs(&joined, threshold_percent);
    let (ops, places) = testing::operators(&joined, threshold_percent);
    let balance = work.as_ref().map(|(work, _)| Balance::of(&joined, &places, work.unit));
    let work = work.as_ref().map(|(base, new)| Change::between(&base.values, &new.values, ALPHA));
    let added_work_regressed = match (&balance, &work) {
        (Some(balance), Some(work)) => do_added_operators_regress(&joined, balance, work, threshold_percent),
        _ => false,
    };
    let has_all_work = !new.methods.is_empty() || (!ops.is_empty() && joined.removed.is_empty());
    let npu_shares = base.npu_share.zip(new.npu_share).map(<[f64; 2]>::from);
    Ok(Diff {
        regressed: is_regression(&total, threshold_percent)
            || added_work_regressed
            || ops.iter().chain(&graphs).any(|row| row.regressed),
        threshold_percent,
        source,
        partial: base.partial || new.partial,
        total,
        total_unit: base_total.unit,
        base_runs: base_total.values.len(),
        new_runs: new_total.values.len(),
        work,
        smallest_visible_in_an_op: median_smallest_visible(&ops),
        graphs,
        ops,
        balance,
        added_work_regressed,
        added: join::names(&joined.added),
        removed: join::names(&joined.removed),
        names_only_in_base: joined.unshared_names.base,
        names_only_in_new: joined.unshared_names.new,
        has_regimes: base.graphs.iter().chain(&new.graphs).any(|graph| graph.regimes.is_some()),
        fallen_npu_shares: npu_shares.filter(|[base, new]| base - new >= SHARE_OF_A_WASTE),
        only_one_is_detailed,
        unlike_units: units.filter(|[base, new]| base != new),
        graphs_lost: if has_all_work { 0 } else { base.graphs.len().saturating_sub(new.graphs.len()) },
        missing_share: base.missing_share().or(new.missing_share()),
        // A graph given for both is of one of the two builds, and the other is expected to depart from it.
        misfit: if are_one_graph { new.misfit.filter(|_| base.misfit.is_some()) } else { new.misfit.or(base.misfit) },
    })
}

fn profile_with_runs(recording: &Recording, graphs: &[Graph], warmup: Option<usize>) -> Result<Profile> {
    let profile = measure(std::slice::from_ref(recording), graphs, warmup)?;
    if profile.graphs.is_empty() {
        return Err(
            Error::file(&recording.path, "this profile holds no inference").next("Check that its run succeeded.")
        );
    }
    Ok(profile)
}

/// If they matter, they are judged by all the work. Large ones are also held against those that they replace.
fn do_added_operators_regress(joined: &Joined<'_>, balance: &Balance, work: &Change, threshold_percent: f64) -> bool {
    let added = balance.entries.iter().filter(|entry| entry.fate == Fate::Added);
    let share = added.map(Entry::delta).sum::<f64>() / balance.new;
    if share >= SHARE_THAT_MATTERS && is_regression(work, threshold_percent) {
        return true;
    }
    if share < SHARE_THAT_ALWAYS_MATTERS || balance.delta() <= 0.0 {
        return false;
    }
    let costs = |rows: &[Row<'_>]| {
        sum_by_run(rows.iter().filter(|row| row.graph.unit == balance.unit).map(|row| &row.op.values))
    };
    let (Some(removed), Some(added)) = (costs(&joined.removed), costs(&joined.added)) else { return false };
    is_regression(&Change::between(&removed, &added, ALPHA), threshold_percent)
}

fn median_smallest_visible(ops: &[Compared]) -> Option<f64> {
    let costly = ops.iter().filter(|op| op.matters && op.change.base > 0.0);
    let mut visible: Vec<f64> = costly.map(|op| op.change.smallest_visible()).collect();
    visible.sort_by(f64::total_cmp);
    visible.get(visible.len() / 2).copied()
}

/// A method's time takes in its partitions' and what runs on the CPU between them.
fn latency_of_each_run(profile: &Profile) -> Option<Series> {
    let outermost = if profile.methods.is_empty() { &profile.graphs } else { &profile.methods };
    let values = sum_by_run(outermost.iter().map(|graph| &graph.steady_us))?;
    Some(Series { values, unit: Unit::Microseconds })
}

/// Of the graphs whose costs have the unit of the first with operators.
fn work_of_each_run(profile: &Profile) -> Option<Series> {
    let unit = profile.graphs.iter().find(|graph| !graph.ops.is_empty())?.unit;
    let ops = profile.graphs.iter().filter(|graph| graph.unit == unit).flat_map(|graph| &graph.ops);
    let values = sum_by_run(ops.map(|op| &op.values))?;
    Some(Series { values, unit })
}

/// The sum of the first values of all series, of their second, and so on as far as all reach.
fn sum_by_run<'a>(series: impl Iterator<Item = &'a Vec<f64>>) -> Option<Vec<f64>> {
    let mut series = series.filter(|values| !values.is_empty());
    let mut sums = series.next()?.clone();
    for values in series {
        sums.truncate(values.len());
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum += value;
        }
    }
    Some(sums)
}
