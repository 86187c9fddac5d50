//! A folder that is about to ship: its models against the libraries and HTP configs beside them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use qnnscope_core::model::{Soc, Version};

use super::will_load::chosen;
use super::{Memory, Reason, Verdict, will_load};
use crate::log::Cause;
use crate::model::Model;
use crate::model::shipment::{Folder, Library, NOT_BESIDE, Part};
use crate::text::listed;

pub struct Assessment {
    pub verdict: Verdict,
    /// The version that the binaries were held to.
    pub runtime: Option<Version>,
    /// Mistakes that stop nothing from loading.
    pub warnings: Vec<String>,
    pub memory: Memory,
}

pub fn assess(folder: &Folder, soc: Option<&Soc>, runtime: Option<Version>) -> Assessment {
    let backend = folder.libraries.iter().find(|library| library.part == Part::Backend);
    let runtime = runtime.or_else(|| Version::parse(backend?.build.as_ref()?));
    let mut verdict = Verdict::default();
    for (path, error) in &folder.broken {
        let cause = match Part::of(path) {
            Some(_) => Cause::LibLoad,
            None if error.message.ends_with(NOT_BESIDE) => Cause::SideFileMissing,
            None => Cause::NotAContextBinary,
        };
        verdict.fail(cause, error.message.replacen(&*path.to_string_lossy(), &folder.name_of(path), 1) + ".");
    }
    for model in &folder.models {
        let of_model = will_load(model, soc, runtime);
        let placed = |reason: Reason| Reason {
            message: format!("{}: {}", folder.name_of(&model.path), reason.message),
            ..reason
        };
        verdict.reasons.extend(of_model.reasons.into_iter().map(placed));
        verdict.unknowns.extend(of_model.unknowns.into_iter().map(placed));
    }
    if folder.libraries.is_empty() {
        verdict.doubt(Cause::BackendMissing, "The folder has no QNN library, so the app must bring its own.".into());
    } else {
        check_presence(folder, soc, &mut verdict);
        check_builds(folder, &mut verdict);
    }
    if let Some(backend) = backend.filter(|_| runtime.is_none()) {
        verdict.doubt(
            Cause::BinaryTooNew,
            format!("{} states no version; give --runtime.", folder.name_of(&backend.path)),
        );
    }
    Assessment { verdict, runtime, warnings: config_warnings(folder), memory: memory(&folder.models) }
}

fn check_presence(folder: &Folder, soc: Option<&Soc>, verdict: &mut Verdict) {
    let lacks = |part| !folder.libraries.iter().any(|library| library.part == part);
    if lacks(Part::Backend) {
        verdict.fail(Cause::BackendMissing, format!("The backend, {}, is missing.", Part::Backend));
    }
    // The stub and the skel follow the chip. Without one named, each binary's own target stands in.
    let contexts = folder
        .models
        .iter()
        .flat_map(Model::alternatives)
        .flat_map(|all| if soc.is_some() { std::slice::from_ref(chosen(all, soc)) } else { all });
    let archs: BTreeSet<u32> =
        soc.map_or_else(|| contexts.filter_map(|context| context.htp_arch).collect(), |soc| [soc.arch].into());
    for arch in archs {
        for (part, cause) in [(Part::Skel(arch), Cause::SkelOpen), (Part::Stub(arch), Cause::LibLoad)] {
            if lacks(part) {
                verdict.fail(cause, format!("{part} is missing, which v{arch} needs."));
            }
        }
    }
    if lacks(Part::System) && !folder.models.is_empty() {
        verdict.doubt(Cause::LibLoad, format!("{} is missing, with which most apps read their models.", Part::System));
    }
    if lacks(Part::Prepare) && folder.models.iter().any(|model| model.dlcs().next().is_some()) {
        verdict.doubt(Cause::LibLoad, format!("{} is missing, with which a device compiles a DLC.", Part::Prepare));
    }
}

fn check_builds(folder: &Folder, verdict: &mut Verdict) {
    let stated = || folder.libraries.iter().filter_map(|library| Some((library, library.build.as_ref()?)));
    let Some((first, expected)) = stated().min_by_key(|(library, _)| library.part != Part::Backend) else { return };
    let name = |library: &Library| folder.name_of(&library.path);
    for (library, build) in stated().filter(|(_, build)| *build != expected) {
        verdict.fail(
            Cause::LibMismatch,
            format!("{} is from SDK {build}, and {} from {expected}.", name(library), name(first)),
        );
    }
}

fn config_warnings(folder: &Folder) -> Vec<String> {
    let contexts = || folder.models.iter().flat_map(|model| &model.contexts);
    let compiled = contexts().flat_map(|context| context.graphs.iter().map(|graph| &graph.name));
    let names: BTreeSet<&String> =
        compiled.chain(folder.models.iter().flat_map(|model| model.graphs.iter().map(|graph| &graph.name))).collect();
    let archs: BTreeSet<u32> = contexts().filter_map(|context| context.htp_arch).collect();
    let mut warnings = Vec::new();
    for config in folder.configs.iter().filter(|_| !names.is_empty()) {
        let file = folder.name_of(&config.path);
        for stranger in config.graphs.iter().flat_map(|block| &block.graph_names).filter(|name| !names.contains(name)) {
            warnings.push(format!("{file} names the graph {stranger}, which no model has, so QNN drops those settings without a word. The models have {}.", listed(&names, 3)));
        }
        let wanted = config
            .devices
            .iter()
            .filter_map(|device| device.dsp_arch.as_ref()?.trim_start_matches(['v', 'V']).parse().ok());
        for arch in wanted.filter(|arch| !archs.is_empty() && !archs.contains(arch)) {
            warnings.push(format!("{file} is for v{arch}, and no binary is."));
        }
    }
    warnings
}

/// A binary counts once, though it may be a file of its own and several wrappers may name it.
fn memory(models: &[Model]) -> Memory {
    let in_files: HashSet<&Path> = models.iter().map(|model| &*model.path).collect();
    let is_named = |path: &PathBuf| in_files.contains(&**path);
    models.iter().filter(|model| !model.side_files.iter().any(is_named)).map(Memory::of_model).sum()
}
