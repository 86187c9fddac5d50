//! Compiled models and their containers.

pub mod context_binary;
