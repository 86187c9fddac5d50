//! Places a recording's events in time, in nanoseconds.
//!
//! Most have only a length. A time is centred in its run, operators follow each other, and cycles
//! are stretched over the accelerator's time, as they are work and have no rate.

use std::borrow::Cow;

use indexmap::IndexMap;
use qnnscope_core::model::{EventKind, Phase, Unit};
use serde_json::Value;

use crate::model::detail;
use crate::model::recording::{Label, Layout, Recorded, Recording, Source};
use crate::report::units::{phase_name, unit_name};

const ACQUISITIONS: [EventKind; 2] = [EventKind::VTCM_ACQUIRE, EventKind::POWER_ON];

pub(super) type Arguments<'a> = Vec<(&'a str, Value)>;

pub(super) struct Slice<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) arguments: Arguments<'a>,
}

pub(super) struct Timeline<'a> {
    pub(super) title: String,
    pub(super) tracks: IndexMap<Cow<'a, str>, Vec<Slice<'a>>>,
    /// Each a name, a time and a value.
    pub(super) counters: Vec<(&'a str, f64, f64)>,
    /// The earliest time on the file's own clock.
    origin: f64,
    /// Where the batches so far end.
    end: f64,
}

/// An event with its numbers.
#[derive(Clone, Copy)]
struct Item<'a> {
    label: &'a Label,
    value: f64,
    start: Option<f64>,
    track: Option<u32>,
}

impl<'a> Item<'a> {
    fn nanoseconds(&self, value: f64) -> Option<f64> {
        self.label.microseconds(value).map(|microseconds| microseconds * 1000.0)
    }

    fn length(&self) -> Option<f64> {
        self.nanoseconds(self.value)
    }

    fn clock_start(&self) -> Option<f64> {
        self.nanoseconds(self.start?)
    }

    /// Whether it spans its run or a core of it. Powering on, for one, may have begun long before.
    fn is_nested_time(&self) -> bool {
        self.label.depth == 0 && self.length().is_some() && !ACQUISITIONS.contains(&self.label.kind)
    }

    fn argument(&self) -> (&'a str, Value) {
        (&self.label.full, self.label.text.as_deref().map_or(self.value.into(), Value::from))
    }
}

fn items<'a>(recording: &'a Recording, layout: &'a Layout, batch: &Recorded) -> Vec<Item<'a>> {
    let labelled = recording.labels(layout).zip(&batch.values);
    let mut items: Vec<_> = labelled.map(|(label, &value)| Item { label, value, start: None, track: None }).collect();
    for place in &batch.places {
        (items[place.event].start, items[place.event].track) = (Some(place.start as f64), place.track);
    }
    items
}

impl<'a> Timeline<'a> {
    pub(super) fn of(recording: &'a Recording) -> Self {
        let name = recording.path.file_name().unwrap_or_default().to_string_lossy();
        let caveat =
            if recording.source() == Source::Emulator { " (x86 emulator: says nothing about a phone)" } else { "" };
        let batches = || recording.batches().map(|(layout, batch)| (layout, items(recording, layout, batch)));
        let origin = batches().flat_map(|(_, items)| items).filter_map(|item| item.clock_start()).reduce(f64::min);
        let (tracks, counters) = Default::default();
        let mut timeline =
            Self { title: format!("{name}{caveat}"), tracks, counters, origin: origin.unwrap_or(0.0), end: 0.0 };
        batches().for_each(|(layout, items)| timeline.batch(layout, &items));
        timeline
    }

    fn add(
        &mut self,
        track: impl Into<Cow<'a, str>>,
        name: impl Into<Cow<'a, str>>,
        start: f64,
        length: f64,
        arguments: Arguments<'a>,
    ) {
        self.end = self.end.max(start + length);
        self.tracks.entry(track.into()).or_default().push(Slice {
            name: name.into(),
            start,
            end: start + length,
            arguments,
        });
    }

