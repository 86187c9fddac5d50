//! Votes for the NPU's clocks and for the latency of calls to it.

use std::ptr;

use super::api::{Api, PowerApi};
use crate::{Error, PerfProfile, Result, Settings};

/// An option code and its fields.
type PowerConfig = [u32; 17];

/// The votes last until this is dropped.
pub(super) struct Power {
    api: PowerApi,
    id: u32,
}

impl Power {
    /// `None` where the settings leave everything to the system.
    pub(super) fn vote(api: Api, settings: &Settings) -> Result<Option<Self>> {
        const RPC_CONTROL_LATENCY: u32 = 2;
        const RPC_POLLING_TIME: u32 = 3;
        let rpc = [(RPC_CONTROL_LATENCY, settings.rpc_latency_us), (RPC_POLLING_TIME, settings.rpc_polling_us)];
        if settings.perf_profile == PerfProfile::System && rpc.iter().all(|(_, value)| value.is_none()) {
            return Ok(None);
        }
        let power = Self::open(api)?;
        let rpc = rpc.into_iter().filter_map(|(option, value)| Some(padded(&[option, value?])));
        for config in clocks(settings.perf_profile, power.id).into_iter().chain(rpc) {
            // SAFETY: the id is live, and the array ends in null.
            unsafe { power.api.set(power.id, [&raw const config, ptr::null()].as_ptr())? };
        }
        Ok(Some(power))
    }

    fn open(api: Api) -> Result<Self> {
        let (mut infrastructure, mut id) = (ptr::null(), 0);
        // SAFETY: the HTP backend answers with a static table of its clock controls.
        unsafe {
            api.device_get_infrastructure(&mut infrastructure)?;
            let table =
                infrastructure.as_ref().ok_or_else(|| Error::Runtime("the NPU has no clock controls".into()))?;
            let api = PowerApi(table.functions.as_ptr());
            api.create_id(0, 0, &mut id)?;
            Ok(Self { api, id })
        }
    }
}

impl Drop for Power {
    fn drop(&mut self) {
        // SAFETY: the id is destroyed once.
        drop(unsafe { self.api.destroy_id(self.id) });
    }
}

fn padded(words: &[u32]) -> PowerConfig {
    std::array::from_fn(|i| words.get(i).copied().unwrap_or(0))
}

/// A `DCVS_V3` config. A voltage corner stands for a clock rate: 0xA0 is the highest, 0x10 no vote.
fn clocks(profile: PerfProfile, id: u32) -> Option<PowerConfig> {
    const DCVS_V3: u32 = 1;
    const SET: u32 = 1;
    const POWER_SAVER_MODE: u32 = 0x4;
    const PERFORMANCE_MODE: u32 = 0x10;
    let (may_scale, mode, wake_us, corner) = match profile {
        PerfProfile::System => return None,
        PerfProfile::Burst => (false, PERFORMANCE_MODE, 40, 0xA0),
        PerfProfile::SustainedHighPerformance | PerfProfile::HighPerformance => (false, PERFORMANCE_MODE, 100, 0x80),
        PerfProfile::Balanced => (true, PERFORMANCE_MODE, 1000, 0x70),
        PerfProfile::LowBalanced => (true, PERFORMANCE_MODE, 1000, 0x60),
        PerfProfile::HighPowerSaver => (true, PERFORMANCE_MODE, 1000, 0x50),
        PerfProfile::PowerSaver => (true, PERFORMANCE_MODE, 1000, 0x40),
        PerfProfile::LowPowerSaver => (true, PERFORMANCE_MODE, 1000, 0x30),
        PerfProfile::ExtremePowerSaver => (true, POWER_SAVER_MODE, 1000, 0x10),
    };
    let (scaling, sleep) = ([SET, may_scale.into(), mode], [SET, wake_us, 0, 0]);
    let lowest_target_highest = [SET, corner, corner, corner];
    let (bus, core) = (&lowest_target_highest, &lowest_target_highest);
    Some(padded(&[&[DCVS_V3, id][..], &scaling, &sleep, bus, core].concat()))
}
