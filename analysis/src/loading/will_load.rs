//! Whether a model will load on a chip, with a runtime.

use qnnscope_core::model::{DataType, Role, Soc, Version};

use super::memory::Memory;
use super::verdict::Verdict;
use crate::finding::loading::Obstacle;
use crate::model::graph::{Graph, Level, Tensor};
use crate::model::{Context, Model, Work};

/// QNN's id of the HTP backend.
const HTP_BACKEND: u32 = 6;
/// Older architectures have only the DSP backend.
pub const FIRST_HTP_ARCH: u32 = 68;
/// From this architecture on, a chip takes no binary of an earlier one than this. Apart from that, it takes any
/// older architecture's. The rule is that of ONNX Runtime's QNN provider, in `qnn_cache_compatibility_manager.cc`.
const FIRST_ARCH_OF_THE_NEW_LINE: u32 = 73;
/// A DSP process has 32-bit addresses.
const MOST_CONTEXT_BYTES: u64 = 4 << 30;
/// ExecuTorch's code for fp16, as a compile spec's `precision`.
const FP16_PRECISION: i32 = 1;

/// Where a model is to run, as far as that is known.
#[derive(Debug, Clone, Copy, Default)]
pub struct Target {
    pub soc: Option<&'static Soc>,
    pub runtime: Option<Version>,
}

impl Target {
    /// Takes from `other` what it lacks.
    pub fn or(self, other: Self) -> Self {
        Self { soc: self.soc.or(other.soc), runtime: self.runtime.or(other.runtime) }
    }
}

/// Checks what it is given: without a chip or a runtime, only the file itself.
pub(crate) fn will_load(model: &Model, target: Target) -> Verdict {
    let mut verdict = Verdict::default();
    if let Some(soc) = target.soc
        && soc.arch < FIRST_HTP_ARCH
    {
        verdict.fail(Obstacle::NoHtp { chip: soc.part, arch: soc.arch });
        return verdict;
    }
    if !model.strangers.is_empty() {
        verdict.doubt(Obstacle::BinaryLacks(model.strangers.clone()));
    }
    if model.contexts.is_empty() {
        verdict.doubt(if model.graphs.is_empty() { Obstacle::NothingForQnn } else { Obstacle::NotCompiled });
    }
    for alternatives in model.alternatives() {
        let context = best_suited(alternatives, target.soc);
        check_file(context, &mut verdict);
        if let Some(runtime) = target.runtime {
            check_runtime(context, runtime, &mut verdict);
        }
        if let Some(soc) = target.soc {
            check_arch(context, alternatives, soc, &mut verdict);
            if let Some(obstacle) = vtcm_excess(context, soc) {
                verdict.fail(obstacle);
            }
        }
    }
    if let Some(soc) = target.soc {
        check_fp16(model, soc, &mut verdict);
    }
    verdict
}

/// Of a bundle's binaries, the one for this very chip, or else for the latest architecture that it runs.
/// Where that does not decide, it is the last.
fn best_suited<'a>(alternatives: &'a [Context], soc: Option<&Soc>) -> &'a Context {
    let last = &alternatives[alternatives.len() - 1];
    let Some(soc) = soc else { return last };
    let best = alternatives.iter().max_by_key(|context| {
        let is_for_this_chip = context.soc_model == Some(soc.model);
        let runnable_arch = context.htp_arch.filter(|&arch| takes_arch(soc, arch));
        (is_for_this_chip, runnable_arch)
    });
    best.unwrap_or(last)
}

fn check_file(context: &Context, verdict: &mut Verdict) {
    if context.trailing_bytes > 0 {
        verdict.fail(Obstacle::Padded { trailing_bytes: context.trailing_bytes as u64 });
    }
    if context.backend_id != HTP_BACKEND {
        verdict.doubt(Obstacle::OtherBackend { backend_id: context.backend_id });
    }
    let bytes = Memory::of_context(context).total_bytes();
    if bytes > MOST_CONTEXT_BYTES {
        verdict.doubt(Obstacle::ContextTooLarge { bytes });
    }
}

fn check_runtime(context: &Context, runtime: Version, verdict: &mut Verdict) {
    let Some(sdk) = context.sdk() else {
        verdict.doubt(Obstacle::UnstatedSdk { build_id: context.build_id.clone() });
        return;
    };
    if (sdk.major, sdk.minor) > (runtime.major, runtime.minor) {
        verdict.fail(Obstacle::NewerSdk { sdk, runtime });
    } else if sdk > runtime {
        verdict.doubt(Obstacle::LaterPatch { sdk, runtime });
    }
}

