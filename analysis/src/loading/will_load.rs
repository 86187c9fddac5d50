//! Whether a model will load on a chip, with a runtime.

use indexmap::IndexSet;
use qnnscope_core::model::{DataType, Role, Soc, Version};
use serde::Serialize;

use super::Memory;
use crate::log::Cause;
use crate::model::graph::{Level, Op};
use crate::model::{Context, Model, Work};
use crate::text::{bytes, listed};

const HTP_BACKEND: u32 = 6;
const FIRST_HTP_ARCH: u32 = 68;
/// The least VTCM of any chip whose size is known.
const LEAST_VTCM_MB: u32 = 2;
/// A DSP process has 32-bit addresses.
const MOST_CONTEXT_BYTES: u64 = 4 << 30;

#[derive(Debug, Clone, Default)]
pub struct Verdict {
    /// Why it will not load.
    pub reasons: IndexSet<Reason>,
    /// What may stop it, and the files do not settle.
    pub unknowns: IndexSet<Reason>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Reason {
    /// The id of a [`Cause`].
    pub cause: &'static str,
    pub message: String,
    pub fix: &'static str,
}

impl Reason {
    fn new(cause: Cause, message: String) -> Self {
        Self { cause: cause.id(), message, fix: cause.fix() }
    }
}

impl Verdict {
    /// `None` where it cannot be told.
    pub fn loads(&self) -> Option<bool> {
        if self.reasons.is_empty() { self.unknowns.is_empty().then_some(true) } else { Some(false) }
    }

    pub(super) fn fail(&mut self, cause: Cause, message: String) {
        self.reasons.insert(Reason::new(cause, message));
    }

    pub(super) fn doubt(&mut self, cause: Cause, message: String) {
        self.unknowns.insert(Reason::new(cause, message));
    }
}

/// Checks what it is given: without a chip or a runtime, only the file itself.
pub fn will_load(model: &Model, soc: Option<&Soc>, runtime: Option<Version>) -> Verdict {
    let mut verdict = Verdict::default();
    if let Some(soc) = soc.filter(|soc| soc.arch < FIRST_HTP_ARCH) {
        verdict.fail(Cause::SocUnsupported, format!("{} is v{}, which has no HTP.", soc.part, soc.arch));
        return verdict;
    }
    if !model.strangers.is_empty() {
        let lacks = listed(&model.strangers, 3);
        verdict.doubt(
            Cause::WrongSideFile,
            format!("The wrapper's binary lacks {lacks}; a session may open all the same."),
        );
    }
    if model.contexts.is_empty() {
        match model.graphs.is_empty() {
            true => verdict.doubt(Cause::CpuFallback, "No part of it is compiled for QNN.".into()),
            false => verdict.doubt(
                Cause::OpRejected,
                "It is not compiled yet, and only the compiler knows which operators it takes.".into(),
            ),
        }
    }
    for alternatives in model.alternatives() {
        let context = chosen(alternatives, soc);
        check_file(context, &mut verdict);
        runtime.into_iter().for_each(|runtime| check_runtime(context, runtime, &mut verdict));
        if let Some(soc) = soc {
            check_arch(context, alternatives, soc, &mut verdict);
            check_vtcm(context, soc, &mut verdict);
        }
    }
    soc.into_iter().for_each(|soc| check_fp16(model, soc, &mut verdict));
    verdict
}

/// The alternative that suits the chip best.
pub(super) fn chosen<'a>(alternatives: &'a [Context], soc: Option<&Soc>) -> &'a Context {
    let fit = |context: &&Context| {
        soc.map(|soc| (context.soc_model == Some(soc.model), context.htp_arch.filter(|&arch| arch <= soc.arch)))
    };
    alternatives.iter().max_by_key(fit).unwrap_or(&alternatives[0])
}

fn check_file(context: &Context, verdict: &mut Verdict) {
    if context.trailing_bytes > 0 {
        let extra = bytes(context.trailing_bytes as u64);
        verdict.fail(
            Cause::NotAContextBinary,
            format!("It has {extra} after its end, and the runtime refuses a padded binary."),
        );
    }
    if context.backend_id != HTP_BACKEND {
        verdict.doubt(Cause::BackendMissing, format!("It is for backend {}, not the HTP.", context.backend_id));
    }
    let needed = Memory::of_context(context).total_bytes;
    if needed > MOST_CONTEXT_BYTES {
        verdict.doubt(
            Cause::PdMemory,
            format!("One context takes {}, and a DSP process holds about 4 GB.", bytes(needed)),
        );
    }
}

