//! Matches each device tensor with its reference, and with its place in a graph.

use qnnscope_core::model::{Affine, DataType, Role, Shape};

use super::places::{Place, Places};
use super::typing::{Stated, Typing};
use crate::error::{Error, Result};
use crate::model::graph::names::{Index, Spelling, undecorated};
use crate::model::graph::{Graph, Tensor};
use crate::model::results::{Results, Series, Side};
use crate::model::samples::{Order, Stored};
use crate::text::listed;

#[derive(Debug)]
pub struct Pair {
    /// The user's name for it, where one is known.
    pub name: String,
    /// That of its reference, which several copies on the device may share.
    pub reference_name: String,
    pub place: Option<Place>,
    /// The device tensor's own type and encoding, even where its files hold floats.
    pub data_type: DataType,
    pub encoding: Option<Affine>,
    pub device_shape: Option<Shape>,
    pub reference_shape: Option<Shape>,
    /// The transpose back to the source's order, where the graph gives it.
    pub stated_order: Option<Vec<usize>>,
    pub order: Order,
    pub role: Role,
    /// Whether the two sides call it by different names.
    pub renamed: bool,
    /// Empty where a device did the comparing.
    pub samples: Vec<Sample>,
}

#[derive(Debug)]
pub struct Sample {
    pub number: u32,
    pub reference: Stored,
    pub device: Stored,
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Unmatched {
    pub name: String,
    pub side: Side,
    pub why: String,
    /// Whether it has a partner, and should have been compared.
    #[serde(skip)]
    pub is_fault: bool,
}

pub(super) fn pair(
    mut reference: Results,
    mut device: Results,
    graphs: &[Graph],
    stated: &Stated,
) -> Result<(Vec<Pair>, Vec<Unmatched>)> {
    let both_files = reference.is_one_file() && device.is_one_file();
    let alone = [&reference, &device].map(Results::is_one_sample);
    if alone == [true; 2] {
        reference.renumber();
        device.renumber();
    }
    let mut pairing = Pairing {
        places: Places::new(graphs),
        by_name: Index::new(reference.tensors.iter().enumerate().map(|(i, series)| (&series.name, i))),
        used: vec![false; reference.tensors.len()],
        references: &reference.tensors,
        stated,
        both_files,
        are_whole_runs: !device.is_dump && alone == [false; 2],
        unmatched: Vec::new(),
    };
    let mut pairs = Vec::new();
    for (i, series) in device.tensors.iter().enumerate() {
        // The folder's order puts a tensor's native files just after its float ones.
        if device.tensors.get(i + 1).is_some_and(|next| next.name == series.name && next.is_native && !series.is_native)
            && !graphs.is_empty()
        {
            continue;
        }
        match pairing.pair(series) {
            Ok(pair) => pairs.extend(pair),
            Err(error) if both_files => return Err(error),
            Err(error) => pairing.list(&series.name, Side::Device, error.in_one_line(), true),
        }
    }
    pairing.list_unused_references();
    name_apart(&mut pairs, &pairing.places);
    Ok((pairs, pairing.unmatched))
}

struct Pairing<'a> {
    places: Places<'a>,
    references: &'a [Series],
    by_name: Index<usize>,
    used: Vec<bool>,
    stated: &'a Stated,
    /// Two single files are partners whatever their names.
    both_files: bool,
    /// Otherwise a missing sample is no fault: the user picked one, or an ETDump repeats one input.
    are_whole_runs: bool,
    unmatched: Vec<Unmatched>,
}

impl<'a> Pairing<'a> {
    fn list(&mut self, name: &str, side: Side, why: String, is_fault: bool) {
        self.unmatched.push(Unmatched { name: name.to_owned(), side, why, is_fault });
    }

    fn pair(&mut self, device: &Series) -> Result<Option<Pair>> {
        let place = self.place_of(device)?;
        let tensor = place.map(|place| self.places.tensor(place));
        let Some(partner) = self.partner(&device.name, tensor)? else {
            let is_copy = place.is_some_and(|place| self.places.is_copy(place));
            let why = if is_copy {
                "a copy that the converter inserted; the reference has none"
            } else {
                "the reference has no tensor of this name"
            };
            self.list(tensor.map_or(&device.name, |tensor| &tensor.name), Side::Device, why.into(), false);
            return Ok(None);
        };
        self.used[partner] = true;
        let reference = &self.references[partner];
        let typing = Typing::new(tensor, self.stated);
        let name = shared_name(&reference.name, tensor);
        let samples = self.samples(&name, reference, device, &typing)?;
        let first = &samples[0];
        Ok(Some(Pair {
            place,
            data_type: typing.data_type.unwrap_or(first.device.data_type),
            encoding: typing.encoding,
            device_shape: first.device.shape,
            reference_shape: first.reference.shape,
            stated_order: tensor.and_then(|tensor| Some(tensor.to_source_order?.axes().collect())),
            order: Order::Same,
            role: tensor.map(|tensor| tensor.role).unwrap_or_default(),
            renamed: !Spelling::Sanitised.same(&device.name, &reference.name),
            reference_name: reference.name.clone(),
            name,
            samples,
        }))
    }

