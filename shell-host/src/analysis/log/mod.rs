//! The root cause in a failing log.
