use super::Words;
use crate::finding::Place;
use crate::finding::log::Evidence;

pub(super) fn words(evidence: &Evidence, _place: &Place) -> Words {
    match *evidence {}
}
