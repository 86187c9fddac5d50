//! What the targets in `fuzz/` need of this crate. It exists only under `cfg(fuzzing)`.

use std::ffi::OsStr;
use std::path::Path;

use clap::Parser;
use qnnscope_analysis::Result;
use qnnscope_analysis::internal::experiment::inputs::Feeding;
use qnnscope_analysis::internal::experiment::onnx::Editor;
use qnnscope_analysis::internal::experiment::{Quantized, mend, quantized_io, reference};
use qnnscope_analysis::internal::load::{self, Input};
use qnnscope_analysis::internal::model::Holds;
use qnnscope_analysis::internal::model::results::{Results, Side};

use crate::command::Command;
use crate::disk::disk;

/// Whether the file is recognised as `kind`, a variant of `load::Kind`, and its reader accepts it.
/// Most damaged files stop here, which is much quicker than a whole command.
pub fn reads_as(kind: &str, path: &Path) -> bool {
    let input = Input::open(disk(), path).ok().filter(|input| format!("{:?}", input.kind) == kind);
    input.is_some_and(|input| match input.kind.holds() {
        Holds::Graph => load::model::read(&input).is_ok(),
        Holds::Events => load::profile::read(&input).is_ok(),
        Holds::Samples => Results::open(disk(), path, Side::Device, None).is_ok(),
        Holds::Other => true,
    })
}

/// Reads an input list, and matches its lines to a graph with two inputs.
pub fn input_list(path: &Path) {
    drop(load::InputList::open(disk(), path).and_then(|list| list.ordered(&["x", "mask"])));
}

/// Reads an HTP config, and asks of it what a run does.
pub fn htp_config(path: &Path) {
    if let Ok(config) = Input::open(disk(), path).and_then(|input| load::htp_config::read(&input)) {
        std::hint::black_box((config.unused_keys().count(), config.wants_shared_buffers()));
    }
}

/// Edits an ONNX model in each way that precedes a run.
pub fn edit_onnx(path: &Path) -> Result<()> {
    let model = Input::open(disk(), path)?;
    let editor = Editor::open(&model)?;
    drop(editor.with_outputs(&["x".into(), "y".into()]));
    drop(editor.with_input_shapes(&[("x".into(), vec![1, 3])]));
    quantized_io::rewritten(&model).map(drop)
}

/// All that `fix` does with its models before it needs a runtime.
pub fn plan_fix(float: &Path, quantized: &Path, list: &Path) -> Result<()> {
    let float = Input::open(disk(), float)?;
    let quantized = Quantized::read(&Input::open(disk(), quantized)?)?;
    let reference = reference::Plan::new(&float, &load::InputList::open(disk(), list)?, &Feeding::default())?;
    let goal = "sqnr_db=20".parse().expect("the default goal");
    mend::Plan::new(&float, &quantized, reference, goal, None)?.with_weight_budget(1 << 10).map(drop)
}

/// Reads a suite and lays out its sweeps. Nothing is run, and no device is asked.
pub fn suite(path: &Path) {
    drop(crate::device::suite::Suite::open(path));
}

/// Runs a command in this process. It may refuse its files, but its flags must be right.
pub fn run(arguments: &[&dyn AsRef<OsStr>]) {
    let line = [OsStr::new("qnnscope")].into_iter().chain(arguments.iter().map(|argument| argument.as_ref()));
    // The files of the last command are not this one's inputs.
    drop(crate::disk::guard::begin(&[], Vec::new()));
    drop(Command::try_parse_from(line).unwrap_or_else(|error| panic!("{error}")).run());
}
