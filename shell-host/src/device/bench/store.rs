//! Keeps each burst as a capture, in a folder for each cell, so that a stopped suite goes on where it was.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::time::Duration;

use qnnscope_analysis::Result;
use qnnscope_analysis::internal::load::{Input, capture};
use qnnscope_analysis::internal::model::graph::names::sanitise;

use crate::device::recording::Timings;
use crate::device::suite::{Model, Point, Suite, Target, Variant};
use crate::device::{Access, Recorded, from_runner, whole};
use crate::disk::disk;

/// With its hash, a folder's name then stays well within what file systems allow.
const LONGEST_READABLE_NAME: usize = 100;

/// Everything that can change a cell's latency. Its hash ends the folder's name, so that nothing stale is reused.
///
/// Users' stores must open in every later release, so the order of these fields, their types and the hasher
/// are fixed. A new setting may be hashed after them, and only where it is set.
#[derive(Hash)]
struct Identity<'a> {
    names: &'a str,
    model_sha256: String,
    graph: &'a Option<String>,
    input_list: &'a Option<PathBuf>,
    settings: String,
    warmup: u64,
    burst_runs: u64,
    burst: Duration,
    cool_down: Duration,
    libraries: [Option<PathBuf>; 3],
}

pub(super) fn folder_name(
    suite: &Suite,
    access: &Access,
    device: &Target,
    model: &Model,
    point: &Point,
) -> Result<String> {
    let names = format!("{device} {} {} {}", model.name, point.variant.name, point.label);
    let identity = Identity {
        names: &names,
        model_sha256: whole(&suite.model_path(model, &point.variant))?.sha256().map_err(from_runner)?,
        graph: &model.graph,
        input_list: &model.input_list,
        settings: settings(point),
        warmup: suite.timing.warmup,
        burst_runs: suite.timing.burst_runs,
        burst: suite.timing.burst,
        cool_down: suite.timing.cool_down,
        libraries: access.libraries_named(),
    };
    let hash = foldhash::quality::FixedState::default().hash_one(identity);
    let mut readable = sanitise(names.trim_end());
    readable.truncate(LONGEST_READABLE_NAME);
    Ok(format!("{readable}-{hash:016x}"))
}

/// This text is hashed, so it is as fixed as [`Identity`], and with it the `Debug` form of these types.
fn settings(point: &Point) -> String {
    let Variant { backend, perf_profile, rpc_control_latency, shared_buffer, .. } = &point.variant;
    format!("({backend:?}, {perf_profile:?}, {rpc_control_latency:?}, {shared_buffer:?}, {:?})", point.options)
}

pub(super) fn burst_file(folder: &Path, round: usize) -> PathBuf {
    folder.join(format!("{round}.qsc"))
}

/// The bursts up to the first that is missing or cut off.
pub(super) fn read_bursts(folder: &Path, rounds: usize) -> Vec<Recorded> {
    (0..rounds).map_while(|round| read_burst(&burst_file(folder, round))).collect()
}

fn read_burst(path: &Path) -> Option<Recorded> {
    let input = Input::open(disk(), path).ok()?;
    let mut timings = Timings::default();
    let about = capture::replay(&input, &mut timings).ok()?;
    if about.partial { None } else { Some(timings.recorded(about)) }
}
