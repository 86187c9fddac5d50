//! Finds how a device's tensor is laid out against its reference.
//!
//! Converters move the channels last and no file says so reliably, but a tensor correlates with its
//! reference in the right order and in no other. The caller reads the values; the rules are all here,
//! so that a phone and a laptop decide alike.
//!
//! 1. [`Choice::among_usual`] tries the usual orders on one tensor. Tensors can be taken in parallel.
//! 2. [`settle`] then takes all the tensors of a run, and finishes those that are still in doubt.
//!
//! ```
//! use qnnscope_core::compare::Sums;
//! use qnnscope_core::layout::{Basis, Choice, Clues, Order, settle};
//! use qnnscope_core::model::{Samples, Shape};
//!
//! // Two channels of 16 pixels: one after the other in the reference, interleaved on the device.
//! let reference: [f32; 32] = core::array::from_fn(|i| (i * i % 17) as f32);
//! let device: [f32; 32] = core::array::from_fn(|i| reference[i % 2 * 16 + i / 2]);
//! let compare = |order: &Order| {
//!     let (mut scratch, mut sums) = ([0; 32 * 4], Sums::default());
//!     sums.add(Samples::from_f32(&reference), order.undo(Samples::from_f32(&device), &mut scratch)?)?;
//!     Ok::<_, qnnscope_core::Error>(sums)
//! };
//!
//! let mut clues = Clues::default();
//! clues.device_shape = Some(Shape::new([1, 4, 4, 2])?);
//! let mut choices = [Choice::among_usual(clues, compare)?];
//! settle(&mut choices, |_tensor, order| compare(order))?;
//! assert_eq!(choices[0].order.to_string(), "nhwc");
//! assert_eq!(choices[0].basis, Basis::Inferred);
//! # Ok::<(), qnnscope_core::Error>(())
//! ```

mod choice;
mod clues;
mod order;
#[cfg(test)]
mod tests;

pub use choice::{Basis, Choice, settle};
pub use clues::Clues;
pub use order::Order;
