use std::path::PathBuf;
use std::time::Duration;

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::model;
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::text::{bytes, counted, listed};
use serde_json::json;

use super::options::ModelOptions;
use crate::command::output::Output;
use crate::device::compile::Compiler;
use crate::device::program::chosen_dlc;
use crate::device::{self, Backend, Libraries};
use crate::disk::disk;
use crate::exit::Exit;

/// Compile a DLC to a context binary for one chip
#[derive(clap::Args)]
#[command(after_help = "Example:\n  qnnscope compile model.dlc --soc SM8650 --to tapped.bin --tap")]
pub(crate) struct Compile {
    /// A DLC, or a file that holds one, such as a .pte exported for online preparation
    model: PathBuf,
    /// The binary to write. The graph that the compiler saw goes beside it, for --graph
    #[arg(long, value_name = "OUT.bin")]
    to: PathBuf,
    #[command(flatten)]
    libraries: Libraries,
    /// Give up after this long [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = device::seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    options: ModelOptions,
    #[command(flatten)]
    output: Output,
}

impl Compile {
    pub(super) fn run(self) -> Result<Exit> {
        let source = model::open(disk(), &self.model)?;
        if source.dlcs().next().is_none() && !source.contexts.is_empty() {
            return Err(Error::file(&self.model, "this is compiled already, and holds no DLC")
                .next("Give the DLC that it was made from; `qnnscope run` takes this file as it is."));
        }
        if self.to.canonicalize().is_ok_and(|to| self.model.canonicalize().is_ok_and(|from| from == to)) {
            return Err(Error::file(&self.to, "this is the model itself").next("Give --to another name."));
        }
        let (dlc, choice) = chosen_dlc(&source, &self.options.choice(&self.options.config()?, Backend::default())?)?;
        let soc =
            choice.soc.ok_or_else(|| Error::usage("no chip is named").next("Add --soc, such as `--soc SM8650`."))?;
        let compiler =
            Compiler { libraries: self.libraries, soc: Some(soc), timeout: self.timeout.unwrap_or(Duration::MAX) };
        let compiled = compiler.compile(dlc, &choice.build)?;
        let graph_files = compiled.save(&self.to)?;

        let binary = model::open(disk(), &self.to)?;
        let built = || binary.contexts.iter().flat_map(|context| &context.graphs);
        let mut report =
            Report::new(json!({"binary": self.to.to_string_lossy(), "soc": soc.part, "graphs": compiled.graphs,
            "graph_files": graph_files.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>()}));
        let size = bytes(binary.payloads.iter().map(|payload| payload.bytes.len() as u64).sum());
        report.say(Tone::Headline, format!("Compiled {} for {} (v{}): {size}.", self.to.display(), soc.part, soc.arch));
        let mut table = Table::new("Graphs", ["graph", "operators", "outputs", "VTCM", "spill-fill"]);
        for (graph, seen) in built().zip(&compiled.graphs) {
            let [operators, outputs] = [seen.operators, graph.outputs.len()].map(|count| Cell::Integer(count as i128));
            let memory = graph.build.map(|build| [build.vtcm_bytes.into(), build.spill_fill_bytes].map(Cell::Bytes));
            table.row(
                [graph.name.as_str().into(), operators, outputs]
                    .into_iter()
                    .chain(memory.unwrap_or([Cell::Empty, Cell::Empty])),
            );
        }
        report.table(table);
        if let Some((asked, has)) = choice.build.options.vtcm_mb.zip(soc.vtcm_mb).filter(|(asked, has)| asked > has) {
            report.say(
                Tone::Warning,
                format!("It asks for {asked} MiB of VTCM, and will not load on a chip with {has}."),
            );
        }
        if let taps @ 1.. = compiled.graphs.iter().map(|graph| graph.tapped.len()).sum() {
            report.say(
                Tone::Aside,
                format!("Tapped: {}. A tap can stop a fusion, so time a binary without any.", counted(taps, "tensor")),
            );
        }
        let graphs = listed(graph_files.iter().map(|path| path.display()), 3);
        report.say(Tone::Aside, format!("Next: `qnnscope run {}`. For --graph, use {graphs}.", self.to.display()));
        self.output.emit(&report)?;
        Ok(Exit::Done)
    }
}
