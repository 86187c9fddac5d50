//! The answer to `diff` of two models, or of an encodings file and a model.

mod grounds;

use serde::Serialize;

use super::{Cell, Judgement, Report, Reportable, Table, Tone};
use crate::changes::{self, Applied, Change, Changes, EncodingChange, Fates, Folded, Setting, Side, Sides, What};
use crate::model::Model;
use crate::model::graph::{Encoding, Graph, Op, Tensor};
use crate::text::{counted, listed};

/// Of each kind of change, a terminal shows this many rows.
const SHOWN: usize = 8;
/// Of a setting's distinct values, this many are named.
const MOST_VALUES: usize = 12;

pub(crate) struct ChangesAnswer {
    listing: Listing,
    judgement: Judgement,
}

enum Listing {
    Models(ModelsJson),
    Overrides(FatesJson),
}

impl ChangesAnswer {
    /// `is_same_file` says whether their bytes are equal.
    pub(crate) fn new(base: &Model, new: &Model, is_same_file: bool) -> Self {
        let read = base.files().chain(new.files()).cloned().collect();
        let (listing, grounds) = match changes::diff(base, new) {
            Changes::Models(mut found) => {
                found.changes.sort_by_key(|change| Group::of(&change.what));
                let rows: Vec<ChangeRow> = found.changes.iter().map(change_row).collect();
                let is_identical = is_same_file && changes::have_same_binaries(base, new);
                let json = ModelsJson { differs: !rows.is_empty(), changes: rows };
                (Listing::Models(json), grounds::of_models(&found, counts(&found.changes), is_identical, read))
            }
            Changes::Overrides(fates) => {
                (Listing::Overrides(FatesJson::new(&fates)), grounds::of_overrides(&fates, read))
            }
        };
        Self { listing, judgement: Judgement::new(grounds) }
    }
}

impl Reportable for ChangesAnswer {
    fn report(&self) -> Report<'_> {
        match &self.listing {
            Listing::Models(json) => of_models(json),
            Listing::Overrides(json) => of_overrides(json),
        }
    }

    fn judgement(&self) -> Option<&Judgement> {
        Some(&self.judgement)
    }
}

/// The kinds of change, in the order that they are listed in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Target,
    Graph,
    Input,
    Output,
    Operator,
    Tensor,
    Encoding,
    Weight,
}

impl Group {
    fn of(what: &What<'_>) -> Self {
        match what {
            What::Target(_) => Self::Target,
            What::Graph(_) => Self::Graph,
            What::Tensor(Side::Input, _) => Self::Input,
            What::Tensor(Side::Output, _) => Self::Output,
            What::Tensor(Side::Inner, _) => Self::Tensor,
            What::Operator(_) => Self::Operator,
            What::Encoding { .. } => Self::Encoding,
            What::Weight(_) => Self::Weight,
        }
    }

    fn id(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::Graph => "graph",
            Self::Input => "input",
            Self::Output => "output",
            Self::Operator => "operator",
            Self::Tensor => "tensor",
            Self::Encoding => "encoding",
            Self::Weight => "weight",
        }
    }

    fn noun(self) -> &'static str {
        if self == Self::Target { "target setting" } else { self.id() }
    }
}

#[derive(Serialize)]
struct ModelsJson {
    differs: bool,
    changes: Vec<ChangeRow>,
}

#[derive(Serialize)]
struct ChangeRow {
    what: &'static str,
    graph: Option<String>,
    name: String,
    /// `None` where that model lacks it.
    base: Option<String>,
    new: Option<String>,
}

/// Of each group in turn, such as `3 encodings`.
fn counts(sorted: &[Change<'_>]) -> Vec<String> {
    let groups = sorted.chunk_by(|a, b| Group::of(&a.what) == Group::of(&b.what));
    groups.map(|group| counted(group.len(), Group::of(&group[0].what).noun())).collect()
}

fn of_models(json: &ModelsJson) -> Report<'_> {
    let mut table = Table::new("Changes", ["what", "graph", "name", "base", "new"]);
    let mut brief = Vec::new();
    let mut first_row = 0;
    for group in json.changes.chunk_by(|a, b| a.what == b.what) {
        brief.extend(first_row..first_row + group.len().min(SHOWN));
        first_row += group.len();
    }
    for row in &json.changes {
        table.row([
            row.what.into(),
            row.graph.as_deref().into(),
            row.name.as_str().into(),
            row.base.as_deref().unwrap_or("absent").into(),
            row.new.as_deref().unwrap_or("absent").into(),
        ]);
    }
    let mut report = Report::new(json);
    report.table(table.brief(brief));
    report
}

