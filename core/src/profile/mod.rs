//! Statistics over profile events.
