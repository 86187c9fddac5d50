//! What the model's file adds where the log alone does not decide.

use qnnscope_core::model::{Soc, Version};

use super::messages::pattern;
use super::{Cause, Diagnosis};
use crate::error::{Error, Result};
use crate::loading::will_load;
use crate::model::{Dim, Kind, Model, PayloadKind};
use crate::text::listed;

/// Where the model was to run.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub soc: Option<&'static Soc>,
    pub runtime: Option<Version>,
}

impl Target {
    /// Fills in what the log states.
    pub fn or_stated_in(self, log: &str) -> Self {
        let stated = |source| {
            let groups = pattern(source).captures(log.as_bytes())?;
            str::from_utf8(groups.get(1)?.as_bytes()).ok()
        };
        // The backend's own version counts before that of the tool that loads it.
        let version = || stated(r"backend build version: (v[\d.]+)").or_else(|| stated(r"build version: (v[\d.]+)"));
        Self {
            soc: self.soc.or_else(|| Soc::find(stated(r"unsupported on soc (\w+)")?)),
            runtime: self.runtime.or_else(|| Version::parse(version()?)),
        }
    }
}

impl Diagnosis {
    /// The file is blamed only for a cause that the log allows: a model may have faults that this
    /// run never came to.
    pub fn consult(&mut self, model: &Model, target: Target) {
        let verdict = will_load(model, target.soc, target.runtime);
        let reasons =
            verdict.reasons.iter().filter_map(|reason| Some((Cause::from_id(reason.cause)?, reason.message.clone())));
        let signs = [
            symbolic_input(model),
            refused_as_float(model, target, self.refused_ops.len()),
            misplaced_container(model),
        ];
        let faults: Vec<(Cause, String)> = reasons.chain(signs.into_iter().flatten()).collect();
        if let Some((cause, evidence)) = faults.into_iter().find(|(cause, _)| self.allows(*cause)) {
            return self.settle(cause, evidence);
        }
        let is_checked = |cause| match cause {
            Cause::BinaryTooNew => target.runtime.is_some() && !model.contexts.is_empty(),
            Cause::ArchMismatch | Cause::VtcmMismatch => target.soc.is_some() && !model.contexts.is_empty(),
            Cause::NoMatchingSoc => !model.payloads.iter().any(|payload| payload.kind == PayloadKind::Bundle),
            Cause::DynamicShape => !model.methods.is_empty(),
            _ => false,
        };
        self.rule_out(|cause: Cause| {
            is_checked(cause) && !verdict.unknowns.iter().any(|doubt| doubt.cause == cause.id())
        });
        if let Some(context) = model.contexts.first().filter(|_| self.cause.is_none() && self.root.is_some()) {
            self.details.push(format!("The model was built by {} for {}.", context.build_id, context.target()));
            if target.soc.is_none() || target.runtime.is_none() {
                self.details.push("Add --for SOC and --runtime VERSION to check that against the device.".into());
            }
        }
    }

    /// A file that cannot be read is the answer if the log allows for that, and otherwise an error.
    pub fn consult_unreadable(&mut self, error: Error) -> Result<()> {
        let fits = [Cause::NotAContextBinary, Cause::SideFileMissing].into_iter().find(|&cause| self.allows(cause));
        let Some(cause) = fits else { return Err(error) };
        self.settle(cause, format!("{}.", error.message));
        self.special_fix = error.next_step;
        Ok(())
    }

    fn allows(&self, cause: Cause) -> bool {
        self.cause == Some(cause) || self.also_possible.contains(&cause)
    }

    fn settle(&mut self, cause: Cause, evidence: String) {
        self.cause = Some(cause);
        self.also_possible.clear();
        self.details.push(evidence);
    }

    fn rule_out(&mut self, is_cleared: impl Fn(Cause) -> bool) {
        let cleared: Vec<Cause> = self.also_possible.extract_if(.., |cause| is_cleared(*cause)).collect();
        if !cleared.is_empty() {
            let ids = listed(cleared.iter().map(|cause| cause.id()), usize::MAX);
            self.details.push(format!("The model rules out {ids}."));
        }
        if self.cause.is_none() && self.also_possible.len() == 1 {
            self.cause = self.also_possible.pop();
        }
    }
}

fn symbolic_input(model: &Model) -> Option<(Cause, String)> {
    let mut inputs = model.methods.iter().flat_map(|method| &method.inputs);
    inputs.find_map(|input| {
        let axis = input.dims.iter().position(|dim| matches!(dim, Dim::Symbolic(_)))?;
        Some((Cause::DynamicShape, format!("Axis {axis} of the model's input {} has no fixed size.", input.name)))
    })
}

/// An unnamed chip is taken to lack fp16 only if it refused most of the model.
fn refused_as_float(model: &Model, target: Target, refused_ops: usize) -> Option<(Cause, String)> {
    let ops: usize = model.graphs.iter().map(|graph| graph.ops.len()).sum();
    (target.soc.is_none() && 2 * refused_ops >= ops && model.is_float_source())
        .then(|| (Cause::NoFp16, "The model is not quantized, and QNN refused most of it.".into()))
}

fn misplaced_container(model: &Model) -> Option<(Cause, String)> {
    let what = match model.payloads.first()?.kind {
        PayloadKind::Bundle => "a ZIP with binaries for several SoCs",
        PayloadKind::Dlc => "a DLC, which is yet to be compiled",
        PayloadKind::Context if model.kind == Kind::ContextBinary => return None,
        PayloadKind::Context => "a whole binary in a wrapper; QNN's own tools need it bare, from `qnnscope extract`",
    };
    Some((Cause::NotAContextBinary, format!("The file holds {what}.")))
}
