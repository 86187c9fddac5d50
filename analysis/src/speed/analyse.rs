//! From recordings to a profile with its findings.

use qnnscope_core::model::{EventKind, Phase};

use super::cost::{self, GraphCost};
use super::profile::Profile;
use super::{causes, extremes, pool, stages, structure};
use crate::error::{Error, Result};
use crate::model::graph::Graph;
use crate::model::recording::{Recording, Source};

/// The profile that [`measure`] gives, with its findings.
pub(crate) fn analyse(recordings: &[Recording], graphs: &[Graph], warmup: Option<usize>) -> Result<Profile> {
    let mut profile = measure(recordings, graphs, warmup)?;
    profile.findings = causes::find(&profile, graphs);
    Ok(profile)
}

/// Pools `recordings`, leaving out the first `warmup` runs of each graph in each, and joins their
/// operators to `graphs`. It seeks no findings.
pub(crate) fn measure(recordings: &[Recording], graphs: &[Graph], warmup: Option<usize>) -> Result<Profile> {
    let mut costs: Vec<GraphCost> = pool::by_graph(recordings, warmup)?.into_iter().map(GraphCost::new).collect();
    extremes::apply(&mut costs, recordings)?;
    let misfit = structure::join(&mut costs, graphs);
    costs.iter_mut().for_each(GraphCost::complete);
    cost::name_apart(&mut costs);
    // Beside the backend's own profile, a session's is the view from outside, as ExecuTorch's method is.
    let has_backend_graphs = costs.iter().any(|cost| !cost.is_a_session);
    let is_method = |cost: &GraphCost| cost.spans_partitions || (cost.is_a_session && has_backend_graphs);
    let (methods, costs) = costs.into_iter().partition(is_method);
    let mut profile = Profile {
        source: common_source(recordings)?,
        partial: recordings.iter().any(|recording| recording.partial),
        graphs: costs,
        methods,
        load_us: stages::mean_time_us(recordings, Phase::Load, EventKind::LOAD),
        compile_us: stages::mean_time_us(recordings, Phase::Finalize, EventKind::FINALIZE),
        stages: recordings.iter().flat_map(stages::of).collect(),
        remarks: recordings.iter().flat_map(|recording| recording.remarks.clone()).collect(),
        captures: recordings.iter().filter_map(|recording| recording.about.clone()).collect(),
        has_graph_files: !graphs.is_empty(),
        misfit,
        cores: recordings
            .iter()
            .map(|recording| &recording.cores)
            .find(|cores| !cores.is_empty())
            .cloned()
            .unwrap_or_default(),
        npu_share: None,
        findings: Vec::new(),
    };
    profile.npu_share = causes::npu_share(&profile);
    Ok(profile)
}

pub(super) fn common_source(recordings: &[Recording]) -> Result<Source> {
    let first_from = |source| recordings.iter().find(|recording| recording.source() == source);
    match (first_from(Source::Emulator), first_from(Source::Device)) {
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
