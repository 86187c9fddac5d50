//! The verdict on real runs with known answers.

mod corpus;