fn change_row(change: &Change<'_>) -> ChangeRow {
    let (base, new) = match &change.what {
        What::Target(target) => (Some(setting_values(&target.base)), Some(setting_values(&target.new))),
        What::Graph(graphs) => both_sides(graphs, |_| "present".to_owned()),
        What::Tensor(_, tensors) => both_sides(tensors, type_and_shape),
        What::Operator(operators) => both_sides(operators, operator_type),
        What::Weight(weight) => (Some(type_and_shape(weight)), Some("other values".to_owned())),
        What::Encoding { base, new, change } => {
            let (base, mut new) = encoding_texts(base, new, *change);
            if new == base {
                new += " (differs in later digits)";
            }
            (Some(base), Some(new))
        }
    };
    let graph = change.graph.map(Graph::label);
    ChangeRow { what: Group::of(&change.what).id(), graph, name: name_of(&change.what), base, new }
}

fn name_of(what: &What<'_>) -> String {
    match what {
        What::Target(target) => setting_name(target.setting).to_owned(),
        What::Graph(graphs) => graphs.latest().label(),
        What::Tensor(_, tensors) => tensors.latest().name.clone(),
        What::Operator(operators) => operators.latest().name.clone(),
        What::Encoding { new, .. } | What::Weight(new) => new.name.clone(),
    }
}

fn both_sides<T>(sides: &Sides<'_, T>, describe: fn(&T) -> String) -> (Option<String>, Option<String>) {
    (sides.base().map(describe), sides.updated().map(describe))
}

fn setting_name(setting: Setting) -> &'static str {
    match setting {
        Setting::Soc => "SoC",
        Setting::Sdk => "SDK",
        Setting::Vtcm => "VTCM",
        Setting::OptimisationLevel => "optimisation level",
        Setting::SpillFill => "spill-fill",
        Setting::WeightsAndCode => "weights and code",
        Setting::OnCpu => "on the CPU",
    }
}

fn setting_values(values: &std::collections::BTreeSet<String>) -> String {
    if values.is_empty() { "nothing".to_owned() } else { listed(values, MOST_VALUES) }
}

fn type_and_shape(tensor: &Tensor) -> String {
    match (tensor.data_type, tensor.shape) {
        (Some(data_type), Some(shape)) => format!("{data_type} {shape}"),
        (Some(data_type), None) => data_type.to_string(),
        (None, Some(shape)) => shape.to_string(),
        (None, None) => "present".to_owned(),
    }
}

fn operator_type(op: &Op) -> String {
    if let Some(permutation) = op.permutation {
        let axes: Vec<usize> = permutation.axes().collect();
        format!("{} {axes:?}", op.kind)
    } else if let Some(operation) = op.operation {
        format!("{} (operation {operation})", op.kind)
    } else if let Some(selected) = op.selected_kind {
        format!("{} ({selected})", op.kind)
    } else {
        op.kind.clone()
    }
}

/// Both encodings, each with the part of it that differs.
fn encoding_texts(base: &Tensor, new: &Tensor, change: EncodingChange) -> (String, String) {
    match change {
        EncodingChange::Scheme => (encoding_text(base), encoding_text(new)),
        EncodingChange::Shift => {
            let shifted =
                |tensor: &Tensor| format!("{}, shifted by {}", encoding_text(tensor), tensor.zero_point_shift);
            (shifted(base), shifted(new))
        }
        EncodingChange::Multipliers => (encoding_text(base), encoding_text(new) + ", other multipliers"),
        EncodingChange::Values { first } => (encoding_text_at(base, first), encoding_text_at(new, first)),
    }
}

fn encoding_text(tensor: &Tensor) -> String {
    match (&tensor.encoding, tensor.data_type) {
        (Encoding::None, Some(data_type)) => data_type.to_string(),
        (Encoding::None, None) => "not quantized".to_owned(),
        (Encoding::PerTensor { bits, .. }, _) => format!("{bits}-bit, {}", tensor.encoding),
        (encoding, _) => encoding.to_string(),
    }
}

