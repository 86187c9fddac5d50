use super::{EtDump, TABLE_BYTES, index, is_inference};
use crate::Result;
use crate::limits::Budget;
use crate::model::{Batch, Clock, Event, EventKind, EventSink, Phase, Unit, Value};
use crate::syntax::flatbuffer::{Table, Tables};

const DELEGATE_CALL: &str = "DELEGATE_CALL";
const OPERATOR_CALL: &str = "OPERATOR_CALL";
const KERNEL_PREFIX: &str = "native_call_";

impl EtDump<'_> {
    /// Gives `sink` a batch for each delegate call of each run, whose partition is the instruction.
    /// A method that is more than one delegate call also gets a batch of its own, whose operators
    /// are its instructions.
    pub fn events(&self, sink: &mut impl EventSink) -> Result<()> {
        let mut budget = Budget::for_input(self.len);
        for run in self.runs {
            let run = run?;
            budget.spend(TABLE_BYTES + run.text(0)?.len())?;
            let events = run.tables(3)?;
            if !is_inference(&run)? {
                read_method(events, Batch::new(Phase::Load, None), &mut budget, sink)?;
            } else if let Some(batch) = read_partitions(events, &mut budget, sink)? {
                read_method(events, batch, &mut budget, sink)?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// Written by a delegate, or the runtime's time for the call to it.
    Partition,
    /// A kernel on the CPU.
    Kernel,
    /// The whole run.
    Method,
}

struct Entry<'a> {
    event: Event<'a>,
    instruction: Option<u32>,
    level: Level,
}

/// Returns the method's own batch if it needs one.
fn read_partitions(
    events: Tables<'_>,
    budget: &mut Budget,
    sink: &mut impl EventSink,
) -> Result<Option<Batch<'static>>> {
    let batch = |partition| Batch { partition, ..Batch::new(Phase::Execute, None) };
    let (mut open, mut has_returned, mut partitions, mut has_kernels) = (None, false, 0usize, false);
    for table in events {
        let Some(Entry { event, instruction, level }) = entry(&table?, budget)? else { continue };
        match level {
            Level::Kernel => has_kernels = true,
            Level::Method if partitions == 1 && !has_kernels => sink.event(&event)?,
            Level::Method => {}
            Level::Partition => {
                if has_returned || open != Some(instruction) {
                    open.map_or(Ok(()), |partition| sink.end(&batch(partition)))?;
                    (open, partitions) = (Some(instruction), partitions + 1);
                }
                has_returned = event.clock == Clock::Caller;
                sink.event(&event)?;
            }
        }
    }
    open.map_or(Ok(()), |partition| sink.end(&batch(partition)))?;
    Ok((partitions != 1 || has_kernels).then_some(Batch { spans_partitions: partitions > 0, ..batch(None) }))
}

fn read_method(events: Tables<'_>, batch: Batch<'_>, budget: &mut Budget, sink: &mut impl EventSink) -> Result<()> {
    let (mut follows_its_kernel, mut is_empty) = (false, true);
    for table in events {
        let Some(Entry { event, instruction, level }) = entry(&table?, budget)? else { continue };
        match level {
            Level::Method => sink.event(&event)?,
            Level::Partition if event.clock == Clock::Backend => continue,
            // The call wraps the kernel, which is logged first and has the better name.
            _ if follows_its_kernel && event.label == OPERATOR_CALL => sink.event(&Event { depth: 2, ..event })?,
            _ => sink.event(&Event { kind: EventKind::OPERATOR, depth: 1, id: instruction, ..event })?,
        }
        (follows_its_kernel, is_empty) = (event.label.starts_with(KERNEL_PREFIX), false);
    }
    if is_empty { Ok(()) } else { sink.end(&batch) }
}

#[inline]
fn entry<'a>(table: &Table<'a>, budget: &mut Budget) -> Result<Option<Entry<'a>>> {
    budget.spend(TABLE_BYTES)?;
    let Some(profile) = table.table(0)? else { return Ok(None) };
    let (name, delegates_label, id) = (profile.text(0)?, profile.text(4)?, index(&profile, 3)?);
    budget.spend(name.len() + delegates_label.len())?;
    let (start, end) = (profile.scalar::<u64>(6)?, profile.scalar::<u64>(7)?);
    let timed = |label, kind| Event {
        start: Some(start),
        ..Event::new(label, kind, Value::Integer(end.saturating_sub(start)), Unit::Nanoseconds)
    };
    let (event, level) = if delegates_label.is_empty() && id.is_none() {
        let level = match name {
            DELEGATE_CALL => Level::Partition,
            _ if name == OPERATOR_CALL || name.starts_with(KERNEL_PREFIX) => Level::Kernel,
            _ => Level::Method,
        };
        (Event { clock: Clock::Caller, ..timed(name, EventKind::UNKNOWN) }, level)
    } else if start == 0 {
        (qnn_event(delegates_label, end), Level::Partition)
    } else {
        (Event { depth: 1, id, ..timed(delegates_label, EventKind::OPERATOR) }, Level::Partition)
    };
    Ok(Some(Entry { event, instruction: index(&profile, 2)?, level }))
}

/// QNN's delegate stores the value as the end time, and the unit as the label's suffix.
#[inline]
fn qnn_event(label: &str, value: u64) -> Event<'_> {
    const UNITS: &[(&str, Unit)] = &[
        (" (cycles)", Unit::Cycles),
        (" (us)", Unit::Microseconds),
        (" (count)", Unit::Count),
        (" (bytes)", Unit::Bytes),
    ];
    let stripped = UNITS.iter().find_map(|&(suffix, unit)| Some((label.strip_suffix(suffix)?, unit)));
    let (stem, unit) = stripped.unwrap_or((label, Unit::Other));
    // The backend's own labels for cycles already end in the unit.
    let label = if unit == Unit::Cycles { label } else { stem };
    let operator = Event { depth: 1, ..Event::new(label, EventKind::OPERATOR, Value::Integer(value), unit) };
    match operator.operator() {
        Some((_, Some(_))) => operator,
        _ => Event { depth: 0, kind: EventKind::from_label(label), ..operator },
    }
}
