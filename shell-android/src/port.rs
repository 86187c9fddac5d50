//! A graph's inputs and outputs.

use std::collections::BTreeMap;

use qnnscope_core::format::model::context_binary::ContextBinary;
use qnnscope_core::format::results::sanitised;
use qnnscope_core::model::{Affine, DataType, Role, Samples, Shape, Storage, TensorInfo};

use crate::compile::{SeenGraph, SeenScales, SeenTensor};
use crate::error::InFile;
use crate::{Error, Job, Result};

#[derive(Debug, Clone)]
pub(crate) struct Port {
    pub(crate) id: u32,
    pub(crate) name: String,
    pub(crate) data_type: DataType,
    pub(crate) shape: Shape,
    pub(crate) encoding: Option<Affine>,
    dynamic_dims: u16,
}

#[derive(Debug, Clone)]
pub(crate) struct Ports {
    pub(crate) graph: String,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
}

impl Ports {
    pub(crate) fn of_binary(binary: &[u8], job: &Job) -> Result<Self> {
        let binary = ContextBinary::parse(binary).in_file(&job.model.path)?;
        let graph = chosen(binary.graphs(), |graph| graph.name, job)?;
        let (inputs, outputs) = (graph.inputs().map(Port::from).collect(), graph.outputs().map(Port::from).collect());
        Self { graph: graph.name.to_owned(), inputs, outputs }.reshaped(job)
    }

    pub(crate) fn of_composed(graphs: &[SeenGraph], job: &Job) -> Result<Self> {
        let graph = chosen(graphs.iter(), |graph| &graph.name, job)?;
        let ports = |role| {
            let tensors = graph.tensors.iter().filter(|tensor| Role::from_code(tensor.kind) == role);
            tensors.map(Port::try_from).collect::<Result<_>>()
        };
        Self { graph: graph.name.clone(), inputs: ports(Role::Input)?, outputs: ports(Role::Output)? }.reshaped(job)
    }

    fn reshaped(mut self, job: &Job) -> Result<Self> {
        for (name, dims) in &job.shapes {
            let index = Names::of(&self.inputs).find(name)?;
            self.inputs[index].reshape(Shape::new(dims.iter().copied())?)?;
        }
        Ok(self)
    }
}

fn chosen<G>(graphs: impl Iterator<Item = G> + Clone, name: impl Fn(&G) -> &str, job: &Job) -> Result<G> {
    let wanted = job.graph.as_deref();
    graphs.clone().find(|graph| wanted.is_none_or(|wanted| name(graph) == wanted)).ok_or_else(|| {
        let names: Vec<String> = graphs.map(|graph| name(&graph).to_owned()).collect();
        Error::file(
            &job.model.path,
            format_args!("it has no graph {}, only [{}]", wanted.unwrap_or(""), names.join(", ")),
        )
    })
}

impl Port {
    pub(crate) fn is_dynamic(&self, axis: usize) -> bool {
        self.dynamic_dims >> axis & 1 == 1
    }

    pub(crate) fn storage(&self) -> Result<Storage> {
        Ok(self.samples(&[])?.storage())
    }

    /// QNN counts a buffer's bytes in 32 bits.
    pub(crate) fn bytes(&self) -> Result<u32> {
        let size = self.storage()?.size() as u64;
        let bytes = self.shape.elements().and_then(|count| count.checked_mul(size)?.try_into().ok());
        bytes.ok_or_else(|| {
            Error::BadInput(format!("the tensor {} ({}) is larger than QNN's 4 GiB", self.name, self.shape))
        })
    }

    pub(crate) fn elements(&self) -> Result<usize> {
        Ok(self.bytes()? as usize / self.storage()?.size())
    }

    pub(crate) fn samples<'a>(&self, bytes: &'a [u8]) -> Result<Samples<'a>> {
        Samples::new(bytes, self.data_type, self.encoding)
            .map_err(|error| Error::BadInput(format!("{}: {error}", self.name)))
    }

    fn reshape(&mut self, shape: Shape) -> Result<()> {
        let fits = |(axis, (&new, &most)): (usize, (&u32, &u32))| {
            new == most || (self.is_dynamic(axis) && (1..most).contains(&new))
        };
        if shape.len() != self.shape.len() || !shape.iter().zip(self.shape.iter()).enumerate().all(fits) {
            let range = |(axis, most): (usize, &u32)| {
                if self.is_dynamic(axis) { format!("(1 to {most})") } else { most.to_string() }
            };
            let allowed: Vec<String> = self.shape.iter().enumerate().map(range).collect();
            return Err(Error::BadInput(format!(
                "{} cannot be {shape}: it was compiled as {}",
                self.name,
                allowed.join("×")
            )));
        }
        self.shape = shape;
        Ok(())
    }
}

impl From<TensorInfo<'_>> for Port {
    fn from(TensorInfo { id, name, data_type, shape, encoding, dynamic_dims, .. }: TensorInfo<'_>) -> Self {
        Self { id, name: name.to_owned(), data_type, shape, encoding, dynamic_dims }
    }
}

impl TryFrom<&SeenTensor> for Port {
    type Error = Error;

    fn try_from(tensor: &SeenTensor) -> Result<Self> {
        let SeenTensor { id, data_type, dynamic_dims, .. } = *tensor;
        let encoding = match tensor.scales {
            SeenScales::PerTensor(affine) if data_type.is_fixed_point() => Some(affine),
            _ => None,
        };
        let shape = Shape::new(tensor.dims.iter().copied())?;
        Ok(Self { id, name: tensor.name.clone(), data_type, shape, encoding, dynamic_dims })
    }
}

/// Finds a port by its name, or by a name that QNN would spell as its own.
pub(crate) struct Names<'a>(BTreeMap<&'a str, usize>);

impl<'a> Names<'a> {
    pub(crate) fn of(ports: impl IntoIterator<Item = &'a Port>) -> Self {
        let mut names = BTreeMap::new();
        names.extend(ports.into_iter().map(|port| port.name.as_str()).zip(0..));
        Self(names)
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        self.0.get(name).or_else(|| self.0.get(sanitised(name).to_string().as_str())).copied().ok_or_else(|| {
            let some: Vec<&str> = self.0.keys().take(8).copied().collect();
            Error::BadInput(format!("the graph has no tensor {name} to use here; it has {}", some.join(", ")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dynamic_dimension_can_change_and_only_downwards() {
        let shape = Shape::new([2, 128]).unwrap();
        let ids =
            Port { id: 1, name: "ids".into(), data_type: DataType::I32, shape, encoding: None, dynamic_dims: 0b10 };
        let bytes = |dims: &[u32]| {
            let mut port = ids.clone();
            port.reshape(Shape::new(dims.iter().copied())?).and_then(|()| port.bytes())
        };
        assert_eq!([bytes(&[2, 5]), bytes(&[2, 128])], [Ok(40), Ok(1024)]);
        for refused in [&[1, 5][..], &[2, 129], &[2, 0], &[2]] {
            assert!(bytes(refused).unwrap_err().to_string().ends_with("compiled as 2×(1 to 128)"));
        }
    }
}
