use std::path::PathBuf;

use indexmap::IndexMap;
use qnnscope_analysis::audit::{Finding, Risk, audit};
use qnnscope_analysis::error::Result;
use qnnscope_analysis::load::model;
use qnnscope_analysis::model::Model;
use qnnscope_analysis::model::graph::{self, Graph};
use qnnscope_analysis::report::{Report, Table, Tone};
use qnnscope_analysis::text::{counted, listed};

use crate::command::graph_files::GraphFiles;
use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

/// Find risky encodings and costly structure, before any run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  qnnscope audit model.dlc\n  qnnscope audit model.pte --graph etrecord.bin --check")]
pub(crate) struct Audit {
    /// A model, graph or encodings file. A DLC or a QDQ ONNX model shows the most
    file: PathBuf,
    #[command(flatten)]
    graph: GraphFiles,
    /// Exit 1 if there is a finding
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
}

/// Of each check, a terminal shows this many findings.
const SHOWN: usize = 5;

impl Audit {
    pub(super) fn run(self) -> Result<Exit> {
        let paths = std::iter::once(&self.file).chain(&self.graph.paths);
        let mut models: Vec<Model> = paths.map(|path| model::open(disk(), path)).collect::<Result<_>>()?;
        let graphs = graph::merge(models.iter_mut().map(|model| std::mem::take(&mut model.graphs)).collect());
        let findings = audit(&models, &graphs);
        self.output.emit(&report(&findings, &graphs))?;
        Ok(Exit::check(!self.check || findings.is_empty()))
    }
}

fn report<'a>(findings: &'a [Finding], graphs: &[Graph]) -> Report<'a> {
    #[derive(serde::Serialize)]
    struct Json<'a> {
        findings: &'a [Finding],
    }
    let mut by_check = IndexMap::<&str, Vec<&Finding>>::new();
    findings.iter().for_each(|finding| by_check.entry(finding.check).or_default().push(finding));
    let mut report = Report::new(Json { findings });
    report.say(
        Tone::Headline,
        match findings.len() {
            0 => "Nothing risky or costly was found.".into(),
            count => format!(
                "{}: {}.",
                counted(count, "finding"),
                listed(by_check.iter().map(|(check, all)| format!("{} {check}", all.len())), 12)
            ),
        },
    );
    for (check, findings) in &by_check {
        let (tone, at_stake) = match findings[0].risk {
            Risk::Loading => (Tone::Bad, "stops it loading"),
            Risk::Accuracy => (Tone::Bad, "risks accuracy"),
            Risk::Speed => (Tone::Warning, "costs time"),
        };
        let mut table = Table::new("Findings", ["check", "graph", "place", "source", "reason", "fix"])
            .export_only(&["check", "graph", "fix"]);
        for finding in findings {
            let source = finding.origin.as_ref().map(ToString::to_string);
            table.row([
                finding.check.into(),
                finding.graph.as_deref().into(),
                finding.place.as_str().into(),
                source.into(),
                finding.reason.as_str().into(),
                finding.fix.into(),
            ]);
        }
        report.table(table.brief(0..SHOWN));
        report.say(tone, format!("{check} {at_stake}. {}", findings[0].fix));
    }
    if findings.is_empty() {
        report.table(Table::new("Findings", ["check", "graph", "place", "source", "reason", "fix"]));
    }
    if graphs.iter().all(|graph| graph.ops.iter().all(|op| op.outputs.is_empty())) {
        report.say(Tone::Aside, "This file has no edges between operators, so most checks could not run. Add the DLC, graph JSON or QDQ model with --graph.");
    }
    report
}
