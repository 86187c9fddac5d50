//! Both sides of each compared tensor, as the files that ExecuTorch's debugger writes.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;

use qnnscope_core::model::Samples;
use qnnscope_core::quant::dequantize;

use crate::accuracy::{Comparison, Pair, Sample};
use crate::model::graph::names::FileNames;
use crate::model::results::{Side, sample_folder};

/// One sample of one compared tensor, on both sides.
#[derive(Debug)]
pub struct TensorPair<'a> {
    /// A relative path for the reference's values: `<tensor>_cpu.raw`, in `Result_<n>` if there are several samples.
    pub reference_file: PathBuf,
    /// The same for the device's: `<tensor>_qnn.raw`.
    pub device_file: PathBuf,
    pair: &'a Pair,
    sample: &'a Sample,
}

impl TensorPair<'_> {
    /// Writes both sides as float32, in the reference's layout.
    pub fn write<W: Write + Seek>(&self, reference: &mut W, device: &mut W) -> io::Result<()> {
        let walk = self.sample.walk(&self.pair.order).map_err(io::Error::other)?;
        let mut written = Ok(());
        let visited = walk.visit(0..walk.pieces(), |first, reference_run, device_run| {
            if written.is_ok() {
                written =
                    write_run(reference, first, reference_run).and_then(|()| write_run(device, first, device_run));
            }
        });
        visited.map_err(io::Error::other)?;
        written
    }
}

pub(super) fn of(comparison: &Comparison) -> Vec<TensorPair<'_>> {
    let has_several_samples = comparison.records.iter().any(|record| record.samples > 1);
    let mut names = FileNames::default();
    let mut pairs = Vec::new();
    for record in &comparison.records {
        let stem = names.unique(record.name());
        for sample in &record.pair.samples {
            let folder = if has_several_samples { sample_folder(sample.number) } else { PathBuf::new() };
            pairs.push(TensorPair {
                reference_file: folder.join(format!("{stem}{}.raw", Side::Reference.mark())),
                device_file: folder.join(format!("{stem}{}.raw", Side::Device.mark())),
                pair: &record.pair,
                sample,
            });
        }
    }
    pairs
}

fn write_run(file: &mut (impl Write + Seek), first: u64, run: Samples<'_>) -> io::Result<()> {
    let mut values = vec![0.0; run.len()];
    dequantize(run, &mut values).map_err(io::Error::other)?;
    file.seek(SeekFrom::Start(first * size_of::<f32>() as u64))?;
    file.write_all(Samples::from_f32(&values).bytes())
}
