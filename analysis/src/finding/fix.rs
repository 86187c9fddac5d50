/// A change to a model that a program can make.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Fix {}
