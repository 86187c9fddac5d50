//! Writes the folder of `debug`. An earlier run's results stay until the new ones are whole, and then all go.

use std::path::{Path, PathBuf};

use qnnscope_analysis::Result;
use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::internal::experiment::debug::{Outcome, Plan};
use qnnscope_analysis::internal::experiment::folder::{self, DEVICE, MANIFEST, MODELS, REFERENCE};

use super::runs::write_new;
use super::{ResultTree, Scratch};
use crate::interrupt;

/// The page that a report leaves in its folder.
const PAGE: &str = "report.html";

pub(crate) struct DebugFolder {
    path: PathBuf,
    reference: ResultTree,
    device: ResultTree,
    staging: Scratch,
}

impl DebugFolder {
    /// Fails at once if somebody else's results are in the way.
    pub(crate) fn begin(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            device: ResultTree::begin(&path.join(DEVICE))?,
            reference: ResultTree::begin(&path.join(REFERENCE))?,
            staging: Scratch::inside(path)?,
        })
    }

    pub(crate) fn commit(mut self, plan: &Plan<'_>, outcome: &Outcome) -> Result<()> {
        for (path, bytes) in folder::files(plan, outcome)? {
            write_new(&self.staging.path().join(path), &bytes)?;
        }
        // The device's come first: an output that is just an input is read from the reference's files.
        let samples = plan.reference.inputs.samples;
        for tensor in outcome.tensors.values() {
            self.device.add(&tensor.values, samples, tensor.is_in_a_dlc)?;
        }
        for layer in &plan.reference.layers {
            self.reference.add(layer, samples, false)?;
        }
        interrupt::postponed(|| self.replace_the_old())
    }

    /// The manifest goes first and comes last, so that it never describes a mix of two runs.
    fn replace_the_old(&self) -> Result<()> {
        remove(&self.path.join(MANIFEST))?;
        remove(&self.path.join(MODELS))?;
        // In a folder that `debug` never wrote to, files of these names are the user's.
        if ResultTree::is_ours(&self.path.join(DEVICE)) {
            for name in names_in(&self.path)? {
                if folder::is_partition_file(&name) || name == PAGE {
                    remove(&self.path.join(name))?;
                }
            }
        }
        self.reference.replace_the_old()?;
        self.device.replace_the_old()?;
        let mut names = names_in(self.staging.path())?;
        names.sort_by_key(|name| name == MANIFEST);
        for name in names {
            let target = self.path.join(&name);
            std::fs::rename(self.staging.path().join(name), &target).in_file(&target)?;
        }
        Ok(())
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir().in_file(folder)? {
        names.push(entry.in_file(folder)?.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}

/// A file or a folder, if it is there. A link goes, and not what it leads to.
fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => std::fs::remove_dir_all(path).in_file(path),
        Ok(_) => std::fs::remove_file(path).in_file(path),
        Err(_) => Ok(()),
    }
}
