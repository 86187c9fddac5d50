//! Graphs as pictures. An [`outline`] picks what is shown, [`fold`] shortens it, [`card`] words it,
//! [`layout`] places it, and [`svg`] or [`dot`] writes it.

mod card;
mod dot;
mod fold;
mod layout;
mod outline;
mod paint;
mod picture;
mod svg;

pub(crate) use paint::{Colouring, Mark, Status};
pub(crate) use picture::{Marks, Picture, View};
