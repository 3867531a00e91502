//! The one value that the terminal, JSON and HTML outputs render.
//!
//! Field names are those of `report --json`, and `docs/report-json.md` describes each. Times are
//! seconds, rates are fractions of 1, and what cannot be known is `None`.

pub mod devices;
mod findings;
mod functions;
mod histogram;
mod processes;
mod sites;
mod studies;

pub use findings::{Finding, FindingKind, FindingSite, Verdict};
pub use functions::{Function, KernelUse, LineTime, Samples, SiteFunction};
pub use histogram::Histogram;
pub use processes::{Process, ProcessEnd, ProcessNotices, Stretch};
pub use sites::{
    BlockedLine, Bucket, Construct, DynamicSite, Edge, Latency, Location, LockSite, LoopSite, Site,
    SiteKind, TaskDepth, TaskSite, TaskTimes, TeamSize, WholeRegion,
};
pub use studies::{Diff, Scale, ScaleRow, SiteDiff};

use instr::time::Activity;
use serde::{Deserialize, Serialize};

/// An index into [`Report::sites`].
pub type SiteId = u32;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub file: String,
    pub command: Vec<String>,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub scheduler: String,
    /// What a reader must know to trust the numbers, as sentences.
    pub notices: Vec<String>,
    /// From the first OpenMP call to the end of the trace.
    pub elapsed_seconds: f64,
    /// The part of the run that the figures are of, if that is not all of it.
    pub window_seconds: Option<[f64; 2]>,
    /// From the start of the command that `gomprof` launched to its end.
    pub process_seconds: Option<f64>,
    /// P: the most threads that were in teams at once.
    pub threads: u32,
    /// S.
    pub sequential_seconds: Option<f64>,
    pub sequential_source: Option<Source>,
    /// Part of S is code that the baseline ran outside regions.
    pub sequential_is_estimate: bool,
    /// T.
    pub parallel_seconds: f64,
    pub parallel_source: Source,
    /// Outside regions: part of T between the marks, and otherwise between regions and outside T.
    pub serial_seconds: f64,
    pub speedup: Option<f64>,
    /// With the delay that recording caused taken out of T.
    pub unrecorded_speedup: Option<f64>,
    pub recording: Recording,
    /// The baseline's `process_seconds` over this run's.
    pub process_speedup: Option<f64>,
    pub cutoff_rate: Option<f64>,
    pub average_task_seconds: Option<f64>,
    /// c: the cost of creating and scheduling a task that is queued.
    pub task_cost_seconds: Option<f64>,
    pub task_overhead: Option<f64>,
    pub extra_parallel_computation: Option<f64>,
    pub sync_overhead: SyncOverhead,
    pub tasks: TaskCounts,
    /// T × P, which `books` adds up to.
    pub thread_seconds: f64,
    pub books: TimeBreakdown,
    /// In the order in which they started.
    pub processes: Vec<Process>,
    /// How many ran at once, on average. See [`Report::side_by_side`].
    #[serde(skip)]
    pub processes_side_by_side: f64,
    /// For one process: when it was in regions, and the time that T and the serial time lie in.
    #[serde(skip)]
    pub in_regions: Vec<Stretch>,
    #[serde(skip)]
    pub measured: Option<[f64; 2]>,
    /// For one process, the longest first.
    #[serde(skip)]
    pub longest_serial: Vec<(SiteId, Stretch)>,
    /// One for each lane of each trace, in their order.
    pub lanes: Vec<Lane>,
    pub region_count: u64,
    /// The first of the outermost regions.
    pub regions: Vec<Region>,
    pub work_seconds: f64,
    pub span_seconds: f64,
    pub parallelism: Option<f64>,
    pub parallelism_is_lower_bound: bool,
    pub predictions: Vec<Prediction>,
    pub cpu: Cpu,
    pub kernel: Option<KernelUse>,
    pub samples: Option<Samples>,
    /// By their own time, the largest first.
    pub functions: Vec<Function>,
    pub devices: Vec<devices::Device>,
    pub sites: Vec<Site>,
    pub findings: Vec<Finding>,
    pub verdict: Verdict,
    /// Whether every process ended normally.
    pub finished: bool,
    /// The threads that were inside an event when the trace ended.
    pub unfinished: Vec<Unfinished>,
    /// Lanes of which each waits for the next, and the last for the first.
    pub deadlock: Vec<usize>,
}

