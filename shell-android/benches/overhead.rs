//! Peak memory and our own time for each inference, on the stand-in backend, beside bare calls to it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Instant;

use qnnscope_core::capture::Writer;
use qnnscope_core::run::Runtime;
use qnnscope_runner::{Job, Session, Span};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let model = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/onnxruntime/cnn_a8w8/context.bin");
    let mut job = Job::new(Span::whole(&model)?);
    job.settings.backend = std::env::var_os("STAND_IN_BACKEND").ok_or("run this through scripts/bench-runner")?.into();
    println!("{:>8} {:>10} {:>12} {:>14} {:>14}", "runs", "peak KiB", "capture KiB", "µs each, ours", "µs each, bare");
    for runs in [100, 1_000, 10_000, 100_000] {
        job.schedule.runs = Some(runs);
        let mut capture = tempfile::tempfile()?;
        let started = Instant::now();
        job.record(&mut capture)?;
        let ours = started.elapsed().as_secs_f64() * 1e6 / runs as f64;
        let size = capture.seek(SeekFrom::End(0))?;
        println!("{runs:>8} {:>10} {:>12} {ours:>14.2} {:>14.2}", peak_kib()?, size / 1024, bare_us(&job, runs)?);
    }
    Ok(())
}

fn bare_us(job: &Job, runs: u64) -> Result<f64> {
    let mut session = Session::open(job, &mut Writer::new(&mut [0; 1024][..])?)?;
    let started = Instant::now();
    for _ in 0..runs {
        session.execute()?;
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / runs as f64)
}

fn peak_kib() -> Result<String> {
    let mut status = String::new();
    File::open("/proc/self/status")?.read_to_string(&mut status)?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().to_owned())
}
