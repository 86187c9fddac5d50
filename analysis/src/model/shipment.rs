//! A folder about to ship: its models, QNN libraries and HTP configs.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Model;
use super::htp_config::HtpConfig;
use crate::error::Error;

/// Ends the message about a side file that is missing.
pub const NOT_BESIDE: &str = "is not beside it";

#[derive(Default)]
pub struct Folder {
    pub root: PathBuf,
    /// Those that hold something for QNN.
    pub models: Vec<Model>,
    /// Models and libraries that cannot be read.
    pub broken: Vec<(PathBuf, Error)>,
    pub libraries: Vec<Library>,
    pub configs: Vec<HtpConfig>,
}

pub struct Library {
    pub path: PathBuf,
    pub part: Part,
    /// The SDK build among its strings, such as `2.51.0.260929181845`.
    pub build: Option<String>,
}

/// A library's part in the runtime. A stub and a skel are for one architecture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Backend,
    System,
    Prepare,
    Stub(u32),
    Skel(u32),
}

impl Folder {
    /// A file's path from the folder.
    pub fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }
}

impl Part {
    /// By name, which is how the loader finds it.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let stem = name.strip_prefix("lib").and_then(|name| name.strip_suffix(".so")).or(name.strip_suffix(".dll"))?;
        let arch = |kind| stem.strip_prefix("QnnHtpV")?.strip_suffix(kind)?.parse().ok();
        match stem {
            "QnnHtp" => Some(Self::Backend),
            "QnnSystem" => Some(Self::System),
            "QnnHtpPrepare" | "HtpPrepare" => Some(Self::Prepare),
            _ => arch("Stub").map(Self::Stub).or(arch("Skel").map(Self::Skel)),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Backend => f.write_str("libQnnHtp.so"),
            Self::System => f.write_str("libQnnSystem.so"),
            Self::Prepare => f.write_str("libQnnHtpPrepare.so"),
            Self::Stub(arch) => write!(f, "libQnnHtpV{arch}Stub.so"),
            Self::Skel(arch) => write!(f, "libQnnHtpV{arch}Skel.so"),
        }
    }
}