/// With the scale and the offset of one channel or block, where it has several.
fn encoding_text_at(tensor: &Tensor, index: usize) -> String {
    if tensor.encoding.per_tensor().is_some() {
        return encoding_text(tensor);
    }
    let one = Encoding::PerTensor { affine: tensor.encoding.affines()[index], bits: 0 };
    format!("{}; number {index} has {one}", tensor.encoding)
}

#[derive(Serialize)]
struct FatesJson {
    differs: bool,
    kept: Vec<FateRow>,
    changed: Vec<FateRow>,
    folded: Vec<FateRow>,
    calibrated: Vec<FateRow>,
    unknown: Vec<FateRow>,
}

#[derive(Serialize)]
struct FateRow {
    name: String,
    #[serde(rename = "override")]
    wanted: Option<String>,
    graph: Option<String>,
}

impl FateRow {
    fn applied(applied: &Applied<'_>) -> Self {
        let name = applied.wanted.name.clone();
        let Some(change) = applied.change else {
            return Self { name, wanted: encoding_or_type(applied.wanted), graph: encoding_or_type(applied.found) };
        };
        let (wanted, found) = encoding_texts(applied.wanted, applied.found, change);
        Self { name, wanted: Some(wanted), graph: Some(found) }
    }

    fn not_found(wanted: &Tensor) -> Self {
        Self { name: wanted.name.clone(), wanted: encoding_or_type(wanted), graph: None }
    }

    fn folded(folded: &Folded<'_>) -> Self {
        let graph = folded.passed_on_to.map(|copy| format!("passed on to {}", copy.name));
        Self { graph, ..Self::not_found(folded.wanted) }
    }

    fn calibrated(tensor: &Tensor) -> Self {
        Self { name: tensor.name.clone(), wanted: None, graph: encoding_or_type(tensor) }
    }
}

fn encoding_or_type(tensor: &Tensor) -> Option<String> {
    match &tensor.encoding {
        Encoding::None => tensor.data_type.map(|data_type| data_type.to_string()),
        encoding => Some(encoding.to_string()),
    }
}

impl FatesJson {
    fn new(fates: &Fates<'_>) -> Self {
        let mut unknown: Vec<FateRow> = fates.without_scales.iter().map(FateRow::applied).collect();
        unknown.extend(fates.hidden.iter().map(|wanted| FateRow::not_found(wanted)));
        Self {
            differs: fates.differs(),
            kept: fates.kept.iter().map(FateRow::applied).collect(),
            changed: fates.changed.iter().map(FateRow::applied).collect(),
            folded: fates.folded.iter().map(FateRow::folded).collect(),
            calibrated: fates.calibrated.iter().map(|tensor| FateRow::calibrated(tensor)).collect(),
            unknown,
        }
    }
}

fn of_overrides(json: &FatesJson) -> Report<'_> {
    let mut report = Report::new(json);
    report.table(fates_table(json));
    if json.differs {
        report.say(
            Tone::Aside,
            "A folded override names a tensor that was fused or renamed: move it to the fused result. A pooling or a \
             copy takes its input's encoding, whatever its override.",
        );
    }
    report
}

/// A terminal shows the first rows of each fate, and none of those that were kept.
fn fates_table(fates: &FatesJson) -> Table<'static> {
    let mut table = Table::new("Overrides", ["tensor", "fate", "override", "in the graph"]);
    let mut brief = Vec::new();
    let mut first_row = 0;
    for (fate, rows) in [
        (Cell::Marked(Tone::Bad, "changed".into()), &fates.changed),
        (Cell::Marked(Tone::Warning, "folded away".into()), &fates.folded),
        (Cell::Marked(Tone::Warning, "calibrated".into()), &fates.calibrated),
        (Cell::Marked(Tone::Aside, "unknown".into()), &fates.unknown),
    ] {
        add_fate(&mut table, &fate, rows);
        brief.extend(first_row..first_row + rows.len().min(SHOWN));
        first_row += rows.len();
    }
    add_fate(&mut table, &Cell::Marked(Tone::Good, "kept".into()), &fates.kept);
    table.brief(brief)
}

fn add_fate(table: &mut Table<'_>, fate: &Cell, rows: &[FateRow]) {
    for row in rows {
        table.row([row.name.as_str().into(), fate.clone(), row.wanted.as_deref().into(), row.graph.as_deref().into()]);
    }
}
