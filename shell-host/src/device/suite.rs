//! A benchmark suite in TOML: models × variants × devices.

use std::path::{Path, PathBuf};
use std::time::Duration;

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::Input;
use qnnscope_analysis::model::Kind;
use qnnscope_runner::PerfProfile;
use qnnscope_runner::compile::GraphOptions;
use serde::Deserialize;

use crate::device::LOCAL;
use crate::disk::disk;

const MOST_CELLS: usize = 10_000;
const MOST_ROUNDS: u32 = 1_000;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(alias = "model")]
    models: Vec<Model>,
    #[serde(default, alias = "variant")]
    variants: Vec<Variant>,
    #[serde(default)]
    devices: Vec<Target>,
    #[serde(default)]
    timing: Timing,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Model {
    #[serde(default)]
    pub(crate) name: String,
    /// `{precision}` in it stands for the variant's.
    path: String,
    pub(crate) graph: Option<String>,
    pub(crate) input_list: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Variant {
    pub(crate) name: String,
    precision: Option<String>,
    pub(crate) backend: Option<String>,
    pub(crate) perf_profile: Option<PerfProfile>,
    pub(crate) rpc_control_latency: Option<u32>,
    pub(crate) shared_buffer: bool,
    vtcm_mb: Values<u32>,
    #[serde(alias = "O")]
    opt_level: Values<u32>,
    hvx_threads: Values<u32>,
    dlbc: Values<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(untagged, expecting = "a value, or a list of values to sweep")]
enum Values<T> {
    #[default]
    #[serde(skip)]
    Unset,
    One(T),
    Sweep(Vec<T>),
}

/// One point of a variant's sweep.
#[derive(Debug, Clone)]
pub(crate) struct Point {
    pub(crate) variant: Variant,
    pub(crate) options: GraphOptions,
    /// The swept options' values; empty where nothing is swept.
    pub(crate) label: String,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a serial or SoC in quotes, or {device = \"…\", server = \"host:port\"}"
)]
pub(crate) enum Target {
    Here(String),
    Behind { device: String, server: String },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Timing {
    pub(crate) rounds: u32,
    pub(crate) warmup: u64,
    pub(crate) burst_runs: u64,
    #[serde(rename = "burst_seconds", deserialize_with = "seconds")]
    pub(crate) burst: Duration,
    #[serde(rename = "cool_down_seconds", deserialize_with = "seconds")]
    pub(crate) cool_down: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        let second = Duration::from_secs(1);
        Self { rounds: 10, warmup: 3, burst_runs: 1000, burst: second, cool_down: second }
    }
}

fn seconds<'de, D: serde::Deserializer<'de>>(value: D) -> std::result::Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(value)?).map_err(serde::de::Error::custom)
}

#[derive(Debug)]
pub(crate) struct Suite {
    /// Paths in the suite count from here.
    pub(crate) folder: PathBuf,
    pub(crate) models: Vec<Model>,
    pub(crate) points: Vec<Point>,
    pub(crate) devices: Vec<Target>,
    pub(crate) timing: Timing,
}

impl Suite {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let input = Input::open(disk(), path)?;
        if input.kind != Kind::Text {
            return Err(input.wrong_kind("a suite in TOML"));
        }
        let refuse = |what: &str| Error::file(path, what.trim_end()).next("`qnnscope bench --help` shows a suite.");
        let file: File = toml::from_str(&input.text()).map_err(|error| refuse(&error.to_string()))?;
        file.into_suite(path.with_file_name("")).map_err(refuse)
    }

    pub(crate) fn model_path(&self, model: &Model, variant: &Variant) -> PathBuf {
        self.folder.join(model.path.replace("{precision}", variant.precision.as_deref().unwrap_or_default()))
    }
}

