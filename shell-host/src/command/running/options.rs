//! The flags of the commands that compile a model, laid over an HTP config.

use std::path::PathBuf;

use qnnscope_analysis::internal::load::htp_config;
use qnnscope_analysis::internal::model::htp_config::{GraphBlock, HtpConfig};
use qnnscope_analysis::internal::text::listed;
use qnnscope_analysis::{Error, Result};
use qnnscope_core::model::Soc;
use qnnscope_runner::compile::GraphOptions;
use qnnscope_runner::{LogLevel, OpPackage};

use crate::device::compile::Build;
use crate::device::program::Choice;
use crate::device::{Chip, Device};
use crate::disk::disk;
use crate::terminal::print_note;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelOptions {
    /// Which graph of several, by name or by number from 0 [default: the first]
    #[arg(long, value_name = "NAME", aliases = ["graph_name", "graph"])]
    graph_name: Option<String>,
    /// Make a DLC's layers outputs: all of them, or those that match PATTERN, such as 'conv*'
    #[arg(long, value_name = "PATTERN", num_args = 0..=1, default_missing_value = "*", value_delimiter = ',')]
    tap: Vec<String>,
    #[command(flatten)]
    pub(super) compile: CompileOptions,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct CompileOptions {
    /// The chip to compile for, or to pick from a multi-SoC file: SM8650, "8 Gen 3", or QNN's id, such as 57
    /// [default: the device's; SM8650 on the emulator; none for `compile`]
    #[arg(long)]
    soc: Option<Chip>,
    /// The VTCM to compile for, in MiB; 0 is all that the chip has [default: 4, or all of a smaller chip's]
    #[arg(long, value_name = "MB", aliases = ["vtcm", "vtcm_mb"])]
    vtcm_mb: Option<u32>,
    /// How hard the compiler optimises
    #[arg(long, short = 'O', value_name = "1-3", value_parser = clap::value_parser!(u32).range(1..=3))]
    opt_level: Option<u32>,
    /// The HVX threads to compile for
    #[arg(long, value_name = "N")]
    hvx_threads: Option<u32>,
    /// Compress activations on their way to and from DRAM
    #[arg(long)]
    dlbc: bool,
    /// qnn-net-run's HTP config, or the backend-extensions file that names it. Flags win over it
    #[arg(long, value_name = "FILE", alias = "config_file")]
    config_file: Option<PathBuf>,
    /// Libraries of custom operators
    #[arg(long, value_name = "LIB:PROVIDER[:TARGET]", alias = "op_packages", value_delimiter = ',')]
    op_packages: Vec<OpPackage>,
    /// How much of the vendor's log to keep: error, warn, info, verbose or debug
    #[arg(long, value_name = "LEVEL", alias = "log_level", default_value = "error")]
    log_level: LogLevel,
}

impl ModelOptions {
    pub(super) fn choice(&self, config: &HtpConfig, device: Option<&Device>) -> Result<Choice> {
        let mut choice = self.compile.choice(config, device)?;
        choice.graph = self.graph_name.clone();
        choice.build.taps = self.tap.clone();
        Ok(choice)
    }
}

impl CompileOptions {
    pub(crate) fn config(&self) -> Result<HtpConfig> {
        let Some(path) = &self.config_file else { return Ok(HtpConfig::default()) };
        let config = htp_config::open(disk(), path)?;
        if config.unused_keys().next().is_some() {
            print_note(format_args!(
                "{}: qnnscope does not apply {}.",
                config.path.display(),
                listed(config.unused_keys(), 8)
            ));
        }
        Ok(config)
    }

    pub(crate) fn choice(&self, config: &HtpConfig, device: Option<&Device>) -> Result<Choice> {
        let Self { vtcm_mb, opt_level, hvx_threads, .. } = *self;
        let mut build = Build {
            options: GraphOptions { vtcm_mb, opt_level, hvx_threads, dlbc: self.dlbc.then_some(true) },
            by_graph: config.graphs.iter().map(|block| (block.graph_names.clone(), graph_options(block))).collect(),
            ..Build::default()
        };
        build.settings.log_level = self.log_level;
        build.settings.op_packages = self.op_packages.clone();
        let soc = if self.soc.is_some() { self.soc } else { configured_chip(config, device)? };
        Ok(Choice { soc, build, ..Choice::default() })
    }
}

fn configured_chip(config: &HtpConfig, device: Option<&Device>) -> Result<Option<Chip>> {
    let Some(block) = config.devices.first() else { return Ok(None) };
    if let Some(model) = block.soc_model() {
        return Ok(Some(Chip { model }));
    }
    let Some(stated) = &block.dsp_arch else { return Ok(None) };
    let arch = stated.trim_start_matches(['v', 'V']).parse();
    let path = config.path.display();
    // An architecture's chips differ in VTCM and in fp16, so the device's own is the better guide.
    if let Some(device) = device.filter(|device| device.has_its_own_chip()) {
        if let Some(Soc { part, arch: its_own, .. }) = device.soc().filter(|soc| arch != Ok(soc.arch)) {
            print_note(format_args!("{path} is for {stated}, and the device's {part} (v{its_own}) is used instead."));
        }
        return Ok(None);
    }
    let Some(soc) = Soc::all().iter().find(|soc| arch == Ok(soc.arch)) else {
        return Err(Error::file(&config.path, format_args!("this release knows no chip of {stated}"))
            .next("Name the chip with --soc."));
    };
    print_note(format_args!("{path} names no chip, so {} stands for {stated}. --soc names another.", soc.part));
    Ok(Some(soc.into()))
}

fn graph_options(block: &GraphBlock) -> GraphOptions {
    GraphOptions {
        vtcm_mb: block.vtcm_mb,
        opt_level: block.opt_level.map(|level| level as u32),
        hvx_threads: block.hvx_threads,
        dlbc: block.dlbc.map(|flag| flag != 0.0),
    }
}
