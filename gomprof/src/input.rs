//! A trace that is open for analysis.

use crate::siblings::Siblings;
use crate::sites::Sites;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use instr::Trace;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Smaller traces are read too soon for a progress bar to be seen.
const PROGRESS_BYTES: u64 = 8 << 20;

/// Every pass over one input gives a site the same id.
pub struct Input {
    pub path: PathBuf,
    pub trace: Trace,
    pub sites: Sites,
    pub siblings: Siblings,
    pub shows_progress: bool,
    /// The only part of the run that is measured, in nanoseconds.
    pub window: Option<Range<u64>>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::of(path, Trace::open(path)?))
    }

    pub fn of(path: &Path, trace: Trace) -> Self {
        Self {
            path: path.into(),
            sites: Sites::new(&trace),
            siblings: Siblings::load(&trace),
            trace,
            shows_progress: true,
            window: None,
        }
    }
}

/// Draws on stderr, if that is a terminal.
pub fn progress_bar(bytes: u64) -> ProgressBar {
    if bytes < PROGRESS_BYTES {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("reading the trace {wide_bar} {percent}% {eta}");
    ProgressBar::new(bytes).with_style(style.expect("a valid template"))
}
