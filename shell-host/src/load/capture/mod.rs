//! Captures into events and scores.
