//! The models, QNN libraries and HTP configs in a folder.

use std::fmt;
use std::path::{Path, PathBuf};

use regex::bytes::Regex;

use super::Model;
use crate::error::{Error, Result};
use crate::load::run::htp_config::{self, HtpConfig};
use crate::load::{Bytes, Input, Kind, files_below};

/// Enough for an Android project's `app/src/main/jniLibs/arm64-v8a`.
const DEPTH: usize = 6;

#[derive(Default)]
pub(crate) struct Folder {
    root: PathBuf,
    /// Those that hold something for QNN.
    pub(crate) models: Vec<Model>,
    /// Models and libraries that cannot be read.
    pub(crate) broken: Vec<(PathBuf, Error)>,
    pub(crate) libraries: Vec<Library>,
    pub(crate) configs: Vec<HtpConfig>,
}

pub(crate) struct Library {
    pub(crate) path: PathBuf,
    pub(crate) part: Part,
    /// The SDK build among its strings, such as `2.51.0.260929181845`.
    pub(crate) build: Option<String>,
}

/// A library's part in the runtime. A stub and a skel are for one architecture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Backend,
    System,
    Prepare,
    Stub(u32),
    Skel(u32),
}

impl Folder {
    pub(crate) fn open(root: &Path) -> Result<Self> {
        let mut folder = Self { root: root.to_owned(), ..Self::default() };
        for path in files_below(root, DEPTH, &|_| false)? {
            match (Part::of(&path), Input::open(&path)) {
                (Some(part), Ok(input)) => folder.libraries.push(Library { build: build_of(&input.bytes), path, part }),
                (Some(_), Err(error)) => folder.broken.push((path, error)),
                (None, Ok(input)) => folder.add(&input)?,
                // An empty file or a Git LFS pointer has only its name to say what it should be.
                (None, Err(error)) if is_named_as_model(&path) => folder.broken.push((path, error)),
                (None, Err(_)) => {}
            }
        }
        Ok(folder)
    }

    fn add(&mut self, input: &Input) -> Result<()> {
        match input.kind {
            Kind::HtpConfig => self.configs.push(htp_config::read(input)?),
            Kind::ContextBinary | Kind::Dlc | Kind::Pte | Kind::Onnx | Kind::Tflite => match super::read(input) {
                Ok(model) if model.payloads.is_empty() && model.strangers.is_empty() => {}
                Ok(model) => self.models.push(model),
                Err(error) => self.broken.push((input.path.clone(), error)),
            },
            _ => {}
        }
        Ok(())
    }

    /// A file's path from the folder.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }
}

fn is_named_as_model(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ["bin", "dlc", "pte", "onnx", "tflite"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    })
}

pub(crate) fn build_of(library: &Bytes) -> Option<String> {
    let build = Regex::new(r"(?-u)v(\d\.\d{1,3}\.\d{1,3}\.\d{6,})").expect("a valid pattern");
    Some(String::from_utf8_lossy(&build.captures(library)?[1]).into_owned())
}

impl Part {
    /// By name, which is how the loader finds it.
    pub(crate) fn of(path: &Path) -> Option<Self> {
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
