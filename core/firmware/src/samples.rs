//! The files of the demo run, read in place from flash.

use qnnscope_core::format::model::archive::Archive;
use qnnscope_core::{Error, Result};

const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/samples.zip"));

// SAFETY: memory.x gives this section read-only memory of its own.
#[unsafe(link_section = ".samples")]
static ARCHIVE: [u8; BYTES.len()] = *BYTES.first_chunk().unwrap();

pub struct Files(Archive<'static>);

impl Files {
    pub fn open() -> Result<Self> {
        Archive::parse(&ARCHIVE).map(Self)
    }

    pub fn named(&self, name: &str) -> Result<&'static [u8]> {
        let found = self.0.members().find(|&(path, _)| path == name);
        found.map(|(_, bytes)| bytes).ok_or(Error::Invalid { what: "a file of the run is missing" })
    }

    /// Every sample of a tensor: the files `<tree>Result_<n>/<tensor><suffix>`, in order.
    pub fn samples_of(&self, tree: &str, tensor: &str, suffix: &str) -> impl Iterator<Item = &'static [u8]> {
        self.0.members().filter_map(move |(path, bytes)| {
            let folder = path.strip_prefix(tree)?.strip_suffix(suffix)?.strip_suffix(tensor)?;
            folder.ends_with("/").then_some(bytes)
        })
    }
}
