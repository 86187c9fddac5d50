//! One graph of a user's model file, in the form that a runner takes.

use std::path::Path;
use std::sync::OnceLock;

use qnnscope_analysis::internal::experiment::Wanted;
use qnnscope_analysis::internal::load::{Input, InputList, model};
use qnnscope_analysis::internal::model::graph::names::Index;
use qnnscope_analysis::internal::model::graph::{Graph, Tensor};
use qnnscope_analysis::internal::model::results::{Results, Side};
use qnnscope_analysis::internal::model::samples::Stored;
use qnnscope_analysis::internal::model::{Context, ContextGraph, Kind, Model};
use qnnscope_analysis::internal::text::{counted, listed};
use qnnscope_analysis::{Bytes, Error, Result};
use qnnscope_core::model::{Role, Soc};
use qnnscope_runner::{Job, Span, TensorFile};

use super::compile::{Build, Compiled};
use super::tensor_files::TensorFiles;
use super::{Backend, Chip, Device};
use crate::disk::{Scratch, disk};
use crate::terminal::print_note;

/// The runtime reads a mapped model in place, in words of up to this many bytes.
const MODEL_ALIGNMENT: usize = 16;

/// What the user may say about how to get from a file to a graph.
#[derive(Debug, Clone, Default)]
pub(crate) struct Choice {
    /// A graph's name, or its number from 0; the first by default.
    pub(crate) graph: Option<String>,
    /// The chip to compile a DLC for, or to pick from a multi-SoC file; the device's by default.
    pub(crate) soc: Option<Chip>,
    pub(crate) backend: Backend,
    pub(crate) build: Build,
}

pub(crate) struct Program {
    /// The name of the user's file.
    pub(crate) name: String,
    pub(crate) backend: Backend,
    /// `None` for the only graph of a DLC that the device compiles.
    pub(crate) graph: Option<String>,
    pub(crate) inputs: Vec<Tensor>,
    pub(crate) outputs: Vec<Tensor>,
    /// `None` for a DLC that the device compiles.
    pub(crate) context: Option<Context>,
    /// Where it was compiled just now.
    pub(crate) compiled: Option<Compiled>,
    file: Placed,
    bundle: Option<Placed>,
    sha256: OnceLock<String>,
    tensor_files: TensorFiles,
}

/// Bytes of a model, where a runner can map them.
struct Placed {
    span: Span,
    _copy: Option<Scratch>,
}

impl Placed {
    /// They are copied if they are not aligned, or came from a side file or a compressed member.
    fn new(bytes: &Bytes, path: &Path) -> Result<Self> {
        let start = bytes.position();
        if start.is_multiple_of(MODEL_ALIGNMENT) && lie_in_file(bytes, path) {
            let span = Span { path: path.to_owned(), start: start as u64, len: bytes.len() as u64 };
            return Ok(Self { span, _copy: None });
        }
        let copy = Scratch::new()?;
        Ok(Self { span: super::whole(&copy.write("model", &**bytes)?)?, _copy: Some(copy) })
    }
}

/// Whether the file has these bytes at their position.
fn lie_in_file(bytes: &Bytes, path: &Path) -> bool {
    // A pipe cannot be read a second time.
    if !path.is_file() {
        return false;
    }
    let Ok(file) = crate::disk::map(path) else { return false };
    let start = bytes.position();
    file.get(start..start + bytes.len()) == Some(bytes)
}

impl Program {
    /// Takes a context binary, a DLC, or any container of them. For the HTP, a DLC is compiled first.
    pub(crate) fn open(path: &Path, device: &Device, choice: &Choice) -> Result<Self> {
        Self::of(&model::open(disk(), path)?, device, choice)
    }

    /// Whether [`Program::of`] would compile it first.
    pub(crate) fn needs_compiling(model: &Model, choice: &Choice) -> bool {
        !has_a_binary(model) && model.dlcs().next().is_some() && choice.backend.is_htp()
    }

    pub(crate) fn of(model: &Model, device: &Device, choice: &Choice) -> Result<Self> {
        if has_a_binary(model) {
            return Self::of_binary(model, choice.soc.or(device.soc().map(Chip::from)), choice);
        }
        let (dlc, choice) = chosen_dlc(model, choice)?;
        if !choice.backend.is_htp() {
            return Self::of_dlc(model, dlc, &choice);
        }
        let compiled = device.compiler(choice.soc)?.compile(dlc, &choice.build)?;
        let program = Self::of_binary(&model::open(disk(), &compiled.binary())?, None, &choice)?;
        Ok(Self { name: file_name(&model.path), compiled: Some(compiled), ..program })
    }

