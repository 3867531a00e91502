//! One process's trace, and who may drain its rings.

use super::drainer::Drainer;
use super::exec::Exec;
use super::file::TraceFile;
use super::journal::Journal;
use super::lane_drainer::{Common, Shared};
use super::module_watcher::ModuleWatcher;
use super::sampling::Collector;
use super::size_limit::SizeLimit;
use super::switches::Switches;
use super::usage::ProcessUsage;
use super::wake_up::WakeUp;
use super::{Block, Settings, process};
use crate::event::Sampling;
use crate::{LaneInfo, Process, clock};
use crossbeam_queue::SegQueue;
use host_process::signals::Undisturbed;
use host_process::{diagnostic, lock};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

pub struct Session {
    pub common: Arc<Common>,
    pub flusher_wake_up: WakeUp,
    pub module_watcher: ModuleWatcher,
    /// Its CPU time, which it sets before each drain.
    pub flusher_nanoseconds: AtomicU64,
    pub sampling: Sampling,
    pub is_finish_wanted: AtomicBool,
    pub exec: Exec,
    pub block: Option<Block>,
    pid: u32,
    pub path: PathBuf,
    recording: AtomicBool,
    /// Lanes that the drainer has yet to see. A new thread thus never waits for the disk.
    arrivals: SegQueue<(Arc<Shared>, Option<u32>, LaneInfo)>,
    /// `None` once the trace has finished or failed.
    drainer: Mutex<Option<Box<Drainer>>>,
}

impl Session {
    /// Warns if it fails.
    pub(super) fn open(settings: &Settings) -> Option<&'static Self> {
        let mut path = settings.options.path.clone();
        let has_ended = || settings.options.block.is_some_and(Block::has_ended);
        let (drainer, common) = open_drainer(settings, &mut path)
            // The folder of a block that has just ended may be gone.
            .map_err(|error| (!has_ended()).then(|| warn(&path, &error)))
            .ok()?;
        Some(Box::leak(Box::new(Self {
            common,
            flusher_wake_up: WakeUp::default(),
            module_watcher: ModuleWatcher::default(),
            flusher_nanoseconds: AtomicU64::new(0),
            sampling: settings.sampling,
            is_finish_wanted: AtomicBool::new(false),
            exec: Exec::default(),
            block: settings.options.block,
            pid: std::process::id(),
            path,
            recording: AtomicBool::new(true),
            arrivals: SegQueue::new(),
            drainer: Mutex::new(Some(drainer)),
        })))
    }

    pub fn is_recording(&self) -> bool {
        self.recording.load(Relaxed)
    }

    /// A child made by `_Fork` or `clone` ran no fork handler, and still has its parent's session.
    pub fn is_recording_this_process(&self) -> bool {
        self.is_recording() && self.pid == std::process::id()
    }

    pub fn add_lane(&self, shared: Arc<Shared>, number: Option<u32>, info: LaneInfo) {
        self.arrivals.push((shared, number, info));
    }

    /// Empties the rings, writing only full chunks. False means that nobody will do so again.
    pub fn drain(&self) -> bool {
        self.drain_then(|_| true)
    }

    pub fn flush(&self) {
        self.request_look();
        self.flush_without_look();
    }

    pub fn flush_without_look(&self) {
        self.drain_then(|drainer| {
            drainer.flush();
            true
        });
    }

    pub fn finish(&self) {
        self.request_look();
        self.finish_without_look();
    }

    /// The calling thread may be in a signal handler, and hold any lock.
    pub fn have_flusher_finish(&self) {
        const PAUSE: Duration = Duration::from_millis(1);
        const MOST_PAUSES: u32 = 1000;
        for _ in (0..MOST_PAUSES).take_while(|_| self.is_recording_this_process()) {
            // The first pause lets workers write the end of their last region.
            host_process::futex::wait_for(&AtomicU32::new(0), 0, PAUSE);
            self.is_finish_wanted.store(true, Relaxed);
            self.flusher_wake_up.send();
        }
    }

    /// As with [`Session::have_flusher_finish`].
    pub fn around_exec<T>(&self, exec: impl FnOnce() -> T) -> T {
        self.exec.begin(|| self.flusher_wake_up.send());
        let failure = exec();
        self.exec.fail();
        failure
    }

    /// For the flusher. It keeps the lock, since an `exec` could cut any other write short.
    pub fn allow_exec(&self) {
        self.drain_then(|drainer| {
            drainer.finish_for_exec();
            self.exec.allow(|| drainer.resume());
            true
        });
    }

    /// Writes one lane's records, and leaves the others' to them.
    pub fn save_lane(&self, shared: &Shared) {
        self.with_drainer(|drainer, _| {
            drainer.save_lane(shared);
            true
        });
    }

    pub fn finish_without_look(&self) {
        self.drain_then(|drainer| {
            drainer.finish();
            false
        });
        self.flusher_wake_up.send();
    }

    fn request_look(&self) {
        // Draining outwaits a slow write, which would otherwise use up the time for the look.
        self.drain();
        self.notice_new_modules();
    }

    pub fn notice_new_modules(&self) {
        if self.is_recording_this_process() {
            let _undisturbed = Undisturbed::enter();
            self.module_watcher.request_look(&self.flusher_wake_up);
        }
    }

    /// `then` says whether to go on recording, and so does the result.
    fn drain_then(&self, then: impl FnOnce(&mut Drainer) -> bool) -> bool {
        self.with_drainer(|drainer, now| {
            drainer.drain(now);
            then(drainer)
        })
    }

    /// `work` also gets a time from before the latest lanes were added.
    fn with_drainer(&self, work: impl FnOnce(&mut Drainer, u64) -> bool) -> bool {
        if !self.is_recording_this_process() {
            return false;
        }
        let _undisturbed = Undisturbed::enter();
        let mut slot = lock(&self.drainer);
        let Some(drainer) = slot.as_mut() else {
            return false;
        };
        for module in self.module_watcher.take_found() {
            drainer.add_module(module);
        }
        drainer.note_writer_time(self.flusher_nanoseconds.load(Relaxed));
        let now = clock::now();
        while let Some((shared, number, info)) = self.arrivals.pop() {
            drainer.add_lane(shared, number, &info);
        }
        let go_on = work(drainer, now);
        let status = drainer
            .output
            .status()
            .map_err(|error| warn(&self.path, &error));
        if !go_on || status.is_err() {
            self.recording.store(false, Relaxed);
            *slot = None;
            // The session itself stays, since lanes refer to it.
            *lock(&self.common.collector) = Collector::new(self.common.start.ticks);
        }
        slot.is_some()
    }
}