impl Report {
    /// T, and the serial time that lies outside it.
    pub fn run_seconds(&self) -> f64 {
        match self.parallel_source {
            Source::Marks => self.parallel_seconds,
            _ => self.parallel_seconds + self.serial_seconds,
        }
    }

    /// What [`Report::run_seconds`] would have been. Gains are parts of this.
    pub fn unrecorded_run_seconds(&self) -> f64 {
        self.run_seconds() - self.recording.delay_seconds
    }

    /// Whether that changed the figures enough to mention.
    pub fn is_slowed_by_recording(&self) -> bool {
        self.recording.delay_seconds >= (0.03 * self.run_seconds()).max(1e-3)
    }

    /// What a sum of the processes' elapsed times is divided by to be the run's.
    pub fn side_by_side(&self) -> f64 {
        self.processes_side_by_side.max(1.0)
    }

    /// The largest P of any one process.
    pub fn threads_per_process(&self) -> u32 {
        let each = self.processes.iter().map(|it| it.threads);
        each.max().unwrap_or(self.threads)
    }

    /// Changes every number that stands for a lane.
    pub fn renumber_lanes(&mut self, new: impl Fn(usize) -> usize) {
        let threads = self.unfinished.iter_mut().flat_map(|it| {
            let others = it.awaited_lanes.iter_mut().chain(&mut it.holder_lane);
            others.chain([&mut it.lane])
        });
        let queues = self.devices.iter_mut().flat_map(|it| &mut it.lanes);
        (threads.chain(queues).chain(&mut self.deadlock)).for_each(|lane| *lane = new(*lane));
    }

    pub fn has_tasks(&self) -> bool {
        self.tasks.created > 0 || self.tasks.total_seconds > 0.0
    }

    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id as usize]
    }
}

/// What recording cost. Both are estimates, from what the recorder measured of itself.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Recording {
    /// The part of the runtime's time in the breakdown.
    pub thread_seconds: f64,
    /// How much longer it made T.
    pub delay_seconds: f64,
}

/// How a time was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Marks,
    /// The sum of the outermost regions.
    #[default]
    Regions,
    /// A run of the same program on one thread.
    Baseline,
}

/// Shares of T × P.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct SyncOverhead {
    pub global_queue: f64,
    pub barrier: f64,
    pub insufficient_tasks: f64,
    pub taskwait_pending: f64,
    pub locks: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TaskCounts {
    pub created: u64,
    pub enqueued: u64,
    pub immediate: u64,
    /// Those of `immediate` that the runtime chose.
    pub cut_off: u64,
    /// Those of `created` that have no event of their own.
    pub folded: u64,
    /// Those of `folded` that were deferred, and so are among `enqueued`.
    #[serde(skip)]
    pub folded_deferred: u64,
    /// All tasks' exclusive time.
    pub total_seconds: f64,
}

impl TaskCounts {
    /// The tasks whose scheduling counts as the runtime's time. That of the others lies in work.
    pub fn visibly_scheduled(&self) -> u64 {
        self.enqueued.saturating_sub(self.folded_deferred)
    }
}

/// Where threads' time went, in seconds. Users know it as the `books`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TimeBreakdown {
    pub work: f64,
    pub runtime: f64,
    pub global_queue: f64,
    pub barrier: f64,
    pub insufficient_tasks: f64,
    pub taskwait_pending: f64,
    pub locks: f64,
    pub mpi: f64,
    /// The other P − 1 threads' time while one runs serial code between the marks.
    pub serial_idle: f64,
}

impl TimeBreakdown {
    /// With no `serial_idle`.
    pub fn new(spent: impl Fn(Activity) -> f64) -> Self {
        Self {
            work: spent(Activity::Work),
            runtime: spent(Activity::Runtime),
            global_queue: spent(Activity::GlobalQueue),
            barrier: spent(Activity::Barrier),
            insufficient_tasks: spent(Activity::InsufficientTasks),
            taskwait_pending: spent(Activity::TaskwaitPending),
            locks: spent(Activity::Locks),
            mpi: spent(Activity::Mpi),
            serial_idle: 0.0,
        }
    }