    /// One for each context binary in the model, with its first graph.
    pub(super) fn of_each_binary(model: &Model, device: &Device, choice: &Choice) -> Result<Vec<Self>> {
        if !has_a_binary(model) {
            return Ok(vec![Self::of(model, device, choice)?]);
        }
        let mut programs = Vec::new();
        for context in contexts_for(model, choice.soc.or(device.soc().map(Chip::from))) {
            let graph = context.graphs.first().ok_or_else(|| nothing_to_run(model))?;
            programs.push(Self::of_graph(model, context, graph, choice)?);
        }
        Ok(programs)
    }

    fn of_binary(model: &Model, soc: Option<Chip>, choice: &Choice) -> Result<Self> {
        let mut graphs = Vec::new();
        for context in contexts_for(model, soc) {
            graphs.extend(context.graphs.iter().map(|graph| (context, graph)));
        }
        let names: Vec<&str> = graphs.iter().map(|(_, graph)| graph.name.as_str()).collect();
        let (context, graph) = graphs[chosen(&names, choice.graph.as_deref(), model)?];
        Self::of_graph(model, context, graph, choice)
    }

    fn of_graph(model: &Model, context: &Context, graph: &ContextGraph, choice: &Choice) -> Result<Self> {
        let mut bundle = None;
        if context.shared_bytes > 0 {
            bundle = Some(Placed::new(&model.payloads[context.payload].bytes, &model.path)?);
        }
        Ok(Self {
            graph: Some(graph.name.clone()),
            inputs: graph.inputs.clone(),
            outputs: graph.outputs.clone(),
            context: Some(context.clone()),
            bundle,
            ..Self::of_bytes(model, context.bytes.as_ref().expect("chosen for having them"), choice)?
        })
    }

    fn of_dlc(model: &Model, dlc: &Bytes, choice: &Choice) -> Result<Self> {
        let graphs = graphs_of(model, dlc)?;
        let names: Vec<&str> = graphs.iter().map(|graph| graph.name.as_str()).collect();
        let graph = &graphs[chosen(&names, choice.graph.as_deref(), model)?];
        let with_role = |role| graph.tensors.iter().filter(|tensor| tensor.role == role).cloned().collect();
        Ok(Self {
            graph: (graphs.len() > 1).then(|| graph.name.clone()),
            inputs: with_role(Role::Input),
            outputs: with_role(Role::Output),
            ..Self::of_bytes(model, dlc, choice)?
        })
    }

    fn of_bytes(model: &Model, bytes: &Bytes, choice: &Choice) -> Result<Self> {
        Ok(Self {
            name: file_name(&model.path),
            backend: choice.backend.clone(),
            graph: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            context: None,
            compiled: None,
            file: Placed::new(bytes, &model.path)?,
            bundle: None,
            sha256: OnceLock::new(),
            tensor_files: TensorFiles::default(),
        })
    }

    /// One detailed run on random inputs, with no outputs kept. Set the other fields as needed.
    pub(crate) fn job(&self) -> Job {
        let mut job = Job::new(self.file.span.clone());
        job.bundle = self.bundle.as_ref().map(|bundle| bundle.span.clone());
        job.graph = self.graph.clone();
        job
    }

    /// The list's samples, for [`Job::inputs`].
    pub(crate) fn samples(&self, list: &InputList, native: bool) -> Result<Vec<Vec<TensorFile>>> {
        let names: Vec<&str> = self.inputs.iter().map(|tensor| tensor.name.as_str()).collect();
        let mut samples = Vec::new();
        for sample in list.ordered(&names)? {
            let mut files = Vec::new();
            for (tensor, stored) in self.inputs.iter().zip(sample) {
                let stored = Wanted::by_graph(tensor).fit(stored, native)?;
                files.push(self.tensor_files.of(&tensor.name, &stored, native)?);
            }
            samples.push(files);
        }
        Ok(samples)
    }

    /// It can be read for as long as the program lives.
    pub(super) fn tensor_file(&self, name: &str, stored: &Stored, native: bool) -> Result<TensorFile> {
        self.tensor_files.of(name, stored, native)
    }

    /// For [`Job::references`]: each sample's files in `folder` that match an input or an output.
    pub(crate) fn references(&self, folder: &Path, samples: usize) -> Result<Vec<Vec<TensorFile>>> {
        let results = Results::open(disk(), folder, Side::Reference, None)?;
        let index = Index::new(results.tensors.iter().map(|series| &series.name).zip(0..));
        let mut references = vec![Vec::new(); samples];
        for tensor in self.inputs.iter().chain(&self.outputs) {
            let Some(found) = index.find(&tensor.name) else { continue };
            let series = &results.tensors[found];
            for (sample, stored) in series.samples.numbers().zip(series.samples.values()) {
                if let Some(files) = references.get_mut(sample as usize) {
                    files.push(self.tensor_files.of(&tensor.name, &stored.clone()?, series.is_native)?);
                }
            }
        }
        if references.iter().all(Vec::is_empty) {
            let names = listed(self.outputs.iter().map(|tensor| &tensor.name), 4);
            return Err(Error::file(folder, "no file in it is named after a tensor of the graph")
                .next(format_args!("The graph's outputs are {names}. `qnnscope reference` writes such a folder.")));
        }
        Ok(references)
    }

