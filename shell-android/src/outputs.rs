//! Writes `Result_<n>/` folders. Each is filled under another name, so one that exists is complete.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use qnnscope_core::model::Samples;
use qnnscope_core::quant::dequantize;

use crate::error::InFile;
use crate::inputs::CHUNK;
use crate::port::plain;
use crate::{Outputs, Result, Session};

pub(crate) struct Saver<'a> {
    outputs: &'a Outputs,
    unfinished: PathBuf,
    /// Each tensor to save, and its file in the unfinished folder.
    files: Vec<(usize, PathBuf)>,
    finished: OsString,
    floats: Vec<f32>,
}

impl<'a> Saver<'a> {
    pub(crate) fn new(outputs: &'a Outputs, session: &Session<'_>) -> Result<Self> {
        const ROOM_FOR_A_NAME: usize = 32;
        let unfinished = outputs.folder.join(".unfinished");
        fs::create_dir_all(&outputs.folder).in_file(&outputs.folder)?;
        let first = if outputs.with_inputs { 0 } else { session.ports.inputs.len() };
        let names: Vec<&str> = session.all_ports().skip(first).map(|port| port.name.as_str()).collect();
        let ending = if outputs.native { "_native.raw" } else { ".raw" };
        let files = (first..).zip(file_stems(&names).into_iter().map(|stem| unfinished.join(stem + ending))).collect();
        let finished = OsString::with_capacity(outputs.folder.as_os_str().len() + ROOM_FOR_A_NAME);
        Ok(Self { outputs, unfinished, files, finished, floats: vec![0.0; CHUNK] })
    }

    pub(crate) fn save(&mut self, sample: usize, session: &mut Session<'_>) -> Result<()> {
        if self.outputs.keep.is_some_and(|keep| sample >= keep) {
            return Ok(());
        }
        fs::create_dir_all(&self.unfinished).in_file(&self.unfinished)?;
        for (tensor, path) in &self.files {
            let (_, samples) = session.tensor(*tensor)?;
            let mut file = File::create(path).in_file(path)?;
            match self.outputs.native {
                true => file.write_all(samples.bytes()).in_file(path)?,
                false => write_floats(samples, &mut self.floats, &mut file, path)?,
            }
        }
        self.finished.clear();
        self.finished.push(&self.outputs.folder);
        write!(self.finished, "/Result_{sample}").in_file(&self.outputs.folder)?;
        let finished = Path::new(&self.finished);
        if finished.exists() {
            fs::remove_dir_all(finished).in_file(finished)?;
        }
        fs::rename(&self.unfinished, finished).in_file(finished)
    }
}

fn write_floats(samples: Samples<'_>, floats: &mut [f32], file: &mut File, path: &Path) -> Result<()> {
    (0..samples.len()).step_by(floats.len()).try_for_each(|start| {
        let chunk = samples.slice(start, floats.len());
        let floats = &mut floats[..chunk.len()];
        dequantize(chunk, floats)?;
        file.write_all(bytemuck::cast_slice(floats)).in_file(path)
    })
}

/// A file name for each tensor, distinct even where the file system ignores letter case. A name that
/// needs no change keeps its file; the others give way with `_0`, `_1` and so on.
fn file_stems(names: &[&str]) -> Vec<String> {
    const LONGEST: usize = 200;
    let mut stems: Vec<String> = names.iter().map(|name| plain(name)).collect();
    stems.iter_mut().for_each(|stem| stem.truncate(LONGEST));
    let (unchanged, changed): (Vec<usize>, Vec<usize>) = (0..names.len()).partition(|&i| stems[i] == names[i]);
    let mut taken = BTreeSet::new();
    let mut take = |stem: &str| taken.insert(stem.to_ascii_lowercase());
    let clashing: Vec<usize> = unchanged.into_iter().chain(changed).filter(|&i| !take(&stems[i])).collect();
    let mut numbers = 0usize..;
    for i in clashing {
        let free = numbers.by_ref().map(|number| format!("{}_{number}", stems[i])).find(|stem| take(stem));
        stems[i] = free.unwrap_or_default();
    }
    stems
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_the_folder_or_takes_the_file_of_another() {
        let stems = file_stems(&["a/b", "a_b", "a_b_0", "A_B", "../../x", "层"]);
        assert_eq!(stems, ["a_b_2", "a_b", "a_b_0", "A_B_1", "______x", "_"]);
        let long = "n".repeat(300);
        assert_eq!(file_stems(&[&long, &format!("{long}!")]).iter().map(String::len).collect::<Vec<_>>(), [200, 202]);
    }
}
