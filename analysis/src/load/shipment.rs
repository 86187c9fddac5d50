//! The models, QNN libraries and HTP configs in a folder.

use std::path::{Path, PathBuf};

use regex::bytes::Regex;

use crate::bytes::Bytes;
use crate::error::Result;
use crate::load::{Input, files_below, htp_config, model};
use crate::model::shipment::{Broken, Folder, Library, Part};
use crate::model::{Kind, Model};
use crate::workspace::Workspace;

/// Enough for an Android project's `app/src/main/jniLibs/arm64-v8a`.
const DEPTH: usize = 6;
const MODEL_ENDINGS: [&str; 5] = ["bin", "dlc", "pte", "onnx", "tflite"];

pub fn open(workspace: &Workspace, root: &Path) -> Result<Folder> {
    let mut folder = Folder { root: root.to_owned(), ..Folder::default() };
    for path in files_below(workspace, root, DEPTH, &|_| false)? {
        add_file(&mut folder, workspace, path)?;
    }
    Ok(folder)
}

fn add_file(folder: &mut Folder, workspace: &Workspace, path: PathBuf) -> Result<()> {
    let part = Part::of(&path);
    let input = match Input::open(workspace, &path) {
        Ok(input) => input,
        Err(error) => {
            // An empty file or a Git LFS pointer has only its name to say what it should be.
            if part.is_some() || is_named_as_model(&path) {
                folder.broken.push(Broken { path, error });
            }
            return Ok(());
        }
    };
    if let Some(part) = part {
        folder.libraries.push(Library { path, part, build: build_of(&input.bytes) });
        return Ok(());
    }
    match input.kind {
        Kind::HtpConfig => folder.configs.push(htp_config::read(&input)?),
        Kind::ContextBinary | Kind::Dlc | Kind::Pte | Kind::Onnx | Kind::Tflite => match model::read(&input) {
            Ok(model) if is_for_qnn(&model) => folder.models.push(model),
            Ok(_) => {}
            Err(error) => folder.broken.push(Broken { path, error }),
        },
        _ => {}
    }
    Ok(())
}

/// Whether it holds something for QNN, or is a wrapper that should.
fn is_for_qnn(model: &Model) -> bool {
    !model.payloads.is_empty() || !model.strangers.is_empty()
}

fn is_named_as_model(path: &Path) -> bool {
    let Some(ending) = path.extension() else { return false };
    MODEL_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
}

/// The SDK build among a library's strings, such as `2.51.0.260929181845`.
pub fn build_of(library: &Bytes) -> Option<String> {
    let build = Regex::new(r"(?-u)v(\d\.\d{1,3}\.\d{1,3}\.\d{6,})").expect("a valid pattern");
    Some(String::from_utf8_lossy(&build.captures(library)?[1]).into_owned())
}
