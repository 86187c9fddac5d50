//! The output flags that every command shares.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Report, WholeSet, csv, html, markdown, print_note, terminal, xlsx};
use crate::error::{Error, InFile, Result};
use crate::text::listed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Trace,
    Encodings,
    OrtOverrides,
    ExecuTorchCsv,
    Json,
    Csv,
    Markdown,
    Xlsx,
    Svg,
    Dot,
    Html,
}

/// A longer ending stands before a shorter one that it ends with.
const ENDINGS: &[(&str, Format)] = &[
    (".trace.json", Format::Trace),
    (".encodings", Format::Encodings),
    (".encodings.json", Format::Encodings),
    (".overrides.json", Format::OrtOverrides),
    (".nodes.csv", Format::ExecuTorchCsv),
    (".json", Format::Json),
    (".csv", Format::Csv),
    (".md", Format::Markdown),
    (".xlsx", Format::Xlsx),
    (".svg", Format::Svg),
    (".dot", Format::Dot),
    (".html", Format::Html),
];

#[derive(Debug, Clone)]
struct Target {
    path: PathBuf,
    format: Format,
}

impl Target {
    fn parse(path: PathBuf) -> std::result::Result<Self, String> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        match ENDINGS.iter().find(|(ending, _)| name.ends_with(ending)) {
            Some(&(_, format)) => Ok(Self { path, format }),
            None => Err(format!(
                "its ending picks the format, one of {}",
                listed(ENDINGS.iter().map(|row| row.0), usize::MAX)
            )),
        }
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// Print one JSON object and nothing else
    #[arg(long)]
    json: bool,
    /// Also write FILE; its ending picks the format (.csv, .xlsx, .md, .html, .json, and more by command)
    #[arg(short = 'o', long = "output", value_name = "FILE", value_parser = clap::builder::TypedValueParser::try_map(clap::builder::PathBufValueParser::new(), Target::parse))]
    targets: Vec<Target>,
    /// Show every row of a long table
    #[arg(long)]
    all: bool,
}

impl Output {
    pub(crate) fn wants(&self, format: Format) -> bool {
        self.targets.iter().any(|target| target.format == format)
    }

    pub(crate) fn has_files(&self) -> bool {
        !self.targets.is_empty()
    }

    /// Writes the files, then prints. If one file fails, none is written.
    pub(crate) fn emit(&self, report: &Report<'_>) -> Result<()> {
        let mut files = WholeSet::default();
        for Target { path, format } in &self.targets {
            if !report.can_write(*format) {
                let endings = ENDINGS.iter().filter(|row| report.can_write(row.1)).map(|row| row.0);
                return Err(Error::file(path, "this command does not write that format")
                    .next(format_args!("It writes {}.", listed(endings, usize::MAX))));
            }
            files.write(path, |out| report.write(*format, out))?;
        }
        files.commit()?;
        printed(self.print(report))?;
        if !self.json {
            self.targets.iter().for_each(|target| print_note(format_args!("Wrote {}", target.path.display())));
        }
        Ok(())
    }

    fn print(&self, report: &Report<'_>) -> io::Result<()> {
        if self.json {
            return report.write(Format::Json, &mut io::stdout().lock());
        }
        let mut out = io::BufWriter::new(anstream::stdout().lock());
        terminal::write(report, self.all, &mut out)?;
        out.flush()
    }
}

/// A reader that has gone, as `head` does, is no failure.
pub(crate) fn printed(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.in_file(Path::new("standard output")),
    }
}

impl Report<'_> {
    fn can_write(&self, format: Format) -> bool {
        matches!(format, Format::Csv | Format::Markdown | Format::Xlsx | Format::Html)
            || self.writers.iter().any(|(offered, _)| *offered == format)
    }

    pub(crate) fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match (self.writers.iter().find(|(offered, _)| *offered == format), format) {
            (Some((_, write)), _) => write(out),
            (None, Format::Csv) => csv::write(self, out),
            (None, Format::Markdown) => markdown::write(self, out),
            (None, Format::Xlsx) => xlsx::write(self, out),
            (None, Format::Html) => html::write(self, out),
            (None, _) => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}
