//! A folder about to ship, in words and tables.

use qnnscope_analysis::loading::Memory;
use qnnscope_analysis::loading::shipment::Assessment;
use qnnscope_analysis::model::shipment::Folder;
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::text::counted;

pub(super) fn describe(report: &mut Report<'_>, folder: &Folder, assessment: &Assessment) {
    assessment.warnings.iter().for_each(|warning| report.say(Tone::Warning, warning));
    let [models, configs] = [counted(folder.models.len(), "model"), counted(folder.configs.len(), "HTP config")];
    report.say(
        Tone::Headline,
        format!("The folder holds {models}, {configs} and {} of QNN's libraries.", folder.libraries.len()),
    );
    report.say(Tone::Detail, format!("Loaded together, its contexts take {}.", assessment.memory));

    let mut table = Table::new("Files", ["file", "for", "SDK", "graphs", "memory"]);
    for model in &folder.models {
        let name = || Cell::from(folder.name_of(&model.path));
        for context in &model.contexts {
            let sdk = context.sdk().map(|sdk| sdk.to_string());
            let memory = Cell::Bytes(Memory::of_context(context).total_bytes);
            table.row([
                name(),
                context.target().into(),
                sdk.into(),
                Cell::Integer(context.graphs.len() as i128),
                memory,
            ]);
        }
        if model.contexts.is_empty() {
            table.row([
                name(),
                "not compiled".into(),
                Cell::Empty,
                Cell::Integer(model.graphs.len() as i128),
                Cell::Empty,
            ]);
        }
    }
    for library in &folder.libraries {
        let sdk = library.build.as_deref().unwrap_or("not stated");
        table.row([folder.name_of(&library.path).into(), Cell::Empty, sdk.into(), Cell::Empty, Cell::Empty]);
    }
    report.table(table);
}
