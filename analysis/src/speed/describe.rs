//! A profile in sentences.

use qnnscope_core::model::Unit;

use super::regimes::Regimes;
use super::stats::{amount, duration};
use super::{GraphCost, OpCost, Profile, latency};
use crate::model::detail;
use crate::model::recording::Source;
use crate::report::{Report, Tone};
use crate::text::{bytes, counted, listed, percent, significant};

pub(super) const EMULATOR: &str = "Times and cycles come from the x86 emulator and say nothing about a phone.";
/// A median this many times another's is ahead of it by more than noise.
const CLEAR_LEAD: f64 = 1.25;

impl Profile {
    /// The answer: the costliest operator, the latency and where that goes.
    pub fn summarise(&self, report: &mut Report<'_>) {
        let Some(graph) = self.slowest() else {
            report.say(Tone::Headline, "This profile holds no inference: the run failed or stopped before its first.");
            self.start_up(None).into_iter().for_each(|sentence| report.say(Tone::Detail, sentence));
            return;
        };
        report.say(Tone::Headline, self.headline(graph));
        let details = [
            graph.about_the_costliest(),
            self.partitions(graph),
            graph.steady_state(),
            self.start_up(Some(graph)),
            graph.overhead_sentence(),
            graph.hardware_use(),
        ];
        details.into_iter().flatten().for_each(|sentence| report.say(Tone::Detail, sentence));
        if let Some(warning) = self.graphs.iter().find_map(|graph| graph.regimes_warning(self.source)) {
            report.say(Tone::Warning, warning);
        }
    }

    /// What must be known to read the figures rightly.
    pub fn caveats(&self, report: &mut Report<'_>) {
        if self.partial {
            report.say(Tone::Warning, "The profile is cut off; the figures cover its whole runs.");
        }
        if let Some(graph) = self.graphs.iter().find(|graph| graph.unlisted_share > 0.001) {
            let missing = percent(graph.unlisted_share);
            report
                .say(Tone::Warning, format!("Rows are missing: {missing} of the cycles belong to no listed operator."));
        }
        self.remarks.iter().for_each(|remark| report.say(Tone::Aside, remark));
        let on_htp = || self.graphs.iter().filter(|graph| graph.unit == Unit::Cycles).flat_map(|graph| &graph.ops);
        let free = on_htp().filter(|op| op.is_free() && !op.is_boundary()).count();
        if free > 0 {
            let free = counted(free, "operator");
            report.say(
                Tone::Aside,
                format!("0 cycles ({free}) means fused into a neighbour, which carries both, or removed."),
            );
        }
        if self.source == Source::Emulator {
            report.say(Tone::Warning, EMULATOR);
        } else if on_htp().any(|op| op.path_share.is_none()) {
            report.say(Tone::Aside, "Cycles are work summed over threads, not time; measuring them also slows a run.");
        }
    }

    pub fn next_step(&self) -> Option<&'static str> {
        let mut ops = self.graphs.iter().flat_map(|graph| &graph.ops).peekable();
        if self.graphs.is_empty() {
            Some("`qnnscope explain` finds the cause in the run's console output.")
        } else if ops.peek().is_none() {
            Some("For operators, profile at the detailed level (ExecuTorch: export with profile_level=2).")
        } else if self.has_graph_files {
            let advice =
                "No operator of the profile is in the --graph files: give this model's DLC, graph JSON or ETRecord.";
            ops.all(|op| op.graph_op.is_none()).then_some(advice)
        } else {
            let advice = "Add --graph with a DLC, graph JSON or ETRecord for types, fusion partners and source lines.";
            ops.all(|op| op.kind.is_none()).then_some(advice)
        }
    }

    fn slowest(&self) -> Option<&GraphCost> {
        self.graphs.iter().rev().max_by(|a, b| a.weight().total_cmp(&b.weight()))
    }

    fn headline(&self, graph: &GraphCost) -> String {
        let within = if self.graphs.len() > 1 { format!(" in {}", graph.name) } else { String::new() };
        match (graph.ops.first().filter(|op| !op.is_free()), graph.latency_us) {
            (Some(OpCost { name, path_share: Some(path), share, .. }), _) => {
                format!(
                    "{name} costs the most{within}: {} of the critical path, {} of the work.",
                    percent(*path),
                    percent(*share)
                )
            }
            (Some(op), _) => {
                let whole = if graph.unit == Unit::Cycles { "cycles" } else { "operators' time" };
                format!("{} costs the most{within}: {} of the {whole}.", op.name, percent(op.share))
            }
            (None, Some(latency)) => {
                format!("An inference takes {}{within}; no operator was measured.", duration(latency.median))
            }
            (None, None) => "This profile holds no times.".into(),
        }
    }

    fn partitions(&self, slowest: &GraphCost) -> Option<String> {
        let on_cpu =
            self.methods.iter().flat_map(|method| &method.ops).filter(|op| op.name.starts_with("native_call_"));
        let (count, time) = on_cpu.fold((0, 0.0), |(count, time), op| (count + 1, time + op.cycles.median));
        let graphs = (self.graphs.len() > 1)
            .then(|| format!("Of {} graphs, {} is the slowest.", self.graphs.len(), slowest.name));
        let fallback = (count > 0)
            .then(|| format!("The CPU runs {}, in {}.", counted(count, "operator"), amount(time, Unit::Nanoseconds)));
        joined([graphs, fallback])
    }

    fn start_up(&self, graph: Option<&GraphCost>) -> Option<String> {
        let cold = graph.and_then(|graph| graph.cold_us.zip(graph.latency_us)).map(|(cold, steady)| {
            let times = significant(cold / steady.median.max(f64::MIN_POSITIVE), 2);
            format!("The cold first run takes {}, {times}× the median.", duration(cold))
        });
        let load = self.stages.load_us.map(|time| format!("Loading takes {}.", duration(time)));
        joined([self.stages.compile_us.map(|time| format!("Compiling takes {}.", duration(time))), load, cold])
    }
}

