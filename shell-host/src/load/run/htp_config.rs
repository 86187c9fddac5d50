//! `qnn-net-run`'s HTP config, and the backend-extensions file that names it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use qnnscope_runner::compile::GraphOptions;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};
use crate::load::{Input, Kind};

type Others = IndexMap<String, IgnoredAny>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct HtpConfig {
    #[serde(skip)]
    pub(crate) path: PathBuf,
    #[serde(deserialize_with = "one_or_many")]
    pub(crate) graphs: Vec<GraphBlock>,
    #[serde(deserialize_with = "one_or_many")]
    pub(crate) devices: Vec<DeviceBlock>,
    memory: Memory,
    #[serde(flatten)]
    others: Others,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct GraphBlock {
    #[serde(deserialize_with = "one_or_many")]
    pub(crate) graph_names: Vec<String>,
    pub(crate) vtcm_mb: Option<u32>,
    #[serde(rename = "O")]
    opt_level: Option<f32>,
    dlbc: Option<f32>,
    hvx_threads: Option<u32>,
    #[serde(flatten)]
    others: Others,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct DeviceBlock {
    soc_model: Option<u32>,
    /// The older name of `soc_model`. Files can have both.
    soc_id: Option<u32>,
    /// Such as `v79`.
    pub(crate) dsp_arch: Option<String>,
    pub(crate) profiling_level: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub(crate) cores: Vec<CoreBlock>,
    #[serde(flatten)]
    others: Others,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct CoreBlock {
    pub(crate) perf_profile: Option<String>,
    pub(crate) rpc_control_latency: Option<u32>,
    pub(crate) rpc_polling_time: Option<u32>,
    #[serde(flatten)]
    others: Others,
}

#[derive(Debug, Clone, Default, Deserialize)]
struct Memory {
    mem_type: Option<String>,
}

/// Takes either file.
pub(crate) fn open(path: &Path) -> Result<HtpConfig> {
    #[derive(Deserialize)]
    struct Extensions {
        backend_extensions: Named,
    }
    #[derive(Deserialize)]
    struct Named {
        config_file_path: Option<PathBuf>,
    }
    let input = Input::open(path)?;
    if input.kind != Kind::BackendExtensions {
        return read(&input);
    }
    let Some(named) = input.json::<Extensions>()?.backend_extensions.config_file_path else {
        return Ok(HtpConfig::default());
    };
    // It is often the path that the file will have on the phone.
    let beside = |name: &Path| path.with_file_name("").join(name);
    let places = [named.clone(), beside(&named), beside(named.file_name().unwrap_or_default().as_ref())];
    let found = places.into_iter().find(|place| place.is_file()).ok_or_else(|| {
        Error::file(path, format_args!("the HTP config that it names, {}, is not there", named.display()))
            .next("Put it beside this file, or give it to --config-file directly.")
    })?;
    read(&Input::open(&found)?)
}

pub(crate) fn read(input: &Input) -> Result<HtpConfig> {
    if matches!(input.kind, Kind::HtpConfig | Kind::OtherJson) {
        let config = HtpConfig { path: input.path.clone(), ..input.json()? };
        if input.kind == Kind::HtpConfig || config.memory.mem_type.is_some() || config.others.is_empty() {
            return Ok(config);
        }
    }
    Err(input.wrong_kind("an HTP config"))
}

impl HtpConfig {
    pub(crate) fn wants_shared_buffers(&self) -> bool {
        self.memory.mem_type.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case("shared_buffer"))
    }

    /// The keys that qnnscope does nothing with.
    pub(crate) fn unused_keys(&self) -> impl Iterator<Item = &String> {
        let devices =
            self.devices.iter().flat_map(|device| device.cores.iter().map(|core| &core.others).chain([&device.others]));
        let all = self.graphs.iter().map(|graph| &graph.others).chain(devices).chain([&self.others]);
        all.flat_map(Others::keys).filter(|key| !["core_id", "device_id"].contains(&key.as_str()))
    }
}

impl GraphBlock {
    pub(crate) fn options(&self) -> GraphOptions {
        let (opt_level, dlbc) = (self.opt_level.map(|level| level as u32), self.dlbc.map(|flag| flag != 0.0));
        GraphOptions { vtcm_mb: self.vtcm_mb, opt_level, hvx_threads: self.hvx_threads, dlbc }
    }
}

impl DeviceBlock {
    pub(crate) fn soc_model(&self) -> Option<u32> {
        self.soc_model.or(self.soc_id).filter(|&model| model != 0)
    }
}

/// Older SDKs write one object where later ones write a list.
fn one_or_many<'de, D: Deserializer<'de>, T: serde::de::DeserializeOwned>(
    value: D,
) -> std::result::Result<Vec<T>, D::Error> {
    let list = match serde_json::Value::deserialize(value)? {
        list @ serde_json::Value::Array(_) => list,
        one => vec![one].into(),
    };
    Vec::deserialize(list).map_err(serde::de::Error::custom)
}
