//! From tensor pairs to the culprit and its cause.
//!
//! `pairing` matches the files, `layout` settles each pair's order, `measure` reduces it to a
//! [`Record`], `lineage` says which records each is computed from, and `verdict` reasons from
//! the records, which read any further evidence when a rule asks for it. `comparison` runs these in turn.
//! `check` then says what is wrong, and `gaps` what was not covered.

mod between_partitions;
mod caches;
mod captured;
mod check;
mod comparison;
mod distribution;
mod gaps;
mod implied_grid;
mod indices;
mod layout;
mod lineage;
mod link;
mod logits;
mod mask;
mod measure;
mod options;
mod other_weights;
mod outputs;
mod pair;
mod pairing;
mod passes;
mod places;
mod record;
mod sides;
mod spread;
mod stored_gain;
mod subject;
mod tokens;
mod twins;
mod typing;
mod unmatched;
mod verdict;
mod weights;

pub(crate) use between_partitions::mark_computed_on_the_cpu;
pub(crate) use check::{Checked, Failure, check};
pub use check::{Threshold, parse_metric};
pub(crate) use comparison::{Comparison, Unanswered, compare, compare_scores};
pub(crate) use gaps::Gap;
pub(crate) use options::Options;
pub(crate) use other_weights::unrelated_weights;
pub(crate) use outputs::Output;
pub(crate) use pair::{Pair, Sample};
pub(crate) use record::{Record, decibels};
pub(crate) use sides::choose as choose_sides;
pub(crate) use subject::Subject;
pub(crate) use tokens::ByToken;
pub use typing::Stated;
pub(crate) use unmatched::{Reason, Unmatched};
pub(crate) use verdict::{Conclusion, Status, Verdict, lost_slices};
