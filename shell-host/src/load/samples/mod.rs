//! Tensor files, read by offset into bounded buffers.
