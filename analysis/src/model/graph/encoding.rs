use qnnscope_core::model::Affine;

use crate::text::significant;

/// How a tensor's codes stand for real values. Offsets are QNN's, for the tensor's own data type.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Encoding {
    /// Floats or plain integers, or the file does not say.
    #[default]
    None,
    /// It is quantized, but the file does not hold the scales.
    Unknown(Granularity),
    PerTensor {
        affine: Affine,
        bits: u32,
    },
    /// `axis` is `None` in files that do not state it.
    PerChannel {
        axis: Option<usize>,
        channels: Vec<Affine>,
        bits: u32,
    },
    /// A scale for each block of a channel, channel after channel.
    PerBlock {
        axis: Option<usize>,
        blocks_per_channel: usize,
        blocks: Vec<Affine>,
        bits: u32,
    },
    /// A block's scale is its channel's times a small integer, channel after channel.
    Lpbq {
        axis: Option<usize>,
        channels: Vec<Affine>,
        multipliers: Vec<u8>,
        bits: u32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Granularity {
    Tensor,
    Channel,
    Block,
}

impl Encoding {
    pub fn per_tensor(&self) -> Option<Affine> {
        match self {
            Self::PerTensor { affine, .. } => Some(*affine),
            _ => None,
        }
    }

    /// The bits in use, which may be fewer than the type's.
    pub fn bits(&self) -> Option<u32> {
        match *self {
            Self::None | Self::Unknown(_) => None,
            Self::PerTensor { bits, .. }
            | Self::PerChannel { bits, .. }
            | Self::PerBlock { bits, .. }
            | Self::Lpbq { bits, .. } => Some(bits),
        }
    }

    /// The scales and offsets as stored: for LPBQ, the channels' without their blocks' multipliers.
    pub fn affines(&self) -> &[Affine] {
        match self {
            Self::None | Self::Unknown(_) => &[],
            Self::PerTensor { affine, .. } => std::slice::from_ref(affine),
            Self::PerChannel { channels: all, .. }
            | Self::PerBlock { blocks: all, .. }
            | Self::Lpbq { channels: all, .. } => all,
        }
    }

    /// The scale that each channel's or block's codes are multiplied by. Blocks come channel after channel.
    pub fn applied_affines(&self) -> Vec<Affine> {
        let Self::Lpbq { channels, multipliers, .. } = self else { return self.affines().to_vec() };
        let blocks_per_channel = (multipliers.len() / channels.len().max(1)).max(1);
        let mut blocks = Vec::new();
        for (channel, multipliers) in channels.iter().zip(multipliers.chunks(blocks_per_channel)) {
            for &multiplier in multipliers {
                blocks.push(Affine { scale: channel.scale * f32::from(multiplier), ..*channel });
            }
        }
        blocks
    }

    /// For the same tensor in another layout.
    pub fn without_axis(mut self) -> Self {
        if let Self::PerChannel { axis, .. } | Self::PerBlock { axis, .. } | Self::Lpbq { axis, .. } = &mut self {
            *axis = None;
        }
        self
    }
}

impl std::fmt::Display for Encoding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Unknown(Granularity::Tensor) => f.write_str("scale not in this file"),
            Self::Unknown(Granularity::Channel) => f.write_str("per channel, scales not in this file"),
            Self::Unknown(Granularity::Block) => f.write_str("per block, scales not in this file"),
            Self::PerTensor { affine, .. } => {
                write!(f, "scale {}, offset {}", significant(affine.scale.into(), 4), affine.offset)
            }
            Self::PerChannel { channels, bits, .. } => write!(f, "{bits}-bit, {} channel scales", channels.len()),
            Self::PerBlock { blocks, bits, .. } => write!(f, "{bits}-bit, {} block scales", blocks.len()),
            Self::Lpbq { channels, multipliers, bits, .. } => {
                write!(f, "{bits}-bit LPBQ, {} blocks in {} channels", multipliers.len(), channels.len())
            }
        }
    }
}
