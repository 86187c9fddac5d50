//! The order in which operators run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::id::OpId;
use super::structure::Graph;
use crate::lists::{places_in, rearrange};

/// Why a graph's operators have no order to run in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unordered {
    WrittenTwice {
        tensor: String,
    },
    /// The operator is on a cycle, or waits for one that is.
    Cycle {
        operator: String,
    },
}

impl Graph {
    /// Puts each operator after those that it reads from, and otherwise keeps the file's order.
    pub fn sort(&mut self) -> Result<(), Unordered> {
        self.check_writers()?;
        let places = places_in(&self.running_order()?);
        for (op, &place) in self.ops.iter().zip(&places) {
            for &output in &op.outputs {
                self.tensors[output].producer = Some(place);
            }
        }
        rearrange(&mut self.ops, places);
        Ok(())
    }

    fn check_writers(&self) -> Result<(), Unordered> {
        for (id, op) in self.ops.iter().enumerate() {
            for &output in &op.outputs {
                let tensor = &self.tensors[output];
                if tensor.producer != Some(id) {
                    return Err(Unordered::WrittenTwice { tensor: tensor.name.clone() });
                }
            }
        }
        Ok(())
    }

    /// Kahn's algorithm, which here always takes the ready operator that the file has first.
    fn running_order(&self) -> Result<Vec<OpId>, Unordered> {
        let mut readers = vec![Vec::new(); self.ops.len()];
        let mut missing_inputs = vec![0usize; self.ops.len()];
        let mut ready = BinaryHeap::new();
        for (id, op) in self.ops.iter().enumerate() {
            for producer in op.inputs.iter().filter_map(|&input| self.tensors[input].producer) {
                readers[producer].push(id);
                missing_inputs[id] += 1;
            }
            if missing_inputs[id] == 0 {
                ready.push(Reverse(id));
            }
        }
        let mut order = Vec::with_capacity(self.ops.len());
        while let Some(Reverse(id)) = ready.pop() {
            order.push(id);
            for &reader in &readers[id] {
                missing_inputs[reader] -= 1;
                if missing_inputs[reader] == 0 {
                    ready.push(Reverse(reader));
                }
            }
        }
        match missing_inputs.iter().position(|&missing| missing > 0) {
            Some(stuck) => Err(Unordered::Cycle { operator: self.ops[stuck].name.clone() }),
            None => Ok(order),
        }
    }
}
