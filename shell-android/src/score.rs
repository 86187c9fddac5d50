//! Compares tensors with their references on the device, so that only the scores need to leave it.

use std::io::Read;

use qnnscope_core::capture::Score;
use qnnscope_core::compare::Sums;
use qnnscope_core::evidence::{Channel, Evidence, Grid, Histogram, Outliers};
use qnnscope_core::limits::MAX_RANK;
use qnnscope_core::model::{DataType, Samples, Shape};
use qnnscope_core::quant::Transpose;

use crate::error::InFile;
use crate::port::{Names, Port, Ports};
use crate::{Error, Job, Result, Session, TensorFile};

pub(crate) struct Scorer<'a> {
    /// For each sample, the references and the tallies that they go to.
    references: Vec<Vec<(usize, &'a TensorFile)>>,
    /// One for each input, then one for each output.
    tallies: Vec<Tally>,
    /// Each is as large as the largest tensor that needs it.
    reference: Vec<u8>,
    reordered: Vec<u8>,
}

struct Tally {
    port: Port,
    /// Settled on the first sample.
    layout: Layout,
    samples: u64,
    sums: Sums,
    evidence: Evidence,
    channels: Vec<Channel>,
}

/// Where the device has the channels, against the reference.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Same,
    ChannelsLast,
    ChannelsFirst,
}

impl<'a> Scorer<'a> {
    pub(crate) fn bind(job: &'a Job, ports: &Ports) -> Result<Self> {
        let ports: Vec<&Port> = ports.inputs.iter().chain(&ports.outputs).collect();
        let names = Names::of(ports.iter().copied());
        let (mut largest_reference, mut largest_tensor) = (0, 0);
        let mut bind = |file: &'a TensorFile| {
            let tensor = names.find(file.name.as_deref().unwrap_or_default())?;
            let port = ports[tensor];
            let size = reference_samples(file, port, &[])?.storage().size();
            let (most, found) = ((port.elements()? * size) as u64, file.span.len);
            if found > most || (found < most && !(0..port.shape.len()).any(|axis| port.is_dynamic(axis))) {
                let what =
                    format!("it has {found} bytes, and a reference for {} ({}) takes {most}", port.name, port.shape);
                return Err(Error::file(&file.span.path, what));
            }
            largest_reference = largest_reference.max(found as usize);
            largest_tensor = largest_tensor.max(port.bytes()? as usize);
            Ok((tensor, file))
        };
        let references: Vec<_> =
            job.references.iter().map(|files| files.iter().map(&mut bind).collect()).collect::<Result<_>>()?;
        let tallies = if references.is_empty() { Vec::new() } else { ports.into_iter().map(Tally::new).collect() };
        Ok(Self { references, tallies, reference: vec![0; largest_reference], reordered: vec![0; largest_tensor] })
    }

    pub(crate) fn add(&mut self, sample: usize, session: &mut Session<'_>) -> Result<()> {
        for &(tensor, file) in self.references.get(sample).into_iter().flatten() {
            let (tally, path) = (&mut self.tallies[tensor], &file.span.path);
            let stored = &mut self.reference[..file.span.len as usize];
            file.span.open()?.read_exact(stored).in_file(path)?;
            let (shape, device) = session.tensor(tensor)?;
            tally
                .add(reference_samples(file, &tally.port, stored)?, shape, device, &mut self.reordered)
                .in_file(path)?;
        }
        Ok(())
    }

    pub(crate) fn scores(&self) -> impl Iterator<Item = Result<Score<'_>>> {
        self.tallies.iter().filter(|tally| tally.samples > 0).map(Tally::score)
    }
}

fn reference_samples<'b>(file: &TensorFile, port: &Port, bytes: &'b [u8]) -> Result<Samples<'b>> {
    match file.data_type {
        Some(code) => Samples::new(bytes, DataType(code), None).in_file(&file.span.path),
        None => port.samples(bytes),
    }
}

