//! A device tensor with its reference.

use std::sync::Arc;

use qnnscope_core::layout::{Clues, Order};
use qnnscope_core::model::{Affine, DataType, Permutation, Role, Shape};

use crate::error::Result;
use crate::finding::accuracy::OrderIs;
use crate::model::graph::TensorPlace;
use crate::model::samples::{Stored, Walk};

#[derive(Debug)]
pub struct Pair {
    /// The user's name for it, where one is known.
    pub name: String,
    /// That of its reference, which several copies on the device may share.
    pub reference_name: String,
    pub place: Option<TensorPlace>,
    /// The device tensor's own type and encoding, even where its files hold floats.
    pub data_type: DataType,
    pub encoding: Option<Affine>,
    pub(super) device_shape: Option<Arc<Shape>>,
    pub(super) reference_shape: Option<Arc<Shape>>,
    /// The transpose back to the source's order, where the graph gives it.
    pub stated_order: Option<Permutation>,
    pub order: Order,
    pub role: Role,
    /// Whether the two sides call it by different names.
    pub renamed: bool,
    /// Empty where a device did the comparing.
    pub samples: Vec<Sample>,
    /// Where the reference is this low, the position is masked, and no pass visits it.
    pub mask_ceiling: Option<f32>,
}

#[derive(Debug)]
pub struct Sample {
    pub number: u32,
    pub reference: Stored,
    pub device: Stored,
}

impl Pair {
    pub(super) fn device_shape(&self) -> Option<Shape> {
        self.device_shape.as_deref().copied()
    }

    fn reference_shape(&self) -> Option<Shape> {
        self.reference_shape.as_deref().copied()
    }

    /// In the reference's order.
    pub fn shape(&self) -> Option<Shape> {
        self.order.reference_shape().or(self.reference_shape()).or(self.device_shape())
    }

    /// `None` if both sides are in the same order.
    pub fn undone_order(&self) -> Option<OrderIs> {
        if !self.order.moves_elements() {
            return None;
        }
        if self.clues().stated_order() == Some(self.order) {
            return Some(OrderIs::Stated);
        }
        match (self.reference_shape(), self.device_shape()) {
            (Some(reference), Some(device)) if reference == device => Some(OrderIs::Contradicted),
            (Some(reference), Some(_)) if self.order.reference_shape() == Some(reference) => Some(OrderIs::Stated),
            _ => Some(OrderIs::Unstated),
        }
    }

    /// What is known of its layout before any value is read.
    pub(super) fn clues(&self) -> Clues {
        let mut clues = Clues::default();
        clues.device_shape = self.device_shape();
        clues.reference_shape = self.reference_shape();
        clues.stated = self.stated_order;
        clues.elements = self.samples.first().and_then(|sample| sample.reference.elements().ok());
        clues.role = self.role;
        clues
    }

    /// Whether the graph says that its elements are in another order than the source's.
    pub(super) fn is_stated_as_moved(&self) -> bool {
        self.clues().stated_order().is_some_and(|order| order.moves_elements())
    }
}

impl Sample {
    pub fn walk(&self, order: &Order) -> Result<Walk<'_>> {
        Walk::new(&self.reference, &self.device, order)
    }
}
