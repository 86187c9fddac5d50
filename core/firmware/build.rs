//! Repacks the demo run without compression, so that the firmware can read its files in place.

use std::fs::File;
use std::path::Path;
use std::{env, error::Error, io};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const DEMO: &str = "../../shell-host/demo/run.zip";

fn main() -> Result<(), Box<dyn Error>> {
    let mut demo = ZipArchive::new(File::open(DEMO)?)?;
    let mut samples = ZipWriter::new(File::create(Path::new(&env::var("OUT_DIR")?).join("samples.zip"))?);
    for index in 0..demo.len() {
        let mut member = demo.by_index(index)?;
        samples
            .start_file(member.name()?, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
        io::copy(&mut member, &mut samples)?;
    }
    samples.finish()?;

    println!("cargo::rerun-if-changed={DEMO}");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    Ok(())
}
