//! What changed between two profiles, and whether that is more than noise.

mod describe;
mod join;

use qnnscope_core::model::Unit;
use rayon::prelude::*;
use serde::Serialize;

use self::join::{Joined, Pair};
use super::robust::Change;
use super::{GraphCost, Profile, analyse, common_source};
use crate::error::{Error, Result};
use crate::model::graph::Graph;
use crate::model::recording::{Recording, Source};
use crate::report::Real;

/// The chance that the total's interval misses, and again that any of the others does.
const ALPHA: f64 = 0.05;

#[derive(Debug, Serialize)]
pub struct Diff {
    /// Whether the total, a graph or an operator is slower, both significantly and by more than the threshold.
    pub regressed: bool,
    threshold_percent: f64,
    source: Source,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    /// The latency in microseconds or, where a profile has none, the work.
    total: Change,
    #[serde(serialize_with = "super::stats::serialize_unit")]
    total_unit: Unit,
    /// The sum of the operators' costs.
    work: Option<Change>,
    /// As fractions: for the total, and for the operator in the middle.
    smallest_visible: Visible,
    /// The latency of each, where there are several.
    graphs: Vec<Compared>,
    /// Regressions first, then by the cost that was added or saved.
    ops: Vec<Compared>,
    added: Vec<String>,
    removed: Vec<String>,
    #[serde(skip)]
    runs: [usize; 2],
    #[serde(skip)]
    has_regimes: bool,
    #[serde(skip)]
    only_one_is_detailed: bool,
}

#[derive(Debug, Serialize)]
struct Visible {
    total: Real,
    op: Option<Real>,
}

#[derive(Debug, Serialize)]
struct Compared {
    name: String,
    graph: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(serialize_with = "super::stats::serialize_unit")]
    unit: Unit,
    change: Change,
    regressed: bool,
}

pub fn profiles(
    recordings: &[Recording; 2],
    graphs: &[Graph],
    warmup: Option<usize>,
    threshold_percent: f64,
) -> Result<Diff> {
    let source = common_source(recordings)?;
    let [base, new] = recordings.each_ref().map(|recording| measured(recording, graphs, warmup));
    let (base, new) = (base?, new?);
    let Joined { ops, graphs, added, removed } = join::by_name(&base, &new);
    let work = both(&base, &new, Profile::work_of_each_run).filter(|[base, new]| base.1 == new.1);
    let latency = both(&base, &new, |profile| Some((profile.latency_of_each_run()?, Unit::Microseconds)));
    let Some([(base_runs, total_unit), (new_runs, _)]) = latency.as_ref().or(work.as_ref()) else {
        return Err(Error::usage("the two profiles have neither a latency nor operators' costs of one unit in common")
            .next("Profile both models in the same way."));
    };
    let total = Change::between(base_runs, new_runs, ALPHA);

    let is_regression = |change: &Change| change.significant && change.ratio.0 > 1.0 + threshold_percent / 100.0;
    // Bonferroni's correction: among hundreds of operators, some would otherwise differ by chance.
    let alpha = ALPHA / ops.iter().chain(&graphs).filter(|pair| !pair.is_free()).count().max(1) as f64;
    let [graphs, ops] = [graphs, ops].map(|pairs| compare(&pairs, alpha, &is_regression));
    let mut visible: Vec<f64> =
        ops.iter().filter(|op| op.change.base > 0.0).map(|op| op.change.smallest_visible()).collect();
    visible.sort_by(f64::total_cmp);
    Ok(Diff {
        regressed: is_regression(&total) || ops.iter().chain(&graphs).any(|compared| compared.regressed),
        threshold_percent,
        source,
        partial: base.partial || new.partial,
        total,
        total_unit: *total_unit,
        work: work.as_ref().map(|[base, new]| Change::between(&base.0, &new.0, ALPHA)),
        smallest_visible: Visible {
            total: Real(total.smallest_visible()),
            op: visible.get(visible.len() / 2).copied().map(Real),
        },
        graphs,
        ops,
        added,
        removed,
        runs: [base_runs.len(), new_runs.len()],
        has_regimes: base.graphs.iter().chain(&new.graphs).any(GraphCost::has_regimes),
        only_one_is_detailed: base.work_of_each_run().is_some() != new.work_of_each_run().is_some(),
    })
}

fn measured(recording: &Recording, graphs: &[Graph], warmup: Option<usize>) -> Result<Profile> {
    let profile = analyse(std::slice::from_ref(recording), graphs, warmup)?;
    if profile.graphs.is_empty() {
        return Err(
            Error::file(&recording.path, "this profile holds no inference").next("Check that its run succeeded.")
        );
    }
    Ok(profile)
}

fn both<T>(base: &Profile, new: &Profile, take: impl Fn(&Profile) -> Option<T>) -> Option<[T; 2]> {
    Some([take(base)?, take(new)?])
}

fn compare(pairs: &[Pair<'_>], alpha: f64, is_regression: &(impl Fn(&Change) -> bool + Sync)) -> Vec<Compared> {
    let compared = pairs.par_iter().map(|pair| {
        let change = Change::between(pair.base, pair.new, alpha);
        let (name, graph, kind) =
            (pair.name.to_owned(), crate::text::clipped(pair.graph), pair.kind.map(str::to_owned));
        Compared { name, graph, kind, unit: pair.unit, change, regressed: is_regression(&change) }
    });
    let mut compared: Vec<Compared> = compared.collect();
    compared.sort_by_key(|row| {
        std::cmp::Reverse((row.regressed, row.change.significant, (row.change.new - row.change.base).abs().to_bits()))
    });
    compared
}

/// The sum of the first values of all series, of their second, and so on as far as all reach.
fn summed<'a>(series: impl Iterator<Item = &'a Vec<f64>>) -> Option<Vec<f64>> {
    let add = |sums: Vec<f64>, values: Vec<f64>| sums.iter().zip(values).map(|(sum, value)| sum + value).collect();
    series.filter(|values| !values.is_empty()).cloned().reduce(add)
}

impl Profile {
    /// A method's time takes in its partitions' and what runs on the CPU between them.
    fn latency_of_each_run(&self) -> Option<Vec<f64>> {
        let outermost = if self.methods.is_empty() { &self.graphs } else { &self.methods };
        summed(outermost.iter().map(|graph| &graph.steady_us))
    }

    fn work_of_each_run(&self) -> Option<(Vec<f64>, Unit)> {
        let unit = self.graphs.iter().find(|graph| !graph.ops.is_empty())?.unit;
        let ops = self.graphs.iter().filter(|graph| graph.unit == unit).flat_map(|graph| &graph.ops);
        Some((summed(ops.map(|op| &op.values))?, unit))
    }
}

impl GraphCost {
    fn has_regimes(&self) -> bool {
        self.regimes.is_some() || self.ops.iter().any(|op| op.regimes.is_some())
    }
}
