//! The places in a program, and the figures of each.

use super::{Histogram, KernelUse, SiteFunction, SiteId, TaskCounts, devices, ratio};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SiteKind {
    /// Code outside regions that no region names. Only site 0 has this kind.
    #[default]
    Program,
    /// The serial code before a region, which has that region's location.
    SerialBefore,
    /// The serial code from a region to the end mark.
    SerialAfter,
    /// The serial code in a span of Python's that no region of the span follows.
    SerialWithin,
    Region,
    Task,
    Taskwait,
    /// A barrier, and the code that leads up to it: a static loop, or a `single`.
    Barrier,
    Loop,
    Lock,
    /// A region of the program's own, from `instr_event_start`.
    User,
    /// A call into MPI.
    Mpi,
    /// A target region.
    Target,
    /// Any other target construct, or a device routine.
    TargetData,
}

impl SiteKind {
    pub fn is_serial(self) -> bool {
        use SiteKind::{Program, SerialAfter, SerialBefore, SerialWithin};
        matches!(self, Program | SerialBefore | SerialAfter | SerialWithin)
    }
}

/// A place in the program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// For a user region or an MPI call, its name.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub module: Option<String>,
    /// Where there is no line: the offset in the function or, with none, the address in the module.
    pub offset: Option<u64>,
    /// Where a barrier's code starts, if constructs without a barrier come before that on `line`.
    pub first_line: Option<u32>,
    /// The compiler gave it no line and the source was no help, so `line` is that of nearby code.
    #[serde(default)]
    pub line_is_approximate: bool,
    /// What the source has just before a barrier, or last in a region.
    pub construct: Option<Construct>,
    /// The call that this site was reached through, if it has several or no line of its own.
    pub caller: Option<Box<Location>>,
    /// The construct's own place, if this is that of the call to a wrapper around it.
    pub wrapper: Option<Box<Location>>,
    /// The innermost span of Python's around it.
    pub span: Option<String>,
}

impl Location {
    /// All other code with a file is in a module.
    pub fn is_python(&self) -> bool {
        self.file.is_some() && self.module.is_none()
    }