    fn place_of(&self, device: &Series) -> Result<Option<Place>> {
        let bytes = device.samples.values().flatten().next().map(Stored::byte_len);
        let name = self.stated.tensor.as_ref().unwrap_or(&device.name);
        let place = self.places.find(name, device.partition, bytes).map_err(|tied| {
            Error::usage(format_args!("the name {name} fits {} of the graph, which differ", listed(tied, 3)))
                .next("Compare the two files alone, with --tensor.")
        })?;
        if place.is_none() && self.stated.tensor.is_some() {
            return Err(Error::usage(format_args!("no tensor of --graph is named {name}"))
                .next("`qnnscope inspect` lists them."));
        }
        Ok(place)
    }

    fn partner(&self, name: &str, tensor: Option<&Tensor>) -> Result<Option<usize>> {
        if self.both_files {
            return Ok(Some(0));
        }
        let known = tensor
            .into_iter()
            .flat_map(|tensor| std::iter::once(&tensor.name).chain(&tensor.aliases))
            .map(String::as_str);
        let Some((_, found)) = std::iter::once(name)
            .chain(known)
            .filter_map(|name| self.by_name.closest(name))
            .min_by_key(|found| found.0)
        else {
            return Ok(None);
        };
        let names = || found.iter().map(|&i| &self.references[i].name);
        // Float files come before native ones of the same name, and are the better reference.
        match names().all(|other| *other == self.references[found[0]].name) {
            true => Ok(Some(found[0])),
            false => {
                Err(Error::usage(format_args!("its name fits the reference's {} equally well", listed(names(), 3)))
                    .next("Rename one of them."))
            }
        }
    }

    /// The samples that both sides have and that can be read. There is at least one.
    fn samples(&mut self, name: &str, reference: &Series, device: &Series, typing: &Typing) -> Result<Vec<Sample>> {
        let (mut samples, mut broken) = (Vec::with_capacity(device.samples.len()), Vec::new());
        for (&number, stored) in &device.samples {
            let Some(theirs) = reference.samples.get(&number) else { continue };
            let typed = || typing.apply((theirs.clone()?, reference.is_native), (stored.clone()?, device.is_native));
            match typed() {
                Ok((reference, device)) => samples.push(Sample { number, reference, device }),
                Err(error) => broken.push(error),
            }
        }
        if samples.is_empty() {
            let none_shared =
                || Error::usage("no sample has it on both sides").next("Number the Result_<n> folders alike.");
            return Err(broken.into_iter().next().unwrap_or_else(none_shared));
        }
        if let Some(error) = broken.first() {
            self.list(
                name,
                Side::Device,
                format!("{} of its samples left out: {}", broken.len(), error.in_one_line()),
                true,
            );
        }
        for (side, ours, theirs) in [(Side::Reference, reference, device), (Side::Device, device, reference)] {
            let alone: Vec<_> = ours.samples.keys().filter(|number| !theirs.samples.contains_key(*number)).collect();
            if !alone.is_empty() {
                self.list(name, side, format!("only this side has sample {}", listed(alone, 4)), self.are_whole_runs);
            }
        }
        Ok(samples)
    }

    fn list_unused_references(&mut self) {
        for (i, series) in self.references.iter().enumerate() {
            if self.used[i] || (i > 0 && self.used[i - 1] && self.references[i - 1].name == series.name) {
                continue;
            }
            let why = match self.places.find(&series.name, None, None) {
                _ if self.places.graphs.iter().all(|graph| graph.ops.is_empty()) => {
                    "the device has no tensor of this name"
                }
                Ok(None) => "not in the device's graph: the converter folded it into a neighbour, or renamed it",
                _ => "the device did not save it",
            };
            self.list(&series.name, Side::Reference, why.into(), false);
        }
    }
}

/// A file's name has lost its punctuation, which one of the graph's names may still have.
pub(super) fn shared_name(reference: &str, tensor: Option<&Tensor>) -> String {
    let Some(tensor) = tensor else { return reference.to_owned() };
    let known = || std::iter::once(&tensor.name).chain(&tensor.aliases).map(String::as_str);
    let mut spellings: Vec<&str> =
        known().chain(known().map(undecorated)).filter(|name| Spelling::Sanitised.same(name, reference)).collect();
    spellings.sort_by_key(|name| name.matches('_').count());
    spellings.first().copied().unwrap_or(&tensor.name).to_owned()
}

/// Of several copies of one layer, the quantized one that does the work keeps the layer's name.
fn name_apart(pairs: &mut [Pair], places: &Places<'_>) {
    let mut by_claim: Vec<&mut Pair> = pairs.iter_mut().collect();
    by_claim.sort_by_key(|pair| {
        (pair.encoding.is_none(), pair.renamed, pair.place.is_some_and(|place| places.is_copy(place)))
    });
    let mut taken = foldhash::HashSet::default();
    for pair in by_claim.into_iter().filter(|pair| !taken.insert(pair.name.clone())) {
        let file = || pair.samples[0].device.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let own = pair.place.map_or_else(file, |place| places.tensor(place).name.clone());
        pair.name = if own == pair.name { format!("{own} ({})", pair.data_type) } else { own };
    }
}
