//! Runs a command, and ends its stderr with its seconds and peak resident KiB.
//!
//! Linux starts a child's peak at its parent's, so a large Python process cannot ask for itself.

use std::process::{Command, ExitCode};
use std::time::Instant;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let start = Instant::now();
    let status = Command::new(arguments.next().expect("a command")).args(arguments).status().expect("a program");
    let seconds = start.elapsed().as_secs_f64();
    // SAFETY: `rusage` is plain integers, and the call only fills it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    eprintln!("\n{seconds} {}", usage.ru_maxrss);
    ExitCode::from(u8::from(!status.success()))
}
