//! The QNN runtime binding, and the runner built on it.
