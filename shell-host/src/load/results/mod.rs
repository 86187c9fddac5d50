//! The tensors that a run left behind, by name.
