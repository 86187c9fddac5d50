//! Measures a suite. Each burst is a capture in the store, so a stopped suite goes on where it was.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::HashSet;
use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::{Input, InputList, capture};
use qnnscope_analysis::model::graph::names::sanitise;
use qnnscope_runner::{Job, Profiling};

use super::compile::Build;
use super::program::Choice;
use super::recording::Timings;
use super::{Access, Device, Program, Recorded};
use crate::device::suite::{Model, Point, Suite, Target};
use crate::disk::disk;
use crate::terminal;

/// One model in one variant on one device.
pub(crate) struct Cell<'a> {
    pub(crate) device: &'a Target,
    pub(crate) model: &'a Model,
    pub(crate) point: &'a Point,
    /// In the order that they ran.
    pub(crate) bursts: Vec<Recorded>,
    /// Why it has fewer bursts than the suite has rounds.
    pub(crate) failure: Option<Error>,
    folder: PathBuf,
}

pub(crate) struct Bench<'a> {
    pub(crate) suite: &'a Suite,
    pub(crate) access: &'a Access,
    pub(crate) store: &'a Path,
    /// Measures again what the store has.
    pub(crate) fresh: bool,
}

impl<'a> Bench<'a> {
    /// Devices work in parallel.
    pub(crate) fn measure(&self) -> Vec<Cell<'a>> {
        let Suite { devices, models, points, timing, .. } = self.suite;
        let bar =
            terminal::bar("Measuring", (devices.len() * models.len() * points.len()) as u64 * u64::from(timing.rounds));
        let (bar, in_use) = (&bar, &Mutex::default());
        std::thread::scope(|scope| {
            let workers: Vec<_> = devices
                .iter()
                .map(|target| scope.spawn(move || self.measure_on(target, in_use, &|count| bar.inc(count as u64))))
                .collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).collect()
        })
    }

    fn measure_on(&self, target: &'a Target, in_use: &Mutex<HashSet<String>>, count: &dyn Fn(usize)) -> Vec<Cell<'a>> {
        let Suite { models, points, .. } = self.suite;
        let mut cells: Vec<Cell<'a>> =
            models.iter().flat_map(|model| points.iter().map(move |point| self.stored(target, model, point))).collect();
        count(cells.iter().map(|cell| cell.bursts.len()).sum());
        if cells.iter().any(|cell| self.is_due(cell)) {
            match self.claim(target, in_use) {
                Ok(device) => {
                    cells.chunks_mut(points.len()).for_each(|variants| self.interleave(&device, variants, count))
                }
                Err(error) => cells
                    .iter_mut()
                    .filter(|cell| self.is_due(cell))
                    .for_each(|cell| cell.failure = Some(error.clone())),
            }
        }
        cells
    }

    /// Two names for one device would have each disturb the other's runs.
    fn claim(&self, target: &Target, in_use: &Mutex<HashSet<String>>) -> Result<Device> {
        let (wanted, server) = target.parts();
        let device = self.access.open(wanted, server)?;
        if in_use.lock().is_ok_and(|mut names| names.insert(format!("{} {server:?}", device.name()))) {
            return Ok(device);
        }
        Err(Error::usage(format_args!("the suite has the device {} under two names", device.name()))
            .next("Keep one of them."))
    }

    fn is_due(&self, cell: &Cell<'_>) -> bool {
        cell.failure.is_none() && cell.bursts.len() < self.suite.timing.rounds as usize
    }

    /// Each round has a burst of every variant, and starts one variant further on, so that none
    /// always meets a warm chip.
    fn interleave(&self, device: &Device, cells: &mut [Cell<'_>], count: &dyn Fn(usize)) {
        let prepare = |cell: &mut Cell<'_>| {
            self.is_due(cell).then(|| self.prepare(device, cell))?.map_err(|error| cell.failure = Some(error)).ok()
        };
        let prepared: Vec<Option<(Program, Job)>> = cells.iter_mut().map(prepare).collect();
        for round in 0..self.suite.timing.rounds as usize {
            for index in (0..cells.len()).cycle().skip(round).take(cells.len()) {
                let cell = &mut cells[index];
                let Some((program, job)) =
                    prepared[index].as_ref().filter(|_| self.is_due(cell) && cell.bursts.len() == round)
                else {
                    continue;
                };
                std::thread::sleep(self.suite.timing.cool_down);
                match device.record(program, job.clone(), &cell.burst_file(round), || Ok(())) {
                    Ok(burst) => cell.bursts.push(burst),
                    Err(error) => cell.failure = Some(error),
                }
                count(1);
            }
        }
    }

    fn prepare(&self, device: &Device, Cell { model, point, .. }: &Cell<'_>) -> Result<(Program, Job)> {
        let (variant, timing, path) = (&point.variant, self.suite.timing, self.suite.model_path(model, &point.variant));
        let backend = variant.backend.clone().map(Into::into).unwrap_or_default();
        let choice = Choice {
            graph: model.graph.clone(),
            soc: None,
            backend,
            build: Build { options: point.options, ..Build::default() },
        };
        let program = Program::open(&path, device, &choice)?;
        if program.compiled.is_none() && point.options != Default::default() {
            return Err(
                Error::file(&path, "compile options apply only to a DLC on the HTP").next("Give the model's DLC.")
            );
        }
        let mut job = program.job();
        if let Some(list) = &model.input_list {
            job.inputs = program.samples(&InputList::open(disk(), &self.suite.folder.join(list))?, false)?;
        }
        job.settings.profiling = Profiling::Off;
        job.settings.perf_profile = variant.perf_profile.unwrap_or(job.settings.perf_profile);
        (job.settings.rpc_latency_us, job.settings.shared_buffers) =
            (variant.rpc_control_latency, variant.shared_buffer);
        (job.schedule.warmup, job.schedule.runs, job.schedule.duration) =
            (timing.warmup, Some(timing.burst_runs), Some(timing.burst));
        job.check().map_err(super::from_runner)?;
        Ok((program, job))
    }

    /// The cell with the bursts that the store has for it.
    fn stored(&self, device: &'a Target, model: &'a Model, point: &'a Point) -> Cell<'a> {
        let mut cell = Cell { device, model, point, bursts: Vec::new(), failure: None, folder: PathBuf::new() };
        match self.folder_of(&cell) {
            Ok(folder) => cell.folder = folder,
            Err(error) => return Cell { failure: Some(error), ..cell },
        }
        if self.fresh {
            // It is usually not there.
            let _ = std::fs::remove_dir_all(&cell.folder);
            return cell;
        }
        cell.bursts =
            (0..self.suite.timing.rounds as usize).map_while(|round| read_burst(&cell.burst_file(round))).collect();
        cell
    }

    /// The name changes with the model's bytes and with each setting, so that nothing stale is reused.
    fn folder_of(&self, Cell { device, model, point, .. }: &Cell<'_>) -> Result<PathBuf> {
        let sha256 =
            super::whole(&self.suite.model_path(model, &point.variant))?.sha256().map_err(super::from_runner)?;
        let timing = self.suite.timing;
        let pace = (timing.warmup, timing.burst_runs, timing.burst, timing.cool_down);
        let names = format!("{device} {} {} {}", model.name, point.variant.name, point.label);
        let identity =
            (&names, sha256, &model.graph, &model.input_list, point.settings(), pace, self.access.libraries_named());
        let mut readable = sanitise(names.trim_end());
        readable.truncate(100);
        Ok(self.store.join(format!("{readable}-{:016x}", foldhash::quality::FixedState::default().hash_one(identity))))
    }
}

impl Cell<'_> {
    fn burst_file(&self, round: usize) -> PathBuf {
        self.folder.join(format!("{round}.qsc"))
    }
}

/// `None` for one that is missing or cut off.
fn read_burst(path: &Path) -> Option<Recorded> {
    let mut timings = Timings::default();
    let about = capture::replay(&Input::open(disk(), path).ok()?, &mut timings).ok()?;
    (!about.partial).then(|| timings.recorded(about))
}
