//! What the user says about the codes: by flags, by a graph's tensor, or by both.

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::model::graph::names::Index;
use qnnscope_analysis::model::graph::{Encoding, Graph, Tensor};
use qnnscope_analysis::text::{counted, listed};
use qnnscope_core::model::{Affine, DataType, Shape};

use super::scheme::Scheme;
use crate::command::graph_files::GraphFiles;
use crate::command::values::{parse_data_type, parse_scale, parse_shape};

#[derive(clap::Args)]
#[command(next_help_heading = "Encoding")]
pub(super) struct EncodingFlags {
    /// The type of the codes: ufixed8, sfixed16, u8, i4, f16, bf16 and so on
    #[arg(long, value_name = "TYPE", value_parser = parse_data_type)]
    dtype: Option<DataType>,
    /// The step between codes; with --axis, a list with one for each channel
    #[arg(long, value_delimiter = ',', value_parser = parse_scale, allow_hyphen_values = true)]
    scale: Vec<f32>,
    /// QNN's offset, which is minus the zero point; one, or one for each channel [default: 0]
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, requires = "scale")]
    offset: Vec<i32>,
    /// The zero point of ONNX and PyTorch, in place of --offset
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, requires = "scale", conflicts_with = "offset")]
    zero_point: Vec<i32>,
    /// The dimension that holds the channels; -1 is the last
    #[arg(long, allow_negative_numbers = true)]
    axis: Option<isize>,
    /// The dimensions of a .raw file, such as 1,3,224,224
    #[arg(long, value_parser = parse_shape)]
    shape: Option<Shape>,
    #[command(flatten)]
    graph: GraphFiles,
    /// Take the type, shape and encoding from this tensor of --graph; other flags override it
    #[arg(long, value_name = "NAME", requires = "graph")]
    tensor: Option<String>,
}

impl EncodingFlags {
    /// The file's own type and shape, where it states them, fill in what nothing else gives.
    pub(super) fn scheme(&self, file_type: Option<DataType>, file_shape: Option<Shape>) -> Result<Scheme> {
        let tensor = self.graph_tensor()?.unwrap_or_default();
        let data_type = self.dtype.or(tensor.data_type).or(file_type).ok_or_else(|| {
            Error::usage("the type of the codes is not known").next("Give --dtype, or --graph and --tensor.")
        })?;
        let shape = self.shape.or(tensor.shape).or(file_shape);
        let encoding = if self.scale.is_empty() { tensor.encoding } else { self.encoding(data_type)? };
        Scheme::new(data_type, shape, encoding, self.axis)
    }

    fn encoding(&self, data_type: DataType) -> Result<Encoding> {
        if data_type.is_float() {
            return Err(Error::usage(format_args!("{data_type} is a float type, and takes no scale"))
                .next("Leave --scale out, or give the type of the codes as --dtype."));
        }
        let negated = self.zero_point.iter().map(|zero_point| zero_point.saturating_neg());
        let offsets: Vec<i32> = self.offset.iter().copied().chain(negated).collect();
        if offsets.len() > 1 && offsets.len() != self.scale.len() {
            let (scales, offsets) = (counted(self.scale.len(), "scale"), counted(offsets.len(), "offset"));
            return Err(
                Error::usage(format_args!("{offsets} do not fit {scales}")).next("Give one, or one for each scale.")
            );
        }
        let offsets = offsets.into_iter().cycle().chain(std::iter::repeat(0));
        let channels: Vec<Affine> =
            self.scale.iter().zip(offsets).map(|(&scale, offset)| Affine { scale, offset }).collect();
        Ok(match channels[..] {
            [affine] => Encoding::PerTensor { affine, bits: data_type.bits() },
            _ => Encoding::PerChannel { axis: None, channels, bits: data_type.bits() },
        })
    }

    fn graph_tensor(&self) -> Result<Option<Tensor>> {
        let graphs = self.graph.load()?;
        match &self.tensor {
            Some(name) => find(&graphs, name).map(|tensor| Some(tensor.clone())),
            None if self.graph.paths.is_empty() => Ok(None),
            None => Err(Error::usage("--graph needs --tensor").next(choices(&graphs))),
        }
    }
}

/// Several graphs may hold the tensor, as long as they agree on it.
fn find<'a>(graphs: &'a [Graph], name: &str) -> Result<&'a Tensor> {
    let tensors: Vec<&Tensor> = graphs.iter().flat_map(|graph| &graph.tensors).collect();
    let names = tensors.iter().enumerate().map(|(id, tensor)| (&tensor.name, id));
    let aliases =
        tensors.iter().enumerate().flat_map(|(id, tensor)| tensor.aliases.iter().map(move |alias| (alias, id)));
    let indices = [Index::new(names), Index::new(aliases)];
    let closest = indices.iter().filter_map(|index| index.closest(name)).min_by_key(|&(spelling, _)| spelling);
    let Some((_, ids)) = closest else {
        return Err(Error::usage(format_args!("the graph has no tensor {name}")).next(choices(graphs)));
    };
    let (first, found) = (tensors[ids[0]], ids.iter().map(|&id| tensors[id]));
    if found
        .clone()
        .all(|other| (other.data_type, other.shape, &other.encoding) == (first.data_type, first.shape, &first.encoding))
    {
        return Ok(first);
    }
    Err(Error::usage(format_args!("{name} could be {}, which differ", listed(found.map(|tensor| &tensor.name), 4)))
        .next("Give its exact name, or its --dtype, --scale and --offset as `qnnscope inspect` shows them."))
}

fn choices(graphs: &[Graph]) -> String {
    let names = graphs.iter().flat_map(|graph| &graph.tensors).map(|tensor| &tensor.name);
    format!("Give --tensor one of its names: {}.", listed(names, 8))
}
