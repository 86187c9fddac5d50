//! Tests that cross the library's layers, on the project's small files.

mod classes;
mod cut_files;
mod model_files;

use std::path::Path;
use std::sync::LazyLock;

use crate::workspace::{MemoryFiles, Workspace};

/// The project's test data and fuzzing seeds, by their paths from the project's root.
pub(crate) fn project() -> &'static Workspace {
    static PROJECT: LazyLock<Workspace> = LazyLock::new(|| {
        let mut files = MemoryFiles::new();
        for folder in ["tests/data", "fuzz/seeds"] {
            add_all(Path::new(folder), &mut files);
        }
        Workspace::new(files)
    });
    &PROJECT
}

#[expect(clippy::disallowed_methods, reason = "the tests are the library's caller, who does the reading")]
fn add_all(path: &Path, files: &mut MemoryFiles) {
    let on_disk = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    if on_disk.is_file() {
        files.insert(path, std::fs::read(on_disk).unwrap());
        return;
    }
    for entry in on_disk.read_dir().unwrap() {
        add_all(&path.join(entry.unwrap().file_name()), files);
    }
}
