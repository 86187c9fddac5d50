//! One tensor's files, by the numbers of their samples.

use super::stored::Stored;
use crate::error::Result;

/// In rising order. A file that cannot be read spoils only its own tensor.
///
/// It is a list, since most runs have one sample and a map would take twice its room.
#[derive(Debug, Default)]
pub struct BySample(Vec<(u32, Result<Stored>)>);

impl BySample {
    pub fn of_one(number: u32, stored: Result<Stored>) -> Self {
        Self(vec![(number, stored)])
    }

    /// Gives back the one that it replaces. It is quick if the numbers come in rising order.
    pub fn insert(&mut self, number: u32, stored: Result<Stored>) -> Option<Result<Stored>> {
        match self.place_of(number) {
            Ok(place) => return Some(std::mem::replace(&mut self.0[place].1, stored)),
            Err(_) if self.is_empty() => *self = Self::of_one(number, stored),
            Err(place) => self.0.insert(place, (number, stored)),
        }
        None
    }

    pub fn get(&self, number: u32) -> Option<&Result<Stored>> {
        Some(&self.0[self.place_of(number).ok()?].1)
    }

    pub fn has(&self, number: u32) -> bool {
        self.place_of(number).is_ok()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|&(number, _)| number)
    }

    pub fn values(&self) -> impl Iterator<Item = &Result<Stored>> {
        self.0.iter().map(|(_, stored)| stored)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Result<Stored>> {
        self.0.iter_mut().map(|(_, stored)| stored)
    }

    /// Counts them from 0.
    pub fn renumber(&mut self) {
        for (place, (number, _)) in (0..).zip(&mut self.0) {
            *number = place;
        }
    }

    fn place_of(&self, number: u32) -> std::result::Result<usize, usize> {
        self.0.binary_search_by_key(&number, |&(number, _)| number)
    }
}

impl std::ops::Index<u32> for BySample {
    type Output = Result<Stored>;

    fn index(&self, number: u32) -> &Self::Output {
        self.get(number).expect("a sample that it has")
    }
}
