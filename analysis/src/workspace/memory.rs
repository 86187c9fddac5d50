use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::{Entry, Files};
use crate::bytes::Bytes;

/// Files in memory. A folder exists wherever a file's path leads through one.
#[derive(Debug, Clone, Default)]
pub struct MemoryFiles(BTreeMap<PathBuf, Bytes>);

impl MemoryFiles {
    /// No files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, or replaces it. The content is not copied.
    pub fn insert(&mut self, path: impl AsRef<Path>, content: impl AsRef<[u8]> + Send + Sync + 'static) {
        self.0.insert(normalised(path.as_ref()), Bytes::new(content));
    }

    /// The files at any depth below `folder`, by their paths from there.
    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.0.range(folder.to_owned()..).map_while(move |(path, _)| path.strip_prefix(folder).ok())
    }
}

/// From the root, and without `.` or `..`.
fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::from("/");
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => {
                plain.pop();
            }
            Component::Prefix(_) | Component::RootDir | Component::CurDir => {}
        }
    }
    plain
}

impl Files for MemoryFiles {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        let path = normalised(path);
        if let Some(content) = self.0.get(&path) {
            return Ok(Entry::File { len: content.len() as u64 });
        }
        match self.below(&path).next() {
            Some(_) => Ok(Entry::Folder),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        if self.entry(folder)? != Entry::Folder {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let real = normalised(folder);
        let mut names: Vec<_> = self.below(&real).filter_map(|path| path.iter().next()).collect();
        names.dedup();
        Ok(names.into_iter().map(|name| folder.join(name)).collect())
    }

    fn read(&self, path: &Path) -> io::Result<Bytes> {
        self.0.get(&normalised(path)).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.entry(path)?;
        Ok(normalised(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_lists_its_own_entries_under_any_spelling() {
        let mut files = MemoryFiles::new();
        for path in ["run/a.raw", "run/Result_0/b.raw", "run/Result_0/c.raw", "run.txt", "run2/d.raw"] {
            files.insert(path, b"1234");
        }
        assert_eq!(files.list(Path::new("./run")).unwrap(), ["./run/Result_0", "./run/a.raw"].map(PathBuf::from));
        assert_eq!(files.entry(Path::new("run/Result_0/../a.raw")).unwrap(), Entry::File { len: 4 });
        assert_eq!(files.entry(Path::new("ru")).unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}
