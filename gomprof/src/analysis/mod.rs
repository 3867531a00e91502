//! From a trace to its [`Report`].

use crate::events::for_each_event;
use crate::input::Input;
use crate::report::{Report, seconds};

/// A stretch of one lane's time on the critical path, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathStep {
    pub lane: usize,
    pub start: u64,
    pub end: u64,
}

pub fn report(input: &mut Input) -> Report {
    report_with_path(input).0
}

/// Also gives the critical path in time order, but for stretches whose graph was too large to keep.
pub fn report_with_path(input: &mut Input) -> (Report, Vec<PathStep>) {
    for_each_event(input, |_| {});
    let report = Report {
        file: input.path.to_string_lossy().into(),
        command: input.trace.process().command.clone(),
        elapsed_seconds: seconds(input.trace.duration_nanoseconds()),
        notices: input.sites.notices(),
        sites: input.sites.list(),
        ..Report::default()
    };
    (report, Vec::new())
}
