//! What the commands that compare runs found.

use super::{Finding, Site, SiteKind, TimeBreakdown, Verdict};
use serde::Serialize;

/// What `gomprof scale` found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Scale {
    pub command: Vec<String>,
    pub rows: Vec<ScaleRow>,
    /// The term of the time breakdown, or `extra_computation`, whose share grows most.
    pub growing_loss: Option<&'static str>,
    /// Those of the run with the most threads.
    pub findings: Vec<Finding>,
    pub verdict: Verdict,
    /// That run's, which its findings index.
    pub sites: Vec<Site>,
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ScaleRow {
    pub threads: u32,
    /// T and the serial time between regions, or the whole process's if some runs open fewer regions.
    /// Like all the row's figures, it leaves out what recording cost.
    pub seconds: f64,
    pub process_seconds: Option<f64>,
    /// Over the first row, times that row's threads.
    pub speedup: f64,
    /// From the first row's trace.
    pub predicted_speedup: Option<f64>,
    pub prediction_is_lower_bound: bool,
    /// They add up to `seconds` × `threads`.
    pub books: TimeBreakdown,
    /// The part of `books.work` beyond the first row's.
    pub extra_computation_seconds: f64,
}

/// What `gomprof diff` found. Each pair is before, then after.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Diff {
    pub files: [String; 2],
    pub threads: [u32; 2],
    /// T, and the serial time between regions.
    pub seconds: [f64; 2],
    pub books: [TimeBreakdown; 2],
    /// The largest change first.
    pub sites: Vec<SiteDiff>,
    /// The time of a run that did not end normally is only that of a part.
    pub finished: [bool; 2],
    /// Those of both runs.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct SiteDiff {
    pub kind: SiteKind,
    pub name: String,
    pub count: [u64; 2],
    pub work_seconds: [f64; 2],
    pub wait_seconds: [f64; 2],
    pub idle_caused_seconds: [f64; 2],
}
