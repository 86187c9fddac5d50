use super::Words;
use crate::finding::Place;
use crate::finding::bench::Evidence;

pub(super) fn words(evidence: &Evidence, _place: &Place) -> Words {
    match *evidence {}
}
