//! A profile in sentences.

use qnnscope_core::model::Unit;

use super::remarks;
use crate::model::detail;
use crate::model::recording::Source;
use crate::report::units::{EMULATOR_CAVEAT, amount, duration};
use crate::report::{Report, Tone};
use crate::speed::regimes::Regimes;
use crate::speed::{GraphCost, Misfit, OpCost, Overhead, Part, Profile};
use crate::text::{bytes, counted, listed, percent, significant};

const FUSED_NAMES_LISTED: usize = 3;
const LACKING_NAMES_LISTED: usize = 3;

impl Profile {
    /// The answer: the causes, the costliest operator, the latency and where that goes.
    pub fn summarise(&self, report: &mut Report<'_>) {
        let Some(graph) = self.slowest_graph() else {
            report.say(Tone::Headline, "This profile holds no inference: the run failed or stopped before its first.");
            add_detail(report, start_up(self, None));
            return;
        };
        if let [first, others @ ..] = &self.findings[..] {
            report.say(Tone::Headline, first.words().summary);
            for finding in others {
                report.say(Tone::Plain, finding.words().summary);
            }
            add_detail(report, [headline(self, graph)].into_iter().chain(about_the_costliest(graph)));
        } else {
            report.say(Tone::Headline, headline(self, graph));
            add_detail(report, about_the_costliest(graph));
        }
        add_detail(report, partitions(self, graph));
        add_detail(report, steady_state(graph));
        add_detail(report, start_up(self, Some(graph)));
        add_detail(report, overhead(graph));
        add_detail(report, hardware_use(graph));
        if self.findings.iter().all(|finding| finding.cause() != "clocks")
            && let Some(warning) = self.graphs.iter().find_map(|graph| regimes_warning(graph, self.source))
        {
            report.say(Tone::Warning, warning);
        }
    }

    /// What must be known to read the figures rightly.
    pub fn caveats(&self, report: &mut Report<'_>) {
        if let Some(misfit) = &self.misfit {
            report.say(Tone::Warning, misfit_sentence(misfit));
        }
        if self.partial {
            report.say(Tone::Warning, "The profile is cut off; the figures cover its whole runs.");
        }
        if let Some(share) = self.missing_share() {
            let warning = format!("Rows are missing: {} of the cycles belong to no listed operator.", percent(share));
            report.say(Tone::Warning, warning);
        }
        for remark in remarks::sentences(&self.remarks) {
            report.say(Tone::Aside, remark);
        }
        let free = ops_in_cycles(self).filter(|op| op.is_fused_or_removed()).count();
        if free > 0 {
            let free = counted(free, "operator");
            let aside = format!("0 cycles ({free}) means fused into a neighbour, which carries both, or removed.");
            report.say(Tone::Aside, aside);
        }
        if self.source == Source::Emulator {
            report.say(Tone::Warning, EMULATOR_CAVEAT);
        } else if ops_in_cycles(self).any(|op| op.path_share.is_none()) {
            report.say(Tone::Aside, "Cycles are work summed over threads, not time; measuring them also slows a run.");
        }
    }
}

pub(in crate::report) fn misfit_sentence(misfit: &Misfit) -> String {
    match misfit {
        Misfit::OtherModel { shared, profiled } => format!(
            "The graph has {shared} of the profile's {}, so it was not used for the costs. Is it another model's?",
            counted(*profiled, "operator")
        ),
        Misfit::Lacks { operators, profiled } => format!(
            "The graph lacks {} of the profile's {} ({}). If it is another build's or model's, the types and source \
             lines of the rest may be wrong too.",
            operators.len(),
            counted(*profiled, "operator"),
            listed(operators, LACKING_NAMES_LISTED)
        ),
    }
}

/// For each finding, its evidence and its cure.
pub(super) fn what_to_try(profile: &Profile, report: &mut Report<'_>) {
    if !profile.findings.is_empty() {
        report.say(Tone::Headline, "What to try");
    }
    for finding in &profile.findings {
        report.say(Tone::Detail, format!("{}: {}", finding.cause(), finding.words().evidence_and_advice()));
    }
}

