//! The `running` commands.
