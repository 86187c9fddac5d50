use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{InFile, Result};
use qnnscope_analysis::load::{Input, model};
use qnnscope_analysis::log::{self, Diagnosis, Target};
use qnnscope_analysis::model::Kind;
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::text::{counted, listed, shortened};
use qnnscope_core::model::{Soc, Version};

use crate::command::model::inspect;
use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

const WANTED: &str = "a log of console output";
/// ONNX Runtime lists every refused node on one line.
const LONGEST_QUOTE: usize = 400;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  qnnscope explain run.log --model model.bin\n  adb logcat -d | qnnscope explain -")]
pub(crate) struct Explain {
    /// The output of QNN's tools, ONNX Runtime, ExecuTorch or LiteRT, or logcat; `-` reads stdin
    log: PathBuf,
    /// The model that failed, which can settle a code that several causes share
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// The chip that it failed on, such as SM8650, where the log does not say
    #[arg(long = "for", value_name = "SOC", requires = "model", value_parser = inspect::soc)]
    soc: Option<&'static Soc>,
    /// The version of QNN that it failed with, such as 2.47, where the log does not say
    #[arg(long, value_name = "VERSION", requires = "model", value_parser = inspect::version)]
    runtime: Option<Version>,
    #[command(flatten)]
    output: Output,
}

impl Explain {
    pub(super) fn run(self) -> Result<Exit> {
        let input = open(&self.log)?;
        // A stray control byte or a first line in JSON makes a log look like something else.
        if !matches!(input.kind, Kind::Text | Kind::Unknown | Kind::OtherJson) {
            return Err(input.wrong_kind(WANTED));
        }
        let text = input.text();
        let mut diagnosis = log::diagnose(&text);
        if input.kind != Kind::Text && !diagnosis.mentions_qnn {
            return Err(input.wrong_kind(WANTED));
        }
        if let Some(path) = &self.model {
            match model::open(disk(), path) {
                Ok(model) => {
                    diagnosis.consult(&model, Target { soc: self.soc, runtime: self.runtime }.or_stated_in(&text))
                }
                Err(error) if path.is_file() => diagnosis.consult_unreadable(error)?,
                Err(error) => return Err(error),
            }
        }
        self.output.emit(&report(&diagnosis))?;
        Ok(Exit::Done)
    }
}

fn open(path: &Path) -> Result<Input> {
    if path != Path::new("-") {
        return Input::open(disk(), path);
    }
    let name = Path::new("standard input");
    Input::from_bytes(disk(), name, crate::disk::read_pipe(std::io::stdin().lock()).in_file(name)?)
}

fn report(diagnosis: &Diagnosis) -> Report<'static> {
    let mut report = Report::new(serde_json::json!({
        "cause": diagnosis.id(),
        "line": diagnosis.root.as_ref().map(|root| root.line),
        "op": diagnosis.op,
        "fix": diagnosis.fix(),
        "also_possible": diagnosis.also_possible,
        "summary": diagnosis.headline(),
        "details": diagnosis.details,
        "text": diagnosis.root.as_ref().map(|root| &root.text),
        "refused_ops": diagnosis.refused_ops,
    }));
    let id = diagnosis.cause.map(|cause| format!(" [{}]", cause.id())).unwrap_or_default();
    report.say(Tone::Headline, format!("{}{id}", diagnosis.headline()));
    let op = diagnosis.op.iter().map(|op| format!("The operator is {op}."));
    op.chain(diagnosis.details.iter().cloned()).for_each(|detail| report.say(Tone::Detail, detail));
    for quote in diagnosis.lead_up.iter().chain(&diagnosis.root) {
        report.say(Tone::Detail, format!("Line {}: {}", quote.line, shortened(quote.text.clone(), LONGEST_QUOTE)));
    }
    if diagnosis.refused_ops.iter().any(|op| Some(op) != diagnosis.op.as_ref()) {
        let refused = &diagnosis.refused_ops;
        report
            .say(Tone::Detail, format!("QNN refused {}: {}.", counted(refused.len(), "operator"), listed(refused, 6)));
    }
    report.table(causes(diagnosis));
    report.table(alternatives(diagnosis));
    match diagnosis.fix() {
        Some(fix) => report.say(Tone::Plain, fix),
        None => say_why_healthy(diagnosis, &mut report),
    }
    report
}

fn say_why_healthy(diagnosis: &Diagnosis, report: &mut Report<'_>) {
    if diagnosis.harmless_errors > 0 {
        let count = counted(diagnosis.harmless_errors, "error line");
        report.say(Tone::Detail, format!("It has {count} that healthy runs print too."));
    }
    if !diagnosis.mentions_qnn {
        report.say(Tone::Warning, "It never mentions QNN either. Is it the right file, with stderr in it (2>&1)?");
    }
}

/// The whole answer, for a spreadsheet.
fn causes(diagnosis: &Diagnosis) -> Table {
    let columns = ["cause", "standing", "line", "op", "summary", "fix"];
    let mut table = Table::new("Causes", columns).export_only(&columns);
    let line = || diagnosis.root.as_ref().map_or(Cell::Empty, |root| Cell::Integer(root.line as i128));
    let verdict = (diagnosis.id(), "verdict", diagnosis.headline(), diagnosis.fix());
    let others =
        diagnosis.also_possible.iter().map(|cause| (cause.id(), "possible", cause.summary(), Some(cause.fix())));
    for (id, standing, summary, fix) in std::iter::once(verdict).chain(others) {
        table.row([id.into(), standing.into(), line(), diagnosis.op.clone().into(), summary.into(), fix.into()]);
    }
    table
}

fn alternatives(diagnosis: &Diagnosis) -> Table {
    let title = if diagnosis.cause.is_some() { "also possible" } else { "possible" };
    let mut table = Table::new("Alternatives", [title, "meaning"]);
    diagnosis.also_possible.iter().for_each(|cause| table.row([cause.id().into(), cause.summary().into()]));
    table
}
