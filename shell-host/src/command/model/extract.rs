use std::path::PathBuf;

use qnnscope_analysis::bytes::Bytes;
use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::model;
use qnnscope_analysis::model::{Context, Kind, Model, PayloadKind};
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::text::{counted, listed};
use serde::Serialize;

use crate::command::output::Output;
use crate::disk::{WholeSet, disk};
use crate::exit::Exit;

/// Write out the context binaries or DLCs inside a container
#[derive(clap::Args)]
#[command(after_help = "Example:\n  qnnscope extract model.pte --to parts")]
pub(crate) struct Extract {
    /// A .pte, an ONNX wrapper, a .tflite or a multi-SoC binary
    file: PathBuf,
    /// The folder for context_<n>.bin and context_<n>.dlc
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Part {
    path: String,
    bytes: usize,
    /// Empty for a DLC, which is not compiled.
    targets: Vec<String>,
}

impl Extract {
    pub(super) fn run(self) -> Result<Exit> {
        let model = model::open(disk(), &self.file)?;
        let (mut parts, mut files) = (Vec::new(), WholeSet::default());
        for (index, (ending, bytes, contexts)) in contents(&model)?.into_iter().enumerate() {
            let path = self.to.join(format!("context_{index}.{ending}"));
            files.write(&path, |out| out.write_all(bytes))?;
            parts.push(Part {
                path: path.display().to_string(),
                bytes: bytes.len(),
                targets: contexts.iter().map(Context::target).collect(),
            });
        }
        files.commit()?;

        let mut table = Table::new("Files", ["file", "size", "for"]);
        for part in &parts {
            table.row([part.path.as_str().into(), Cell::Bytes(part.bytes as u64), listed(&part.targets, 6).into()]);
        }
        let mut report = Report::new(serde_json::json!({ "files": parts }));
        report.say(Tone::Headline, format!("Wrote {}.", counted(parts.len(), "file")));
        report.table(table);
        if model.kind == Kind::Dlc {
            report.say(
                Tone::Aside,
                "A bundle may keep shared weights apart from its binaries. Ship the bundle, not these.",
            );
        }
        self.output.emit(&report)?;
        Ok(Exit::Done)
    }
}

/// Each file's ending, its bytes and the contexts in it. One layer comes off: a container gives a
/// bundle whole, and a bundle its binaries.
fn contents(model: &Model) -> Result<Vec<(&'static str, &Bytes, &[Context])>> {
    let contents: Vec<_> = match model.kind {
        Kind::ContextBinary => Vec::new(),
        Kind::Dlc => model.contexts.chunks(1).filter_map(|one| Some(("bin", one[0].bytes.as_ref()?, one))).collect(),
        _ => {
            let mut alternatives = model.alternatives().peekable();
            let payloads = model.payloads.iter().enumerate().map(|(index, payload)| {
                let contexts = alternatives.next_if(|contexts| contexts[0].payload == index).unwrap_or_default();
                (if payload.kind == PayloadKind::Context { "bin" } else { "dlc" }, &payload.bytes, contexts)
            });
            payloads.collect()
        }
    };
    if contents.is_empty() {
        let what = format!("this is {}, with no context binary or DLC inside", model.kind.description());
        return Err(Error::file(&model.path, what).next("`qnnscope inspect` shows what it holds."));
    }
    Ok(contents)
}
