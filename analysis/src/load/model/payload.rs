//! What QNN wrote, wherever a container keeps it: a context binary, a DLC or a multi-SoC bundle.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use qnnscope_core::format::model::archive::Archive;
use qnnscope_core::format::model::dlc::Dlc;
use qnnscope_core::limits::Budget;
use qnnscope_core::{Error as CoreError, Result as CoreResult};

use super::dlc;
use crate::bytes::Bytes;
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::model::graph::Graph;
use crate::model::{Context, Model, Payload, PayloadKind};

/// A file that is a payload by itself.
pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let parsed = parse(model, &input.bytes);
    if let Err(old @ CoreError::Unsupported { what: "DLC version", found: ..4 }) = &parsed {
        return Err(Error::file(&input.path, format_args!("{old}; SNPE's older converters wrote it"))
            .next("Convert the model again with a current qairt-converter, which writes version 4."));
    }
    model.graphs = parsed.in_file(&input.path)?;
    Ok(())
}

/// What a container may have copied on its behalf. A small one can name large files beside it, so it
/// counts as 1 MiB.
pub(super) fn budget_for(container: &[u8]) -> Budget {
    const LEAST_BYTES: usize = 1 << 20;
    Budget::for_input(container.len().max(LEAST_BYTES))
}

/// Adds the payload to `model`, and returns its graphs.
fn parse(model: &mut Model, bytes: &Bytes) -> CoreResult<Vec<Graph>> {
    if Archive::recognises(bytes) {
        return parse_archive(model, bytes);
    }
    let context = Context::parse(bytes, model.payloads.len())?;
    let graphs = context.to_graphs();
    model.contexts.push(context);
    model.payloads.push(Payload { kind: PayloadKind::Context, bytes: bytes.clone() });
    Ok(graphs)
}

/// A DLC or a bundle.
fn parse_archive(model: &mut Model, bytes: &Bytes) -> CoreResult<Vec<Graph>> {
    let archive = Archive::parse(bytes)?;
    let payload = model.payloads.len();
    let first_context = model.contexts.len();
    let shared = archive.members().filter(|(name, _)| name.starts_with("htp.shared.weights."));
    let shared_bytes = shared.map(|(_, weights)| weights.len() as u64).sum();
    for binary in archive.context_binaries() {
        model.contexts.push(Context { shared_bytes, ..Context::parse(&bytes.keep(binary), payload)? });
    }
    if payload == 0
        && let Some(tool) = dlc::converter(&archive)
    {
        model.details.push(("converter", tool));
    }
    if let Some(dlc) = Dlc::open(&archive)? {
        model.payloads.push(Payload { kind: PayloadKind::Dlc, bytes: bytes.clone() });
        return dlc::graphs(&dlc, bytes);
    }
    model.payloads.push(Payload { kind: PayloadKind::Bundle, bytes: bytes.clone() });
    // A bundle's binaries are one model compiled several times.
    match model.contexts.get(first_context) {
        Some(context) => Ok(context.to_graphs()),
        None => Err(CoreError::Invalid { what: "the archive holds neither a graph nor a context binary" }),
    }
}

/// The payloads of a container, each read once however many partitions use it.
pub(super) struct Payloads {
    /// By the addresses of its bytes.
    by_place: HashMap<Range<usize>, usize>,
    /// Each payload's, by name.
    graphs: Vec<HashMap<String, Graph>>,
    /// The container's bytes that no payload has claimed yet.
    room: usize,
    /// A graph's first use is free; each further one is a copy that the container must pay for.
    used: HashSet<(usize, String)>,
    budget: Budget,
}

impl Payloads {
    pub(super) fn within(container: &[u8]) -> Self {
        Self {
            by_place: HashMap::default(),
            graphs: Vec::new(),
            room: container.len(),
            used: HashSet::default(),
            budget: budget_for(container),
        }
    }

    /// For a payload in a file of its own.
    pub(super) fn make_room(&mut self, side_file: &[u8]) {
        self.room += side_file.len();
    }

    /// Returns an index into [`Model::payloads`].
    pub(super) fn add(&mut self, model: &mut Model, bytes: &Bytes) -> CoreResult<usize> {
        let start = bytes.as_ptr().addr();
        let place = start..start + bytes.len();
        if let Some(&index) = self.by_place.get(&place) {
            return Ok(index);
        }
        let overlap = CoreError::Malformed { at: bytes.position(), what: "two payloads overlap" };
        self.room = self.room.checked_sub(bytes.len()).ok_or(overlap)?;
        self.graphs.push(parse(model, bytes)?.into_iter().map(|graph| (graph.name.clone(), graph)).collect());
        self.by_place.insert(place, self.graphs.len() - 1);
        Ok(self.graphs.len() - 1)
    }

    /// The graph of this name. As the frameworks do, it takes a payload's only graph under any name.
    pub(super) fn graph(&mut self, payload: usize, name: &str) -> CoreResult<Option<Graph>> {
        let graphs = &self.graphs[payload];
        let graph = if graphs.len() == 1 { graphs.values().next() } else { graphs.get(name) };
        let Some(graph) = graph else { return Ok(None) };
        if !self.used.insert((payload, graph.name.clone())) {
            self.budget.spend(graph.footprint())?;
        }
        Ok(Some(graph.clone()))
    }
}
