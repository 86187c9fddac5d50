//! The `log` commands.