fn check_arch(context: &Context, alternatives: &[Context], soc: &Soc, verdict: &mut Verdict) {
    let Some(binary_arch) = context.htp_arch else {
        verdict.doubt(Obstacle::UnstatedArch { is_bundle: alternatives.len() > 1 });
        return;
    };
    if !takes_arch(soc, binary_arch) {
        let targets = alternatives.iter().map(Context::target).collect();
        verdict.fail(Obstacle::OtherArch { targets, binary_arch, chip: soc.part, chip_arch: soc.arch });
    }
}

fn takes_arch(soc: &Soc, binary_arch: u32) -> bool {
    let is_of_the_new_line = |arch| arch >= FIRST_ARCH_OF_THE_NEW_LINE;
    binary_arch <= soc.arch && is_of_the_new_line(binary_arch) == is_of_the_new_line(soc.arch)
}

/// The obstacle where the context asks for more VTCM than the chip has.
pub(crate) fn vtcm_excess(context: &Context, soc: &Soc) -> Option<Obstacle> {
    let chip_bytes = u64::from(soc.vtcm_mb?) << 20;
    let asked_bytes = asked_vtcm_bytes(context);
    (asked_bytes > chip_bytes).then_some(Obstacle::Vtcm { asked_bytes, chip: soc.part, chip_bytes })
}

fn asked_vtcm_bytes(context: &Context) -> u64 {
    context.builds().map(|build| u64::from(build.vtcm_bytes)).max().unwrap_or(0)
}

/// What a model computes in.
#[derive(Clone, Copy)]
enum Arithmetic {
    Float,
    Quantized,
    /// Its float inputs may be quantized as they enter, and a binary does not list its operators.
    Unknown,
}

fn check_fp16(model: &Model, soc: &Soc, verdict: &mut Verdict) {
    let chip = soc.part;
    match (soc.fp16, arithmetic(model)) {
        (Some(true), _) | (_, Arithmetic::Quantized) => {}
        (Some(false), Arithmetic::Float) => verdict.fail(Obstacle::FloatWithoutFp16 { chip }),
        (Some(false), Arithmetic::Unknown) => verdict.doubt(Obstacle::FloatPortsWithoutFp16 { chip }),
        (None, _) => verdict.doubt(Obstacle::Fp16Unknown { chip }),
    }
}

fn arithmetic(model: &Model) -> Arithmetic {
    let ports = model.contexts.iter().flat_map(Context::ports);
    let port_types: Vec<DataType> = ports.filter_map(|tensor| tensor.data_type).collect();
    if model.is_float_source() || model.graphs.iter().any(has_float_operator) || port_types.contains(&DataType::F16) {
        return Arithmetic::Float;
    }
    if let Some(stated) = stated_arithmetic(model) {
        return stated;
    }
    if port_types.into_iter().any(DataType::is_float) { Arithmetic::Unknown } else { Arithmetic::Quantized }
}

/// Whether an ExecuTorch partition was compiled to run in fp16.
pub(crate) fn is_fp16_spec(compile_spec: &serde_json::Value) -> bool {
    compile_spec["backend_options"]["htp_options"]["precision"] == FP16_PRECISION
}

/// By the compile specs, where the model has any. One partition in fp16 is enough to need it.
fn stated_arithmetic(model: &Model) -> Option<Arithmetic> {
    let mut stated = None;
    for (_, step) in model.steps() {
        if let Work::Qnn { compile_spec: Some(spec), .. } = &step.work {
            if is_fp16_spec(spec) {
                return Some(Arithmetic::Float);
            }
            stated = Some(Arithmetic::Quantized);
        }
    }
    stated
}

/// One that takes floats and gives floats, which a Quantize or a Dequantize does not.
fn has_float_operator(graph: &Graph) -> bool {
    if graph.level != Level::Converted {
        return false;
    }
    graph.ops.iter().any(|op| {
        let takes_floats = op.inputs.iter().any(|&id| is_float_activation(&graph.tensors[id]));
        let gives_floats = op.outputs.iter().any(|&id| is_float_activation(&graph.tensors[id]));
        takes_floats && gives_floats
    })
}

fn is_float_activation(tensor: &Tensor) -> bool {
    tensor.role != Role::Constant && tensor.data_type.is_some_and(DataType::is_float)
}
