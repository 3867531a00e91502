//! How long the launched command ran, which its trace cannot tell: that starts at the first OpenMP
//! call.

use crate::report::{Report, Source, is_time, ratio};
use crate::units::{duration, percent};
use instr::Trace;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;

/// The attachment that holds a [`Lifetime`], as JSON.
const TAG: &str = "gomprof.lifetime.1";
/// Less than this outside the regions may be just the start of a process and of its trace.
const LEAST_OUTSIDE_SECONDS: f64 = 0.1;
const LEAST_OUTSIDE_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lifetime {
    pub seconds: f64,
}

impl Lifetime {
    pub fn new(elapsed: Duration) -> Self {
        let seconds = elapsed.as_secs_f64();
        Self { seconds }
    }

    pub fn store(&self, trace: &Path) -> std::io::Result<()> {
        instr::append_attachment(trace, TAG, &serde_json::to_vec(self)?)
    }
}

pub fn stored_seconds(trace: &Trace) -> Option<f64> {
    let lifetime: Lifetime = serde_json::from_slice(trace.attachment(TAG)?).ok()?;
    is_time(lifetime.seconds).then_some(lifetime.seconds)
}

/// The whole run's time and the part of it that the figures leave out, if that matters and the
/// program has no marks.
fn left_out(report: &Report) -> Option<(f64, f64)> {
    let has_marks =
        report.parallel_source == Source::Marks || report.sequential_source == Some(Source::Marks);
    if has_marks || report.region_count == 0 || report.window_seconds.is_some() {
        return None;
    }
    let whole = report.process_seconds.unwrap_or(report.elapsed_seconds);
    let outside = whole - report.run_seconds();
    let matters = outside >= LEAST_OUTSIDE_SECONDS && ratio(outside, whole)? >= LEAST_OUTSIDE_SHARE;
    matters.then_some((whole, outside))
}

pub fn notice(report: &Report) -> Option<String> {
    let (whole, outside) = left_out(report)?;
    Some(format!(
        "Of the run's {}, {} came before {} first region or after the last. More threads do not \
         shorten that, and the findings and predictions leave it out.",
        duration(whole),
        duration(outside),
        if report.processes.len() > 1 {
            "each process's"
        } else {
            "the"
        },
    ))
}

/// For the verdict, which would mislead if it spoke only of the smaller part.
pub fn mostly_outside(report: &Report) -> Option<String> {
    let (whole, outside) = left_out(report).filter(|(whole, outside)| *outside > whole / 3.0)?;
    Some(format!(
        "That leaves out the serial start and end, which are {} of the whole process.",
        percent(outside / whole)
    ))
}
