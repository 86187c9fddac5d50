//! Where the time goes, and what changed between two profiles.

mod cost;
mod critical;
mod describe;
pub mod diff;
mod latency;
mod operator;
pub mod regimes;
pub mod robust;
mod runs;
mod stages;
mod stats;
mod structure;
mod tables;

use serde::Serialize;

use self::stages::Stages;
use crate::error::{Error, Result};
use crate::model::About;
use crate::model::graph::Graph;
use crate::model::recording::{Recording, Source};

pub use self::cost::GraphCost;
pub use self::operator::OpCost;
pub use self::stages::phase_name;
pub use self::stats::unit_name;

/// The `profile` object of the JSON.
#[derive(Debug, Serialize)]
pub struct Profile {
    pub source: Source,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// In the order of their first runs. Empty if no inference was recorded.
    pub graphs: Vec<GraphCost>,
    /// A framework's own view of each method that has several steps: its operators are the calls to
    /// partitions and the kernels on the CPU.
    methods: Vec<GraphCost>,
    #[serde(flatten)]
    stages: Stages,
    remarks: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    captures: Vec<About>,
    #[serde(skip)]
    has_graph_files: bool,
}

/// Pools `recordings`, leaving out the first `warmup` runs of each graph in each, and joins their
/// operators to `graphs`.
pub fn analyse(recordings: &[Recording], graphs: &[Graph], warmup: Option<usize>) -> Result<Profile> {
    let mut costs: Vec<GraphCost> = runs::pool(recordings, warmup)?.into_iter().map(GraphCost::new).collect();
    structure::join(&mut costs, graphs);
    cost::name_apart(&mut costs);
    let (methods, costs) = costs.into_iter().partition(|cost| cost.spans_partitions);
    let remarks: indexmap::IndexSet<&String> = recordings.iter().flat_map(|recording| &recording.remarks).collect();
    Ok(Profile {
        source: common_source(recordings)?,
        partial: recordings.iter().any(|recording| recording.partial),
        graphs: costs,
        methods,
        stages: Stages::of(recordings),
        remarks: remarks.into_iter().cloned().collect(),
        captures: recordings.iter().filter_map(|recording| recording.about.clone()).collect(),
        has_graph_files: !graphs.is_empty(),
    })
}

fn common_source(recordings: &[Recording]) -> Result<Source> {
    let from = |source| recordings.iter().find(|recording| recording.source() == source);
    match (from(Source::Emulator), from(Source::Device)) {
        (Some(emulated), Some(real)) => Err(Error::file(
            &emulated.path,
            format_args!("this comes from the x86 emulator, and {} from a device", real.path.display()),
        )
        .next("The emulator's times say nothing about a device: look at each file alone.")),
        (Some(_), None) => Ok(Source::Emulator),
        (None, Some(_)) => Ok(Source::Device),
        (None, None) => Ok(Source::Unknown),
    }
}
