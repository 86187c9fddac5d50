//! Profile files into events.
