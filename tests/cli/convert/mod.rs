//! The `convert` commands.