    fn batch(&mut self, layout: &'a Layout, items: &[Item<'a>]) {
        let mut times: Vec<(f64, &Item<'a>)> = items
            .iter()
            .filter(|item| item.is_nested_time() && layout.phase != Phase::Throughput)
            .filter_map(|item| Some((item.length()?, item)))
            .collect();
        times.sort_by(|a, b| b.0.total_cmp(&a.0));
        let first = items.iter().filter_map(Item::clock_start).reduce(f64::min);
        let start = first.map_or(self.end, |first| first - self.origin);
        let outer = times.first().map_or(0.0, |time| time.0);
        let inner = times.last().map(|time| time.0).filter(|&inner| inner > 0.0);

        let name = format!("{} {}", phase_name(layout.phase), layout.graph.as_deref().unwrap_or_default());
        let roots = items.iter().filter(|item| item.label.depth == 0 && item.label.kind != detail::COUNTER);
        let partition = layout.partition.map(|partition| ("instruction", partition.into()));
        self.add(
            "Calls",
            name.trim_end().to_owned(),
            start,
            outer,
            roots.map(Item::argument).chain(partition).collect(),
        );
        for (length, item) in times.into_iter().filter(|_| layout.phase == Phase::Execute) {
            let start = item.clock_start().map_or(start + (outer - length) / 2.0, |start| start - self.origin);
            self.add(item.label.full.as_str(), item.label.full.as_str(), start, length, Vec::new());
        }
        let inner_start = start + (outer - inner.unwrap_or(outer)) / 2.0;
        self.steps(items, if layout.phase == Phase::Execute { inner_start } else { start }, inner);
        self.kernels(items, inner_start, inner);
    }

    /// Operators, or the steps of a compile.
    fn steps(&mut self, items: &[Item<'a>], mut next: f64, span: Option<f64>) {
        let is_step = |item: &Item<'_>| {
            item.label.kind == EventKind::OPERATOR || (item.label.depth == 1 && item.length().is_some())
        };
        let cycles: f64 =
            items.iter().filter(|item| is_step(item) && item.length().is_none()).map(|item| item.value).sum();
        let (per_cycle, cycles_track) = match span {
            Some(span) => (span / cycles.max(1.0), "Operators (as wide as their share of the cycles)"),
            None => (1000.0, "Operators (a microsecond stands for a cycle)"),
        };
        for group in items.chunk_by(|_, next| next.label.depth > 0 && !is_step(next)) {
            let [step, details @ ..] = group else { continue };
            if !is_step(step) {
                continue;
            }
            let track = match (step.label.operator(), step.length()) {
                (None, _) => "Steps",
                (_, Some(_)) => "Operators",
                (_, None) => cycles_track,
            };
            let start = step.clock_start().map_or(next, |start| start - self.origin);
            let length = step.length().unwrap_or(step.value * per_cycle);
            let details = details
                .iter()
                .filter(|item| item.label.kind != detail::KERNEL && item.label.depth <= 2)
                .map(Item::argument);
            let arguments = std::iter::once((unit_name(step.label.unit), step.value.into())).chain(details).collect();
            self.add(
                track,
                step.label.operator().map_or(step.label.full.as_str(), |(name, _)| name),
                start,
                length,
                arguments,
            );
            next = start + length;
        }
    }

    /// Kernels and counters have their places, in cycles.
    fn kernels(&mut self, items: &[Item<'a>], start: f64, span: Option<f64>) {
        let placed =
            || items.iter().filter(|item| item.length().is_none()).filter_map(|item| Some((item, item.start?)));
        let first = placed().map(|(_, start)| start).fold(f64::MAX, f64::min);
        let kernels = placed().filter(|(item, _)| item.label.kind == detail::KERNEL);
        let last = kernels.map(|(item, start)| start + item.value).fold(first + 1.0, f64::max);
        let per_cycle = span.map_or(1000.0, |span| span / (last - first).max(1.0));
        let mut operator = "";
        for item in items {
            operator = item.label.operator().map_or(operator, |(name, _)| name);
            let Some(at) = item.start.map(|cycle| start + (cycle - first) * per_cycle) else { continue };
            if item.label.kind == detail::COUNTER {
                self.counters.push((&item.label.full, at, item.value));
            } else if item.label.kind == detail::KERNEL {
                let arguments = vec![("operator", operator.into()), (unit_name(Unit::Cycles), item.value.into())];
                let track = format!("HTP thread {}", item.track.unwrap_or(0));
                self.add(track, item.label.full.as_str(), at, item.value * per_cycle, arguments);
            }
        }
    }
}
