/// A change to a model that a program can make. Tensors have the names of the float model, where it is known.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Fix {
    /// Give an activation another range, and keep its width.
    #[non_exhaustive]
    SetRange {
        /// The activation.
        tensor: String,
        /// The lowest value that it should hold.
        low: f64,
        /// The highest.
        high: f64,
        /// The width that it has.
        bits: u32,
    },
    /// Give an activation more bits, and keep its range.
    #[non_exhaustive]
    Widen {
        /// The activation.
        tensor: String,
        /// The lowest value that it holds.
        low: f64,
        /// The highest.
        high: f64,
        /// The width that it should have.
        bits: u32,
    },
    /// Quantize weights to 8 bits, symmetrically, with a scale for each output channel.
    #[non_exhaustive]
    PerChannelWeights {
        /// The weights.
        tensor: String,
        /// The axis of the output channels, in the float model's order.
        axis: usize,
        /// Each channel's largest magnitude.
        magnitudes: Vec<f32>,
    },
}
