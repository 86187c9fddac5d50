//! An executor that answers from a recording.

use foldhash::HashSet;
use qnnscope_core::model::Role;

use crate::bytes::Bytes;
use crate::error::{Error, Result};
use crate::experiment::onnx::Editor;
use crate::experiment::{Executor, Run, Values, Variant};
use crate::load::model;
use crate::model::Kind;
use crate::model::results::{Results, Side};
use crate::model::samples::Stored;
use crate::tests::project;

/// It knows one run of one model, so it fails if it is fed anything but what was recorded.
pub(super) struct Replay {
    recorded: Vec<Values>,
    /// Each variant that it was asked to run.
    pub(super) calls: Vec<Call>,
    /// With more, a run fails as one does that is out of memory.
    pub(super) most_taps: usize,
    /// A tap, and an output that it changes, as by stopping a fusion.
    pub(super) disturbance: Option<(&'static str, &'static str)>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Call {
    pub(super) taps: Vec<String>,
    pub(super) inputs: Vec<String>,
    pub(super) outputs: Vec<String>,
    /// Of an ONNX model that is run whole.
    pub(super) nodes: Vec<String>,
}

impl Replay {
    pub(super) fn of(tree: &str) -> Self {
        let mut recorded = Vec::new();
        for series in Results::open(project(), &super::data(tree), Side::Device, None).unwrap().tensors {
            let files: Vec<Stored> = series.samples.values().cloned().map(Result::unwrap).collect();
            // A name with a slash is saved in a folder.
            recorded.push(Values::listed(&series.name.replace('\\', "/"), files[0].data_type, files));
        }
        Self { recorded, calls: Vec::new(), most_taps: usize::MAX, disturbance: None }
    }

    pub(super) fn recorded(&self, name: &str) -> Option<&Values> {
        self.recorded.iter().find(|values| values.name == name)
    }
}

impl Executor for Replay {
    fn run(&mut self, variant: &Variant<'_>, inputs: &[Values], samples: usize) -> Result<Run> {
        let call = describe(variant)?;
        self.calls.push(call.clone());
        if call.taps.len() > self.most_taps {
            return Err(Error::runtime("out of memory"));
        }
        let mut run = Run::default();
        for name in &call.inputs {
            let fed = variant.input(name, inputs)?;
            if !fed.equals(self.recorded(name).unwrap(), samples)? {
                return Err(Error::usage(format_args!("{name} is not what was recorded")));
            }
            run.inputs.push(fed.clone());
        }
        let changed = self.disturbance.filter(|(tap, _)| call.taps.iter().any(|name| name == tap));
        for name in call.outputs.iter().chain(&call.taps) {
            match self.recorded(name) {
                Some(values) if changed.is_none_or(|(_, output)| output != name) => run.outputs.push(values.clone()),
                // ONNX Runtime shows nothing inside a partition, so those taps were not recorded.
                _ => run.outputs.push(zeros(name, samples)),
            }
        }
        Ok(run)
    }
}

fn zeros(name: &str, samples: usize) -> Values {
    let stored = Stored::in_memory(name.as_ref(), Bytes::new([0; 4]), qnnscope_core::model::DataType::F32);
    Values::listed(name, stored.data_type, vec![stored; samples])
}

/// What a variant takes and gives, by its model's own account.
fn describe(variant: &Variant<'_>) -> Result<Call> {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    let mut call = Call { taps: variant.taps.to_vec(), ..Call::default() };
    if let Some(partition) = variant.graph {
        let nodes = Editor::open(variant.model)?.nodes()?;
        let node = nodes.iter().find(|node| node.name == partition).unwrap();
        return Ok(Call { inputs: owned(&node.inputs), outputs: owned(&node.outputs), ..call });
    }
    for tensor in model::read(variant.model)?.graphs.remove(0).tensors {
        match tensor.role {
            Role::Input => call.inputs.push(tensor.name),
            Role::Output => call.outputs.push(tensor.name),
            _ => {}
        }
    }
    if variant.model.kind == Kind::Onnx {
        let editor = Editor::open(variant.model)?;
        let mut defined: HashSet<&str> = call.inputs.iter().map(String::as_str).chain(editor.constants()?).collect();
        for node in editor.nodes()? {
            assert!(node.inputs.iter().all(|name| defined.contains(name)), "{} lacks an input", node.name);
            defined.extend(&node.outputs);
            call.nodes.push(node.name.to_owned());
        }
    }
    Ok(call)
}
