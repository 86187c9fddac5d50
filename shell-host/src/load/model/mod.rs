//! Model files into graphs.
