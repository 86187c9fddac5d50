//! Profiles, each read into a stream of events.
