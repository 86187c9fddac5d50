//! Finds the module of each operator whose file states none.
//!
//! The TorchScript exporter spells the module in the names of nodes, and every exporter in those of parameters.
//! Folding and fusing leave operators with neither, which then take the module that their neighbours share.

use std::sync::Arc;

use super::class::Class;
use super::id::OpId;
use super::names::undecorated;
use super::op::Op;
use super::origin::{LONGEST_NAME, Origin};
use super::structure::Graph;

/// What torch's layers call their parameters.
const PARAMETERS: [&str; 4] = ["weight", "bias", "running_mean", "running_var"];

/// The operators must be in order.
pub(crate) fn complete(graph: &mut Graph) {
    // An ETRecord states every origin, so an operator without one was inserted by the backend.
    if graph.ops.iter().any(|op| op.debug_handle.is_some()) {
        return;
    }
    let flow = Flow { graph, readers: graph.consumers() };
    // An empty one is the model itself.
    let mut modules: Vec<Option<String>> = graph.ops.iter().map(|op| flow.own_module(op)).collect();
    if modules.iter().all(Option::is_none) {
        return;
    }
    for (id, op) in graph.ops.iter().enumerate() {
        if modules[id].is_none()
            && let Some(sum) = flow.bias_after(op)
        {
            modules[id] = modules[sum].clone();
        }
    }
    let origins = flow.origins(&modules);
    for (op, origin) in graph.ops.iter_mut().zip(origins) {
        op.origin = origin;
    }
}

struct Flow<'a> {
    graph: &'a Graph,
    readers: Vec<Vec<OpId>>,
}

impl Flow<'_> {
    /// By the operator alone. A fused node has a new name, but its result keeps the old one.
    fn own_module(&self, op: &Op) -> Option<String> {
        if let Some(origin) = &op.origin {
            return Some(origin.module.clone());
        }
        let results = op.outputs.iter().map(|&output| &self.graph.tensors[output].name);
        let module = op.names().chain(results).find_map(|name| of_scoped_name(name));
        module.or_else(|| self.of_parameters(op)).filter(|module| module.len() <= LONGEST_NAME)
    }

    fn of_parameters(&self, op: &Op) -> Option<String> {
        // Exporters keep one of several equal parameters, under the first one's name.
        let mut own = op.inputs.iter().filter(|&&input| self.readers[input].len() == 1);
        own.find_map(|&input| {
            let (module, parameter) = undecorated(&self.graph.tensors[input].name).rsplit_once('.')?;
            PARAMETERS.contains(&parameter).then(|| module.to_owned())
        })
    }

    /// The Add that gives a product its bias. Transposing the weight has cost that its name, and the bias keeps its own.
    fn bias_after(&self, product: &Op) -> Option<OpId> {
        if !product.class.is_matrix_product() || !self.graph.has_weights(product) {
            return None;
        }
        let mut op = product;
        loop {
            let &[next] = self.readers[*op.outputs.first()?].as_slice() else { return None };
            op = &self.graph.ops[next];
            if !op.is_copy() {
                return (op.class == Class::Add && self.of_parameters(op).is_some()).then_some(next);
            }
        }
    }

    fn origins(&self, modules: &[Option<String>]) -> Vec<Option<Arc<Origin>>> {
        let before = self.nearest_before(modules);
        let after = self.nearest_after(modules);
        let mut origins: Vec<Option<Arc<Origin>>> = Vec::with_capacity(modules.len());
        for (id, op) in self.graph.ops.iter().enumerate() {
            let source = op.inputs.first().and_then(|&input| self.graph.tensors[input].producer);
            let origin = if op.origin.is_some() {
                op.origin.clone()
            } else if let Some(module) = &modules[id] {
                Origin::in_module(module).map(Arc::new)
            } else if let Some(source) = source.filter(|_| op.is_copy()) {
                origins.get(source).cloned().flatten()
            } else {
                match (before[id], after[id]) {
                    (Some(before), Some(after)) => Origin::in_module(&around(before, after)).map(Arc::new),
                    (None, Some(reader)) if op.is_copy() => Origin::in_module(reader).map(Arc::new),
                    _ => None,
                }
            };
            origins.push(origin);
        }
        origins
    }

    /// For each operator, the last module that is known on the way to it.
    fn nearest_before<'m>(&self, modules: &'m [Option<String>]) -> Vec<Option<&'m str>> {
        let mut nearest: Vec<Option<OpId>> = vec![None; modules.len()];
        for (id, op) in self.graph.ops.iter().enumerate() {
            let producers = op.inputs.iter().filter_map(|&input| self.graph.tensors[input].producer);
            nearest[id] = if modules[id].is_some() { Some(id) } else { producers.filter_map(|op| nearest[op]).max() };
        }
        nearest.into_iter().map(|op| modules[op?].as_deref()).collect()
    }

    /// For each operator, the first module that is known on the way from it.
    fn nearest_after<'m>(&self, modules: &'m [Option<String>]) -> Vec<Option<&'m str>> {
        let mut nearest: Vec<Option<OpId>> = vec![None; modules.len()];
        for (id, op) in self.graph.ops.iter().enumerate().rev() {
            let readers = op.outputs.iter().flat_map(|&output| &self.readers[output]);
            nearest[id] = if modules[id].is_some() { Some(id) } else { readers.filter_map(|&op| nearest[op]).min() };
        }
        nearest.into_iter().map(|op| modules[op?].as_deref()).collect()
    }
}

/// `layer1.0.conv1`, from `/layer1/layer1.0/conv1/Conv` or `/layer1/layer1.0/conv1/Conv_output_0`.
pub(crate) fn of_scoped_name(name: &str) -> Option<String> {
    let mut scopes: Vec<&str> = name.strip_prefix('/')?.split('/').collect();
    // ONNX Runtime's optimiser adds its own names, as in `/fc/MatMul/MatMulAddFusion`.
    let is_added = |part: &str| part.is_empty() || part.contains("Fusion") || part.starts_with("duplicated");
    if let Some(first_added) = scopes.iter().position(|part| is_added(part)) {
        scopes.truncate(first_added);
    }
    let _operator = scopes.pop()?;
    let mut path: Vec<&str> = Vec::new();
    for scope in scopes {
        // A numbered child repeats its parent's name.
        if scope.rsplit_once('.').is_some_and(|(parent, _)| path.last() == Some(&parent)) {
            path.pop();
        }
        path.push(scope);
    }
    Some(path.join("."))
}

/// The module that holds an operator between these two.
fn around(before: &str, after: &str) -> String {
    let parts: Vec<&str> = before.split('.').collect();
    let mut shared = parts.iter().zip(after.split('.')).take_while(|(ours, theirs)| *ours == theirs).count();
    // A list of blocks computes nothing, so what follows a block's last layer is still that block's.
    if let Some(block) = parts[shared..].iter().position(|part| part.parse::<u32>().is_ok())
        && block <= 1
        && shared + block + 1 < parts.len()
    {
        shared += block + 1;
    }
    parts[..shared].join(".")
}
