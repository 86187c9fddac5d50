//! From tensor pairs to the culprit and its cause.
//!
//! `pairing` matches the files, `layout` settles each pair's order, `measure` reduces it to a
//! [`Record`], `lineage` says which records each is computed from, and `verdict` reasons from
//! the records, which read any further evidence when a rule asks for it. `comparison` runs these in turn.

mod between_partitions;
mod captured;
mod check;
mod comparison;
mod implied_grid;
mod layout;
mod lineage;
mod link;
mod measure;
mod options;
mod outputs;
mod pair;
mod pairing;
mod passes;
mod places;
mod record;
mod sides;
mod subject;
mod typing;
mod unmatched;
mod verdict;
mod weights;

pub use check::{Failure, Threshold, failures, parse_metric};
pub use comparison::{Comparison, Unanswered, compare, compare_scores};
pub use options::Options;
pub use outputs::Output;
pub use pair::{Pair, Sample};
pub use record::Record;
pub use sides::choose as choose_sides;
pub use subject::Subject;
pub use typing::Stated;
pub use unmatched::{Reason, Unmatched};
pub use verdict::{Conclusion, Status, Verdict};