pub(super) fn next_step(profile: &Profile) -> Option<&'static str> {
    if profile.graphs.is_empty() {
        Some("`qnnscope explain` finds the cause in the run's console output.")
    } else if profile.ops().next().is_none() {
        Some("For operators, profile at the detailed level (ExecuTorch: export with profile_level=2).")
    } else if profile.misfit.is_some() {
        Some("Give --graph the DLC, graph JSON or ETRecord of the build that was profiled, for each partition.")
    } else if profile.has_graph_files && profile.ops().all(|op| op.graph_op.is_none()) {
        Some("No operator of the profile is in the --graph files: give this model's DLC, graph JSON or ETRecord.")
    } else if !profile.has_graph_files && profile.ops().all(|op| op.kind.is_none() || op.is_boundary()) {
        Some("Add --graph with a DLC, graph JSON or ETRecord for types, shapes, fusion partners and source lines.")
    } else if !profile.has_graph_files && profile.ops().any(|op| op.is_typed_by_name) {
        Some(
            "Types come from the operators' names. Add --graph with a DLC, graph JSON or ETRecord for true types and shapes, and to hold each operator against its peers.",
        )
    } else {
        None
    }
}

/// Adds the sentences as one line, if there are any.
fn add_detail(report: &mut Report<'_>, sentences: impl IntoIterator<Item = String>) {
    let sentences: Vec<String> = sentences.into_iter().collect();
    if !sentences.is_empty() {
        report.say(Tone::Detail, sentences.join(" "));
    }
}

fn ops_in_cycles(profile: &Profile) -> impl Iterator<Item = &OpCost> {
    profile.graphs.iter().filter(|graph| graph.unit == Unit::Cycles).flat_map(|graph| &graph.ops)
}

fn headline(profile: &Profile, graph: &GraphCost) -> String {
    let within = if profile.graphs.len() > 1 { format!(" in {}", graph.name) } else { String::new() };
    let Some(op) = graph.ops.first().filter(|op| !op.is_free()) else {
        return match graph.latency_us {
            Some(time) => format!("An inference takes {}{within}; no operator was measured.", duration(time.median)),
            None => "This profile holds no times.".into(),
        };
    };
    let share = percent(op.share);
    let how_much = match op.path_share {
        Some(path_share) => format!("{} of the critical path, {share} of the work", percent(path_share)),
        None if graph.unit == Unit::Cycles => format!("{share} of the cycles"),
        None => format!("{share} of the operators' time"),
    };
    format!("{} costs the most{within}: {how_much}.", op.name)
}

fn about_the_costliest(graph: &GraphCost) -> Vec<String> {
    let mut sentences = Vec::new();
    let Some(op) = graph.ops.first() else { return sentences };
    if let Some(names) = graph.fused_groups().get(op.name.as_str()) {
        sentences.push(format!("That includes {}, fused into it.", listed(names, FUSED_NAMES_LISTED)));
    }
    if let Some(origin) = &op.origin {
        sentences.push(format!("It comes from {origin}."));
    }
    if let Some(other) = graph.other_leader_by_medians() {
        let slowest = amount(op.cycles.max, graph.unit);
        sentences.push(format!("It leads only through slow runs, of up to {slowest}: by medians {} does.", other.name));
    }
    sentences
}

fn partitions(profile: &Profile, slowest: &GraphCost) -> Vec<String> {
    let mut sentences = Vec::new();
    if profile.graphs.len() > 1 {
        sentences.push(format!("Of {} graphs, {} is the slowest.", profile.graphs.len(), slowest.name));
    }
    let kernels = profile.cpu_kernels();
    if !kernels.is_empty() {
        let time = amount(kernels.iter().map(|op| op.cycles.median).sum(), Unit::Nanoseconds);
        sentences.push(format!("The CPU runs {}, in {time} by medians.", counted(kernels.len(), "operator")));
    }
    if let Some(share) = profile.npu_share.filter(|_| profile.source != Source::Emulator) {
        sentences.push(format!("The NPU has {} of the time.", percent(share)));
    }
    sentences
}