fn joined(sentences: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    sentences.into_iter().flatten().reduce(|before, sentence| format!("{before} {sentence}"))
}

impl GraphCost {
    /// For ranking graphs.
    pub(super) fn weight(&self) -> f64 {
        self.latency_us.map_or_else(|| self.ops.iter().map(|op| op.cycles.mean).sum(), |latency| latency.median)
    }

    fn about_the_costliest(&self) -> Option<String> {
        let op = self.ops.first()?;
        let fused = self.fused_groups().remove(op.name.as_str());
        joined([
            fused.map(|names| format!("That includes {}, fused into it.", listed(names, 3))),
            op.origin.as_ref().map(|origin| format!("It comes from {origin}.")),
            self.costliest_in_a_typical_run(op).map(|typical| {
                let slowest = amount(op.cycles.max, self.unit);
                format!("It leads only through slow runs, of up to {slowest}: by medians {} does.", typical.name)
            }),
        ])
    }

    /// Shares come from means, so a few slow runs can put an operator first that is usually cheap.
    fn costliest_in_a_typical_run(&self, first: &OpCost) -> Option<&OpCost> {
        let typical = self.ops.iter().max_by(|a, b| a.cycles.median.total_cmp(&b.cycles.median))?;
        (first.path_share.is_none() && typical.cycles.median > CLEAR_LEAD * first.cycles.median).then_some(typical)
    }

    fn steady_state(&self) -> Option<String> {
        let latency = self.latency_us?;
        let after = if self.warmup > 0 { format!(" after a warm-up of {}", self.warmup) } else { String::new() };
        Some(match latency.count {
            1 => format!("The one run{after} takes {}.", duration(latency.median)),
            runs => format!(
                "Steady state: median {}, p90 {}, from {} to {}, over {}{after}.",
                duration(latency.median),
                duration(latency.p90),
                duration(latency.min),
                duration(latency.max),
                counted(runs as usize, "run"),
            ),
        })
    }

    fn overhead_sentence(&self) -> Option<String> {
        let mut parts: Vec<_> = self.overhead.iter().filter(|part| part.share >= 0.005).collect();
        parts.sort_by(|a, b| b.us.total_cmp(&a.us));
        let is_mostly_overhead = self.overhead.iter().any(|part| part.part == latency::COMPUTE && part.share < 0.5);
        let advice = match (is_mostly_overhead, self.ops.is_empty()) {
            (false, _) => "",
            (true, true) => " Most of it is overhead, which faster operators will not shorten.",
            (true, false) => {
                " Most of it is overhead, but measuring operators adds to that: confirm at the basic level."
            }
        };
        let shown =
            parts.iter().map(|part| format!("{} {} ({})", part.description, duration(part.us), percent(part.share)));
        (parts.len() > 1).then(|| format!("The time goes to {}.{advice}", listed(shown, usize::MAX)))
    }

    fn hardware_use(&self) -> Option<String> {
        let total = |name| self.ops.iter().filter_map(|op| op.detail(name)).reduce(|sum, value| sum + value);
        let work: f64 = self.ops.iter().map(|op| op.cycles.mean).sum();
        let units = [(detail::HMX, "on the HMX"), (detail::HVX, "on the HVX"), (detail::DMA_WAIT, "waiting for DMA")];
        let used = units.iter().filter_map(|(name, words)| {
            Some(format!("{} {words}", percent(total(name).filter(|&cycles| cycles > 0.0)? / work)))
        });
        let used = Some(listed(used, usize::MAX)).filter(|used| !used.is_empty());
        let root =
            |name| self.events.iter().find(|event| event.name == name).map(|event| bytes(event.stats.mean as u64));
        let traffic = root(detail::DRAM_READ).zip(root(detail::DRAM_WRITE));
        joined([
            used.map(|used| format!("Of the work, {used}.")),
            traffic.map(|(read, written)| format!("DRAM: {read} read, {written} written.")),
        ])
    }

    fn regimes_warning(&self, source: Source) -> Option<String> {
        let spelled = |what: &str, regimes: Regimes, unit| {
            let (fast, slow) = (amount(regimes.fast, unit), amount(regimes.slow, unit));
            format!("{what} takes {fast} in {} and {slow} in {}", counted(regimes.fast_runs, "run"), regimes.slow_runs)
        };
        let whole = self.regimes.map(|regimes| spelled("an inference", regimes, Unit::Microseconds));
        let operator = self.ops.iter().find_map(|op| Some(spelled(&op.name, op.regimes?, self.unit)));
        let example = whole.into_iter().chain(operator).reduce(|whole, operator| format!("{whole}; {operator}"))?;
        let cause = match source {
            Source::Emulator => "On the emulator that is the host's noise.",
            _ => {
                "A change of clock is the likely cause: fix the performance profile, let the device cool, and \
                 measure again."
            }
        };
        Some(format!("The runs fall into two regimes: {example}. A mean describes neither. {cause}"))
    }
}
