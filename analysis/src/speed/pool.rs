//! Sorts the inferences of several recordings into graphs.
//!
//! A profile's keys do not tell its graphs apart: ExecuTorch calls every partition `forward`, and ONNX
//! Runtime's CSV has no names. So runs are of one graph if they also have the same operators.

use foldhash::HashMap;
use indexmap::IndexMap;
use qnnscope_core::model::Phase;

use super::runs::{Run, Runs};
use super::thresholds::FEWEST_RUNS_FOR_A_WARMUP;
use crate::error::{Error, Result};
use crate::model::About;
use crate::model::graph::GraphKey;
use crate::model::recording::{Label, Layout, Recording};
use crate::text::counted;

/// What all runs of one graph share, in every file.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature<'a> {
    key: GraphKey<'a>,
    spans_partitions: bool,
    /// Their names, sorted.
    operators: Vec<&'a str>,
}

/// Within a file the operators' numbers count too, being all that differs between two methods of one
/// model. Between files they change with each compile.
#[derive(PartialEq, Eq, Hash)]
struct SignatureInFile<'a> {
    signature: Signature<'a>,
    operator_numbers: Vec<Option<u32>>,
}

type RunsInFile<'a> = IndexMap<SignatureInFile<'a>, Vec<Run<'a>>>;

/// In the order of their first runs.
pub(super) fn by_graph(recordings: &[Recording], warmup: Option<usize>) -> Result<Vec<Runs<'_>>> {
    let files: Vec<RunsInFile<'_>> = recordings.iter().map(runs_in_file).collect();
    let names = sole_names(&files);
    // Where a file has several graphs of one signature, its second goes with the second of each other file.
    let mut pooled = IndexMap::<(Signature<'_>, usize), Runs<'_>, foldhash::fast::RandomState>::default();
    for (recording, graphs) in recordings.iter().zip(files) {
        let mut occurrences = HashMap::<Signature<'_>, usize>::default();
        for (SignatureInFile { mut signature, .. }, runs) in graphs {
            if signature.key.name.is_none() {
                signature.key.name = names.get(&signature).copied().flatten();
            }
            let occurrence = occurrences.entry(signature.clone()).or_default();
            *occurrence += 1;
            let empty = Runs { key: signature.key, spans_partitions: signature.spans_partitions, ..Runs::default() };
            let graph = pooled.entry((signature, *occurrence)).or_insert(empty);
            graph.add(recording, &runs, warmup_of(recording, runs.len(), warmup)?);
        }
    }
    Ok(pooled.into_values().collect())
}

/// For a signature without its name, the name that the files give it, or `None` where they give it several.
/// ONNX Runtime's log names graphs and its CSV does not.
fn sole_names<'a>(files: &[RunsInFile<'a>]) -> HashMap<Signature<'a>, Option<&'a str>> {
    let mut names = HashMap::default();
    for graph in files.iter().flat_map(IndexMap::keys) {
        let Some(name) = graph.signature.key.name else { continue };
        let mut unnamed = graph.signature.clone();
        unnamed.key.name = None;
        let sole = names.entry(unnamed).or_insert(Some(name));
        if *sole != Some(name) {
            *sole = None;
        }
    }
    names
}

fn runs_in_file(recording: &Recording) -> RunsInFile<'_> {
    let mut graphs = RunsInFile::new();
    let mut graph_of_layout = HashMap::default();
    for (layout, batch) in recording.batches().filter(|(layout, _)| layout.phase == Phase::Execute) {
        let graph = *graph_of_layout.entry(batch.layout).or_insert_with(|| {
            let entry = graphs.entry(signature_of(recording, layout));
            let graph = entry.index();
            entry.or_default();
            graph
        });
        graphs[graph].push((layout, batch));
    }
    graphs
}

fn signature_of<'a>(recording: &'a Recording, layout: &'a Layout) -> SignatureInFile<'a> {
    let mut operators = Vec::new();
    if !recording.is_one_graph {
        operators.extend(recording.labels(layout).filter_map(Label::operator));
    }
    operators.sort_unstable();
    let (operators, operator_numbers) = operators.into_iter().unzip();
    let signature = Signature { key: layout.graph_key(), spans_partitions: layout.spans_partitions, operators };
    SignatureInFile { signature, operator_numbers }
}

/// What the user asked for, or else what the capture recorded, or else the cold first run.
fn warmup_of(recording: &Recording, runs: usize, asked: Option<usize>) -> Result<usize> {
    if let Some(asked) = asked {
        if asked >= runs {
            let what = format!("a graph here has {}, so a warm-up of {asked} leaves none", counted(runs, "run"));
            return Err(Error::file(&recording.path, what).next(format_args!("Give --warmup {} or less.", runs - 1)));
        }
        return Ok(asked);
    }
    match recording.about.as_ref().and_then(About::warmup) {
        Some(recorded) if recorded < runs => Ok(recorded),
        _ if runs >= FEWEST_RUNS_FOR_A_WARMUP => Ok(1),
        _ => Ok(0),
    }
}
