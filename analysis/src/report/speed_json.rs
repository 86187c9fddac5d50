//! The JSON of what several answers about speed share.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::json::Real;
use crate::model::recording::Source;
use crate::model::{About, Temperature};
use crate::speed::robust::{Change, Estimate};

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Device => "device",
            Self::Emulator => "emulator",
            Self::Unknown => "unknown",
        })
    }
}

impl Serialize for About {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("notes", &self.notes)?;
        object.serialize_entry("partial", &self.partial)?;
        object.serialize_entry("peak_memory_bytes", &self.peak_memory_bytes)?;
        object.serialize_entry("temperatures", &self.temperatures)?;
        object.end()
    }
}

impl Serialize for Temperature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("first", self.first), ("highest", self.highest)])
    }
}

impl Serialize for Estimate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("value", self.value), ("low", self.low), ("high", self.high)])
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("base", &self.base)?;
        object.serialize_entry("new", &self.new)?;
        object.serialize_entry("ratio", &Real(self.ratio))?;
        object.serialize_entry("low", &Real(self.low))?;
        object.serialize_entry("high", &Real(self.high))?;
        object.serialize_entry("significant", &self.significant)?;
        object.end()
    }
}
