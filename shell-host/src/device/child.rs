//! Runs another program, and leaves no process behind: not on an error, a hang or an interrupt.

use std::io::{self, Read, Seek};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use qnnscope_analysis::{Error, Result};

use crate::interrupt;

/// A log's cause stands near its start, and a verbose log may have no end.
pub(super) const MOST_LOG_BYTES: u64 = 16 << 20;
/// A pipe holds this much, so a larger read gains nothing.
const CHUNK_BYTES: usize = 64 << 10;
/// How far a child may write ahead of its reader.
const CHUNKS_AHEAD: usize = 16;
/// The bounds on the pause between two looks at a child: a short run is noticed at once, and a long one costs little.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Ended {
    /// `None` where it was stopped for saying nothing.
    pub(crate) status: Option<ExitStatus>,
    pub(crate) stderr: String,
}

impl Ended {
    pub(crate) fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

#[derive(Clone)]
struct Running(Arc<Mutex<Child>>);

/// Stops the child when any copy is dropped.
impl Drop for Running {
    fn drop(&mut self) {
        let mut child = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // It may have ended already.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

impl Running {
    fn wait(&self, patience: Duration) -> Option<ExitStatus> {
        let started = Instant::now();
        while started.elapsed() < patience {
            if let Some(status) = self.0.lock().unwrap_or_else(PoisonError::into_inner).try_wait().ok()? {
                return Some(status);
            }
            std::thread::sleep((started.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        }
        None
    }
}

/// Gives the program's stdout to `take` as it comes, and stops the program after `patience` of silence.
pub(super) fn stream(
    command: &mut Command,
    patience: Duration,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Ended> {
    let program = command.get_program().display().to_string();
    let cannot_start = |error: io::Error| Error::runtime(format_args!("{program} cannot be started: {error}"));
    let mut stderr = tempfile::tempfile().map_err(cannot_start)?;
    // adb would swallow our stdin.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr.try_clone().map_err(cannot_start)?);
    // Ctrl-C is for us to handle, or the child's death would be reported as a failure.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let ((running, stdout), _on_interrupt) = interrupt::guarded(|| {
        let mut child = command.spawn().map_err(cannot_start)?;
        let stdout = child.stdout.take().expect("piped above");
        let running = Running(Arc::new(Mutex::new(child)));
        Ok(((running.clone(), stdout), move || drop(running)))
    })?;

    let chunks = read_in_the_background(stdout);
    let status = loop {
        match chunks.recv_timeout(patience) {
            Ok(chunk) => take(&chunk)?,
            Err(RecvTimeoutError::Disconnected) => break running.wait(patience),
            Err(RecvTimeoutError::Timeout) => break None,
        }
    };
    drop(running);
    let mut log = Vec::new();
    stderr.rewind().map_err(cannot_start)?;
    stderr.take(MOST_LOG_BYTES).read_to_end(&mut log).map_err(cannot_start)?;
    Ok(Ended { status, stderr: String::from_utf8_lossy(&log).into_owned() })
}

/// A read cannot time out, but waiting for a thread's message can.
fn read_in_the_background(mut stdout: ChildStdout) -> Receiver<Vec<u8>> {
    let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(length) = stdout.read(&mut buffer) {
            if length == 0 || sender.send(buffer[..length].to_vec()).is_err() {
                break;
            }
        }
    });
    chunks
}

/// As [`stream`], for a program whose stdout is a little text.
pub(crate) fn output(command: &mut Command, patience: Duration) -> Result<(String, Ended)> {
    let mut stdout = Vec::new();
    let ended = stream(command, patience, |chunk| {
        stdout.extend(chunk.iter().take(MOST_LOG_BYTES as usize - stdout.len()));
        Ok(())
    })?;
    Ok((String::from_utf8_lossy(&stdout).into_owned(), ended))
}

/// For clean-up, which may be running inside the interrupt handler and has nobody to report to.
pub(super) fn attempt(command: &mut Command, patience: Duration) {
    if let Ok(child) = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Running(Arc::new(Mutex::new(child))).wait(patience);
    }
}