    /// That of the compiled code, which for a line of Python is what that has called.
    pub fn compiled(&self) -> &Self {
        (self.wrapper.as_deref().filter(|_| self.is_python())).unwrap_or(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Construct {
    Loop,
    /// A `single`, `masked` or other construct whose code the threads do not share.
    Single,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Site {
    pub id: SiteId,
    pub kind: SiteKind,
    /// A short label, such as `fib fib.c:12`.
    pub name: String,
    #[serde(flatten)]
    pub location: Location,
    /// `explicit` or `implicit`, for a barrier whose call tells that.
    pub barrier_kind: Option<&'static str>,
    /// How often it ran. Each thread counts at a barrier or a loop.
    pub count: u64,
    /// Exclusive time in its code. For a user region, elapsed time.
    pub work_seconds: f64,
    /// The same in the baseline, if that ran it.
    pub baseline_work_seconds: Option<f64>,
    /// The outermost region that it last ran in, or 0.
    #[serde(skip)]
    pub region: SiteId,
    #[serde(skip)]
    pub whole_region: WholeRegion,
    /// Threads' time idle or blocked at it.
    pub wait_seconds: f64,
    /// For a region, also its workers' wait to start.
    pub start_wait_seconds: f64,
    /// Other threads' idle time while its code ran.
    pub idle_caused_seconds: f64,
    /// Its part of the critical path.
    pub span_seconds: f64,
    /// The elapsed times of a region, a user region or an MPI call.
    #[serde(skip)]
    pub durations: Histogram,
    /// Their quantiles, if it ran often.
    pub latency: Option<Latency>,
    pub kernel: Option<KernelUse>,
    /// Those with most of its samples.
    pub functions: Vec<SiteFunction>,
    /// For serial code, the user's line of Python at which it was off the CPU for longest.
    pub blocked_at: Option<BlockedLine>,
    pub tasks: Option<TaskSite>,
    #[serde(rename = "loop")]
    pub loop_: Option<LoopSite>,
    pub lock: Option<LockSite>,
    pub dynamic: Option<DynamicSite>,
    pub target: Option<devices::TargetSite>,
}

#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize)]
pub struct BlockedLine {
    pub seconds: f64,
    pub file: String,
    pub line: u32,
}

const LEAST_BLOCKED_SHARE: f64 = 0.1;

impl Site {
    /// Whether it is a barrier with only constructs for one thread before it, by the source.
    pub fn follows_only_singles(&self) -> bool {
        self.kind == SiteKind::Barrier
            && self.location.construct == Some(Construct::Single)
            && self.location.first_line.is_none()
    }

    /// One that began before a window has time there, and no count.
    pub fn has_run(&self) -> bool {
        self.count > 0 || self.id != 0 && self.work_seconds + self.wait_seconds > 0.0
    }

    /// The part of its work that was blocked off the CPU, unless that is too small to mention.
    pub fn blocked_seconds(&self) -> Option<f64> {
        let blocked = self.kernel?.blocked_seconds.min(self.work_seconds);
        (blocked > LEAST_BLOCKED_SHARE * self.work_seconds).then_some(blocked)
    }

    pub fn all_wait_seconds(&self) -> f64 {
        self.wait_seconds + self.start_wait_seconds
    }

    pub fn is_serial(&self) -> bool {
        self.kind.is_serial()
    }
}

/// The work in an outermost region, with that of all the sites in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct WholeRegion {
    pub work_seconds: f64,
    pub baseline_seconds: Option<f64>,
    /// How far off that may be. It is 0 unless it is an estimate.
    pub margin_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TaskSite {
    #[serde(flatten)]
    pub all: TaskTimes,
    /// The recorded tasks by exclusive time, with empty buckets left out.
    pub histogram: Vec<Bucket>,
    pub by_depth: Vec<TaskDepth>,
    /// The sites whose code created its recorded tasks.
    pub created_by: Vec<Edge>,
    /// The task sites that its tasks depended on.
    pub depends_on: Vec<Edge>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TaskTimes {
    #[serde(flatten)]
    pub counts: TaskCounts,
    pub cutoff_rate: f64,
    pub median_seconds: Option<f64>,
    pub p90_seconds: Option<f64>,
    pub p99_seconds: Option<f64>,
    pub max_seconds: Option<f64>,
    /// The tasks whose times are known.
    #[serde(skip)]
    pub sample: Histogram,
}

impl TaskTimes {
    pub fn new(counts: TaskCounts, sample: Histogram) -> Self {
        Self {
            counts,
            cutoff_rate: ratio(counts.cut_off as f64, counts.created as f64).unwrap_or(0.0),
            median_seconds: sample.quantile_seconds(0.5),
            p90_seconds: sample.quantile_seconds(0.9),
            p99_seconds: sample.quantile_seconds(0.99),
            max_seconds: sample.quantile_seconds(1.0),
            sample,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    /// The executions that have events.
    pub count: u64,
    pub median_seconds: f64,
    pub p90_seconds: f64,
    pub p99_seconds: f64,
    pub max_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TaskDepth {
    /// The last row also holds every deeper task.
    pub depth: u32,
    #[serde(flatten)]
    pub times: TaskTimes,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Bucket {
    pub from_seconds: f64,
    pub to_seconds: f64,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Edge {
    pub site: SiteId,
    pub count: u64,
}

/// A region that ran under `OMP_DYNAMIC`.
#[derive(Clone, Debug, Serialize)]
pub struct DynamicSite {
    /// The most that it asked for.
    pub requested_threads: u32,
    /// Whether the runtime chose by measuring. It does not if the region may need its whole team.
    pub is_measured: bool,
    /// From the smallest, and never empty.
    pub sizes: Vec<TeamSize>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct TeamSize {
    pub threads: u32,
    pub count: u64,
    pub elapsed_seconds: f64,
}

/// The work that a team shares between two barriers.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LoopSite {
    /// `static`, `dynamic`, `guided`, `sections`, or `single` where one thread did all that was shared out.
    pub schedule: &'static str,
    pub executions: u64,
    /// `None` where the runtime does not hand out the chunks.
    pub chunks: Option<u64>,
    /// The most that one execution had, unless the compiler hides that.
    pub iterations: Option<u64>,
    /// The barrier or region at whose end the team meets after a loop that has chunks.
    pub barrier: Option<SiteId>,
    /// 1 − mean / longest, of the threads' times.
    pub imbalance: f64,
    /// What even shares would save: longest − mean, summed over the executions.
    pub imbalance_seconds: f64,
    /// The sum of the longest shares.
    #[serde(skip)]
    pub longest_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct LockSite {
    /// `lock`, `nest_lock`, `critical`, `atomic`, `ordered` or `doacross`.
    pub kind: &'static str,
    /// Acquisitions that had to wait.
    pub contended: u64,
    /// Acquisitions that have no event. Their hold time is taken to be the others' mean.
    pub folded: u64,
    pub hold_seconds: f64,
    /// Other threads' wait while the lock was held from here.
    pub wait_caused_seconds: f64,
}