    /// Each term, under its name in JSON.
    pub fn terms(&self) -> [(&'static str, f64); 9] {
        [
            ("work", self.work),
            ("runtime", self.runtime),
            ("global_queue", self.global_queue),
            ("barrier", self.barrier),
            ("insufficient_tasks", self.insufficient_tasks),
            ("taskwait_pending", self.taskwait_pending),
            ("locks", self.locks),
            ("mpi", self.mpi),
            ("serial_idle", self.serial_idle),
        ]
    }

    pub fn total(&self) -> f64 {
        self.terms().iter().map(|(_, seconds)| seconds).sum()
    }
}

impl std::ops::AddAssign for TimeBreakdown {
    fn add_assign(&mut self, other: Self) {
        self.work += other.work;
        self.runtime += other.runtime;
        self.global_queue += other.global_queue;
        self.barrier += other.barrier;
        self.insufficient_tasks += other.insufficient_tasks;
        self.taskwait_pending += other.taskwait_pending;
        self.locks += other.locks;
        self.mpi += other.mpi;
        self.serial_idle += other.serial_idle;
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Lane {
    pub thread_id: u32,
    pub books: TimeBreakdown,
}

/// One execution of an outermost region.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Region {
    pub site: SiteId,
    pub threads: u32,
    pub start_seconds: f64,
    pub end_seconds: f64,
    pub elapsed_seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Prediction {
    pub threads: u32,
    /// The predicted T.
    pub seconds: f64,
    /// Over the prediction for one thread.
    pub speedup: f64,
    /// Over S where that is known, and with the time that this run took beyond its own prediction.
    pub calibrated_speedup: f64,
    /// Folded tasks hide parallelism that this many threads could use.
    pub is_lower_bound: bool,
}

/// What the processors did during the work, and during the sequential version.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Cpu {
    pub parallel: Option<CpuUse>,
    pub sequential: Option<CpuUse>,
    /// The part of work − S in which threads were off the CPU.
    pub extra_off_cpu_seconds: Option<f64>,
    /// The rest of work − S: more code, or slower code.
    pub extra_on_cpu_seconds: Option<f64>,
    /// Why there are no hardware counters.
    pub counters_missing: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CpuUse {
    pub off_cpu_seconds: f64,
    pub cycles: Option<u64>,
    pub instructions: Option<u64>,
    pub cache_misses: Option<u64>,
}

/// What a thread was doing when the trace ended.
#[derive(Clone, Debug, Serialize)]
pub struct Unfinished {
    pub lane: usize,
    /// In its innermost team.
    pub thread_num: Option<u64>,
    /// The name of its innermost event's kind.
    pub event: &'static str,
    pub site: SiteId,
    pub since_seconds: f64,
    /// When its process's trace ends.
    pub until_seconds: f64,
    /// Of its innermost task or region.
    pub task_site: Option<SiteId>,
    /// `barrier`, `children`, `taskgroup`, `dependences`, `event`, or a [`LockSite::kind`].
    pub awaits: Option<&'static str>,
    /// The lanes that are known to keep it waiting.
    pub awaited_lanes: Vec<usize>,
    /// Who held the lock that it waited for, and from where.
    pub holder_lane: Option<usize>,
    pub holder_site: Option<SiteId>,
}

impl Unfinished {
    /// Lanes are written up to a flush apart, so a younger event may in truth have ended.
    pub fn has_settled(&self) -> bool {
        self.until_seconds - self.since_seconds >= 0.2
    }
}

pub fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

/// Whether a clock could have given this many seconds. A damaged trace may store any number.
pub fn is_time(value: f64) -> bool {
    value == 0.0 || (seconds(1)..=seconds(u64::MAX)).contains(&value)
}

/// `None` where the whole is nothing.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// A unit variant's name in JSON.
pub fn json_name(variant: impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().into()
}
