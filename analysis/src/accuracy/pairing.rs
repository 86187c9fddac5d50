//! Matches each device tensor with its reference, and with its place in a graph.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use qnnscope_core::layout::Order;
use qnnscope_core::model::Shape;

use super::logits;
use super::pair::{Pair, Sample};
use super::places::Places;
use super::twins;
use super::typing::{Stated, Typing};
use super::unmatched::{Reason, Unmatched};
use crate::error::{Error, Result};
use crate::model::graph::names::{Index, Spelling, undecorated};
use crate::model::graph::{Graph, Tensor, TensorPlace};
use crate::model::results::{Series, Side, Sides};
use crate::model::samples::Stored;
use crate::text::listed;

pub(super) fn pair(sides: Sides, graphs: &[Graph], stated: &Stated) -> Result<(Vec<Pair>, Vec<Unmatched>)> {
    let Sides { mut reference, mut device } = sides;
    let both_files = reference.is_one_file() && device.is_one_file();
    let are_whole_runs = !device.is_dump && !reference.is_one_sample() && !device.is_one_sample();
    if reference.is_one_sample() && device.is_one_sample() {
        reference.renumber();
        device.renumber();
    }
    let mut pairing = Pairing {
        places: Places::new(graphs),
        logits: logits::places(graphs).iter().map(|place| &place.get(graphs).name).collect(),
        by_name: Index::new(reference.tensors.iter().enumerate().map(|(id, series)| (&series.name, id))),
        used: vec![false; reference.tensors.len()],
        references: &reference.tensors,
        stated,
        both_files,
        are_whole_runs,
        shapes: HashMap::default(),
        unmatched: Vec::new(),
    };
    let mut pairs = Vec::with_capacity(device.tensors.len());
    let mut float_twin = None;
    for (id, series) in device.tensors.iter().enumerate() {
        // The codes are what the device computed, but only a graph tells how to read them.
        if !graphs.is_empty() && is_float_twin(series, device.tensors.get(id + 1)) {
            float_twin = Some(series);
            continue;
        }
        match pairing.pair(series, float_twin.take()) {
            Ok(pair) => pairs.extend(pair),
            Err(error) if both_files => return Err(error),
            Err(error) => pairing.list(&series.name, Side::Device, Reason::Unusable(error)),
        }
    }
    pairing.list_unused_references();
    name_apart(&mut pairs, &pairing.places);
    Ok((pairs, pairing.unmatched))
}

/// A folder's order puts a tensor's native files just after its float ones.
fn is_float_twin(series: &Series, next: Option<&Series>) -> bool {
    !series.is_native && next.is_some_and(|next| next.is_native && next.name == series.name)
}

struct Pairing<'a> {
    places: Places<'a>,
    /// The graphs' names for a language model's logits.
    logits: Vec<&'a String>,
    references: &'a [Series],
    by_name: Index<usize>,
    used: Vec<bool>,
    stated: &'a Stated,
    /// Two single files are partners whatever their names.
    both_files: bool,
    /// Otherwise a missing sample is no fault.
    are_whole_runs: bool,
    shapes: HashMap<Vec<u32>, Arc<Shape>>,
    unmatched: Vec<Unmatched>,
}

