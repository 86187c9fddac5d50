//! A language model's figures, which a file and a folder show alike.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use crate::loading::{Memory, Outline};
use crate::model::llm::Stage;
use crate::report::{Cell, Report, Table, Tone};
use crate::text::{bytes, counted, grouped, listed};

/// A terminal shows this many graphs.
const SHOWN: usize = 12;
/// Of the contexts, the sizes of a call or the missing parts, this many are named.
const MOST_NAMED: usize = 8;

pub(super) fn describe(report: &mut Report<'_>, outline: &Outline) {
    let mut figures = vec![counted(outline.layers, "layer")];
    if !outline.contexts.is_empty() {
        let contexts = listed(outline.contexts.iter().map(|&context| grouped(context)), MOST_NAMED);
        figures.push(format!("{} of {contexts}", if outline.contexts.len() == 1 { "a context" } else { "contexts" }));
    }
    figures.extend(outline.vocabulary.map(|size| format!("a vocabulary of {}", grouped(size))));
    figures.extend(outline.cache_bytes.map(|size| format!("{} of cache", bytes(size))));
    let subject = match outline.stated_parts.filter(|_| !outline.missing_parts.is_empty()) {
        Some(parts) => format!(
            "Of a language model's {parts} parts, it lacks {}. The rest has",
            listed(&outline.missing_parts, MOST_NAMED)
        ),
        None => "It is a language model:".to_owned(),
    };
    report.say(Tone::Detail, format!("{subject} {}.", figures.join(", ")));
    report.say(Tone::Detail, calls(outline));
    if let Some((path, size)) = &outline.largest_part {
        report.say(Tone::Detail, format!("Its largest part, in {}, takes {}.", file_name(path), bytes(*size)));
    }
}

fn calls(outline: &Outline) -> String {
    let mut calls = Vec::new();
    for stage in [Stage::Prefill, Stage::Decode] {
        let graphs = outline.graphs.iter().filter(|graph| graph.stage == stage);
        let sizes: BTreeSet<u32> = graphs.filter_map(|graph| graph.tokens).collect();
        if !sizes.is_empty() {
            calls.push(format!("{} in {}", listed(sizes, MOST_NAMED), role(stage)));
        }
    }
    let calls = if calls.is_empty() { "any number".to_owned() } else { calls.join(", ") };
    let sharing = match outline.shares_weights {
        Some(true) => " The graphs share their weights.",
        Some(false) => " The graphs do not share their weights.",
        None => "",
    };
    format!("Tokens per call: {calls}.{sharing}")
}

pub(super) fn warn_of_encodings(report: &mut Report<'_>, outline: &Outline) {
    if outline.untied > 0 {
        let pairs = counted(outline.untied, "pair");
        report.say(
            Tone::Warning,
            format!("The encodings differ in {pairs} of tensors that must agree. `qnnscope audit` names them."),
        );
    }
}

pub(super) fn table(outline: &Outline) -> Table<'static> {
    let mut table = Table::new("Language model", ["graph", "role", "tokens", "context", "shard", "layers"]);
    let integer = |value: Option<u32>| Cell::from(value.map(|value| Cell::Integer(value.into())));
    for graph in &outline.graphs {
        table.row([
            graph.name.as_str().into(),
            role(graph.stage).into(),
            integer(graph.tokens),
            integer(graph.context),
            integer(graph.shard),
            Cell::Integer(graph.layers as i128),
        ]);
    }
    table.brief(0..SHOWN)
}

/// Scripts read these.
fn role(stage: Stage) -> &'static str {
    match stage {
        Stage::Prefill => "prefill",
        Stage::Decode => "decode",
        Stage::Either => "either",
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[derive(Serialize)]
pub(super) struct LlmJson<'a> {
    context: Option<u32>,
    contexts: &'a [u32],
    layers: usize,
    vocabulary: Option<u32>,
    cache_bytes: Option<u64>,
    shares_weights: Option<bool>,
    memory_bytes: u64,
    largest_part: Option<PartJson>,
    missing_parts: &'a [u32],
    graphs: Vec<GraphJson<'a>>,
}

#[derive(Serialize)]
struct PartJson {
    file: String,
    memory_bytes: u64,
}

#[derive(Serialize)]
struct GraphJson<'a> {
    name: &'a str,
    role: &'static str,
    tokens: Option<u32>,
    context: Option<u32>,
    shard: Option<u32>,
    layers: usize,
}

impl<'a> LlmJson<'a> {
    pub(super) fn new(outline: &'a Outline, memory: Memory) -> Self {
        let graphs = outline.graphs.iter().map(|graph| GraphJson {
            name: &graph.name,
            role: role(graph.stage),
            tokens: graph.tokens,
            context: graph.context,
            shard: graph.shard,
            layers: graph.layers,
        });
        Self {
            context: outline.contexts.last().copied(),
            contexts: &outline.contexts,
            layers: outline.layers,
            vocabulary: outline.vocabulary,
            cache_bytes: outline.cache_bytes,
            shares_weights: outline.shares_weights,
            memory_bytes: memory.total_bytes(),
            largest_part: outline
                .largest_part
                .as_ref()
                .map(|(path, size)| PartJson { file: file_name(path), memory_bytes: *size }),
            missing_parts: &outline.missing_parts,
            graphs: graphs.collect(),
        }
    }
}
