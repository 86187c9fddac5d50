use qnnscope_core::model::{DataType, Permutation, Role, Shape};

use super::encoding::Encoding;
use super::id::OpId;
use crate::bytes::Bytes;

/// What a file does not say is `None` or empty.
#[derive(Debug, Clone, Default)]
pub struct Tensor {
    pub name: String,
    /// Its names in other files, such as the source model's.
    pub aliases: Vec<String>,
    pub role: Role,
    pub data_type: Option<DataType>,
    pub shape: Option<Shape>,
    /// The axes whose size may change between runs, up to that in `shape`.
    pub dynamic_axes: Vec<usize>,
    pub encoding: Encoding,
    /// The transpose that takes it back to the source model's order, where the file says:
    /// `[0, 3, 1, 2]` for a channels-last tensor of a channels-first model.
    pub to_source_order: Option<Permutation>,
    pub producer: Option<OpId>,
    /// A constant's stored values.
    pub data: Option<Bytes>,
}

impl Tensor {
    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }

    /// Such as `1×≤128×64`, where the middle axis is dynamic.
    pub fn shape_text(&self) -> Option<String> {
        let shape = self.shape?;
        if shape.is_empty() {
            return Some(shape.to_string());
        }
        let mut sizes = Vec::new();
        for (axis, size) in shape.iter().enumerate() {
            let mark = if self.dynamic_axes.contains(&axis) { "≤" } else { "" };
            sizes.push(format!("{mark}{size}"));
        }
        Some(sizes.join("×"))
    }
}
