//! The report of a job. Field names are those of `report --json`; `docs/cluster.md` describes them.

use crate::report::{Location, SiteKind};
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct JobReport {
    pub folder: String,
    pub command: Vec<String>,
    pub notices: Vec<String>,
    /// How many ranks the job had, with or without a trace.
    pub size: u32,
    pub missing_ranks: Vec<u32>,
    /// T: the longest of the ranks' times.
    pub parallel_seconds: f64,
    /// P: the threads of all ranks.
    pub threads: u64,
    pub efficiency: Option<Efficiency>,
    pub messages: Messages,
    pub ranks: Vec<Rank>,
    /// The most time first.
    pub sites: Vec<JobSite>,
    pub findings: Vec<JobFinding>,
}

/// The POP metrics: `parallel` is the product of the next three, and `openmp` that of the rest.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Efficiency {
    pub parallel: f64,
    pub load_balance: f64,
    pub communication: f64,
    pub openmp: f64,
    pub openmp_serial: f64,
    pub openmp_balance: f64,
    pub openmp_scheduling: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Messages {
    pub sent: u64,
    pub received: u64,
    pub bytes: u64,
    /// Those whose two ends were compared: all, or in a very large job a sample.
    pub checked: u64,
    /// Those of `checked` that seem to arrive before they were sent.
    pub early: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Rank {
    pub rank: u32,
    pub host: String,
    pub file: String,
    /// The CPUs that it was allowed.
    pub cpus: Vec<u32>,
    pub threads: u32,
    pub finished: bool,
    /// Between the parallel marks, or else from `MPI_Init` to `MPI_Finalize`.
    pub seconds: f64,
    /// The part of `seconds` with a thread in MPI and none at work.
    pub mpi_seconds: f64,
    /// The part of `seconds` in the program's code outside regions.
    pub serial_seconds: f64,
    /// All threads' time in the program's code.
    pub work_seconds: f64,
    /// All threads' time in the OpenMP runtime, but for waiting.
    pub runtime_seconds: f64,
    pub mpi_calls: u64,
    pub sent_bytes: u64,
    /// When its trace starts, on the job's clock.
    pub start_seconds: f64,
    /// How much faster the job's clock runs than the rank's, as a fraction.
    pub clock_drift: f64,
    /// The bound on the measured offset. `None` if it comes from the wall clock.
    pub clock_error_seconds: Option<f64>,
}

impl Rank {
    /// The time that it did not spend in MPI alone.
    pub fn busy_seconds(&self) -> f64 {
        self.seconds - self.mpi_seconds
    }
}

/// A place in the program, over all ranks.
#[derive(Clone, Debug, Default, Serialize)]
pub struct JobSite {
    pub kind: SiteKind,
    pub name: String,
    #[serde(flatten)]
    pub location: Location,
    /// Threads' time in its code or, for an MPI call, in the call.
    pub seconds: f64,
    pub max_seconds: f64,
    pub max_rank: u32,
    /// For an MPI call.
    pub calls: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JobFindingKind {
    Straggler,
    IdleWhileCommunicating,
    SharedCores,
}

#[derive(Clone, Debug, Serialize)]
pub struct JobFinding {
    pub kind: JobFindingKind,
    pub ranks: Vec<u32>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub gain_seconds: f64,
    /// The part that it explains of all threads' time that was not work.
    pub share_of_loss: Option<f64>,
    /// The evidence, then the remedy.
    pub message: String,
}

/// Ascending numbers as ranges, such as `0-3,8`. A long list is cut short.
pub fn ranges(numbers: &[u32]) -> String {
    const MOST_RANGES: usize = 12;
    let mut runs = numbers.chunk_by(|a, b| b.wrapping_sub(*a) == 1);
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut parts: Vec<_> = runs.by_ref().take(MOST_RANGES).map(range).collect();
    parts.extend(runs.next().map(|_| "…".into()));
    parts.join(",")
}

/// As `Rank 3` or `Ranks 0-2`, for the start of a sentence.
pub fn name_ranks(ranks: &[u32]) -> String {
    let ending = if ranks.len() == 1 { "" } else { "s" };
    format!("Rank{ending} {}", ranges(ranks))
}
