//! Starts, switches and ends the recording of the whole process.

use super::{Tracer, blocks, cost, libc_calls};
use crate::settings::{self, Scheduler};
use crate::sync::spin_lock::SpinLock;
use host_process::errno::SavedErrno;
use host_process::fork::{NoFork, PerProcess};
use host_process::private_heap::Scope;
use host_process::signals::Undisturbed;
use host_process::uncancellable::Uncancellable;
use instr::recorder::{self, Block};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

/// How long workers get to write their last records. They never do if a region is still open.
const CLOSING_GRACE: Duration = Duration::from_millis(200);

static IS_STARTED: AtomicBool = AtomicBool::new(false);
static IS_SWITCHED_ON: AtomicBool = AtomicBool::new(true);
/// Every tracer's `is_closing`.
static CLOSING: PerProcess<SpinLock<Vec<Weak<AtomicBool>>>> = PerProcess::new();

/// Even if nothing is recorded yet, since the program may start that itself.
#[ctor::ctor(unsafe)]
fn save_command() {
    recorder::save_command();
}

/// What must come before the first OpenMP call, if the program is going to be recorded.
#[ctor::ctor(unsafe)]
fn prepare() {
    let (_heap, _errno) = (Scope::enter(), SavedErrno::new());
    recorder::note_run(settings::samples_if_recorded(false).is_some());
    let is_in_block = blocks::find_leader().is_some();
    // SAFETY: this is a constructor.
    unsafe { instr::python::find_interpreter() };
    if let Some(wish) = settings::samples_if_recorded(is_in_block) {
        recorder::start_early(wish);
        // SAFETY: this is a constructor.
        unsafe { libc_calls::start() };
    }
}

/// Starts the trace that the environment names, which no call of the program's ends.
pub fn start_for_good(path: PathBuf) {
    change(|| start(path, None));
}

/// Goes on in a trace of this name, unless the present one is not the program's to end. `own` is the
/// calling thread's tracer.
pub fn start_named(path: PathBuf, own: Option<&Tracer>) {
    change(|| {
        let stays = |it: &recorder::Options| it.block.is_some() || it.path == path;
        if settings::get().trace.is_none() && !recorder::options().is_some_and(stays) {
            stop(own);
            start(path, None);
        }
    });
}

/// Runs what may start or stop a trace, on one thread at a time.
pub(super) fn change<T>(work: impl FnOnce() -> T) -> T {
    static CHANGING: PerProcess<Mutex<()>> = PerProcess::new();
    let _undisturbed = Undisturbed::enter();
    let _only = host_process::lock(CHANGING.get());
    work()
}

/// Within [`change`].
pub(super) fn stop(own: Option<&Tracer>) {
    IS_STARTED.store(false, Relaxed);
    // A child may have been forked halfway through this.
    if recorder::is_started() {
        settle(own);
        (own.and_then(Tracer::lane)).inspect(|lane| lane.force_usage());
        recorder::stop();
    }
}

/// Within [`change`]. It does nothing if a trace is started.
pub(super) fn start(path: PathBuf, block: Option<Block>) {
    let (_no_fork, settings) = (NoFork::new(), settings::get());
    libc_calls::start_late();
    recorder::start(recorder::Options {
        path,
        scheduler: match settings.scheduler {
            Scheduler::Steal => "steal",
            Scheduler::Global => "global",
        },
        detail: settings.trace_detail,
        limit_bytes: settings.trace_limit,
        cost: cost::measure(),
        samples: settings.samples,
        usable_cpus: settings.usable_cpus,
        default_threads: settings.icvs.num_threads,
        block,
    });
    IS_STARTED.store(true, Relaxed);
}

#[inline]
pub fn is_on() -> bool {
    IS_STARTED.load(Relaxed) && IS_SWITCHED_ON.load(Relaxed)
}

/// Returns whether that changed anything.
pub fn switch(on: bool) -> bool {
    IS_SWITCHED_ON.swap(on, Relaxed) != on
}

pub(super) fn register() -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    CLOSING.get().with(|flags| {
        // Sweeping only before the list grows keeps the lock short.
        if flags.len() == flags.capacity() {
            flags.retain(|flag| flag.strong_count() != 0);
            flags.reserve(flags.len());
        }
        flags.push(Arc::downgrade(&flag));
    });
    flag
}

fn settle(own: Option<&Tracer>) {
    let _heap = Scope::enter();
    own.inspect(|tracer| tracer.flush_counts());
    let deadline = Instant::now() + CLOSING_GRACE;
    let flags = CLOSING.get().with(|flags| flags.clone());
    for flag in flags.iter().filter_map(Weak::upgrade) {
        while flag.load(Acquire) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(20));
        }
    }
}

/// Writes all that has been recorded. `own` is the calling thread's tracer.
pub fn flush(own: Option<&Tracer>) {
    if IS_STARTED.load(Relaxed) {
        let _uncancellable = Uncancellable::new();
        settle(own);
        recorder::flush();
    }
}

/// As [`flush`], and completes the trace.
pub fn finish(own: Option<&Tracer>) {
    if IS_STARTED.load(Relaxed) {
        let _uncancellable = Uncancellable::new();
        settle(own);
        own.and_then(Tracer::lane)
            .inspect(|lane| lane.force_usage());
        recorder::finish();
    }
}
