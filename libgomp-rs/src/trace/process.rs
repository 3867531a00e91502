//! Starts, switches and ends the recording of the whole process.

use super::{Tracer, cost, libc_calls};
use crate::settings::{self, Scheduler};
use crate::sync::spin_lock::SpinLock;
use host_process::errno::SavedErrno;
use host_process::fork::{NoFork, PerProcess};
use host_process::private_heap::Scope;
use host_process::uncancellable::Uncancellable;
use instr::recorder;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Weak};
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
    let samples = settings::samples_if_recorded();
    recorder::note_run(samples.is_some());
    if let Some(wish) = samples {
        recorder::start_early(wish);
        // SAFETY: this is a constructor.
        unsafe { libc_calls::start() };
    }
}

/// Only the first call names the file.
pub fn start(path: PathBuf) {
    let (_no_fork, settings) = (NoFork::new(), settings::get());
    let _heap = Scope::enter();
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
