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
        let in_order = |(sample, files): (usize, &'a Vec<TensorFile>)| {
            let mut ordered = vec![None; ports.inputs.len()];
            if files.len() != ordered.len() {
                let (given, needed) = (files.len(), ordered.len());
                return Err(Error::BadInput(format!(
                    "sample {sample} has {given} inputs, and the graph takes {needed}"
                )));
            }
            for (place, file) in files.iter().enumerate() {
                let index = file.name.as_deref().map_or(Ok(place), |name| names.find(name))?;
                check(file, &ports.inputs[index])?;
                ordered[index] = Some(file);
            }
            let ordered: Option<_> = ordered.into_iter().collect();
            ordered.ok_or_else(|| Error::BadInput(format!("sample {sample} names one input twice")))
        };
        let files = job.inputs.iter().enumerate().map(in_order).collect::<Result<_>>()?;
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
        let (mut reader, path) = (file.span.open()?, &file.span.path);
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
        buffer.chunks_mut(CHUNK * size).try_for_each(|stored| {
            let floats = &mut self.floats[..stored.len() / size];
            next(floats)?;
            Ok(quantize(floats, port.data_type, port.encoding, Rounding::default(), stored)?)
        })
    }
}

fn is_float32(file: &TensorFile) -> bool {
    file.data_type == Some(DataType::F32.0)
}

fn check(file: &TensorFile, port: &Port) -> Result<()> {
    let Port { name, data_type, shape, .. } = port;
    let (native, float, found) = (u64::from(port.bytes()?), 4 * port.elements()? as u64, file.span.len);
    let refuse = |what| Err(Error::file(&file.span.path, what));
    if let Some(stated) =
        file.data_type.map(DataType).filter(|stated| !is_float32(file) && stated.storage() != data_type.storage())
    {
        return refuse(format!("it holds {stated}, and the input {name} takes {data_type} or f32"));
    }
    if is_float32(file) && data_type.is_fixed_point() && port.encoding.is_none() {
        return refuse(format!("the input {name} has no single scale to quantize it with; give it as a native file"));
    }
    let (needed, form, other, hint) = match is_float32(file) {
        true => (float, DataType::F32, native, ". That is its native size: add --use-native-input-files"),
        false => (native, *data_type, float, ". That is its size in f32: leave out --use-native-input-files"),
    };
    if found != needed {
        let hint = if found == other { hint } else { "" };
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
