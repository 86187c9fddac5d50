use super::Words;
use crate::finding::Place;
use crate::finding::loading::Evidence;

pub(super) fn words(evidence: &Evidence, _place: &Place) -> Words {
    match *evidence {}
}
