//! The balance of a diff: where each cycle came from or went.

use super::ratios::{verdict, with_interval};
use crate::report::plot::{Plot, Waterfall};
use crate::report::units::{CostColumn, amount, unit_name};
use crate::report::wording::outline::differences;
use crate::report::{Cell, Table, Tone};
use crate::speed::diff::{Balance, Diff, Entry, Fate, Group};
use crate::speed::thresholds::{CLEAR_LEAD, SHARE_THAT_EXPLAINS, SHARE_THAT_MATTERS};
use crate::text::{counted, listed, percent};

const NAMES_LISTED: usize = 3;
const PARTS_PLOTTED: usize = 8;
/// Of the largest. A smaller part would have no bar to see.
const SMALLEST_PART: f64 = 0.005;

/// Scripts read these.
pub(super) fn fate_name(fate: &Fate) -> &'static str {
    match fate {
        Fate::Changed => "changed",
        Fate::Added => "added",
        Fate::Removed => "removed",
        Fate::Renamed { .. } => "renamed",
    }
}

pub(super) fn what_changed(entry: &Entry) -> Option<String> {
    (!entry.differences.is_empty()).then(|| differences(&entry.differences, "is", "and was"))
}

/// Whether its change is more than noise.
fn is_real(diff: &Diff, entry: &Entry) -> bool {
    entry.compared.is_none_or(|place| diff.ops[place].change.significant || !entry.differences.is_empty())
}

/// The operator that explains most of the change in work, if one does.
pub(super) fn leader<'a>(diff: &Diff, balance: &'a Balance) -> Option<&'a Entry> {
    let first = balance.contributors().next()?;
    (first.delta() / balance.delta() >= SHARE_THAT_EXPLAINS && is_real(diff, first)).then_some(first)
}

/// Such as `124 Convert operators were added, with +900 cycles`, if several of one type explain most of the change.
pub(super) fn leading_group(diff: &Diff, balance: &Balance) -> Option<String> {
    let Group { kind, fate, ops, delta } = balance.largest_group()?;
    let explains = ops > 1 && delta / balance.delta() >= SHARE_THAT_EXPLAINS;
    if !explains || leader(diff, balance).is_some() || is_noise(diff) {
        return None;
    }
    let verb = if *fate == Fate::Changed { "changed".to_owned() } else { format!("were {}", fate_name(fate)) };
    Some(format!("{ops} {kind} operators {verb}, with {}", signed_amount(delta, balance)))
}

fn is_noise(diff: &Diff) -> bool {
    diff.work.is_some_and(|work| work.has_interval() && !work.significant)
}

fn signed_amount(delta: f64, balance: &Balance) -> String {
    format!("{}{}", if delta < 0.0 { "-" } else { "+" }, amount(delta.abs(), balance.unit))
}

/// Such as `attention is new, and takes 900 cycles, 90 % of the work`.
pub(super) fn account(entry: &Entry, balance: &Balance) -> String {
    let Entry { name, base, new, .. } = entry;
    let (old_cost, new_cost) = (amount(*base, balance.unit), amount(*new, balance.unit));
    match entry.fate {
        Fate::Added => format!("{name} was added, and takes {new_cost}, {} of the work", percent(new / balance.new)),
        Fate::Removed => {
            format!("{name} was removed, which took {old_cost}, {} of the work", percent(base / balance.base))
        }
        Fate::Changed | Fate::Renamed { .. } => format!("{name} went from {old_cost} to {new_cost}"),
    }
}

pub(super) fn sentences(diff: &Diff, balance: &Balance) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut first_line = Vec::from_iter(work(diff, balance));
    first_line.extend(moved_cycles(diff, balance));
    first_line.extend(renamed(balance));
    if !first_line.is_empty() {
        sentences.push(first_line.join(" "));
    }
    let moved = balance.entries.iter().take(NAMES_LISTED);
    sentences.extend(moved.filter_map(|entry| Some(format!("In {}, {}.", entry.name, what_changed(entry)?))));
    sentences
}

fn work(diff: &Diff, balance: &Balance) -> Option<String> {
    if balance.delta() == 0.0 {
        return None;
    }
    let delta = signed_amount(balance.delta(), balance);
    let change = format!("Work: {delta} on {}, by means", amount(balance.base, balance.unit));
    if diff.work.is_some_and(|work| is_noise(diff) && balance.new > CLEAR_LEAD * work.ratio.max(1.0) * balance.base) {
        return Some(format!("{change}. The typical run is within noise, so that is in a few slow runs."));
    }
    if is_noise(diff) {
        return Some(format!("{change}, which is within noise."));
    }
    if let Some(group) = leading_group(diff, balance) {
        // The headline of a slower total has it.
        return Some(if diff.has_slower_total() { format!("{change}.") } else { format!("{change}: {group}.") });
    }
    let mut largest: Vec<&Entry> = balance.contributors().take(NAMES_LISTED).collect();
    if largest.first().is_some_and(|entry| is_real(diff, entry)) {
        largest.retain(|entry| is_real(diff, entry));
    }
    let parts = listed(largest.iter().map(|entry| part(entry, balance)), NAMES_LISTED);
    Some(format!("{change}. The largest parts: {parts}."))
}

