//! Quantization, both ways.