impl Tally {
    fn new(port: &Port) -> Self {
        let grid = port.encoding.and_then(|encoding| Grid::new(port.data_type, encoding));
        let most_channels =
            [Layout::Same, Layout::ChannelsLast, Layout::ChannelsFirst].map(|layout| layout.channels(&port.shape).0);
        Self {
            port: port.clone(),
            layout: Layout::Same,
            samples: 0,
            sums: Sums::default(),
            evidence: Evidence::new(grid, grid.map(|grid| Histogram::new(grid.low, grid.high))),
            channels: Vec::with_capacity(most_channels.into_iter().max().unwrap_or(0)),
        }
    }

    fn add(&mut self, reference: Samples<'_>, shape: Shape, device: Samples<'_>, scratch: &mut [u8]) -> Result<()> {
        if self.samples == 0 {
            self.layout = Layout::settle(reference, shape, device, scratch)?;
            self.channels.resize(self.layout.channels(&shape).0, Channel::default());
        }
        let device = self.layout.undo(shape, device, scratch)?;
        self.sums.add(reference, device)?;
        self.evidence.add(reference, device, &mut self.channels, self.layout.channels(&shape).1, 0)?;
        self.samples += 1;
        Ok(())
    }

    fn score(&self) -> Result<Score<'_>> {
        let Port { name, data_type, shape, encoding, .. } = &self.port;
        let mut score = Score::new(name, *data_type, *shape, self.sums, self.evidence);
        (score.encoding, score.samples, score.outliers) = (*encoding, self.samples, Outliers::find(&self.channels));
        if self.layout != Layout::Same {
            let order = self.layout.permutation(shape.len()).map(|axis| axis as u32);
            score.to_reference_order = Some(Shape::new(order.into_iter().take(shape.len()))?);
        }
        Ok(score)
    }
}

impl Layout {
    /// A reordering must remove most of the error: on a tensor that is simply wrong, one of them
    /// would win by chance.
    fn settle(reference: Samples<'_>, shape: Shape, device: Samples<'_>, scratch: &mut [u8]) -> Result<Self> {
        const GAIN: f64 = 2.0;
        let mut error = |layout: Self| {
            let mut sums = Sums::default();
            sums.add(reference, layout.undo(shape, device, scratch)?)?;
            Ok::<_, Error>(sums.error_squared)
        };
        let mut best = (Self::Same, error(Self::Same)? / GAIN);
        for layout in [Self::ChannelsLast, Self::ChannelsFirst] {
            let error = error(layout)?;
            if error < best.1 {
                best = (layout, error);
            }
        }
        Ok(best.0)
    }

    /// The device's axis for each of the reference's.
    fn permutation(self, rank: usize) -> [usize; MAX_RANK] {
        let mut axes = std::array::from_fn(|axis| axis);
        match self {
            Self::ChannelsLast if rank > 2 => axes[1..rank].rotate_right(1),
            Self::ChannelsFirst if rank > 2 => axes[1..rank].rotate_left(1),
            _ => {}
        }
        axes
    }

    fn undo<'b>(self, shape: Shape, device: Samples<'b>, scratch: &'b mut [u8]) -> Result<Samples<'b>> {
        if self == Self::Same {
            return Ok(device);
        }
        let reordered = &mut scratch[..device.bytes().len()];
        Transpose::new(&shape, &self.permutation(shape.len())[..shape.len()])?.apply(
            device.storage(),
            device.bytes(),
            reordered,
        )?;
        Ok(Samples::new(reordered, device.data_type(), device.encoding())?)
    }

    /// How many channels the reference has, and how many elements in a row belong to one.
    fn channels(self, shape: &[u32]) -> (usize, usize) {
        let product = |dims: &[u32]| dims.iter().map(|&dim| dim as usize).product();
        match (self, shape) {
            (Self::ChannelsLast, [_, plane @ .., channels]) => (*channels as usize, product(plane)),
            (Self::ChannelsFirst, [_, channels, ..]) => (*channels as usize, 1),
            (Self::Same, [_, channels, plane @ ..]) if plane.len() > 1 => (*channels as usize, product(plane)),
            (_, [_, .., channels]) => (*channels as usize, 1),
            _ => (0, 1),
        }
    }
}
