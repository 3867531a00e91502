//! The `OMP_*`, `GOMP_*` and `KMP_*` variables, the control variables that they seed, and places.
//!
//! Nothing is acted on until the first OpenMP call, so a preloaded shell stays as it is. The values
//! are those of a [`snapshot`].

pub mod affinity;
pub mod allocator;
mod clients;
mod display;
mod environment;
#[cfg(test)]
mod fuzz;
mod icvs;
pub mod locality;
mod machine;
mod overrides;
pub mod places;
pub mod quota;
mod snapshot;
mod syntax;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use host_process::diagnostic;
use host_process::fork::Lazy;

pub use clients::{Clients, has_device_code};
pub use environment::{debugs_plugins, for_device, samples_if_recorded};
pub use icvs::{Icvs, ProcBind, Schedule, ScheduleKind};
pub use machine::{core_of, has_more_threads_than_cpus};
pub use overrides::{
    DEFAULT_AWAKE_MICROSECONDS, awake_microseconds, num_teams, set_awake_microseconds,
    set_num_teams, set_stack_size, set_teams_thread_limit, set_variable, stack_size,
    teams_thread_limit,
};
pub use places::{Place, Placement};
pub use snapshot::{fix_variables, notice_module};

use machine::Machine;

/// The runtime that some code was built for. Where the two differ, it keeps its own one's ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habits {
    Libgomp,
    Libomp,
}

/// `KMP_LIBRARY`. The values are those of `kmp_get_library`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Serial = 1,
    Turnaround,
    Throughput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitPolicy {
    Active,
    Passive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    Steal,
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetOffload {
    Default,
    Mandatory,
    Disabled,
}

/// Which devices there are besides the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Devices {
    /// The GPUs that GCC's plugins find.
    Auto,
    Cuda,
    Emulated(u8),
}

/// How much `OMP_DISPLAY_ENV` or `omp_display_env` shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    Standard,
    Verbose,
}

/// What the environment asked for. It never changes once read.
#[derive(Debug, PartialEq)]
pub struct Settings {
    /// For what the whole process shares, and a call does not say.
    pub habits: Habits,
    /// The control variables of every initial task.
    pub icvs: Icvs,
    /// The whole `OMP_NUM_THREADS` list, indexed by nesting level.
    pub nested_num_threads: Vec<u32>,
    /// The whole `OMP_PROC_BIND` list, indexed by nesting level.
    pub nested_proc_bind: Vec<ProcBind>,
    /// Empty when threads are not bound.
    pub places: Vec<Place>,
    /// The number of CPUs in the process's affinity mask.
    pub available_cpus: u32,
    /// `available_cpus`, or fewer under a cgroup's CPU quota.
    pub usable_cpus: u32,
    pub wait_policy: Option<WaitPolicy>,
    pub library: Option<Library>,
    /// The most threads in all teams of a league that runs at once.
    pub league_threads: u32,
    /// How those teams are laid out over the places.
    pub league_bind: ProcBind,
    /// Whether a thread that opens regions has all CPUs again after each.
    pub unbinds_between_regions: bool,
    /// Whether workers move off a teammate's CPU. See [`Settings::spreads_threads`].
    spread: bool,
    /// Whether freed memory that each step needs again is kept in the heap.
    pub keeps_work_arrays: bool,
    /// Whether tasks run at their creation while the queues are full.
    pub has_cut_off: bool,
    /// Whether even a small team merges a reduction's parts in a fixed order.
    pub deterministic_reductions: bool,
    pub cancellation: bool,
    pub max_task_priority: i32,
    pub display_affinity: bool,
    pub target_offload: TargetOffload,
    pub devices: Devices,
    /// Whether `target nowait` regions may run on CPU threads too.
    pub hybrid: bool,
    /// The traits behind [`allocator::FROM_ENVIRONMENT`].
    pub allocator_traits: allocator::Traits,
    pub scheduler: Scheduler,
    pub trace: Option<PathBuf>,
    pub trace_detail: instr::Detail,
    /// In bytes.
    pub trace_limit: u64,
    /// `None` leaves it to the recorder.
    pub samples: Option<bool>,
    /// Whether a recorded MPI job measures its clocks, which takes all of its ranks.
    pub mpi_sync: bool,
    pub stack_size: Option<usize>,
    /// `KMP_STACKSIZE`, for code built for libomp that may yet be loaded and find the threads there.
    pub least_stack_size: usize,
    spin_count: Option<u64>,
    /// `KMP_BLOCKTIME`, in microseconds.
    pub block_time: Option<u64>,
    pub process_cpus: Place,
    allocator_name: String,
    affinity_format: Vec<u8>,
    num_teams: u32,
    teams_thread_limit: u32,
    display_env: Option<Verbosity>,
}

