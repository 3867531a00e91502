//! The run on one thread that a trace may carry, in place of a sequential version.

use crate::report::{CpuUse, Report, is_time};
use instr::Trace;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The attachment that holds a [`Baseline`], as JSON.
const BASELINE_TAG: &str = "gomprof.baseline.1";

/// A run on one thread, which stands in for the sequential version.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Baseline {
    pub(super) seconds: f64,
    pub(super) process_seconds: Option<f64>,
    pub(super) cpu: Option<CpuUse>,
}

impl Baseline {
    pub fn of(one_thread: &Report) -> Self {
        Self {
            // T would be less if several of the program's own threads opened regions at once.
            seconds: one_thread.thread_seconds - one_thread.books.serial_idle,
            process_seconds: one_thread.process_seconds,
            cpu: one_thread.cpu.parallel,
        }
    }

    pub fn store(&self, trace: &Path) -> std::io::Result<()> {
        instr::append_attachment(trace, BASELINE_TAG, &serde_json::to_vec(self)?)
    }

    pub(super) fn load(trace: &Trace) -> Option<Self> {
        let baseline: Self = serde_json::from_slice(trace.attachment(BASELINE_TAG)?).ok()?;
        let off_cpu = baseline.cpu.map(|it| it.off_cpu_seconds.ceil());
        let mut times = [Some(baseline.seconds), baseline.process_seconds, off_cpu].into_iter();
        times.all(|it| it.is_none_or(is_time)).then_some(baseline)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_adds_up_regions_that_ran_side_by_side() {
        let mut report = Report {
            parallel_seconds: 2.5,
            thread_seconds: 7.5,
            ..Report::default()
        };
        // Three threads in a region each for 2 s, and serial code for 0.5 s.
        (report.books.work, report.books.serial_idle) = (6.5, 1.0);
        assert_eq!(Baseline::of(&report).seconds, 6.5);
    }
}
