//! The capture format: what a run leaves behind.
