//! A `Result_<n>/` tree that appears whole or not at all, and replaces only one of our own.

use std::path::{Path, PathBuf};

use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::internal::experiment::Values;
use qnnscope_analysis::internal::load::results::sample_folders;
use qnnscope_analysis::internal::model::graph::names::FileNames;
use qnnscope_analysis::internal::model::results::{Listed, Listing};
use qnnscope_analysis::{Error, Result};
use qnnscope_core::format::results::{file_name, folder_name};
use qnnscope_core::model::DataType;

use super::runs::write_new;
use super::{Scratch, disk};
use crate::interrupt;

pub(crate) struct ResultTree {
    folder: PathBuf,
    staging: Scratch,
    stems: FileNames,
    listing: Listing,
}

impl ResultTree {
    pub(crate) fn begin(folder: &Path) -> Result<Self> {
        if !sample_folders(disk(), folder).is_empty() && !Self::is_ours(folder) {
            return Err(Error::file(folder, "it has Result folders that this command did not write")
                .next("Choose another --output-dir, or empty this one."));
        }
        let staging = Scratch::inside(folder)?;
        Ok(Self { folder: folder.to_owned(), staging, stems: FileNames::default(), listing: Listing::default() })
    }

    pub(crate) fn is_ours(folder: &Path) -> bool {
        folder.join(Listing::FILE).is_file()
    }

    /// Takes in a tensor, as float32 or `native`. Its files may be moved, so it cannot be read afterwards.
    pub(crate) fn add(&mut self, values: &Values, samples: usize, native: bool) -> Result<()> {
        let values = if native { values.clone() } else { values.converted(DataType::F32, None) };
        let mut stem = self.stems.unique(&values.name);
        // The floats of `x_native` would otherwise take the file of `x`'s codes.
        while !native && stem.to_ascii_lowercase().ends_with("_native") {
            stem = self.stems.unique(&format!("{stem}_"));
        }
        let file = file_name(stem, native).to_string();
        let mut has_values = false;
        for sample in 0..samples {
            let folder = self.staging.path().join(folder_name(sample as u32).to_string());
            has_values |= place_sample(&values, sample, &folder, &file)?;
        }
        if has_values {
            self.listing.tensors.push(Listed { name: values.name, file, shape: values.shape.to_vec(), native });
        }
        Ok(())
    }

    pub(crate) fn tensors(&self) -> &[Listed] {
        &self.listing.tensors
    }

    /// An interrupt waits until it is in place.
    pub(crate) fn commit(&self) -> Result<()> {
        interrupt::postponed(|| self.replace_the_old())
    }

    pub(super) fn replace_the_old(&self) -> Result<()> {
        let listing = self.staging.path().join(Listing::FILE);
        write_new(&listing, (serde_json::to_string_pretty(&self.listing).in_file(&listing)? + "\n").as_bytes())?;
        for old in sample_folders(disk(), &self.folder) {
            std::fs::remove_dir_all(&old).in_file(&old)?;
        }
        for new in [listing].into_iter().chain(sample_folders(disk(), self.staging.path())) {
            std::fs::rename(&new, self.folder.join(new.file_name().unwrap_or_default())).in_file(&self.folder)?;
        }
        Ok(())
    }
}

/// Returns whether the sample has any values. An empty one gets no file, as that would look like a failed write.
fn place_sample(values: &Values, sample: usize, folder: &Path, file: &str) -> Result<bool> {
    let bytes = values.read(sample)?.bytes;
    if bytes.is_empty() {
        return Ok(false);
    }
    let target = folder.join(file);
    let Some(saved) = values.saved_file(sample) else {
        write_new(&target, &bytes)?;
        return Ok(true);
    };
    // Windows cannot move a file that is mapped.
    drop(bytes);
    std::fs::create_dir_all(folder).in_file(folder)?;
    // `reference/` or `device/` may be a link to another disk.
    if std::fs::rename(&saved, &target).is_err() {
        std::fs::copy(&saved, &target).in_file(&target)?;
    }
    Ok(true)
}
