use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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
