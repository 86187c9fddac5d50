//! The `accuracy` commands.
