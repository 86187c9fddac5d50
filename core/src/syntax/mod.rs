//! Checked views of general container formats. Nothing here knows about QNN.

pub(crate) mod bytes;
pub(crate) mod flatbuffer;
pub(crate) mod flexbuffer;
pub(crate) mod protobuf;
pub(crate) mod zip;

/// Names the fields of a format's tables, beside the reader that uses them. Each table becomes a module
/// with a constant for each field: its FlatBuffer slot (`usize`) or its protobuf number (`u64`). The
/// text after a number says what the field holds; `[Tensor]` is a list of such tables.
macro_rules! schema {
    ($number:ty; $($(#[$doc:meta])* $table:ident { $($field:ident = $value:literal: $holds:literal,)* })*) => {$(
        $(#[$doc])*
        mod $table {
            $(#[doc = concat!("`", $holds, "`")] pub(super) const $field: $number = $value;)*
        }
    )*};
}
pub(crate) use schema;
