//! The optrace that `qnn-profile-viewer` writes as a Chrome trace. Its times are cycles.

use foldhash::HashSet;
use indexmap::IndexMap;
use qnnscope_core::limits::{MAX_OPERATORS, at_most};
use qnnscope_core::model::{Batch, Event, EventSink, Phase, Unit, Value};
use serde::Deserialize;

use super::timeline::{Kernel, Node};
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::model::detail;
use crate::model::recording::Recording;

#[derive(Deserialize)]
struct Trace {
    #[serde(rename = "traceEvents")]
    events: Vec<TraceEvent>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct TraceEvent {
    ph: String,
    name: String,
    tid: u32,
    ts: f64,
    dur: f64,
    args: Arguments,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Arguments {
    #[serde(rename = "ID")]
    id: String,
    #[serde(rename = "QNN Op Name")]
    operator: Option<String>,
    #[serde(rename = "QNN Op Type")]
    operator_type: Option<String>,
    #[serde(rename = "Start Cycle")]
    start_cycle: u64,
    #[serde(rename = "Dominant Path Cycles")]
    dominant_cycles: f64,
    #[serde(rename = "Flags")]
    flags: Vec<String>,
    #[serde(rename = "")]
    counter: Option<f64>,
}

pub(super) fn read(input: &Input, recording: &mut Recording) -> Result<()> {
    let Trace { events } = input.json()?;
    let operators = events.iter().filter_map(|event| event.args.operator.as_ref()).collect::<HashSet<_>>().len();
    at_most(operators, MAX_OPERATORS, "the number of operators").in_file(&input.path)?;
    let nodes = nodes(&events);
    if nodes.is_empty() {
        return Err(Error::file(&input.path, "this is a Chrome trace with no QNN kernels in it, not an optrace")
            .next("Open it at ui.perfetto.dev, and give this command the profile that it was made from."));
    }
    record(&nodes, &events, recording).in_file(&input.path)
}

fn nodes(events: &[TraceEvent]) -> Vec<Node> {
    let (mut nodes, mut seen) = (IndexMap::<&str, Node>::new(), HashSet::default());
    for TraceEvent { name, tid, ts, dur, args, .. } in events.iter().filter(|event| event.ph == "X") {
        // Every kernel stands twice: in the core's overview, and under its operator.
        let Some(operator) = args.operator.as_ref().filter(|_| seen.insert((&args.id, args.start_cycle))) else {
            continue;
        };
        let new = || Node { name: operator.clone(), kind: args.operator_type.clone(), ..Node::default() };
        let node = nodes.entry(operator).or_insert_with(new);
        let has = |flag: &str| args.flags.iter().any(|given| given == flag);
        node.cycles += dur;
        node.dominant_cycles += args.dominant_cycles;
        node.kernels.push(Kernel {
            name: name.clone(),
            thread: *tid,
            start: *ts as u64,
            cycles: *dur,
            uses_hvx: has("uses_hvx"),
            uses_hmx: has("uses_hmx"),
            waits_for_dma: has("dma_wait"),
        });
    }
    nodes.into_values().collect()
}

fn record(nodes: &[Node], events: &[TraceEvent], recording: &mut Recording) -> qnnscope_core::Result<()> {
    for event in events.iter().filter(|event| event.ph == "C") {
        let Some(bytes) = event.args.counter else { continue };
        let mut counter = Event::new(&event.name, detail::COUNTER, Value::Real(bytes), Unit::Bytes);
        counter.start = Some(event.ts as u64);
        recording.event(&counter)?;
    }
    nodes.iter().try_for_each(|node| node.record(recording))?;
    recording.end(&Batch::new(Phase::Execute, None))
}
