//! Comparing a device tensor with its reference.
