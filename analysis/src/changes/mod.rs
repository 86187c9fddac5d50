//! Two model files side by side.

mod encoding;
mod models;
mod overrides;
mod target;

pub use encoding::EncodingChange;
pub use models::{Change, Depth, ModelChanges, Side, Sides, What};
pub use overrides::{Applied, Fates, Folded};
pub use target::{Setting, SettingChange};

use crate::model::{Kind, Model};

/// What two files are to each other.
pub enum Changes<'a> {
    /// Two models, or two encodings files.
    Models(ModelChanges<'a>),
    /// An encodings file, and the model that was converted with it.
    Overrides(Fates<'a>),
}

/// An encodings file may stand on either side.
pub fn diff<'a>(base: &'a Model, new: &'a Model) -> Changes<'a> {
    if base.kind == Kind::Encodings && new.kind != Kind::Encodings {
        Changes::Overrides(Fates::new(&base.graphs[0], &new.graphs))
    } else if new.kind == Kind::Encodings && base.kind != Kind::Encodings {
        Changes::Overrides(Fates::new(&new.graphs[0], &base.graphs))
    } else {
        Changes::Models(ModelChanges::new(base, new))
    }
}
