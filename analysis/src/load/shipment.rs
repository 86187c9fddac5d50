//! The models, QNN libraries and HTP configs in a folder.

use std::path::Path;

use regex::bytes::Regex;

use crate::bytes::Bytes;
use crate::error::Result;
use crate::load::{Input, files_below, htp_config};
use crate::model::Kind;
use crate::model::shipment::{Folder, Library, Part};
use crate::workspace::Workspace;

/// Enough for an Android project's `app/src/main/jniLibs/arm64-v8a`.
const DEPTH: usize = 6;

impl Folder {
    pub fn open(workspace: &Workspace, root: &Path) -> Result<Self> {
        let mut folder = Self { root: root.to_owned(), ..Self::default() };
        for path in files_below(workspace, root, DEPTH, &|_| false)? {
            match (Part::of(&path), Input::open(workspace, &path)) {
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
            Kind::ContextBinary | Kind::Dlc | Kind::Pte | Kind::Onnx | Kind::Tflite => {
                match super::model::read(input) {
                    Ok(model) if model.payloads.is_empty() && model.strangers.is_empty() => {}
                    Ok(model) => self.models.push(model),
                    Err(error) => self.broken.push((input.path.clone(), error)),
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_named_as_model(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ["bin", "dlc", "pte", "onnx", "tflite"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    })
}

pub fn build_of(library: &Bytes) -> Option<String> {
    let build = Regex::new(r"(?-u)v(\d\.\d{1,3}\.\d{1,3}\.\d{6,})").expect("a valid pattern");
    Some(String::from_utf8_lossy(&build.captures(library)?[1]).into_owned())
}
