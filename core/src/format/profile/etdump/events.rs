use super::{EtDump, TABLE_BYTES, event, index, is_inference, run};
use crate::Result;
use crate::limits::Budget;
use crate::model::{Batch, Clock, Event, EventKind, EventSink, Phase, Unit, Value};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::syntax::schema;

schema! {
    usize;
    profile {
        NAME = 0: "string",
        INSTRUCTION = 2: "i32, -1 by default",
        DELEGATE_ID = 3: "i32, -1 by default",
        DELEGATE_LABEL = 4: "string",
        START = 6: "u64",
        END = 7: "u64",
    }
}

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
            budget.spend(TABLE_BYTES + run.text(run::NAME)?.len())?;
            let events = run.tables(run::EVENTS)?;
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
    // The instruction whose batch is open. An event may name none, which makes a batch as well.
    let mut open: Option<Option<u32>> = None;
    let mut has_returned = false;
    let mut partitions = 0usize;
    let mut has_kernels = false;
    for table in events {
        let Some(Entry { event, instruction, level }) = entry(&table?, budget)? else { continue };
        match level {
            Level::Kernel => has_kernels = true,
            Level::Method if partitions == 1 && !has_kernels => sink.event(&event)?,
            Level::Method => {}
            Level::Partition => {
                if has_returned || open != Some(instruction) {
                    if let Some(partition) = open {
                        sink.end(&batch(partition))?;
                    }
                    open = Some(instruction);
                    partitions += 1;
                }
                has_returned = event.clock == Clock::Caller;
                sink.event(&event)?;
            }
        }
    }
    if let Some(partition) = open {
        sink.end(&batch(partition))?;
    }
    if partitions == 1 && !has_kernels {
        return Ok(None);
    }
    Ok(Some(Batch { spans_partitions: partitions > 0, ..batch(None) }))
}

fn read_method(events: Tables<'_>, batch: Batch<'_>, budget: &mut Budget, sink: &mut impl EventSink) -> Result<()> {
    let mut follows_its_kernel = false;
    let mut is_empty = true;
    for table in events {
        let Some(Entry { event, instruction, level }) = entry(&table?, budget)? else { continue };
        match level {
            Level::Method => sink.event(&event)?,
            Level::Partition if event.clock == Clock::Backend => continue,
            // The call wraps the kernel, which is logged first and has the better name.
            _ if follows_its_kernel && event.label == OPERATOR_CALL => sink.event(&Event { depth: 2, ..event })?,
            _ => sink.event(&Event { kind: EventKind::OPERATOR, depth: 1, id: instruction, ..event })?,
        }
        follows_its_kernel = event.label.starts_with(KERNEL_PREFIX);
        is_empty = false;
    }
    if is_empty { Ok(()) } else { sink.end(&batch) }
}

#[inline]
fn entry<'a>(table: &Table<'a>, budget: &mut Budget) -> Result<Option<Entry<'a>>> {
    budget.spend(TABLE_BYTES)?;
    let Some(profile) = table.table(event::PROFILE)? else { return Ok(None) };
    let name = profile.text(profile::NAME)?;
    let delegates_label = profile.text(profile::DELEGATE_LABEL)?;
    let id = index(&profile, profile::DELEGATE_ID)?;
    budget.spend(name.len() + delegates_label.len())?;
    let start = profile.scalar::<u64>(profile::START)?;
    let end = profile.scalar::<u64>(profile::END)?;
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
    Ok(Some(Entry { event, instruction: index(&profile, profile::INSTRUCTION)?, level }))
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
    // Only an operator's label has a number in it.
    let is_operator = operator.operator().is_some_and(|(_, number)| number.is_some());
    if is_operator { operator } else { Event { depth: 0, kind: EventKind::from_label(label), ..operator } }
}
