//! Profiles as a Chrome trace, for Perfetto.

mod event;
mod timeline;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::{Value, json};

use self::event::NS_PER_US;
use self::timeline::{Arguments, Counter, Slice, Timeline};
use crate::model::recording::Recording;

/// Perfetto takes a thread whose number is its process's for the main one, so threads start far above.
const FIRST_THREAD: u32 = 1000;

/// Each recording is a process, and each of its tracks one thread or more.
pub(crate) fn write(recordings: &[Recording], out: &mut dyn Write) -> io::Result<()> {
    let mut trace = Trace { out: BufWriter::new(out), is_empty: true, threads: 0 };
    write!(trace.out, "{{\"traceEvents\": [")?;
    for (pid, recording) in (1..).zip(recordings) {
        let Timeline { title, tracks, counters, .. } = Timeline::of(recording);
        trace.event(&json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": title}}))?;
        for (name, slices) in tracks {
            trace.track(pid, &name, slices)?;
        }
        for Counter { name, at, bytes } in counters {
            trace
                .event(&json!({"ph": "C", "name": name, "pid": pid, "ts": at / NS_PER_US, "args": {"bytes": bytes}}))?;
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

/// The format's "complete event", with its keys. Its times are microseconds.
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
        self.out.write_all(if self.is_empty { b"\n" } else { b",\n" })?;
        self.is_empty = false;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }

    /// Perfetto drops a slice that overlaps another on its thread, so such a one gets a new thread.
    fn track(&mut self, pid: u32, name: &str, mut slices: Vec<Slice<'_>>) -> io::Result<()> {
        slices.sort_by(|a, b| a.start.total_cmp(&b.start));
        // When each thread is free again, the earliest on top.
        let mut threads = BinaryHeap::<Reverse<(u64, u32)>>::new();
        for slice in &slices {
            let start = slice.start.round() as u64;
            let end = slice.end.round() as u64;
            let tid = match threads.peek() {
                Some(&Reverse((free_from, tid))) if free_from <= start => {
                    threads.pop();
                    tid
                }
                _ => self.new_thread(pid, name)?,
            };
            threads.push(Reverse((end, tid)));

            let mut length = end.saturating_sub(start);
            // A fraction of a microsecond can be read a nanosecond short, which would overlap the next.
            if !end.is_multiple_of(NS_PER_US as u64) {
                length = length.saturating_sub(1);
            }
            let ts = start as f64 / NS_PER_US;
            let dur = length as f64 / NS_PER_US;
            self.event(&Complete { ph: "X", name: &slice.name, pid, tid, ts, dur, args: &slice.arguments })?;
        }
        Ok(())
    }

    fn new_thread(&mut self, pid: u32, name: &str) -> io::Result<u32> {
        let tid = FIRST_THREAD + self.threads;
        self.threads += 1;
        self.event(&json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}))?;
        Ok(tid)
    }
}
