//! From tensor pairs to the culprit and its cause.
