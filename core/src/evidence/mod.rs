//! The second tier of records on a tensor: what a verdict needs beyond the sums.