    pub(super) fn sha256(&self) -> Result<&str> {
        if let Some(known) = self.sha256.get() {
            return Ok(known);
        }
        let hash = self.file.span.sha256().map_err(super::from_runner)?;
        Ok(self.sha256.get_or_init(|| hash))
    }

    pub(super) fn target_soc(&self) -> Option<&'static Soc> {
        Soc::from_model(self.context.as_ref()?.soc_model?)
    }

    pub(super) fn shares_weights(&self) -> bool {
        let graphs = self.context.iter().flat_map(|context| &context.graphs);
        let mut memories = graphs.filter_map(|graph| graph.build?.memory);
        self.bundle.is_some() || memories.any(|memory| memory.shared_weights > 0)
    }
}

fn has_a_binary(model: &Model) -> bool {
    model.contexts.iter().any(|context| context.bytes.is_some())
}

fn graphs_of(container: &Model, dlc: &Bytes) -> Result<Vec<Graph>> {
    Ok(model::read(&Input::from_bytes(disk(), &container.path, dlc.clone())?)?.graphs)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Every context that can be run; of a multi-SoC bundle's, the one that fits `soc` best.
pub(super) fn contexts_for(model: &Model, soc: Option<Chip>) -> Vec<&Context> {
    let mut contexts = Vec::new();
    for bundle in model.alternatives() {
        let present = bundle.iter().filter(|context| context.bytes.is_some());
        contexts.extend(present.min_by_key(|context| misfit(context, soc)));
    }
    contexts
}

/// Lowest for the chip itself, and next for its architecture.
fn misfit(context: &Context, soc: Option<Chip>) -> (bool, bool) {
    let Some(soc) = soc else { return (false, false) };
    (context.soc_model != Some(soc.model), context.htp_arch != soc.listed().map(|soc| soc.arch))
}

/// Where a container has several DLCs, a graph's number picks one, and is then used up.
pub(crate) fn chosen_dlc<'m>(model: &'m Model, choice: &Choice) -> Result<(&'m Bytes, Choice)> {
    let dlcs: Vec<&Bytes> = model.dlcs().collect();
    if let [only] = dlcs[..] {
        return Ok((only, choice.clone()));
    }
    if dlcs.is_empty() {
        return Err(nothing_to_run(model));
    }
    let mut names = Vec::new();
    for dlc in &dlcs {
        let first_graph = graphs_of(model, dlc)?.into_iter().next().unwrap_or_default();
        names.push(first_graph.name);
    }
    let index = chosen(&names, choice.graph.as_deref(), model)?;
    Ok((dlcs[index], Choice { graph: None, ..choice.clone() }))
}

/// The index of the graph that the user `wanted`, by its name or its number.
fn chosen(names: &[impl AsRef<str>], wanted: Option<&str>, model: &Model) -> Result<usize> {
    let all = listed(names.iter().enumerate().map(|(number, name)| format!("{number} ({})", name.as_ref())), 8);
    let Some(wanted) = wanted else {
        if names.is_empty() {
            return Err(nothing_to_run(model));
        }
        if names.len() > 1 {
            let graphs = counted(names.len(), "graph");
            print_note(format_args!("The model has {graphs}, and the first is used. --graph-name picks among {all}."));
        }
        return Ok(0);
    };
    if let Some(index) = names.iter().position(|name| name.as_ref() == wanted) {
        return Ok(index);
    }
    match wanted.parse() {
        Ok(number) if number < names.len() => Ok(number),
        _ => Err(Error::file(&model.path, format_args!("it has no graph {wanted}"))
            .next(format_args!("Give --graph-name one of {all}."))),
    }
}

pub(super) fn nothing_to_run(model: &Model) -> Error {
    let error = Error::file(
        &model.path,
        format_args!("this is {} with no context binary or DLC in it", model.kind.description()),
    );
    error.next(match model.kind {
        Kind::Onnx => "`qnnscope compile` makes a binary of a QDQ model, and `qnnscope reference` runs one on the CPU.",
        _ => "Give the compiled model, or its DLC. `qnnscope inspect` shows what this file holds.",
    })
}