impl Pairing<'_> {
    fn list(&mut self, name: &str, side: Side, reason: Reason) {
        self.unmatched.push(Unmatched { name: name.to_owned(), side, reason });
    }

    fn pair(&mut self, device: &Series, float_twin: Option<&Series>) -> Result<Option<Pair>> {
        let place = self.place_of(device)?;
        let tensor = place.map(|place| self.places.tensor(place));
        let Some(partner) = self.partner(&device.name, tensor)? else {
            let is_copy = place.is_some_and(|place| self.places.is_copy(place));
            let reason = if is_copy { Reason::InsertedCopy } else { Reason::NotInReference };
            self.list(tensor.map_or(&device.name, |tensor| &tensor.name), Side::Device, reason);
            return Ok(None);
        };
        self.used[partner] = true;
        let reference = &self.references[partner];
        let typing = Typing::new(tensor, self.stated);
        let name = shared_name(&reference.name, tensor);
        let samples = self.samples(&name, reference, device, &typing)?;
        if let Some(floats) = float_twin {
            twins::check(floats, &samples)?;
        }
        let first = &samples[0];
        Ok(Some(Pair {
            place,
            data_type: typing.data_type.unwrap_or(first.device.data_type),
            encoding: typing.encoding,
            device_shape: first.device.shared_shape(),
            reference_shape: first.reference.shared_shape(),
            stated_order: tensor.and_then(|tensor| tensor.to_source_order),
            order: Order::Same,
            role: tensor.map(|tensor| tensor.role).unwrap_or_default(),
            renamed: !self.both_files && !Spelling::Sanitised.same(&device.name, &reference.name),
            reference_name: reference.name.clone(),
            name,
            samples,
            mask_ceiling: None,
        }))
    }

    fn place_of(&self, device: &Series) -> Result<Option<TensorPlace>> {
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

    /// The reference whose name is spelt most like the file's, or like one of the graph's for it.
    fn partner(&self, name: &str, tensor: Option<&Tensor>) -> Result<Option<usize>> {
        if self.both_files {
            return Ok(Some(0));
        }
        let mut names = vec![name];
        if let Some(tensor) = tensor {
            names.extend(tensor.names().map(String::as_str));
        }
        let matches = names.into_iter().filter_map(|name| self.by_name.closest(name));
        let mut closest = matches.min_by_key(|&(spelling, _)| spelling);
        if closest.is_none() && tensor.is_some_and(|tensor| self.logits.contains(&&tensor.name)) {
            closest = self.by_name.closest(logits::USUAL_NAME);
        }
        let Some((_, found)) = closest else { return Ok(None) };
        let found_names: Vec<&String> = found.iter().map(|&id| &self.references[id].name).collect();
        if found_names.iter().any(|&other| other != found_names[0]) {
            let what = format!("its name fits the reference's {} equally well", listed(found_names, 3));
            return Err(Error::usage(what).next("Rename one of them."));
        }
        // Float files come before native ones of the same name, and are the better reference.
        Ok(Some(found[0]))
    }

    /// The samples that both sides have and that can be read. There is at least one.
    fn samples(&mut self, name: &str, reference: &Series, device: &Series, typing: &Typing) -> Result<Vec<Sample>> {
        let mut samples = Vec::with_capacity(device.samples.len());
        let mut broken = Vec::new();
        for number in device.samples.numbers().filter(|&number| reference.samples.has(number)) {
            match typing.sample(number, reference, device) {
                Ok(mut sample) => {
                    sample.reference.share_shape(&mut self.shapes);
                    sample.device.share_shape(&mut self.shapes);
                    samples.push(sample);
                }
                Err(error) => broken.push(error),
            }
        }
        let count = broken.len();
        match broken.into_iter().next() {
            Some(first) if samples.is_empty() => return Err(first),
            Some(first) => self.list(name, Side::Device, Reason::SamplesLeftOut { count, first }),
            None if samples.is_empty() => {
                return Err(Error::usage("no sample has it on both sides").next("Number the Result_<n> folders alike."));
            }
            None => {}
        }
        self.list_lone_samples(name, Side::Reference, reference, device);
        self.list_lone_samples(name, Side::Device, device, reference);
        Ok(samples)
    }

    fn list_lone_samples(&mut self, name: &str, side: Side, ours: &Series, theirs: &Series) {
        let numbers: Vec<u32> = ours.samples.numbers().filter(|&number| !theirs.samples.has(number)).collect();
        if !numbers.is_empty() {
            self.list(name, side, Reason::LoneSamples { numbers, is_expected: !self.are_whole_runs });
        }
    }

    fn list_unused_references(&mut self) {
        let has_operators = self.places.graphs.iter().any(|graph| !graph.ops.is_empty());
        for (id, series) in self.references.iter().enumerate() {
            let is_twin_of_used = id > 0 && self.used[id - 1] && self.references[id - 1].name == series.name;
            if self.used[id] || is_twin_of_used {
                continue;
            }
            let reason = if !has_operators {
                Reason::NotOnDevice
            } else if self.places.find(&series.name, None, None) == Ok(None) {
                Reason::NotInGraph
            } else {
                Reason::NotSaved
            };
            self.list(&series.name, Side::Reference, reason);
        }
    }
}

/// A file's name has lost its punctuation, which one of the graph's names may still have.
pub(super) fn shared_name(reference: &str, tensor: Option<&Tensor>) -> String {
    let Some(tensor) = tensor else { return reference.to_owned() };
    let whole = tensor.names().map(String::as_str);
    let plain = tensor.names().map(|name| undecorated(name));
    let spellings = whole.chain(plain).filter(|name| Spelling::Sanitised.same(name, reference));
    spellings.min_by_key(|name| name.matches('_').count()).unwrap_or(&tensor.name).to_owned()
}

/// How weak a pair's claim to its name is. An earlier field decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Weakness {
    is_float: bool,
    is_renamed: bool,
    is_copy: bool,
}

/// Of several copies of one layer, the quantized one that does the work keeps the layer's name.
fn name_apart(pairs: &mut [Pair], places: &Places<'_>) {
    let mut by_claim: Vec<&mut Pair> = pairs.iter_mut().collect();
    by_claim.sort_by_key(|pair| Weakness {
        is_float: pair.encoding.is_none(),
        is_renamed: pair.renamed,
        is_copy: pair.place.is_some_and(|place| places.is_copy(place)),
    });
    let mut taken = HashSet::default();
    let comes_late: Vec<bool> = by_claim.iter().map(|pair| !taken.insert(pair.name.as_str())).collect();
    for (pair, _) in by_claim.into_iter().zip(comes_late).filter(|&(_, is_late)| is_late) {
        let own = match pair.place {
            Some(place) => places.tensor(place).name.clone(),
            None => pair.samples[0].device.path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        };
        pair.name = if own == pair.name { format!("{own} ({})", pair.data_type) } else { own };
    }
}