fn steady_state(graph: &GraphCost) -> Option<String> {
    let latency = graph.latency_us?;
    let after = if graph.warmup > 0 { format!(" after a warm-up of {}", graph.warmup) } else { String::new() };
    if graph.has_only_means && latency.min < latency.max {
        let (mean, min, max) = (duration(latency.mean), duration(latency.min), duration(latency.max));
        return Some(format!("A run takes {mean} on average, from {min} to {max}."));
    }
    if graph.has_only_means {
        return Some(format!("A run takes {} on average.", duration(latency.mean)));
    }
    if latency.count == 1 {
        return Some(format!("The one run{after} takes {}.", duration(latency.median)));
    }
    Some(format!(
        "Steady state: median {}, p90 {}, from {} to {}, over {}{after}.",
        duration(latency.median),
        duration(latency.p90),
        duration(latency.min),
        duration(latency.max),
        counted(latency.count as usize, "run"),
    ))
}

fn start_up(profile: &Profile, graph: Option<&GraphCost>) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(time) = profile.compile_us {
        sentences.push(format!("Compiling takes {}.", duration(time)));
    }
    if let Some(time) = profile.load_us {
        sentences.push(format!("Loading takes {}.", duration(time)));
    }
    if let Some(GraphCost { cold_us: Some(cold), latency_us: Some(steady), .. }) = graph {
        let times = significant(cold / steady.median.max(f64::MIN_POSITIVE), 2);
        sentences.push(format!("The cold first run takes {}, {times}× the median.", duration(*cold)));
    }
    sentences
}

fn overhead(graph: &GraphCost) -> Option<String> {
    let parts = graph.main_parts();
    if parts.len() < 2 {
        return None;
    }
    let advice = if !graph.is_mostly_overhead() {
        ""
    } else if graph.ops.is_empty() {
        " Most of it is overhead, which faster operators will not shorten."
    } else {
        " Most of it is overhead, but measuring operators adds to that: confirm at the basic level."
    };
    let statistic = if graph.has_only_means { "means" } else { "medians" };
    Some(format!(
        "The time goes to {}, by {statistic}.{advice}",
        listed(parts.into_iter().map(part_with_its_time), usize::MAX)
    ))
}

fn part_with_its_time(time: &Overhead) -> String {
    let part = match time.part {
        Part::Caller => "the calling program",
        Part::QnnOnCpu => "QNN on the CPU",
        Part::Rpc => "RPC",
        Part::QnnOnNpu => "QNN on the NPU",
        Part::Waiting => "waiting",
        Part::Compute => "compute",
    };
    format!("{part} {} ({})", duration(time.us), percent(time.share))
}

fn hardware_use(graph: &GraphCost) -> Vec<String> {
    const USES: [(&str, &str); 3] =
        [(detail::HMX, "on the HMX"), (detail::HVX, "on the HVX"), (detail::DMA_WAIT, "waiting for DMA")];
    let mut shares = Vec::new();
    for (name, words) in USES {
        if let Some(share) = graph.detail_share(name) {
            shares.push(format!("{} {words}", percent(share)));
        }
    }
    let mut sentences = Vec::new();
    if !shares.is_empty() {
        sentences.push(format!("Of the work, {}.", listed(shares, usize::MAX)));
    }
    if let (Some(read), Some(written)) = (graph.figure(detail::DRAM_READ), graph.figure(detail::DRAM_WRITE)) {
        sentences.push(format!("DRAM: {} read, {} written.", bytes(read as u64), bytes(written as u64)));
    }
    sentences
}

fn regimes_warning(graph: &GraphCost, source: Source) -> Option<String> {
    let mut examples = Vec::new();
    if let Some(regimes) = graph.regimes {
        examples.push(regimes_example("an inference", regimes, Unit::Microseconds));
    }
    if let Some((op, regimes)) = graph.ops.iter().find_map(|op| Some((op, *op.regimes.as_deref()?))) {
        examples.push(regimes_example(&op.name, regimes, graph.unit));
    }
    if examples.is_empty() {
        return None;
    }
    let cause = if source == Source::Emulator {
        "On the emulator that is the host's noise."
    } else if graph.regimes.is_none() {
        "The latency does not follow it, so in some runs it may wait for another operator."
    } else {
        "A change of clock is the likely cause: fix the performance profile, let the device cool, and measure again."
    };
    Some(format!("The runs fall into two regimes: {}. A mean describes neither. {cause}", examples.join("; ")))
}

fn regimes_example(what: &str, regimes: Regimes, unit: Unit) -> String {
    let fast = amount(regimes.fast, unit);
    let slow = amount(regimes.slow, unit);
    format!("{what} takes {fast} in {} and {slow} in {}", counted(regimes.fast_runs, "run"), regimes.slow_runs)
}
