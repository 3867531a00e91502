//! The progress bar, on stderr.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It is drawn only when told of progress, so it takes no CPU time from a running benchmark.
pub fn bar(activity: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {elapsed} {wide_msg}");
    ProgressBar::new(steps as u64)
        .with_style(style.expect("a valid template"))
        .with_prefix(activity)
        .with_finish(ProgressFinish::AndClear)
}

/// Prints a line above the bar, even where stderr is no terminal and the bar is hidden.
pub fn note(bar: &ProgressBar, line: &str) {
    bar.suspend(|| eprintln!("{line}"));
}
