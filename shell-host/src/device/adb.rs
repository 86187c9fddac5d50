//! The user's own `adb` program, with its server, keys and drivers.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::{Error, Result};

use super::child;

/// For a command that moves no data. Starting adb's server takes a few seconds.
const BRIEF: Duration = Duration::from_secs(60);
/// For a device to show that it is still there, after a command failed.
const SIGN_OF_LIFE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub(crate) struct Adb {
    /// Options that go before every command.
    options: Vec<String>,
    serial: Option<String>,
}

/// A line of `adb devices`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Attached {
    pub(crate) serial: String,
    pub(crate) state: String,
}

impl Attached {
    /// What to do about a device that takes no commands.
    pub(crate) fn obstacle(&self) -> Option<&'static str> {
        Some(match self.state.as_str() {
            "device" => return None,
            "unauthorized" | "authorizing" => "Unlock the phone, and accept its \"Allow USB debugging\" prompt.",
            "offline" | "connecting" => "Plug it in again, or run `adb reconnect offline`.",
            state if state.starts_with("no permissions") => "Add a udev rule for it, and join the plugdev group.",
            _ => "Start Android on it, with USB debugging on.",
        })
    }
}

/// `adb shell` hands its arguments to a shell, so every name in a command is quoted.
pub(super) fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

impl Adb {
    /// `server` is a `host:port`. Without one, adb's own `ADB_SERVER_SOCKET` applies.
    pub(crate) fn new(server: Option<&str>) -> Self {
        let mut options = Vec::new();
        if let Some(server) = server {
            options = vec!["-L".to_owned(), format!("tcp:{}", server.trim_start_matches("tcp:"))];
        }
        Self { options, serial: None }
    }

    pub(crate) fn for_device(&self, serial: &str) -> Self {
        Self { serial: Some(serial.to_owned()), ..self.clone() }
    }

    pub(crate) fn attached(&self) -> Result<Vec<Attached>> {
        let listing = self.call(["devices"], BRIEF)?;
        let rows = listing.lines().filter_map(|line| line.trim_end().split_once('\t'));
        Ok(rows.map(|(serial, state)| Attached { serial: serial.into(), state: state.into() }).collect())
    }

    pub(super) fn shell(&self, script: &str) -> Result<String> {
        self.shell_within(script, BRIEF)
    }

    pub(super) fn shell_within(&self, script: &str, patience: Duration) -> Result<String> {
        self.call(["shell", script], patience)
    }

    pub(super) fn push(&self, local: &Path, remote: &str) -> Result<()> {
        let local = std::path::absolute(local).in_file(local)?;
        self.call([OsStr::new("push"), local.as_ref(), remote.as_ref()], Duration::MAX)?;
        Ok(())
    }

    pub(super) fn pull(&self, remote: &str, local: &Path) -> Result<()> {
        self.call([OsStr::new("pull"), remote.as_ref(), local.as_ref()], Duration::MAX)?;
        Ok(())
    }

    pub(super) fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(std::env::var_os("ADB").unwrap_or("adb".into()));
        command.args(&self.options);
        if let Some(serial) = &self.serial {
            command.args(["-s", serial]);
        }
        command.args(arguments);
        command
    }

    fn call(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>, patience: Duration) -> Result<String> {
        let (stdout, ended) = child::output(&mut self.command(arguments), patience).map_err(|error| {
            error.next("Install Android's platform-tools and put `adb` on the PATH, or set ADB to its path.")
        })?;
        if ended.succeeded() {
            return Ok(stdout);
        }
        if ended.status.is_none() {
            return Err(self.failure("no answer"));
        }
        // `push` and `pull` report their errors on stdout.
        Err(self.failure((ended.stderr + &stdout).trim()))
    }

    fn failure(&self, said: &str) -> Error {
        let Some(serial) = &self.serial else {
            return Error::runtime(format_args!("adb failed: {said}"))
                .next("Check that `adb devices` works, and any server's address.");
        };
        let probe = child::output(&mut self.command(["shell", "true"]), SIGN_OF_LIFE);
        let is_still_there = probe.is_ok_and(|(_, ended)| ended.succeeded());
        if !is_still_there {
            return Error::runtime(format_args!("the connection to {serial} was lost ({said})"))
                .next("Check the cable, or `adb connect` again. If the device restarted, the model may have used up its memory.");
        }
        Error::runtime(format_args!("{serial}: {said}"))
            .next("Check the device's free space, and that --remote-dir can be written.")
    }
}
