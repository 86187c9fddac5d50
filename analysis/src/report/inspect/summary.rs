//! A model file, in sentences.

use indexmap::{IndexMap, IndexSet};

use super::loading::memory_text;
use crate::loading::{Memory, is_fp16_spec};
use crate::model::{Context, Kind, Model, PayloadKind, Work};
use crate::report::{Report, Tone};
use crate::text::{counted, listed};

/// Of a model's distinct targets or SDKs, this many are named.
const MOST_BUILDS: usize = 4;
/// Of its operators' types, this many of the commonest are named.
const MOST_TYPES: usize = 8;
/// From this `profile_level` on, ExecuTorch times each operator.
const DETAILED_PROFILE: i64 = 2;

pub(super) fn is_bundle(model: &Model) -> bool {
    model.kind == Kind::Dlc && model.payloads.iter().any(|payload| payload.kind == PayloadKind::Bundle)
}

pub(super) fn describe(report: &mut Report<'_>, model: &Model) {
    report.say(Tone::Headline, headline(model));
    for (what, value) in &model.details {
        report.say(Tone::Detail, format!("{}: {value}", capitalised(what)));
    }
    if !model.contexts.is_empty() {
        report.say(Tone::Detail, format!("Loaded, it takes {}.", memory_text(Memory::of_model(model))));
    }
    if let Some(spec) = compile_spec(model) {
        report.say(Tone::Detail, spec);
    }
    if let Some(types) = operator_types(model) {
        report.say(Tone::Detail, types);
    }
}

pub(super) fn next_step(model: &Model) -> &'static str {
    if model.kind == Kind::Encodings {
        "`qnnscope diff` with this file and the converted graph shows which of these were kept."
    } else if matches!(model.kind, Kind::EtRecord | Kind::OperatorTrace) {
        "Give it to `qnnscope profile --graph` to name the source of each operator."
    } else if model.graphs.is_empty() {
        "No part of it runs on the NPU: lower it with the framework's QNN backend."
    } else if model.contexts.is_empty() {
        "`qnnscope audit` checks its encodings and structure; `qnnscope draw` shows it."
    } else {
        "A compiled model keeps only the encodings of its inputs and outputs. Add --for SOC --runtime VERSION to ask \
         whether it will load."
    }
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    match letters.next() {
        Some(first) => format!("{}{}", first.to_uppercase(), letters.as_str()),
        None => String::new(),
    }
}

fn headline(model: &Model) -> String {
    let mut what = capitalised(if is_bundle(model) { "a multi-SoC bundle" } else { model.kind.description() });
    if !model.contexts.is_empty() {
        let targets: IndexSet<String> = model.contexts.iter().map(Context::target).collect();
        let sdks: IndexSet<String> = model.contexts.iter().map(sdk_or_build).collect();
        what += &format!(" for {}, built by SDK {}", listed(targets, MOST_BUILDS), listed(sdks, MOST_BUILDS));
    }
    let is_partitioned = model.steps().next().is_some();
    let counts = if is_partitioned { step_counts(model) } else { graph_counts(model) };
    if counts.is_empty() { format!("{what}: empty.") } else { format!("{what}: {}.", listed(counts, usize::MAX)) }
}

fn sdk_or_build(context: &Context) -> String {
    match context.sdk() {
        Some(sdk) => sdk.to_string(),
        None => context.build_id.clone(),
    }
}

fn step_counts(model: &Model) -> Vec<String> {
    let mut for_qnn = 0;
    let mut for_others = 0;
    let mut on_cpu = 0;
    for (_, step) in model.steps() {
        match step.work {
            Work::Qnn { .. } => for_qnn += 1,
            Work::Delegate { .. } => for_others += 1,
            Work::Cpu { .. } => on_cpu += 1,
        }
    }
    let mut counts = vec![counted(for_qnn, "QNN partition")];
    if for_others > 0 {
        counts.push(format!("{} for another backend", counted(for_others, "partition")));
    }
    if on_cpu > 0 {
        counts.push(format!("{} on the CPU", counted(on_cpu, "operator")));
    }
    counts
}

fn graph_counts(model: &Model) -> Vec<String> {
    // An encodings file is read as one graph, but describes none.
    let graphs = if model.kind == Kind::Encodings { 0 } else { model.graphs.len() };
    let operators = model.graphs.iter().map(|graph| graph.ops.len()).sum();
    let tensors = model.graphs.iter().map(|graph| graph.tensors.len()).sum();
    let mut counts = Vec::new();
    for (count, noun) in [(graphs, "graph"), (operators, "operator"), (tensors, "tensor")] {
        if count > 0 {
            counts.push(counted(count, noun));
        }
    }
    counts
}

/// The settings of the first partition that bear on what a user can measure.
fn compile_spec(model: &Model) -> Option<String> {
    const FLAGS: [(&str, &str); 3] = [
        ("dump_intermediate_outputs", "every layer dumped"),
        ("online_prepare", "compiled on the device"),
        ("shared_buffer", "shared buffers"),
    ];
    let spec = model.steps().find_map(|(_, step)| match &step.work {
        Work::Qnn { compile_spec, .. } => compile_spec.as_ref(),
        _ => None,
    })?;
    let is_profiled = spec["profile_level"].as_i64()? >= DETAILED_PROFILE;
    let mut settings = vec![
        if is_fp16_spec(spec) { "fp16" } else { "quantized" },
        if is_profiled { "operators profiled" } else { "operators not profiled (that needs profile_level=2)" },
    ];
    for (key, words) in FLAGS {
        if spec[key] == true {
            settings.push(words);
        }
    }
    Some(format!("Compile spec: {}.", settings.join(", ")))
}

fn operator_types(model: &Model) -> Option<String> {
    let mut counts = IndexMap::<&str, usize>::new();
    for op in model.graphs.iter().flat_map(|graph| &graph.ops) {
        *counts.entry(&op.kind).or_default() += 1;
    }
    if counts.is_empty() {
        return None;
    }
    counts.sort_by_key(|_, &count| std::cmp::Reverse(count));
    let types = counts.iter().map(|(kind, count)| format!("{count} {kind}"));
    Some(format!("Operators: {}.", listed(types, MOST_TYPES)))
}
