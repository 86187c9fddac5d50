//! The `speed` commands.
