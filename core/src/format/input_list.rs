//! `qnn-net-run`'s input list.
