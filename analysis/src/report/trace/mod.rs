//! Profiles as a Chrome trace, for Perfetto.

mod timeline;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::{Value, json};

use self::timeline::{Arguments, Slice, Timeline};
use crate::model::recording::Recording;

/// Each recording is a process, and each of its tracks one thread or more.
pub fn write(recordings: &[Recording], out: &mut dyn Write) -> io::Result<()> {
    let mut trace = Trace { out: BufWriter::new(out), is_empty: true, threads: 0 };
    write!(trace.out, "{{\"traceEvents\": [")?;
    for (pid, recording) in (1..).zip(recordings) {
        let Timeline { title, tracks, counters, .. } = Timeline::of(recording);
        trace.event(&json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": title}}))?;
        tracks.into_iter().try_for_each(|(name, slices)| trace.track(pid, &name, slices))?;
        for (name, at, value) in counters {
            trace.event(&json!({"ph": "C", "name": name, "pid": pid, "ts": at / 1000.0, "args": {"bytes": value}}))?;
        }
    }
    writeln!(trace.out, "\n]}}")?;
    trace.out.flush()
}

struct Trace<'a> {
    out: BufWriter<&'a mut dyn Write>,
    is_empty: bool,
    threads: u32,
}

#[derive(Serialize)]
struct Complete<'a> {
    ph: &'static str,
    name: &'a str,
    pid: u32,
    tid: u32,
    ts: f64,
    dur: f64,
    #[serde(serialize_with = "as_object")]
    args: &'a Arguments<'a>,
}

fn as_object<S: serde::Serializer>(arguments: &[(&str, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(arguments.iter().map(|(name, value)| (name, value)))
}

impl Trace<'_> {
    fn event(&mut self, event: &impl Serialize) -> io::Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"\n" } else { b",\n" })?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }

    /// Perfetto drops a slice that overlaps another on its thread, so such a one gets a new thread.
    fn track(&mut self, pid: u32, name: &str, mut slices: Vec<Slice<'_>>) -> io::Result<()> {
        slices.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut busy_until = BinaryHeap::<Reverse<(u64, u32)>>::new();
        for slice in &slices {
            let (start, end) = (slice.start.round() as u64, slice.end.round() as u64);
            let is_free = busy_until.peek().is_some_and(|&Reverse((until, _))| until <= start);
            let free = is_free.then(|| busy_until.pop()).flatten();
            let tid = free.map_or_else(|| self.thread(pid, name), |Reverse((_, tid))| Ok(tid))?;
            busy_until.push(Reverse((end, tid)));
            // A fraction of a microsecond can be read a nanosecond short, which would overlap the next.
            let length = end.saturating_sub(start).saturating_sub(u64::from(!end.is_multiple_of(1000)));
            let (ts, dur) = (start as f64 / 1000.0, length as f64 / 1000.0);
            self.event(&Complete { ph: "X", name: &slice.name, pid, tid, ts, dur, args: &slice.arguments })?;
        }
        Ok(())
    }

    fn thread(&mut self, pid: u32, name: &str) -> io::Result<u32> {
        /// Perfetto takes a thread whose number is its process's for the main one.
        const FIRST: u32 = 1000;
        let tid = FIRST + self.threads;
        self.threads += 1;
        self.event(&json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}))?;
        Ok(tid)
    }
}