impl Settings {
    /// The user's binding wins.
    pub fn spreads_threads(&self) -> bool {
        self.spread && self.places.is_empty() && self.available_cpus > 1
    }
}

/// The settings, read at the first call.
#[inline]
pub fn get() -> &'static Settings {
    static SETTINGS: Lazy<Settings> = Lazy::new(load);
    &SETTINGS
}

static IS_LOADED: AtomicBool = AtomicBool::new(false);

/// Whether [`get`] has been called, so that it is too late for [`set_variable`].
pub fn is_loaded() -> bool {
    IS_LOADED.load(Relaxed)
}

fn load() -> Settings {
    IS_LOADED.store(true, Relaxed);
    let settings = instr::clock::measure_rate_during(read);
    if let Some(verbosity) = settings.display_env {
        diagnostic::print(display::render(&settings, verbosity).as_bytes());
    }
    settings
}

/// What the variables say now, which after [`set_variable`] may differ from [`get`].
pub fn read() -> Settings {
    let (settings, warnings) = read_unpinned(&variable, snapshot::cpus().clone());
    warnings.iter().for_each(diagnostic::warn);
    settings
}

/// Reads the settings, seeing through another OpenMP runtime that has already bound the main
/// thread. Python wheels bundle renamed copies of libgomp, whose constructors do that; taking
/// the one place that they leave for the whole machine would give every region one thread.
fn read_unpinned(lookup: environment::Lookup, cpus: Place) -> (Settings, Vec<String>) {
    let clients = Clients::so_far();
    if let Some(at_load) = machine::cpus_at_load().filter(|at_load| *at_load != cpus) {
        let unpinned = environment::read(lookup, &Machine::with_cpus(at_load), clients);
        if unpinned.0.places.first() == Some(&cpus) {
            return unpinned;
        }
    }
    environment::read(lookup, &Machine::with_cpus(cpus), clients)
}

pub fn variable(name: &str) -> Option<OsString> {
    // Whoever starts a set-user-id program must not choose a file for it to overwrite or to load.
    let names_file = [environment::TRACE, "ACC_PROFLIB"].contains(&name);
    if host_process::is_privileged() && (names_file || name.starts_with("OMP_TOOL_")) {
        return None;
    }
    overrides::variable(name).or_else(|| snapshot::variable(name))
}

/// Prints the initial settings, as `omp_display_env` does.
pub fn display(verbosity: Verbosity) {
    diagnostic::print(display::render(get(), verbosity).as_bytes());
}

/// What a `priority` clause counts as.
#[inline]
pub fn task_priority(clause: i32) -> u32 {
    match clause {
        ..=0 => 0,
        _ => clause.min(get().max_task_priority).unsigned_abs(),
    }
}

/// The number of CPUs that the calling thread's teams may run on now.
pub fn num_procs() -> u32 {
    let settings = get();
    // Once this runtime has bound a thread, its mask no longer tells.
    let unbound = settings.places.is_empty();
    let cpus = unbound.then(machine::thread_cpus).flatten();
    cpus.map_or(settings.available_cpus, |cpus| cpus.count())
}

/// Gives the thread all of the process's CPUs, unless the program has moved it from `place` itself.
/// In a forked child another library's handler may still hold the heap, so this allocates nothing.
pub fn unbind_this_thread(place: u32) {
    let settings = get();
    if settings.places[place as usize].is_mask_of_this_thread() {
        settings.process_cpus.try_bind_this_thread();
    }
}
