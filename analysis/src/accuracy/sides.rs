//! Picks the reference and the device's tensors among the sets of tensors in a folder.

use std::cmp::{Ordering, Reverse};

use qnnscope_core::model::Role;

use crate::error::{Error, Result};
use crate::model::graph::Graph;
use crate::model::graph::names::Index;
use crate::model::results::{Results, Side, Sides};

// What speaks for a set being the device's. Each outweighs all that follow it.
/// Only a device writes an ETDump.
const FOR_A_DUMP: i32 = 8;
/// Files in the graph's own types, or marked as the device's.
const FOR_DEVICE_FILES: i32 = 4;
/// It outweighs a device's word, as in `cpu_output`.
const FOR_A_REFERENCE_WORD: i32 = -2;
const FOR_A_DEVICE_WORD: i32 = 1;

const DEVICE_WORDS: &[&str] = &["device", "qnn", "npu", "htp", "phone", "target", "output"];
const REFERENCE_WORDS: &[&str] = &["ref", "golden", "cpu", "float", "onnx", "torch"];

/// How well two sets go together. An earlier field decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    are_both_runs: bool,
    shared_names: usize,
    /// How much more the second looks like a device's than the first does.
    device_lead: i32,
}

struct Candidate {
    merit: Merit,
    reference: usize,
    device: usize,
}

/// The two sets that share the most names; `None` if no two go together.
pub(crate) fn choose(
    mut references: Vec<Results>,
    mut devices: Vec<Results>,
    graphs: &[Graph],
) -> Result<Option<Sides>> {
    let candidates = candidates(&references, &devices, graphs);
    let Some(best) = candidates.iter().min_by_key(|candidate| Reverse(candidate.merit)) else { return Ok(None) };
    let reference = references.swap_remove(best.reference);
    let device = devices.swap_remove(best.device);
    if best.merit.device_lead > 0 {
        return Ok(Some(Sides { reference, device }));
    }
    // Quantized values are fewer.
    match reference.distinct_values().cmp(&device.distinct_values()) {
        Ordering::Greater => Ok(Some(Sides { reference, device })),
        Ordering::Less => Ok(Some(Sides { reference: device, device: reference })),
        Ordering::Equal => Err(Error::usage(format_args!(
            "nothing tells which of {} and {} is the reference",
            reference.path.display(),
            device.path.display()
        ))
        .next("Name them with --reference and --device.")),
    }
}

fn candidates(references: &[Results], devices: &[Results], graphs: &[Graph]) -> Vec<Candidate> {
    // A folder often has float and native copies of the model's inputs, which are no two sides.
    let inputs = graphs.iter().flat_map(|graph| &graph.tensors).filter(|tensor| tensor.role == Role::Input);
    let inputs = Index::new(inputs.map(|tensor| (&tensor.name, ())));
    let mut candidates = Vec::new();
    for (reference_id, reference) in references.iter().enumerate() {
        let names = Index::new(reference.tensors.iter().map(|series| (&series.name, ())));
        let is_shared = |name: &str| names.closest(name).is_some() && inputs.closest(name).is_none();
        for (device_id, device) in devices.iter().enumerate() {
            if device.first_file() == reference.first_file() {
                continue;
            }
            let merit = Merit {
                are_both_runs: is_a_run(reference) && is_a_run(device),
                shared_names: device.tensors.iter().filter(|series| is_shared(&series.name)).count(),
                device_lead: likeness_to_a_device(device) - likeness_to_a_device(reference),
            };
            if merit.are_both_runs || (merit.shared_names > 0 && merit.device_lead > 0) {
                candidates.push(Candidate { merit, reference: reference_id, device: device_id });
            }
        }
    }
    candidates
}

/// Whether it is what a run or a debugger writes, and not just a folder with tensors in it.
fn is_a_run(results: &Results) -> bool {
    let has_samples = results.first_file().is_some() && !results.is_one_sample();
    results.is_dump || results.marked_side().is_some() || has_samples
}

fn likeness_to_a_device(results: &Results) -> i32 {
    let folder = results.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut likeness = 0;
    if results.is_dump {
        likeness += FOR_A_DUMP;
    }
    if results.is_native() || results.marked_side() == Some(Side::Device) {
        likeness += FOR_DEVICE_FILES;
    }
    if REFERENCE_WORDS.iter().any(|word| folder.contains(word)) {
        likeness += FOR_A_REFERENCE_WORD;
    }
    if DEVICE_WORDS.iter().any(|word| folder.contains(word)) {
        likeness += FOR_A_DEVICE_WORD;
    }
    likeness
}
