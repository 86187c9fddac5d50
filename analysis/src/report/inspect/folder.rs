//! A folder about to ship.

use serde::Serialize;

use super::json::ContextJson;
use super::loading::{MemoryJson, VerdictJson, memory_text, say_verdict};
use crate::finding::Finding;
use crate::loading::{Assessment, Memory};
use crate::model::shipment::Folder;
use crate::report::answer::Reportable;
use crate::report::{Cell, Report, Table, Tone};
use crate::text::counted;

pub(crate) struct FolderAnswer {
    pub folder: Folder,
    pub assessment: Assessment,
}

impl Reportable for FolderAnswer {
    fn report(&self) -> Report<'_> {
        let Self { folder, assessment } = self;
        let mut report = Report::new(Json::new(folder, assessment));
        say_verdict(&mut report, &assessment.verdict, assessment.target);
        for warning in &assessment.warnings {
            report.say(Tone::Warning, warning.to_string());
        }
        let contents = format!(
            "The folder holds {}, {} and {} of QNN's libraries.",
            counted(folder.models.len(), "model"),
            counted(folder.configs.len(), "HTP config"),
            folder.libraries.len()
        );
        report.say(Tone::Headline, contents);
        report.say(Tone::Detail, format!("Loaded together, its contexts take {}.", memory_text(assessment.memory)));
        report.table(files(folder));
        report
    }

    fn findings(&self) -> Vec<&Finding> {
        let Assessment { verdict, warnings, .. } = &self.assessment;
        verdict.reasons().iter().chain(verdict.unknowns()).chain(warnings).collect()
    }

    fn passed(&self) -> bool {
        self.assessment.verdict.loads() != Some(false)
    }
}

fn files(folder: &Folder) -> Table {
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
}

#[derive(Serialize)]
struct LibraryJson<'a> {
    file: String,
    build: Option<&'a str>,
}

impl<'a> Json<'a> {
    fn new(folder: &'a Folder, assessment: &Assessment) -> Self {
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
        }
    }
}
