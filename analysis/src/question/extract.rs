use std::path::PathBuf;

use crate::bytes::Bytes;
use crate::error::{Error, Result};
use crate::load;
use crate::model::{Context, Kind, Model, PayloadKind};
use crate::report::Answer;
use crate::report::extract::{ExtractAnswer, ExtractedFile};
use crate::workspace::Workspace;

/// Which context binaries or DLCs are inside a container?
///
/// ```
/// use qnnscope_analysis::{MemoryFiles, Workspace, question::Extract};
///
/// let mut files = MemoryFiles::new();
/// files.insert("model.pte", include_bytes!("../../../tests/data/executorch/online_prepare/model.pte"));
/// let extraction = Extract::new("model.pte", "parts").answer(&Workspace::new(files))?;
/// let (path, content) = &extraction.files[0];
/// assert_eq!(path, std::path::Path::new("parts/context_0.dlc"));
/// assert!(content.starts_with(b"PK"));
/// # Ok::<(), qnnscope_analysis::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Extract {
    /// A `.pte`, an ONNX wrapper, a `.tflite` or a multi-SoC binary.
    pub file: PathBuf,
    /// The folder for `context_<n>.bin` and `context_<n>.dlc`.
    pub to: PathBuf,
}

/// What [`Extract`] gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Extraction {
    /// Each file's path and content, for the caller to write.
    pub files: Vec<(PathBuf, Bytes)>,
    /// It lists them as written.
    pub answer: Answer,
}

impl Extract {
    /// Asks it of this file, for the folder `to`.
    pub fn new(file: impl Into<PathBuf>, to: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), to: to.into() }
    }

    /// One layer comes off: a container gives a multi-SoC bundle whole, and a bundle its binaries.
    pub fn answer(&self, workspace: &Workspace) -> Result<Extraction> {
        let model = load::model::open(workspace, &self.file)?;
        let parts = match model.kind {
            Kind::ContextBinary => Vec::new(),
            Kind::Dlc => binaries_of_bundle(&model),
            _ => payloads_of_container(&model),
        };
        if parts.is_empty() {
            let what = format!("this is {}, with no context binary or DLC inside", model.kind.description());
            return Err(Error::file(&model.path, what).next("`qnnscope inspect` shows what it holds."));
        }

        let mut files = Vec::new();
        let mut listing = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            let path = self.to.join(format!("context_{index}.{}", part.ending));
            let targets = part.contexts.iter().map(Context::target).collect();
            listing.push(ExtractedFile { path: path.display().to_string(), bytes: part.bytes.len(), targets });
            files.push((path, part.bytes.clone()));
        }
        let answer = Answer::new(ExtractAnswer { files: listing, is_from_bundle: model.kind == Kind::Dlc });
        Ok(Extraction { files, answer })
    }
}

/// What becomes one file.
struct Part<'a> {
    ending: &'static str,
    bytes: &'a Bytes,
    /// Empty for a DLC, which is not compiled.
    contexts: &'a [Context],
}

fn binaries_of_bundle(model: &Model) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for context in &model.contexts {
        if let Some(bytes) = &context.bytes {
            parts.push(Part { ending: "bin", bytes, contexts: std::slice::from_ref(context) });
        }
    }
    parts
}

fn payloads_of_container(model: &Model) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for payload in &model.payloads {
        let ending = if payload.kind == PayloadKind::Context { "bin" } else { "dlc" };
        parts.push(Part { ending, bytes: &payload.bytes, contexts: &[] });
    }
    for contexts in model.alternatives() {
        if let Some(part) = parts.get_mut(contexts[0].payload) {
            part.contexts = contexts;
        }
    }
    parts
}
