mod folder;
mod json;
mod model;

use std::path::PathBuf;

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::loading::{Verdict, shipment, will_load};
use qnnscope_analysis::model::shipment::Folder;
use qnnscope_analysis::report::{Report, Tone};
use qnnscope_core::model::{Soc, Version};

use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

pub(crate) use crate::device::soc;

/// Show what is inside a model file or a folder about to ship, and whether it will load
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  qnnscope inspect model.pte\n  qnnscope inspect app/ --for \"8 Gen 3\" --runtime 2.47"
)]
pub(crate) struct Inspect {
    /// A context binary, .pte, ONNX or LiteRT model, DLC, graph JSON or encodings file; or a folder
    path: PathBuf,
    /// The chip that it must load on: SM8650, "8 Gen 3" or 57. Exit 1 if it will not
    #[arg(long = "for", value_name = "SOC", value_parser = soc)]
    soc: Option<&'static Soc>,
    /// The version of QNN that must load it, such as 2.47. Exit 1 if it will not
    #[arg(long, value_name = "VERSION", value_parser = version)]
    runtime: Option<Version>,
    #[command(flatten)]
    output: Output,
}

pub(crate) fn version(text: &str) -> std::result::Result<Version, &'static str> {
    Version::parse(text).ok_or("give the SDK's version, such as 2.47 or 2.47.0")
}

impl Inspect {
    pub(super) fn run(self) -> Result<Exit> {
        let loads = if self.path.is_dir() { self.folder() } else { self.file() }?;
        Ok(Exit::check(loads != Some(false)))
    }

    fn file(&self) -> Result<Option<bool>> {
        let model = qnnscope_analysis::load::model::open(disk(), &self.path)?;
        let verdict = will_load(&model, self.soc, self.runtime);
        let asked = (self.soc.is_some() || self.runtime.is_some()).then_some(&verdict);
        let mut report = Report::new(json::File::new(&model, asked));
        asked.into_iter().for_each(|verdict| say_verdict(&mut report, verdict, self.soc, self.runtime));
        model::describe(&mut report, &model);
        if asked.is_none() {
            let doubts = verdict.unknowns.iter().filter(|_| !model.contexts.is_empty());
            verdict
                .reasons
                .iter()
                .chain(doubts)
                .for_each(|reason| report.say(Tone::Bad, format!("{} {}", reason.message, reason.fix)));
            report.say(Tone::Aside, model::next_step(&model));
        }
        self.output.emit(&report)?;
        Ok(asked.and_then(Verdict::loads))
    }

    fn folder(&self) -> Result<Option<bool>> {
        let folder = Folder::open(disk(), &self.path)?;
        if folder.models.is_empty() && folder.broken.is_empty() && folder.libraries.is_empty() {
            return Err(Error::file(&self.path, "the folder holds no compiled model, DLC or QNN library")
                .next("Name a file in it, or give a run's folder to `qnnscope report`."));
        }
        let assessment = shipment::assess(&folder, self.soc, self.runtime);
        let mut report = Report::new(json::Shipment::new(&folder, &assessment));
        say_verdict(&mut report, &assessment.verdict, self.soc, assessment.runtime);
        folder::describe(&mut report, &folder, &assessment);
        self.output.emit(&report)?;
        Ok(assessment.verdict.loads())
    }
}

fn say_verdict(report: &mut Report<'_>, verdict: &Verdict, soc: Option<&Soc>, runtime: Option<Version>) {
    let on = soc.map(|soc| format!(" on {}", soc.part)).unwrap_or_default();
    let with = runtime.map(|runtime| format!(" with runtime {runtime}")).unwrap_or_default();
    let (headline, reasons) = match verdict.loads() {
        Some(true) => (format!("It will load{on}{with}, as far as the files show."), &verdict.reasons),
        Some(false) => (format!("It will not load{on}{with}."), &verdict.reasons),
        None => (format!("Whether it will load{on}{with} is unknown."), &verdict.unknowns),
    };
    report.say(Tone::Headline, headline);
    let mut advised = foldhash::HashSet::default();
    for reason in reasons {
        report.say(Tone::Detail, format!("{}: {}", reason.cause, reason.message));
        if advised.insert(reason.cause) {
            report.say(
                Tone::Detail,
                format!("{} {}", if verdict.reasons.is_empty() { "If it fails:" } else { "Fix:" }, reason.fix),
            );
        }
    }
}
