//! What can be asked: one type for each of the program's commands that read files.
//!
//! Make one with `new`, set the fields that you need, and call `answer`. Each field is a flag of its command.

mod profile;

pub use profile::Profile;
