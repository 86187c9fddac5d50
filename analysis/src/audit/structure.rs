//! Operators that cost time and need not be there.

use qnnscope_core::model::Role;

use super::{Finding, Linked, Risk, Rule};
use crate::model::graph::{Encoding, Op, OpId, TensorId};
use crate::text::{counted, listed};

const FLOAT_ISLAND: Rule = Rule {
    id: "float-island",
    risk: Risk::Speed,
    fix: "Quantize these operators too, to 16 bits if 8 are too few. A chip without fp16 cannot run them at all.",
};
const COPY_CHAIN: Rule = Rule {
    id: "copy-chain",
    risk: Risk::Speed,
    fix: "Keep one layout and one precision across this stretch of the model, so that one copy or none is left.",
};

/// Float operators with quantized ones before and after them.
pub(super) fn float_islands(linked: &Linked<'_>) -> Vec<Finding> {
    let graph = linked.graph;
    let is_activation = |&id: &TensorId| graph.tensors[id].role != Role::Constant;
    let is_quantized = |id: &TensorId| is_activation(id) && graph.tensors[*id].encoding != Encoding::None;
    // For each float tensor that comes from a quantized one, the island that it is on.
    let mut island_of: Vec<Option<usize>> = vec![None; graph.tensors.len()];
    let mut islands: Vec<(Vec<OpId>, bool)> = Vec::new();
    for (id, op) in graph.ops.iter().enumerate() {
        let upstream = op.inputs.iter().find_map(|&input| island_of[input]);
        if op.outputs.iter().any(is_quantized) {
            op.inputs.iter().filter_map(|&input| island_of[input]).for_each(|island| islands[island].1 = true);
        } else if may_be_float(linked, op) && (upstream.is_some() || op.inputs.iter().any(is_quantized)) {
            let island = upstream.unwrap_or(islands.len());
            islands.extend(upstream.is_none().then_some((Vec::new(), false)));
            op.outputs.iter().for_each(|&output| island_of[output] = Some(island));
            islands[island].0.extend((!op.is_copy() && !is_fused(linked, op)).then_some(id));
        }
    }
    let finding = |ops: &Vec<OpId>| {
        let kinds = listed(ops.iter().map(|&op| &graph.ops[op].kind), 4);
        let reason = format!(
            "Between quantized operators, {} in float: {kinds}.",
            counted(ops.len(), "operator") + if ops.len() == 1 { " runs" } else { " run" }
        );
        Some(linked.at_op(&FLOAT_ISLAND, *ops.first()?, reason))
    };
    islands.iter().filter(|(_, is_closed)| *is_closed).filter_map(|(ops, _)| finding(ops)).collect()
}

/// An ONNX model need not state the types of its inner tensors.
fn may_be_float(linked: &Linked<'_>, op: &Op) -> bool {
    const GIVE_INTEGERS: [&str; 9] =
        ["Shape", "Size", "ArgMax", "ArgMin", "NonZero", "TopK", "Equal", "Greater", "Less"];
    let is_float = |&id: &TensorId| linked.tensor(id).data_type.is_none_or(|data_type| data_type.is_float());
    !op.kind.starts_with("aten.") && !GIVE_INTEGERS.contains(&op.kind.as_str()) && op.outputs.iter().all(is_float)
}

/// In a QDQ model a layer and its activation may be quantized as one.
fn is_fused(linked: &Linked<'_>, op: &Op) -> bool {
    let is_quantized = |id: &TensorId| linked.tensor(*id).encoding != Encoding::None;
    let only_reader = op
        .outputs
        .first()
        .and_then(|&output| linked.consumers[output].as_array().map(|&[reader]| &linked.graph.ops[reader]));
    only_reader.is_some_and(|reader| {
        matches!(reader.kind.as_str(), "Relu" | "Clip") && reader.outputs.iter().any(is_quantized)
    })
}

/// Runs of Transposes and Converts, each read by the next alone, that one of each would replace.
pub(super) fn copy_chains(linked: &Linked<'_>) -> Vec<Finding> {
    let ops = &linked.graph.ops;
    let is_link = |op: &Op| matches!(op.kind.as_str(), "Transpose" | "Convert" | "Quantize" | "Dequantize" | "Cast");
    let next = |op: &Op| {
        let (&[output], true) = (&op.outputs[..], is_link(op)) else { return None };
        let &[reader] = linked.consumers[output].as_array()?;
        (linked.tensor(output).role != Role::Output && is_link(&ops[reader])).then_some(reader)
    };
    let mut is_counted = vec![false; ops.len()];
    let mut findings = Vec::new();
    for first in 0..ops.len() {
        let links = std::iter::successors(Some(first), |&op| next(&ops[op]));
        let chain: Vec<&str> = links
            .take_while(|&op| !std::mem::replace(&mut is_counted[op], true))
            .map(|op| ops[op].kind.as_str())
            .collect();
        let transposes = chain.iter().filter(|&&kind| kind == "Transpose").count();
        if transposes > 1 || chain.len() - transposes > 1 {
            findings.push(linked.at_op(
                &COPY_CHAIN,
                first,
                format!("The same values are copied {} times in a row: {}.", chain.len(), listed(&chain, 6)),
            ));
        }
    }
    findings
}
