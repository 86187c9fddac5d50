//! A file that is cut off anywhere gives an error, or nothing that the whole file does not.

use std::path::Path;

use qnnscope_core::model::Phase;
use rayon::prelude::*;

use super::project;
use crate::error::Result;
use crate::load::{self, Input};
use crate::model::samples::Stored;
use crate::model::{Holds, Kind};
use crate::workspace::{MemoryFiles, Workspace};

/// Every file of the project's that holds this. There must be some.
fn inputs(holds: Holds) -> Vec<Input> {
    let files = ["tests/data", "fuzz/seeds"]
        .map(|folder| load::files_below(project(), Path::new(folder), 4, &|_| false).unwrap());
    let inputs = files.iter().flatten().flat_map(|path| Input::open(project(), path));
    let inputs: Vec<Input> = inputs.filter(|input| input.kind.holds() == holds).collect();
    assert!(!inputs.is_empty());
    inputs
}

/// Checks what `read` makes of each prefix. Without optimisation a long file gets some 150 cuts.
fn for_each_cut<T>(whole: &Input, read: impl Fn(&Input) -> Result<T> + Sync, check: impl Fn(T) -> bool + Sync) {
    let len = whole.bytes.len();
    let step = if cfg!(debug_assertions) && len > 1500 { len / 150 } else { 1 };
    (0..len).into_par_iter().rev().step_by(step).for_each(|cut| {
        match Input::from_bytes(project(), &whole.path, whole.bytes.keep(&whole.bytes[..cut]))
            .and_then(|input| read(&input))
        {
            Ok(found) => assert!(check(found), "{} is misread when cut at {cut}", whole.path.display()),
            Err(error) => assert!(error.next_step.is_some(), "cut at {cut}: {}", error.message),
        }
    });
}

#[test]
fn a_cut_model_is_refused_unless_it_lost_nothing() {
    let read = |input: &Input| {
        let model = load::model::read(input)?;
        let graphs = model.graphs.iter().map(|graph| format!("{:?} {:?}", graph.tensors, graph.ops));
        Ok((graphs.collect::<Vec<_>>(), model.contexts.len(), model.methods.len()))
    };
    for whole in inputs(Holds::Graph) {
        let expected = read(&whole).unwrap();
        for_each_cut(&whole, read, |found| found == expected);
    }
}

/// A cut between two runs cannot be told from a shorter profile, so it need not be marked.
#[test]
fn a_cut_profile_keeps_only_whole_runs() {
    let read = |input: &Input| {
        let recording = load::profile::read(input)?;
        let runs = recording.batches().filter(|(layout, _)| layout.phase == Phase::Execute);
        let runs =
            runs.map(|(layout, run)| (recording.labels(layout).cloned().collect::<Vec<_>>(), run.values.clone()));
        Ok((runs.collect::<Vec<_>>(), recording.partial))
    };
    for whole in inputs(Holds::Events) {
        let (expected, _) = read(&whole).unwrap();
        for_each_cut(&whole, read, |(runs, partial)| match whole.kind {
            // Its one run is the best of the trials so far, and only the first line's end hides a cut.
            Kind::AutoTvmLog => partial || runs.len() == 1,
            Kind::Capture => partial && expected.starts_with(&runs),
            _ => expected.starts_with(&runs),
        });
    }
}

#[test]
fn a_cut_array_is_refused() {
    for whole in inputs(Holds::Samples).into_iter().filter(|input| input.bytes.len() < 4096) {
        let read = |input: &Input| {
            let mut files = MemoryFiles::new();
            files.insert(&input.path, input.bytes.to_vec());
            Stored::open(&Workspace::new(files), &input.path)?.elements()
        };
        for_each_cut(&whole, read, |_| false);
    }
}
