use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::id::OpId;
use super::structure::Graph;

impl Graph {
    /// Puts each operator after those that it reads from, and otherwise keeps the file's order.
    /// The error says why there is no such order.
    pub fn sort(&mut self) -> Result<(), String> {
        let mut readers = vec![Vec::new(); self.ops.len()];
        let mut waits = vec![0usize; self.ops.len()];
        for (id, op) in self.ops.iter().enumerate() {
            if let Some(&twice) = op.outputs.iter().find(|&&output| self.tensors[output].producer != Some(id)) {
                return Err(format!("two operators write the tensor {}", self.tensors[twice].name));
            }
            for producer in op.inputs.iter().filter_map(|&input| self.tensors[input].producer) {
                readers[producer].push(id);
                waits[id] += 1;
            }
        }
        let mut ready: BinaryHeap<_> = (0..waits.len()).filter(|&id| waits[id] == 0).map(Reverse).collect();
        let mut order: Vec<OpId> = Vec::with_capacity(waits.len());
        while let Some(Reverse(id)) = ready.pop() {
            order.push(id);
            for &reader in &readers[id] {
                waits[reader] -= 1;
                ready.extend((waits[reader] == 0).then_some(Reverse(reader)));
            }
        }
        if let Some(stuck) = waits.iter().position(|&waits| waits > 0) {
            return Err(format!("the graph has a cycle, which holds up the operator {}", self.ops[stuck].name));
        }
        let mut ops = std::mem::take(&mut self.ops);
        order.into_iter().for_each(|id| self.add_op(std::mem::take(&mut ops[id])));
        Ok(())
    }
}
