//! A small API, in which `scripts/checks/rust-api` plants one break at a time.

mod inner {
    #[derive(Clone)]
    pub struct Opaque {
        _private: u8,
    }
}

pub use inner::Opaque;

#[repr(C)]
pub struct Point {
    pub x: u8,
    pub y: u8,
}

pub enum Closed {
    First,
    Last,
}

#[non_exhaustive]
pub enum Open {
    Known,
}

pub trait Hook {
    fn provided() {}
}

pub const fn find(_index: u32) -> Option<inner::Opaque> {
    None
}