/// Where an operator regressed and others saved much of that, as when the backend fuses them anew.
fn moved_cycles(diff: &Diff, balance: &Balance) -> Option<String> {
    if diff.is_regression(&diff.total) || !diff.ops.iter().any(|op| op.regressed) {
        return None;
    }
    let savers = balance.entries.iter().filter(|entry| -entry.delta() >= SHARE_THAT_MATTERS * balance.base);
    let parts = listed(savers.filter(|entry| is_real(diff, entry)).map(|entry| part(entry, balance)), NAMES_LISTED);
    (!parts.is_empty()).then(|| format!("Its cycles may have moved there from {parts}."))
}

fn part(entry: &Entry, balance: &Balance) -> String {
    format!("{} ({}{})", entry.name, signed_amount(entry.delta(), balance), fate_remark(entry))
}

fn fate_remark(entry: &Entry) -> String {
    match entry.fate {
        Fate::Added | Fate::Removed => format!(", {}", fate_name(&entry.fate)),
        Fate::Changed | Fate::Renamed { .. } => String::new(),
    }
}

/// The costliest of them.
fn renamed(balance: &Balance) -> Option<String> {
    let mut renamed = Vec::new();
    for entry in &balance.entries {
        if let Fate::Renamed { from } = &entry.fate {
            renamed.push((from, entry));
        }
    }
    let (from, entry) = renamed.iter().max_by(|(_, a), (_, b)| a.new.total_cmp(&b.new))?;
    let others = match renamed.len() - 1 {
        0 => String::new(),
        count => format!(", and {count} more"),
    };
    let kind = entry.kind.as_ref().map(|kind| format!("{kind}, ")).unwrap_or_default();
    Some(format!("Renamed: {from} is now {} ({kind}{}){others}.", entry.name, amount(entry.new, balance.unit)))
}

/// The largest changes, and all the others as one.
pub(super) fn plot(balance: &Balance) -> Plot {
    let least = balance.entries.first().map_or(0.0, |first| SMALLEST_PART * first.delta().abs());
    let count = balance.entries.iter().take(PARTS_PLOTTED).take_while(|entry| entry.delta().abs() >= least).count();
    let (largest, others) = balance.entries.split_at(count);
    let mut parts = Vec::new();
    for entry in largest {
        parts.push((format!("{}{}", entry.name, fate_remark(entry)), entry.delta()));
    }
    if !others.is_empty() {
        parts.push((counted(others.len(), "other"), others.iter().map(Entry::delta).sum()));
    }
    let title = "Where the work changed, by means".to_owned();
    Plot::Waterfall(Waterfall { title, unit: unit_name(balance.unit), base: balance.base, new: balance.new, parts })
}

pub(super) fn table(diff: &Diff, balance: &Balance) -> Table<'static> {
    const EXPORTED: [&str; 4] = ["kind", "from", "what changed", "unit"];
    let costs = CostColumn::new([balance.unit]);
    let titles = ["operator", "in", "type", "base", "new", "delta", "change", "verdict"].into_iter().chain(EXPORTED);
    let mut table = Table::new("Changes", titles)
        .export_only(&EXPORTED)
        .headed("base", costs.heading("base mean"))
        .headed("new", "new mean")
        .measured_in(costs.unit_in_heading(), &["new", "delta"]);
    for entry in &balance.entries {
        let compared = entry.compared.map(|place| &diff.ops[place]);
        let from = if let Fate::Renamed { from } = &entry.fate { Some(from.as_str()) } else { None };
        table.row([
            entry.name.as_str().into(),
            if diff.graphs.is_empty() { Cell::Empty } else { entry.graph.as_str().into() },
            entry.kind.as_deref().into(),
            if entry.fate == Fate::Added { Cell::Empty } else { costs.cell(entry.base, balance.unit) },
            if entry.fate == Fate::Removed { Cell::Empty } else { costs.cell(entry.new, balance.unit) },
            costs.cell(entry.delta(), balance.unit),
            compared.map(|op| with_interval(&op.change)).into(),
            match compared {
                Some(op) => verdict(&op.change, op.regressed),
                None if entry.fate == Fate::Added => Cell::Marked(Tone::Warning, "added".into()),
                None => Cell::Marked(Tone::Good, "removed".into()),
            },
            fate_name(&entry.fate).into(),
            from.into(),
            what_changed(entry).into(),
            unit_name(balance.unit).into(),
        ]);
    }
    table
}
