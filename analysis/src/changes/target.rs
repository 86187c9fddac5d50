//! What two models were compiled for, and with which settings.

use std::collections::BTreeSet;

use crate::model::{Context, Model, Work};
use crate::text::bytes;

/// A property of a whole compiled model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setting {
    Soc,
    Sdk,
    Vtcm,
    OptimisationLevel,
    SpillFill,
    WeightsAndCode,
    /// The types of the operators that stay on the CPU.
    OnCpu,
}

const SETTINGS: [Setting; 7] = [
    Setting::Soc,
    Setting::Sdk,
    Setting::Vtcm,
    Setting::OptimisationLevel,
    Setting::SpillFill,
    Setting::WeightsAndCode,
    Setting::OnCpu,
];

/// A setting's distinct values in each model, as its contexts and graphs may have several.
#[derive(Debug)]
pub(crate) struct SettingChange {
    pub setting: Setting,
    pub base: BTreeSet<String>,
    pub new: BTreeSet<String>,
}

/// The settings that both models state, and that differ.
pub(super) fn setting_changes(base: &Model, new: &Model) -> Vec<SettingChange> {
    let mut changes = Vec::new();
    for setting in SETTINGS {
        if let Some(base) = values(base, setting)
            && let Some(new) = values(new, setting)
            && base != new
        {
            changes.push(SettingChange { setting, base, new });
        }
    }
    changes
}

/// `None` where the file does not say. Sizes are rounded, so that the few bytes by which two builds of one
/// model differ are no change.
fn values(model: &Model, setting: Setting) -> Option<BTreeSet<String>> {
    let contexts = model.contexts.iter();
    let builds = model.contexts.iter().flat_map(Context::builds);
    let values: BTreeSet<String> = match setting {
        Setting::Soc => contexts.map(Context::target).collect(),
        Setting::Sdk => contexts.map(|context| context.build_id.clone()).collect(),
        Setting::Vtcm => builds.map(|build| bytes(build.vtcm_bytes.into())).collect(),
        Setting::OptimisationLevel => builds.map(|build| build.opt_level.to_string()).collect(),
        Setting::SpillFill => builds.map(|build| bytes(build.spill_fill_bytes)).collect(),
        Setting::WeightsAndCode => contexts.map(|context| bytes(context.blob_bytes)).collect(),
        Setting::OnCpu => return types_on_cpu(model),
    };
    if values.is_empty() { None } else { Some(values) }
}

/// `None` for a model that is not partitioned, and empty for one that leaves nothing to the CPU.
fn types_on_cpu(model: &Model) -> Option<BTreeSet<String>> {
    model.steps().next()?;
    let mut types = BTreeSet::new();
    for (_, step) in model.steps() {
        if let Work::Cpu { op_type, .. } = &step.work {
            types.insert(op_type.clone());
        }
    }
    Some(types)
}
