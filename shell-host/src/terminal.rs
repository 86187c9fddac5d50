//! What goes to the terminal: answers to stdout, messages and progress to stderr.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::internal::report::{Report, Tone};
use qnnscope_analysis::internal::text::inert;
use qnnscope_analysis::{Error, Progress, Result, Task};

/// A bar on stderr, drawn only on a terminal and cleared when dropped.
pub(crate) fn bar(doing: impl Into<String>, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent} %, {eta} left");
    ProgressBar::new(steps)
        .with_style(style.expect("a valid template"))
        .with_message(doing.into())
        .with_finish(ProgressFinish::AndClear)
}

/// The same for work of unknown length.
pub(crate) fn spinner(doing: impl Into<String>) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}").expect("a valid template");
    let spinner =
        ProgressBar::new_spinner().with_style(style).with_message(doing.into()).with_finish(ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

pub(crate) fn print_error(error: &Error) {
    let label = Tone::Bad.style();
    print_lines(&format!("{label}error:{label:#} "), &error.message);
    if let Some(step) = &error.next_step {
        print_lines("  ", step);
    }
}

/// A message on stderr, beside the report.
pub(crate) fn print_note(message: impl std::fmt::Display) {
    print_lines("", &message.to_string());
}

fn print_lines(first_prefix: &str, text: &str) {
    for (i, line) in text.lines().enumerate() {
        // With stderr closed there is nobody left to tell.
        let _ = writeln!(anstream::stderr(), "{}{}", if i == 0 { first_prefix } else { "  " }, inert(line));
    }
}

/// A reader that has gone, as `head` does, is no failure.
pub(crate) fn printed(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.in_file(Path::new("standard output")),
    }
}

/// Prints to stdout, within the terminal's width.
pub(crate) fn print_report(report: &Report<'_>, all_rows: bool) -> io::Result<()> {
    let width = terminal_size::terminal_size_of(io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
    let mut out = io::BufWriter::new(anstream::stdout().lock());
    report.write_text(all_rows, width, &mut out)?;
    out.flush()
}

/// Shows the library's long tasks as bars.
pub(crate) struct Bars;

impl Progress for Bars {
    fn start(&self, doing: &str, steps: u64) -> Box<dyn Task> {
        Box::new(Bar(bar(doing, steps)))
    }
}

struct Bar(ProgressBar);

impl Task for Bar {
    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }
}