fn warn(path: &Path, error: &io::Error) {
    diagnostic::warn(format_args!(
        "cannot write the trace {path:?}: {error}; the program goes on unrecorded"
    ));
}

/// Leaves in `path` the name that it took, or the one that failed.
fn claim_file(settings: &Settings, process: &Process, path: &mut PathBuf) -> io::Result<TraceFile> {
    let pattern = settings
        .pattern
        .as_ref()
        .map_err(|error| io::Error::other(error.to_string()))?;
    // A device, such as /dev/null, has no siblings for children to take.
    let is_device = pattern
        .as_path()
        .metadata()
        .is_ok_and(|metadata| !metadata.is_file());
    let forked = process.pid != settings.lineage.pid && !is_device;
    if !settings.lineage.is_worker() && !is_device {
        TraceFile::vacate(pattern, process);
    }
    for candidate in pattern.candidates(process.pid, process.rank, forked) {
        *path = candidate;
        if let Some(file) = TraceFile::claim(path, process.run)? {
            return Ok(file);
        }
    }
    Err(io::Error::other("other processes have taken every name"))
}

fn open_drainer(
    settings: &Settings,
    path: &mut PathBuf,
) -> io::Result<(Box<Drainer>, Arc<Common>)> {
    let mut process = process::describe(settings);
    let file = claim_file(settings, &process, path)?;
    let options = &settings.options;
    let usage = ProcessUsage::new(settings.sampling, options);
    let start = clock::moment();
    // This puts a run's processes on one clock, so it leaves out the wait for the file.
    process.start_unix_nanoseconds = clock::nanoseconds(libc::CLOCK_REALTIME);
    let has_journal = settings.lineage.is_worker() && path.is_file();
    let common = Arc::new(Common {
        journal: has_journal
            .then(|| Journal::create(path, &process))
            .flatten(),
        start,
        limit: SizeLimit::new(options.limit_bytes),
        collector: Mutex::new(Collector::new(start.ticks)),
        next_number: AtomicU32::new(0),
        switches: Switches::default(),
        cost: options.cost,
        scale: OnceLock::new(),
    });
    let drainer = Drainer::new(file, &process, usage, common.clone())?;
    Ok((drainer, common))
}
