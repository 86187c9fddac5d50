//! A folder about to ship.

use serde::Serialize;

use super::json::ContextJson;
use super::llm::{self, LlmJson};
use super::loading::{MemoryJson, VerdictJson, advise_on_gaps, judge, memory_text};
use crate::finding::Finding;
use crate::finding::loading::Obstacle;
use crate::loading::{Assessment, Memory, Verdict};
use crate::model::shipment::Folder;
use crate::report::answer::Reportable;
use crate::report::{Cell, Gate, Judgement, Report, Table, Tone};
use crate::text::counted;

pub(crate) struct FolderAnswer {
    folder: Folder,
    assessment: Assessment,
    judgement: Judgement,
}

impl FolderAnswer {
    pub(crate) fn new(folder: Folder, assessment: Assessment) -> Self {
        let mut read = Vec::new();
        read.extend(folder.models.iter().flat_map(|model| model.files().cloned()));
        read.extend(folder.broken.iter().map(|broken| broken.path.clone()));
        read.extend(folder.libraries.iter().map(|library| library.path.clone()));
        read.extend(folder.configs.iter().map(|config| config.path.clone()));
        for config in &folder.genie_configs {
            read.push(config.path.clone());
            read.extend(config.files.iter().filter_map(|file| Some(file.found()?.to_owned())));
        }
        let judgement = judge(&assessment.verdict, assessment.target, read);
        Self { folder, assessment, judgement }
    }
}

impl Reportable for FolderAnswer {
    fn report(&self) -> Report<'_> {
        let Self { folder, assessment, .. } = self;
        let mut report = Report::new(Json::new(folder, assessment));
        advise_on_gaps(&mut report, &assessment.verdict);
        if lacks_only_a_runtime(folder, &assessment.verdict) {
            report.say(
                Tone::Good,
                "The bundle is whole, and its config fits its binaries. Add --runtime VERSION to ask whether it will \
                 load with the app's libraries.",
            );
        }
        for warning in &assessment.warnings {
            report.say(Tone::Warning, warning.to_string());
        }
        let genie = match folder.genie_configs.len() {
            0 => String::new(),
            count => format!("{}, ", counted(count, "Genie config")),
        };
        let contents = format!(
            "The folder holds {genie}{}, {} and {} of QNN's libraries.",
            counted(folder.models.len(), "model"),
            counted(folder.configs.len(), "HTP config"),
            folder.libraries.len()
        );
        report.say(Tone::Headline, contents);
        if !folder.models.is_empty() {
            report.say(Tone::Detail, format!("Loaded together, its contexts take {}.", memory_text(assessment.memory)));
        }
        if let Some(outline) = &assessment.llm {
            llm::describe(&mut report, outline);
        }
        report.table(files(folder));
        if let Some(outline) = &assessment.llm {
            report.table(llm::table(outline));
            // With a config, that is among the reasons.
            if folder.genie_configs.is_empty() {
                llm::warn_of_encodings(&mut report, outline);
            }
        }
        report
    }

    fn findings(&self) -> Vec<&Finding> {
        let Assessment { verdict, warnings, .. } = &self.assessment;
        verdict.reasons().iter().chain(verdict.unknowns()).chain(warnings).collect()
    }

    fn judgement(&self) -> Option<&Judgement> {
        Some(&self.judgement)
    }

    fn gate(&self) -> Gate {
        Gate::UnlessBad
    }
}

fn lacks_only_a_runtime(folder: &Folder, verdict: &Verdict) -> bool {
    !folder.genie_configs.is_empty()
        && verdict.reasons().is_empty()
        && verdict.possible_obstacles().eq([&Obstacle::NoLibraries])
}

fn files(folder: &Folder) -> Table<'static> {
    let mut table = Table::new("Files", ["file", "for", "SDK", "graphs", "memory"]);
    for model in &folder.models {
        let name = Cell::from(folder.name_of(&model.path));
        for context in &model.contexts {
            table.row([
                name.clone(),
                context.target().into(),
                context.sdk().map(|sdk| sdk.to_string()).into(),
                Cell::Integer(context.graphs.len() as i128),
                Cell::Bytes(Memory::of_context(context).total_bytes()),
            ]);
        }
        if model.contexts.is_empty() {
            let graphs = Cell::Integer(model.graphs.len() as i128);
            table.row([name, "not compiled".into(), Cell::Empty, graphs, Cell::Empty]);
        }
    }
    for library in &folder.libraries {
        let sdk = library.build.as_deref().unwrap_or("not stated");
        table.row([folder.name_of(&library.path).into(), Cell::Empty, sdk.into(), Cell::Empty, Cell::Empty]);
    }
    table
}

#[derive(Serialize)]
struct Json<'a> {
    format: &'static str,
    contexts: Vec<ContextJson<'a>>,
    #[serde(flatten)]
    verdict: VerdictJson,
    warnings: Vec<String>,
    runtime: Option<String>,
    memory: MemoryJson,
    libraries: Vec<LibraryJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    llm: Option<LlmJson<'a>>,
}

#[derive(Serialize)]
struct LibraryJson<'a> {
    file: String,
    build: Option<&'a str>,
}

impl<'a> Json<'a> {
    fn new(folder: &'a Folder, assessment: &'a Assessment) -> Self {
        let mut contexts = Vec::new();
        for model in &folder.models {
            for context in &model.contexts {
                contexts.push(ContextJson::new(context, Some(folder.name_of(&model.path))));
            }
        }
        let mut libraries = Vec::new();
        for library in &folder.libraries {
            libraries.push(LibraryJson { file: folder.name_of(&library.path), build: library.build.as_deref() });
        }
        Self {
            format: "folder",
            contexts,
            verdict: VerdictJson::new(&assessment.verdict),
            warnings: assessment.warnings.iter().map(Finding::to_string).collect(),
            runtime: assessment.target.runtime.map(|version| version.to_string()),
            memory: MemoryJson::new(assessment.memory),
            libraries,
            llm: assessment.llm.as_ref().map(|outline| LlmJson::new(outline, assessment.memory)),
        }
    }
}