fn check_runtime(context: &Context, runtime: Version, verdict: &mut Verdict) {
    match context.sdk() {
        Some(sdk) if (sdk.major, sdk.minor) > (runtime.major, runtime.minor) => {
            verdict.fail(
                Cause::BinaryTooNew,
                format!("It was built by SDK {sdk}, which is newer than the runtime, {runtime}."),
            );
        }
        Some(sdk) if sdk > runtime => verdict.doubt(
            Cause::BinaryTooNew,
            format!("It was built by SDK {sdk}, a later patch than the runtime's {runtime}."),
        ),
        Some(_) => {}
        None => {
            verdict.doubt(Cause::BinaryTooNew, format!("Its build id, {}, names no SDK version.", context.build_id))
        }
    }
}

fn check_arch(context: &Context, alternatives: &[Context], soc: &Soc, verdict: &mut Verdict) {
    let targets = listed(alternatives.iter().map(Context::target), 6);
    let facts = format!("It was compiled for {targets}, and {} is v{}.", soc.part, soc.arch);
    let cause = if alternatives.len() > 1 { Cause::NoMatchingSoc } else { Cause::ArchMismatch };
    match context.htp_arch {
        Some(arch) if arch > soc.arch => verdict.fail(cause, facts),
        Some(arch) if arch < soc.arch => verdict
            .doubt(cause, format!("{facts} Only the device can tell whether it takes an older architecture's binary.")),
        Some(_) => {}
        None => verdict.doubt(cause, "Binaries from before SDK 2.28 do not state their architecture or VTCM.".into()),
    }
}

pub fn check_vtcm(context: &Context, soc: &Soc, verdict: &mut Verdict) {
    let asked = context.builds().map(|build| u64::from(build.vtcm_bytes)).max().unwrap_or(0);
    let facts = format!("It asks for {} of VTCM, and", bytes(asked));
    let most_known = Soc::all().iter().filter_map(|soc| soc.vtcm_mb).max().unwrap_or(LEAST_VTCM_MB);
    let exceeds = |megabytes: u32| asked > u64::from(megabytes) << 20;
    match soc.vtcm_mb {
        Some(granted) if exceeds(granted) => {
            verdict.fail(Cause::VtcmMismatch, format!("{facts} {} has {granted} MiB.", soc.part))
        }
        None if exceeds(most_known) => {
            verdict.fail(Cause::VtcmMismatch, format!("{facts} no known chip has over {most_known} MiB."))
        }
        None if exceeds(LEAST_VTCM_MB) => {
            verdict.doubt(Cause::VtcmMismatch, format!("{facts} how much {} has is not known.", soc.part))
        }
        _ => {}
    }
}

fn check_fp16(model: &Model, soc: &Soc, verdict: &mut Verdict) {
    match (soc.fp16, computes_in_float(model)) {
        (Some(false), Some(true)) => {
            verdict.fail(Cause::NoFp16, format!("It computes in floats, and {} has no fp16.", soc.part))
        }
        (Some(false), None) => verdict.doubt(
            Cause::NoFp16,
            format!(
                "{} has no fp16. The model has float inputs or outputs, and a binary does not list its operators.",
                soc.part
            ),
        ),
        (None, Some(true) | None) => verdict
            .doubt(Cause::NoFp16, format!("It has float tensors, and whether {} runs fp16 is not known.", soc.part)),
        _ => {}
    }
}

/// `None` where float inputs may be quantized as they enter.
fn computes_in_float(model: &Model) -> Option<bool> {
    const FP16_PRECISION: i32 = 1;
    let precisions = model.steps().filter_map(|(_, step)| match &step.work {
        Work::Qnn { compile_spec, .. } => {
            Some(compile_spec.as_ref()?["backend_options"]["htp_options"]["precision"] == FP16_PRECISION)
        }
        _ => None,
    });
    let has_float_op = model.graphs.iter().filter(|graph| graph.level == Level::Converted).any(|graph| {
        let is_float = |&id: &usize| {
            graph.tensors[id].role != Role::Constant && graph.tensors[id].data_type.is_some_and(DataType::is_float)
        };
        graph.ops.iter().any(|op: &Op| op.inputs.iter().any(is_float) && op.outputs.iter().any(is_float))
    });
    let types = || model.contexts.iter().flat_map(Context::ports).filter_map(|tensor| tensor.data_type);
    match precisions.max() {
        _ if has_float_op || model.is_float_source() || types().any(|data_type| data_type == DataType::F16) => {
            Some(true)
        }
        None if types().any(DataType::is_float) => None,
        stated => stated.or(Some(false)),
    }
}
