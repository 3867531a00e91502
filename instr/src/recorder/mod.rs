//! Records the calling process, into one trace at a time.
//!
//! Each thread fills a ring through its [`Lane`](crate::Lane). Every few milliseconds it makes
//! chunks of what is in it. Whoever holds the session's lock does so for all lanes, and writes the
//! chunks: usually the flusher, but also a caller of [`flush`] or [`finish`], or a thread that has
//! too many. So no thread depends on the flusher to go on.
//!
//! Locks are taken in this order: the session's, a lane's, and that of the tree of stacks.
//!
//! Given [`host_process::fork::register_handlers`], a forked child starts a trace of its own when
//! it opens a lane. It must never use or drop a lane of its parent's.

pub mod cost;
mod counters;
mod crashes;
mod descriptor;
mod drainer;
mod exec;
mod file;
mod flusher;
mod held;
mod journal;
pub(crate) mod lane;
mod lane_drainer;
mod leader;
mod lineage;
mod module_watcher;
mod modules;
mod multiplexing;
mod names;
mod other_runtimes;
mod positions;
mod proc_file;
mod process;
mod sampling;
mod session;
mod size_limit;
mod slots;
mod switches;
mod usage;
mod wake_up;

pub use crashes::note_child_killed;
pub use leader::{Block, Leader};
pub use lineage::note_run;
pub use names::name_id;
pub use other_runtimes::watch_other_runtime;
pub use positions::note_position;
pub use process::save_command;
pub use sampling::{notice_alternate_stack, restart_early_after_fork, start_early};

use crate::event::Sampling;
use crate::naming::Pattern;
use crate::{Cost, Detail, clock};
use host_process::diagnostic;
use host_process::fork::{Inherited, PerProcess};
use host_process::signals::Undisturbed;
use lineage::Lineage;
use session::Session;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

/// What to record, and where.
#[derive(Clone, Debug)]
pub struct Options {
    /// `%p` stands for the process id, `%r` for the MPI rank and `%%` for a percent sign.
    pub path: PathBuf,
    pub scheduler: &'static str,
    pub detail: Detail,
    /// The size at which the trace stops taking events, and keeps only totals.
    pub limit_bytes: u64,
    /// What the caller has measured of a thread's part in recording.
    pub cost: Cost,
    /// Whether to sample threads. `None` leaves it to what is safe on this kernel.
    pub samples: Option<bool>,
    /// The CPUs that the process can keep busy.
    pub usable_cpus: u32,
    /// The size of a team unless the program asks for another.
    pub default_threads: u32,
    /// The block that the trace is of. It gives the run, and the trace ends with it.
    pub block: Option<Block>,
}

/// What a forked child inherits.
struct Settings {
    options: Options,
    pattern: std::io::Result<Pattern>,
    sampling: Sampling,
    lineage: Lineage,
    is_stopped: AtomicBool,
    /// This process's session, or `None` if it never will have one.
    session: PerProcess<OnceLock<Option<&'static Session>>>,
}

/// Those of the latest trace.
static SETTINGS: Inherited<Settings> = Inherited::new();
/// Grows (Release) after each change of `SETTINGS`.
static TRACE_NUMBER: AtomicU32 = AtomicU32::new(0);

/// Starts a trace, unless one is started. A failure costs one warning on stderr.
///
/// Calls of this and of [`stop`] must not overlap.
pub fn start(options: Options) {
    if is_started() {
        return;
    }
    let _undisturbed = Undisturbed::enter();
    clock::init();
    let settings = Box::leak(Box::new(Settings {
        pattern: Pattern::new(&options.path),
        sampling: sampling::decide(options.samples),
        lineage: (options.block).map_or_else(Lineage::current, Block::lineage),
        options,
        is_stopped: AtomicBool::new(false),
        session: PerProcess::new(),
    }));
    if let Ok(pattern) = &settings.pattern {
        crashes::expect_workers(pattern, settings.lineage.run);
    }
    SETTINGS.set(settings);
    TRACE_NUMBER.fetch_add(1, Release);
    open_session();
}

/// Finishes the trace, so that another may start. Its lanes take no more records.
pub fn stop() {
    let Some(settings) = started() else { return };
    settings.is_stopped.store(true, Relaxed);
    TRACE_NUMBER.fetch_add(1, Release);
    // This waits for a thread that is opening the session, and keeps any other from doing so.
    let _undisturbed = Undisturbed::enter();
    let session = settings.session.get().get_or_init(|| None);
    session.inspect(|session| session.finish());
}

/// Changes whenever a trace starts or stops. A lane that was opened before that is of no more use.
#[inline]
pub fn trace_number() -> u32 {
    TRACE_NUMBER.load(Acquire)
}

fn started() -> Option<&'static Settings> {
    SETTINGS.get().filter(|it| !it.is_stopped.load(Relaxed))
}

/// Whether [`start`] was called since the last [`stop`], with or without success, here or before a fork.
pub fn is_started() -> bool {
    started().is_some()
}

/// What the started trace was given.
pub fn options() -> Option<&'static Options> {
    Some(&started()?.options)
}

/// The file that this process's trace is being written to, and the nanoseconds since it began.
pub fn position() -> Option<(&'static Path, u64)> {
    let session = current_session().filter(|it| it.is_recording())?;
    Some((
        &session.path,
        clock::since(session.common.start).nanoseconds,
    ))
}

/// Writes all that has been recorded so far.
pub fn flush() {
    if let Some(session) = current_session() {
        session.flush();
    }
}

/// Notes a library that has just been loaded, before it can run or be replaced by another.
pub fn notice_new_modules() {
    if let Some(session) = current_session() {
        session.notice_new_modules();
        journal::want_flush();
    }
}

/// Flushes, and marks the trace as complete. Later records are dropped.
pub fn finish() {
    if let Some(session) = current_session() {
        session.finish();
    }
}

/// The same, for a signal handler too. It waits for a second at most.
pub fn have_flusher_finish() {
    if let Some(session) = current_session() {
        session.have_flusher_finish();
    }
}

/// Runs `exec` while the trace is complete. If that returns, the trace goes on. A signal handler and
/// a child of `vfork` may call this.
pub fn around_exec<T>(exec: impl FnOnce() -> T) -> T {
    match current_session().filter(|session| session.is_recording_this_process()) {
        Some(session) => session.around_exec(exec),
        None => exec(),
    }
}

fn current_session() -> Option<&'static Session> {
    *SETTINGS.get()?.session.existing()?.get()?
}

fn open_session() -> Option<&'static Session> {
    let settings = started()?;
    *settings.session.get().get_or_init(|| {
        let session = Session::open(settings)?;
        if let Err(error) = flusher::spawn(session) {
            diagnostic::warn(format_args!(
                "cannot start the thread that writes the trace ({error}), so a crash would lose the latest events"
            ));
        }
        session.flush();
        Some(session)
    })
}
