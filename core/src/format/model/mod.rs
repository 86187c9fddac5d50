//! Compiled models and their containers.
//!
//! A container yields payloads, and [`archive::Archive`] opens those that are ZIPs. Every reader
//! ends at a [`context_binary::ContextBinary`] or a [`dlc::Dlc`].

pub mod archive;
pub mod compile_spec;
pub mod context_binary;
pub mod dlc;
pub mod onnx;
pub mod pte;
pub mod tflite;

/// What a visit to a table costs a [`Budget`](crate::limits::Budget): about what a caller keeps for
/// it. A real table takes 16 bytes of its file or more and so pays its way; a bare offset does not.
const TABLE_BYTES: usize = 384;
