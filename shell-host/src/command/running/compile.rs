use std::path::PathBuf;
use std::time::Duration;

use qnnscope_analysis::internal::load::model;
use qnnscope_analysis::internal::model::Model;
use qnnscope_analysis::internal::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::internal::text::{bytes, counted, listed};
use qnnscope_analysis::{Error, Result};
use serde_json::json;

use super::options::ModelOptions;
use super::run::named_shape;
use super::source::Source;
use crate::command::output::Output;
use crate::device::compile::{Build, CompiledGraph, Compiler, Site, graph_beside};
use crate::device::program::chosen_dlc;
use crate::device::{self, Chip, FIRST_HTP_ARCH, Libraries};
use crate::disk::{Mark, disk, guard};
use crate::exit::Exit;

/// Compile a DLC or a QDQ ONNX model to a context binary for one chip
#[derive(clap::Args)]
#[command(after_help = "Example:\n  qnnscope compile model.dlc --soc SM8650 --to tapped.bin --tap")]
pub(crate) struct Compile {
    /// A QDQ ONNX model, a DLC, or a file that holds one, such as a .pte exported for online preparation
    model: PathBuf,
    /// The binary to write. The graph that the compiler saw goes beside it, for --graph
    #[arg(long, value_name = "OUT.bin")]
    to: PathBuf,
    /// The shape for an ONNX model's input with dynamic dimensions, such as ids=1,128
    #[arg(long, value_name = "NAME=DIMS", value_parser = named_shape)]
    shape: Vec<(String, Vec<u32>)>,
    #[command(flatten)]
    libraries: Libraries,
    /// Give up after this long [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = device::seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    options: ModelOptions,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

impl Compile {
    pub(super) fn run(self) -> Result<Exit> {
        let mut choice = self.options.choice(&self.options.compile.config()?, None)?;
        let source =
            self.source.open(&self.model, &self.shape, &mut choice, &self.libraries, |soc| named(soc).map(Some))?;
        if source.dlcs().next().is_none() && !source.contexts.is_empty() {
            return Err(Error::file(&self.model, "this is compiled already, and holds no DLC")
                .next("Give the DLC that it was made from; `qnnscope run` takes this file as it is."));
        }
        let (dlc, choice) = chosen_dlc(&source, &choice)?;
        let soc = named(choice.soc)?;
        guard::check_outputs()?;
        Mark::CompiledGraph.reserve(&graph_beside(&self.to, 0))?;
        let compiled = self.compiler(soc).compile(dlc, &choice.build)?;
        let graph_files = compiled.save(&self.to)?;
        self.output.emit(&self.report(soc, &choice.build, &compiled.graphs, &graph_files)?)?;
        Ok(Exit::Done)
    }

    fn compiler(&self, soc: Chip) -> Compiler<'_> {
        Compiler { site: Site::Here(&self.libraries), soc: Some(soc), timeout: self.timeout.unwrap_or(Duration::MAX) }
    }

    fn report(
        &self,
        soc: Chip,
        build: &Build,
        graphs: &[CompiledGraph],
        graph_files: &[PathBuf],
    ) -> Result<Report<'static>> {
        let binary = model::open(disk(), &self.to)?;
        let path = self.to.to_string_lossy();
        let graph_files: Vec<_> = graph_files.iter().map(|path| path.to_string_lossy()).collect();
        let mut report =
            Report::new(json!({"binary": path, "soc": soc.to_string(), "graphs": graphs, "graph_files": graph_files}));
        let size = bytes(binary.payloads.iter().map(|payload| payload.bytes.len() as u64).sum());
        let context = binary.contexts.first().ok_or_else(|| Error::runtime("the compiler wrote no context binary"))?;
        report.say(Tone::Headline, format!("Compiled {path} for {}: {size}.", context.target()));
        if context.htp_arch.is_none_or(|arch| arch < FIRST_HTP_ARCH) {
            report.say(Tone::Warning, format!("{soc} has no HTP, so it will not load there."));
        }
        report.table(table(&binary, graphs));
        if let Some(asked) = build.options.vtcm_mb
            && let Some(has) = soc.listed().and_then(|soc| soc.vtcm_mb)
            && asked > has
        {
            let warning = format!("It asks for {asked} MiB of VTCM, and will not load on a chip with {has}.");
            report.say(Tone::Warning, warning);
        }
        let taps: usize = graphs.iter().map(|graph| graph.tapped.len()).sum();
        if taps > 0 {
            let tapped = counted(taps, "tensor");
            report
                .say(Tone::Aside, format!("Tapped: {tapped}. A tap can stop a fusion, so time a binary without any."));
        }
        report.say(Tone::Aside, format!("Next: `qnnscope run {path}`. For --graph, use {}.", listed(graph_files, 3)));
        Ok(report)
    }
}

fn named(soc: Option<Chip>) -> Result<Chip> {
    soc.ok_or_else(|| Error::usage("no chip is named").next("Add --soc, such as `--soc SM8650`."))
}

fn table(binary: &Model, compiled: &[CompiledGraph]) -> Table<'static> {
    let mut table = Table::new("Graphs", ["graph", "operators", "outputs", "VTCM", "spill-fill"]);
    let built = binary.contexts.iter().flat_map(|context| &context.graphs);
    for (graph, seen) in built.zip(compiled) {
        let (vtcm, spill_fill) = match graph.build {
            Some(build) => (Cell::Bytes(build.vtcm_bytes.into()), Cell::Bytes(build.spill_fill_bytes)),
            None => (Cell::Empty, Cell::Empty),
        };
        let operators = Cell::Integer(seen.operators as i128);
        let outputs = Cell::Integer(graph.outputs.len() as i128);
        table.row([graph.name.as_str().into(), operators, outputs, vtcm, spill_fill]);
    }
    table
}