impl File {
    fn into_suite(self, folder: PathBuf) -> std::result::Result<Suite, &'static str> {
        let Self { mut models, mut variants, mut devices, timing } = self;
        variants.resize_with(variants.len().max(1), Variant::default);
        devices.resize(devices.len().max(1), Target::Here(LOCAL.into()));
        for model in models.iter_mut().filter(|model| model.name.is_empty()) {
            model.name = model.path.clone();
        }
        for variant in variants.iter_mut().filter(|variant| variant.name.is_empty()) {
            let parts =
                [variant.precision.as_deref(), variant.backend.as_deref(), variant.perf_profile.map(PerfProfile::name)];
            variant.name = parts
                .into_iter()
                .flatten()
                .map(str::to_owned)
                .reduce(|a, b| format!("{a} {b}"))
                .unwrap_or("default".into());
        }
        let cells = variants
            .iter()
            .map(Variant::sweep_size)
            .fold(0, usize::saturating_add)
            .saturating_mul(models.len() * devices.len());
        let has_precision = |variant: &Variant| variant.precision.is_some();
        let faults = [
            (!(1..=MOST_CELLS).contains(&cells), "a suite has from 1 to 10,000 cells"),
            (
                !(1..=MOST_ROUNDS).contains(&timing.rounds) || timing.burst_runs == 0,
                "rounds is from 1 to 1,000, and burst_runs at least 1",
            ),
            (repeats(models.iter().map(|model| model.name.clone())), "two models have one name"),
            (
                repeats(variants.iter().map(|variant| variant.name.clone())),
                "two variants have one name; give each its own",
            ),
            (repeats(devices.iter().map(Target::to_string)), "a device is listed twice"),
            (
                models.iter().any(|model| {
                    if model.path.contains("{precision}") {
                        !variants.iter().all(has_precision)
                    } else {
                        variants.iter().any(has_precision)
                    }
                }),
                "to compare precisions, every variant needs a precision and every model's path a {precision}",
            ),
        ];
        faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(fault.1))?;
        Ok(Suite { folder, models, points: variants.iter().flat_map(Variant::points).collect(), devices, timing })
    }
}

fn repeats(mut names: impl Iterator<Item = String>) -> bool {
    let mut seen = foldhash::HashSet::default();
    names.any(|name| !seen.insert(name))
}

impl Variant {
    fn sweep_size(&self) -> usize {
        [self.vtcm_mb.count(), self.opt_level.count(), self.hvx_threads.count(), self.dlbc.count()]
            .into_iter()
            .fold(1, usize::saturating_mul)
    }

    fn points(&self) -> Vec<Point> {
        let points = vec![Point { variant: self.clone(), options: GraphOptions::default(), label: String::new() }];
        let points = self.vtcm_mb.vary(points, "vtcm_mb", |options| &mut options.vtcm_mb);
        let points = self.opt_level.vary(points, "opt_level", |options| &mut options.opt_level);
        let points = self.hvx_threads.vary(points, "hvx_threads", |options| &mut options.hvx_threads);
        self.dlbc.vary(points, "dlbc", |options| &mut options.dlbc)
    }
}

impl<T: Copy + std::fmt::Display> Values<T> {
    fn all(&self) -> &[T] {
        match self {
            Self::Unset => &[],
            Self::One(value) => std::slice::from_ref(value),
            Self::Sweep(values) => values,
        }
    }

    fn count(&self) -> usize {
        self.all().len().max(1)
    }

    /// Each of `points` with each value.
    fn vary(&self, points: Vec<Point>, name: &str, field: fn(&mut GraphOptions) -> &mut Option<T>) -> Vec<Point> {
        let with = |point: &Point, value: &T| {
            let mut point = point.clone();
            *field(&mut point.options) = Some(*value);
            if self.count() > 1 {
                point.label = format!("{} {name}={value}", point.label).trim_start().to_owned();
            }
            point
        };
        match self.all() {
            [] => points,
            values => points.iter().flat_map(|point| values.iter().map(|value| with(point, value))).collect(),
        }
    }
}

impl Point {
    /// Everything about it that can change a latency.
    pub(crate) fn settings(&self) -> String {
        let Variant { backend, perf_profile, rpc_control_latency, shared_buffer, .. } = &self.variant;
        format!("{:?}", (backend, perf_profile, rpc_control_latency, shared_buffer, self.options))
    }
}

impl Target {
    /// The device, and its adb server where that is not the default one.
    pub(crate) fn parts(&self) -> (&str, Option<&str>) {
        match self {
            Self::Here(device) => (device, None),
            Self::Behind { device, server } => (device, Some(server)),
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.parts() {
            (device, None) => f.write_str(device),
            (device, Some(server)) => write!(f, "{device} via {server}"),
        }
    }
}
