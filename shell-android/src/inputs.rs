//! Fills a graph's inputs from files or at random, through a buffer of fixed size.

use std::io::Read;

use qnnscope_core::model::DataType;
use qnnscope_core::quant::{Rounding, quantize};

use crate::error::InFile;
use crate::port::{Names, Port, Ports};
use crate::{Error, Job, Result, TensorFile};

/// Floats converted at a time.
pub(crate) const CHUNK: usize = 16 << 10;

pub(crate) struct Inputs<'a> {
    /// For each sample, in the graph's order.
    files: Vec<Vec<&'a TensorFile>>,
    seed: u64,
    floats: Vec<f32>,
}

impl<'a> Inputs<'a> {
    pub(crate) fn bind(job: &'a Job, ports: &Ports) -> Result<Self> {
        let names = Names::of(&ports.inputs);
        let mut files = Vec::new();
        for (sample, given) in job.inputs.iter().enumerate() {
            files.push(in_graph_order(sample, given, &ports.inputs, &names)?);
        }
        Ok(Self { files, seed: job.seed, floats: vec![0.0; CHUNK] })
    }

    pub(crate) fn fill(&mut self, sample: usize, input: usize, port: &Port, buffer: &mut [u8]) -> Result<()> {
        let Some(file) = self.files.get(sample).map(|files| files[input]) else {
            let mut random = fastrand::Rng::with_seed(self.seed.wrapping_add(input as u64));
            return self.convert(port, buffer, |floats| {
                floats.fill_with(|| random_value(port, &mut random));
                Ok(())
            });
        };
        let mut reader = file.span.open()?;
        let path = &file.span.path;
        if is_float32(file) {
            self.convert(port, buffer, |floats| reader.read_exact(bytemuck::cast_slice_mut(floats)).in_file(path))
        } else {
            reader.read_exact(buffer).in_file(path)
        }
    }

    fn convert(
        &mut self,
        port: &Port,
        buffer: &mut [u8],
        mut next: impl FnMut(&mut [f32]) -> Result<()>,
    ) -> Result<()> {
        let size = port.storage()?.size();
        for stored in buffer.chunks_mut(CHUNK * size) {
            let floats = &mut self.floats[..stored.len() / size];
            next(floats)?;
            quantize(floats, port.data_type, port.encoding, Rounding::default(), stored)?;
        }
        Ok(())
    }
}

/// Checks one sample's files, and gives the one for each input.
fn in_graph_order<'a>(
    sample: usize,
    files: &'a [TensorFile],
    inputs: &[Port],
    names: &Names<'_>,
) -> Result<Vec<&'a TensorFile>> {
    if files.len() != inputs.len() {
        let message = format!("sample {sample} has {} inputs, and the graph takes {}", files.len(), inputs.len());
        return Err(Error::BadInput(message));
    }
    let mut ordered = vec![None; inputs.len()];
    for (place, file) in files.iter().enumerate() {
        let index = match &file.name {
            Some(name) => names.find(name)?,
            None => place,
        };
        check(file, &inputs[index])?;
        ordered[index] = Some(file);
    }
    let ordered: Option<_> = ordered.into_iter().collect();
    ordered.ok_or_else(|| Error::BadInput(format!("sample {sample} names one input twice")))
}

fn is_float32(file: &TensorFile) -> bool {
    file.data_type == Some(DataType::F32.0)
}

fn check(file: &TensorFile, port: &Port) -> Result<()> {
    let Port { name, data_type, shape, .. } = port;
    let native_bytes = u64::from(port.bytes()?);
    let float_bytes = port.elements()? as u64 * size_of::<f32>() as u64;
    let found = file.span.len;
    let refuse = |what| Err(Error::file(&file.span.path, what));
    if let Some(stated) = file.data_type.map(DataType)
        && !is_float32(file)
        && stated.storage() != data_type.storage()
    {
        return refuse(format!("it holds {stated}, and the input {name} takes {data_type} or f32"));
    }
    if is_float32(file) && data_type.is_fixed_point() && port.encoding.is_none() {
        return refuse(format!("the input {name} has no single scale to quantize it with; give it as a native file"));
    }
    let needed = if is_float32(file) { float_bytes } else { native_bytes };
    if found != needed {
        let form = if is_float32(file) { DataType::F32 } else { *data_type };
        let hint = if found == native_bytes {
            ". That is its native size: add --use-native-input-files"
        } else if found == float_bytes {
            ". That is its size in f32: leave out --use-native-input-files"
        } else {
            ""
        };
        return refuse(format!("it has {found} bytes, and the input {name} ({shape} as {form}) takes {needed}{hint}"));
    }
    Ok(())
}

/// Plain integers are often indices or masks, for which only 0 and 1 are safe.
fn random_value(port: &Port, random: &mut fastrand::Rng) -> f32 {
    match port.encoding.and_then(|encoding| encoding.real_range(port.data_type)) {
        Some((low, high)) => (low + (high - low) * random.f64()) as f32,
        None if port.data_type.is_float() => 2.0 * random.f32() - 1.0,
        None => u8::from(random.bool()).into(),
    }
}
