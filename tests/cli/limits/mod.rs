//! Damaged and outsized files, and a machine that fails mid-write. Every run is held to 1 GiB and 10 s.

#![cfg(target_os = "linux")]

mod amplification;
mod archives;
mod flatbuffer;
mod formats;
mod paths;
mod stated;
mod writing;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, project};

/// A folder to run in, with the demo's healthy run in `demo/`.
struct Bench {
    folder: tempfile::TempDir,
    seconds: u32,
}

/// `FILE` stands for the file under test.
const TAKE_A_MODEL: &[&str] = &[
    "inspect FILE",
    "audit FILE",
    "draw FILE -o out/graph.svg -o out/scales.csv",
    "diff FILE FILE",
    "profile demo/profile.log --graph FILE",
    "compare demo/reference demo/reference --graph FILE",
    "report demo --graph FILE -o out/page.html",
];
const TAKE_A_PROFILE: &[&str] = &["profile FILE -o out/run.trace.json", "diff FILE FILE"];

impl Bench {
    fn new() -> Self {
        let bench = Self { folder: tempfile::tempdir().unwrap(), seconds: 10 };
        let demo = std::fs::File::open(project("shell-host/demo/run.zip")).unwrap();
        zip::ZipArchive::new(demo).unwrap().extract(bench.path("demo")).unwrap();
        bench
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// The seconds are the processor's, so a busy machine does not fail a test.
    fn run(&self, line: &str) -> Run {
        self.run_after(&format!("ulimit -v 1048576; ulimit -t {}", self.seconds), line)
    }

    fn run_after(&self, setup: &str, line: &str) -> Run {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{setup}; exec \"$0\" {line}"), env!("CARGO_BIN_EXE_qnnscope")]);
        // Each thread reserves 64 MiB of addresses for its heap, used or not.
        Run(shell).within(self.path("")).env("RAYON_NUM_THREADS", "2")
    }

    /// Every command refuses the file, names it and the reason, and writes nothing.
    #[track_caller]
    fn assert_refused(&self, commands: &[&str], file: &[u8], reason: &str) {
        self.write("FILE", file);
        let _ = std::fs::remove_dir_all(self.path("out"));
        for line in commands {
            let output = self.run(line).0.output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            let is_clear = output.status.code() == Some(2) && message.contains("FILE") && message.contains(reason);
            assert!(is_clear, "{line} on {}: {}, {message:.600}", opening(file), output.status);
            assert!(!self.path("out").exists(), "{line}");
        }
    }

    /// The first command takes the file. The others may find nothing in it for them, but none breaks.
    #[track_caller]
    fn assert_taken(&self, commands: &[&str], file: &[u8]) {
        self.write("FILE", file);
        for (index, line) in commands.iter().enumerate() {
            let output = self.run(line).0.output().unwrap();
            let is_fine = output.status.success() || (index > 0 && output.status.code() == Some(2));
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(is_fine, "{line} on {}: {}, {message:.600}", opening(file), output.status);
        }
    }
}

/// Enough of a file to tell its format in a failure.
fn opening(file: &[u8]) -> String {
    file[..file.len().min(48)].escape_ascii().to_string()
}
