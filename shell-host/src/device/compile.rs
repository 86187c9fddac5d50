//! Compiles a DLC for the HTP, in a child process.

use std::path::{Path, PathBuf};
use std::time::Duration;

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::Input;
use qnnscope_analysis::model::graph::names::{sanitise, undecorated};
use qnnscope_analysis::text::listed;
use qnnscope_core::model::Soc;
use qnnscope_runner::compile::{GraphOptions, Recipe, SeenGraph};
use qnnscope_runner::{Profiling, Settings, Span, process};
use regex::RegexSet;
use serde::{Deserialize, Serialize};

use super::{Backend, Libraries, child, failure, graph_json, local};
use crate::disk::{Scratch, WholeFile, disk, write_whole};
use crate::terminal::{self, print_note};

const BINARY_FILE: &str = "context.bin";
const SUMMARY_FILE: &str = "summary.json";

pub(crate) struct Compiler {
    pub(crate) libraries: Libraries,
    /// `None` for the NPU of this machine.
    pub(crate) soc: Option<&'static Soc>,
    pub(crate) timeout: Duration,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Build {
    /// The intermediate tensors to make outputs, by name; `*` and `?` are wildcards.
    pub(crate) taps: Vec<String>,
    /// More to tap, which need not match anything: an input list may name outputs, or hold a comment.
    pub(crate) also_tap: Vec<String>,
    /// For every graph.
    pub(crate) options: GraphOptions,
    /// For the graphs of these names, where `options` says nothing.
    pub(crate) by_graph: Vec<(Vec<String>, GraphOptions)>,
    /// Only the log level and the op packages are used.
    pub(crate) settings: Settings,
}

/// A binary and the graphs that the compiler saw, in a folder that lasts as long as this does.
pub(crate) struct Compiled {
    scratch: Scratch,
    pub(crate) graphs: Vec<CompiledGraph>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CompiledGraph {
    pub(crate) name: String,
    pub(crate) operators: usize,
    /// The names of the taps.
    pub(crate) tapped: Vec<String>,
    /// A few of the intermediate tensors that are not tapped.
    #[serde(rename = "some_untapped")]
    untapped: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Request {
    dlc: Span,
    build: Build,
    timeout: Duration,
}

impl Compiler {
    pub(crate) fn compile(&self, dlc: &[u8], build: &Build) -> Result<Compiled> {
        let mut build = build.clone();
        build.settings.backend = self.libraries.find(&Backend::default())?;
        (build.settings.soc_model, build.settings.profiling) = (self.soc.map(|soc| soc.model), Profiling::Off);
        // The compiler asks for 4 MB whatever the chip has, and that binary does not load.
        let most_vtcm = self.soc.and_then(|soc| soc.vtcm_mb).filter(|&size| size < 4);
        build.by_graph.push((Vec::new(), GraphOptions { vtcm_mb: most_vtcm, ..GraphOptions::default() }));

        let scratch = Scratch::new()?;
        let request = Request { dlc: super::whole(&scratch.write("model.dlc", dlc)?)?, build, timeout: self.timeout };
        let request_file = scratch.write("request.json", &*serde_json::to_vec(&request).in_file(scratch.path())?)?;
        let _spinner = terminal::spinner("Compiling");
        let mut command = local::this_program("__compile", &request.build.settings.backend)?;
        let (_, ended) = child::output(command.arg(request_file), Duration::MAX)?;
        if !ended.succeeded() {
            return Err(failure::explain(&ended.stderr, ended.status));
        }
        let graphs: Vec<CompiledGraph> = Input::open(disk(), &scratch.path().join(SUMMARY_FILE))?.json()?;
        request.build.check_against(&graphs)?;
        Ok(Compiled { scratch, graphs })
    }
}

impl Build {
    fn options_for(&self, graph: &str) -> GraphOptions {
        let applies = |names: &[String]| names.is_empty() || names.iter().any(|name| name == graph);
        self.by_graph.iter().filter(|(names, _)| applies(names)).fold(self.options, |first, (_, then)| GraphOptions {
            vtcm_mb: first.vtcm_mb.or(then.vtcm_mb),
            opt_level: first.opt_level.or(then.opt_level),
            hvx_threads: first.hvx_threads.or(then.hvx_threads),
            dlbc: first.dlbc.or(then.dlbc),
        })
    }

    /// Composing a graph replaces the punctuation in its names, so a pattern's is replaced too.
    fn tap_test(&self) -> Result<impl Fn(&str) -> bool + use<>> {
        let piece = |c: char| match c {
            '*' => ".*".to_owned(),
            '?' => ".".to_owned(),
            _ => sanitise(&c.to_string()),
        };
        let (wild, exact): (Vec<_>, Vec<_>) = self.taps.iter().partition(|pattern| pattern.contains(['*', '?']));
        let exact: foldhash::HashSet<String> =
            exact.into_iter().chain(&self.also_tap).map(|name| sanitise(name)).collect();
        let wild =
            RegexSet::new(wild.iter().map(|pattern| format!("^{}$", pattern.chars().map(piece).collect::<String>())));
        let wild = wild.map_err(|error| Error::usage(format_args!("the patterns to tap are too long: {error}")))?;
        Ok(move |name: &str| {
            [name, undecorated(name)]
                .into_iter()
                .map(sanitise)
                .any(|name| exact.contains(&name) || wild.is_match(&name))
        })
    }

    /// The vendor's tools pass over such mistakes in silence.
    fn check_against(&self, graphs: &[CompiledGraph]) -> Result<()> {
        let untapped: Vec<_> = graphs.iter().flat_map(|graph| &graph.untapped).map(|name| undecorated(name)).collect();
        if !self.taps.is_empty() && !untapped.is_empty() && graphs.iter().all(|graph| graph.tapped.is_empty()) {
            return Err(Error::usage(format_args!("no layer's tensor matches {}", listed(&self.taps, 4)))
                .next(format_args!("`*` and `?` are wildcards. Some of the names are {}.", untapped.join(", "))));
        }
        let names = || graphs.iter().map(|graph| &graph.name);
        for name in
            self.by_graph.iter().flat_map(|(names, _)| names).filter(|&name| !names().any(|known| known == name))
        {
            print_note(format_args!(
                "The config's options for the graph {name} were not used: the model has {}.",
                listed(names(), 4)
            ));
        }
        Ok(())
    }
}

impl Compiled {
    pub(crate) fn binary(&self) -> PathBuf {
        self.scratch.path().join(BINARY_FILE)
    }

    /// Saves the binary, and each graph beside it as `<stem>.graph.json`, `<stem>.graph.2.json` and so
    /// on. Returns the graphs' paths.
    pub(crate) fn save(&self, binary: &Path) -> Result<Vec<PathBuf>> {
        let graphs: Vec<PathBuf> =
            (0..self.graphs.len()).map(|index| binary.with_extension(graph_file(index))).collect();
        let sources = (0..self.graphs.len()).map(|index| self.scratch.path().join(graph_file(index)));
        let copy = |(from, to): (PathBuf, &Path)| {
            let mut file = WholeFile::create(to)?;
            std::io::Write::write_all(&mut file, &crate::disk::map(&from).in_file(&from)?).in_file(to).map(|()| file)
        };
        let files: Vec<WholeFile> = sources
            .zip(graphs.iter().map(PathBuf::as_path))
            .chain([(self.binary(), binary)])
            .map(copy)
            .collect::<Result<_>>()?;
        files.into_iter().try_for_each(WholeFile::commit)?;
        Ok(graphs)
    }
}

fn graph_file(index: usize) -> String {
    if index == 0 { "graph.json".into() } else { format!("graph.{}.json", index + 1) }
}

/// The child's side: writes its results beside the request.
pub(crate) fn serve(request_file: &Path) -> Result<()> {
    let Request { dlc, build, timeout } = Input::open(disk(), request_file)?.json()?;
    let _stdout = process::supervise(timeout).map_err(super::from_runner)?;
    let (settings, tap) = (build.settings.clone(), Box::new(build.tap_test()?));
    let recipe = Recipe { tap, options: Box::new(move |graph| build.options_for(graph)) };
    let (binary, graphs) = qnnscope_runner::compile::compile(&dlc, &settings, recipe).map_err(super::from_runner)?;
    write_whole(&request_file.with_file_name(BINARY_FILE), |out| out.write_all(&binary))?;
    for (index, graph) in graphs.iter().enumerate() {
        write_whole(&request_file.with_file_name(graph_file(index)), |out| graph_json::write(graph, out))?;
    }
    let summary: Vec<_> = graphs.iter().map(summarise).collect();
    write_whole(&request_file.with_file_name(SUMMARY_FILE), |out| Ok(serde_json::to_writer(out, &summary)?))
}

fn summarise(graph: &SeenGraph) -> CompiledGraph {
    use qnnscope_core::model::Role;
    let names = |is_tapped| {
        let inner = graph.tensors.iter().filter(|tensor| Role::from_code(tensor.kind) == Role::Intermediate);
        inner.filter(move |tensor| tensor.is_tapped == is_tapped).map(|tensor| tensor.name.clone())
    };
    CompiledGraph {
        name: graph.name.clone(),
        operators: graph.nodes.len(),
        tapped: names(true).collect(),
        untapped: names(false).take(6).collect(),
    }
}
