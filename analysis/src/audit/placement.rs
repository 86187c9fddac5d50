//! What a model leaves to the CPU, and what it asks of the chip.

use super::{Finding, Risk, Rule};
use crate::loading::Verdict;
use crate::loading::will_load::check_vtcm;
use crate::model::graph::Tensor;
use crate::model::{Context, Dim, Kind, Method, Model, Work};
use crate::text::{bytes, listed};

const CPU_FALLBACK: Rule = Rule {
    id: "cpu-fallback",
    risk: Risk::Speed,
    fix: "Rewrite it with operators that QNN takes, or move it to the start or end of the model. `qnnscope explain` on the export's log says why it was refused.",
};
const MANY_PARTITIONS: Rule = Rule {
    id: "many-partitions",
    risk: Risk::Speed,
    fix: "Remove the operators that fall back to the CPU between them.",
};
const SPILL_FILL: Rule = Rule {
    id: "spill-fill",
    risk: Risk::Speed,
    fix: "Raise vtcm_mb to the chip's size, or shrink the largest activations with fewer bits or smaller tiles.",
};
const VTCM: Rule = Rule { id: "vtcm", risk: Risk::Loading, fix: "Compile it again with a vtcm_mb that the chip has." };
const DYNAMIC_SHAPE: Rule = Rule {
    id: "dynamic-shape",
    risk: Risk::Speed,
    fix: "Export with fixed sizes, or set them with `python -m onnxruntime.tools.make_dynamic_shape_fixed`.",
};

const MOST_PARTITIONS: usize = 3;

pub(super) fn findings(model: &Model) -> Vec<Finding> {
    let of_methods = model.methods.iter().flat_map(|method| [fallbacks(model, method), dynamic_shapes(method)]);
    let of_contexts = model.contexts.iter().flat_map(|context| [demands(context), dynamic_inputs(context)]);
    of_methods.chain(of_contexts).flatten().collect()
}

fn fallbacks(model: &Model, method: &Method) -> Vec<Finding> {
    let partitions = method.steps.iter().filter(|step| matches!(step.work, Work::Qnn { .. })).count();
    // A trace with no partition still has a reason for each node.
    if partitions == 0 && model.kind != Kind::OperatorTrace {
        let finding = || CPU_FALLBACK.at(&method.name, "No part of this method runs on the NPU.".into());
        return (!method.steps.is_empty()).then(finding).into_iter().collect();
    }
    let many = (partitions > MOST_PARTITIONS).then(|| {
        MANY_PARTITIONS
            .at(&method.name, format!("It has {partitions} partitions, and each costs a round trip to the NPU."))
    });
    let on_cpu = method.steps.iter().filter(|step| !step.work.is_routine()).filter_map(|step| {
        let (name, what, reason) = match &step.work {
            Work::Qnn { .. } => return None,
            Work::Delegate { backend } => ("", format!("A partition for {backend}"), &None),
            Work::Cpu { name, op_type, reason } => (name.as_str(), op_type.clone(), reason),
        };
        let place = if name.is_empty() { format!("{}, step {}", method.name, step.index) } else { name.to_owned() };
        Some(CPU_FALLBACK.at(
            &place,
            format!("{what} stays off the NPU. {}", reason.as_deref().unwrap_or_default()).trim_end().into(),
        ))
    });
    many.into_iter().chain(on_cpu).collect()
}

fn dynamic_shapes(method: &Method) -> Vec<Finding> {
    let dynamic = method.inputs.iter().filter(|port| port.dims.iter().any(|dim| matches!(dim, Dim::Symbolic(_))));
    let reason = |shape| {
        format!("Its shape is {shape}. The HTP needs fixed sizes, so what depends on it falls back to the CPU.")
    };
    dynamic.map(|port| DYNAMIC_SHAPE.at(&port.name, reason(port.shape()))).collect()
}

fn dynamic_inputs(context: &Context) -> Vec<Finding> {
    let inputs = context.graphs.iter().flat_map(|graph| &graph.inputs);
    let finding = |input: &Tensor| {
        let reason = format!("Its shape is {}, so each run must state its sizes.", input.shape_text()?);
        Some(DYNAMIC_SHAPE.at(&input.name, reason))
    };
    inputs.filter(|input| !input.dynamic_axes.is_empty()).filter_map(finding).collect()
}

fn demands(context: &Context) -> Vec<Finding> {
    let mut verdict = Verdict::default();
    context.soc().into_iter().for_each(|soc| check_vtcm(context, soc, &mut verdict));
    let place = listed(context.graphs.iter().map(|graph| &graph.name), 1);
    let spills = context.graphs.iter().filter_map(|graph| {
        let build = graph.build.filter(|build| build.spill_fill_bytes > 0)?;
        let [vtcm, spilled] = [build.vtcm_bytes.into(), build.spill_fill_bytes].map(bytes);
        Some(SPILL_FILL.at(
            &graph.name,
            format!("Its activations do not fit in {vtcm} of VTCM, and go through {spilled} of DRAM."),
        ))
    });
    verdict.reasons.into_iter().map(|reason| VTCM.at(&place, reason.message)).chain(spills).collect()
}
