//! A profile as a trace for Perfetto.
