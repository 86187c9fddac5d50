//! Where the time goes, and whether it changed.
