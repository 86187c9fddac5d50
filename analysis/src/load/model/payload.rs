//! What QNN wrote, wherever a container keeps it: a context binary, a DLC or a multi-SoC bundle.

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
use crate::model::{Context, ContextGraph, Model, Payload, PayloadKind};

/// A file that is a payload by itself.
pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    model.graphs = match parse(model, &input.bytes) {
        Err(old @ CoreError::Unsupported { what: "DLC version", found: ..4 }) => {
            Err(Error::file(&input.path, format_args!("{old}; SNPE's older converters wrote it"))
                .next("Convert the model again with a current qairt-converter, which writes version 4."))
        }
        parsed => parsed.in_file(&input.path),
    }?;
    Ok(())
}

/// Adds the payload to `model`, and returns its graphs.
fn parse(model: &mut Model, bytes: &Bytes) -> CoreResult<Vec<Graph>> {
    let (index, known) = (model.payloads.len(), model.contexts.len());
    let (kind, graphs) = if Archive::recognises(bytes) {
        let archive = Archive::parse(bytes)?;
        let shared = archive.members().filter(|(name, _)| name.starts_with("htp.shared.weights."));
        let shared_bytes = shared.map(|(_, weights)| weights.len() as u64).sum();
        for binary in archive.context_binaries() {
            model.contexts.push(Context { shared_bytes, ..Context::parse(&bytes.keep(binary), index)? });
        }
        model.details.extend(dlc::converter(&archive).filter(|_| index == 0).map(|tool| ("converter", tool)));
        match Dlc::open(&archive)? {
            Some(dlc) => (PayloadKind::Dlc, Some(dlc::graphs(&dlc, bytes)?)),
            None => (PayloadKind::Bundle, None),
        }
    } else {
        model.contexts.push(Context::parse(bytes, index)?);
        (PayloadKind::Context, None)
    };
    model.payloads.push(Payload { kind, bytes: bytes.clone() });
    // A bundle's binaries are one model compiled several times.
    let compiled = || Some(model.contexts.get(known)?.graphs.iter().map(ContextGraph::to_graph).collect());
    graphs
        .or_else(compiled)
        .ok_or(CoreError::Invalid { what: "the archive holds neither a graph nor a context binary" })
}

/// The payloads of a container, each read once however many partitions use it.
pub(super) struct Payloads {
    by_place: HashMap<(usize, usize), usize>,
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
            budget: Budget::for_input(container.len().max(1 << 20)),
        }
    }

    /// For a payload in a file of its own.
    pub(super) fn make_room(&mut self, side_file: &[u8]) {
        self.room += side_file.len();
    }

    /// Returns an index into [`Model::payloads`].
    pub(super) fn add(&mut self, model: &mut Model, bytes: &Bytes) -> CoreResult<usize> {
        let place = (bytes.as_ptr().addr(), bytes.len());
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
        let Some(graph) = graphs.get(name).or(graphs.values().next().filter(|_| graphs.len() == 1)) else {
            return Ok(None);
        };
        if !self.used.insert((payload, graph.name.clone())) {
            self.budget.spend(graph.footprint())?;
        }
        Ok(Some(graph.clone()))
    }
}
