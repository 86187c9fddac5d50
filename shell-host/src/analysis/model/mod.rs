//! Checks on a model, before any run.
