//! One process's trace, and the draining of its rings.

use super::doorbell::Doorbell;
use super::file::TraceFile;
use super::host::{self, Undisturbed, lock};
use super::modules::Watcher;
use super::ring::Ring;
use super::{Settings, names, process};
use crate::format::chunk::{Label, content};
use crate::writer::{LaneEncoder, Output};
use crate::{LaneInfo, Process, clock};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// 512 KiB: about 20 ms of tasks that take 10 µs.
pub const RING_WORDS: usize = 1 << 16;
pub type LaneRing = Ring<RING_WORDS>;

/// A trace that gains no events still shows, this often, that its process lives.
const HEARTBEAT_NANOSECONDS: u64 = 1_000_000_000;

pub struct Session {
    pub doorbell: Doorbell,
    pid: u32,
    path: PathBuf,
    recording: AtomicBool,
    /// Lanes that the drainer has yet to see. A new thread thus never waits for the disk.
    arrivals: Mutex<Vec<(Arc<LaneRing>, LaneInfo)>>,
    /// `None` once the trace has finished or failed.
    drainer: Mutex<Option<Drainer>>,
}

impl Session {
    /// Warns if it fails.
    pub(super) fn open(settings: &Settings) -> Option<&'static Self> {
        let mut path = settings.options.path.clone();
        let drainer = Drainer::open(settings, &mut path)
            .map_err(|error| warn(&path, &error))
            .ok()?;
        Some(Box::leak(Box::new(Self {
            doorbell: Doorbell::default(),
            pid: std::process::id(),
            path,
            recording: AtomicBool::new(true),
            arrivals: Mutex::default(),
            drainer: Mutex::new(Some(drainer)),
        })))
    }

    pub fn is_recording(&self) -> bool {
        self.recording.load(Relaxed)
    }

    pub fn add_lane(&self, ring: Arc<LaneRing>, info: LaneInfo) {
        lock(&self.arrivals).push((ring, info));
    }

    /// Empties the rings, writing only full chunks. False means that nobody will do so again.
    pub fn drain(&self) -> bool {
        self.drain_then(|_| true)
    }

    pub fn flush(&self) {
        self.drain_then(|drainer| {
            drainer.flush();
            true
        });
    }

    pub fn finish(&self) {
        self.drain_then(|drainer| {
            drainer.flush();
            drainer.output.chunk(Label::of(content::FINISHED), &[]);
            false
        });
        self.doorbell.ring();
    }

    /// `then` says whether to go on recording, and so does the result.
    fn drain_then(&self, then: fn(&mut Drainer) -> bool) -> bool {
        // A child made by `_Fork` or `clone` ran no fork handler, and still has this session.
        if self.pid != std::process::id() {
            return false;
        }
        let _undisturbed = Undisturbed::enter();
        let mut slot = lock(&self.drainer);
        let Some(drainer) = slot.as_mut() else {
            return false;
        };
        let arrivals = std::mem::take(&mut *lock(&self.arrivals));
        for (ring, info) in arrivals {
            drainer.add_lane(ring, &info);
        }
        drainer.drain();
        let go_on = then(drainer);
        let status = drainer
            .output
            .status()
            .map_err(|error| warn(&self.path, &error));
        if !go_on || status.is_err() {
            self.recording.store(false, Relaxed);
            *slot = None;
        }
        slot.is_some()
    }
}

fn warn(path: &Path, error: &io::Error) {
    host::warn(format_args!(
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
    let forked = process.pid != settings.pid && !is_device;
    for candidate in pattern.candidates(process.pid, process.rank, forked) {
        *path = candidate;
        if let Some(file) = TraceFile::claim(path, process.run)? {
            return Ok(file);
        }
    }
    Err(io::Error::other("other processes have taken every name"))
}

struct Drainer {
    output: Output,
    start_ticks: u64,
    lanes: Vec<(Arc<LaneRing>, LaneEncoder)>,
    next_lane: u32,
    modules: Watcher,
    newest_name: u32,
    next_heartbeat: u64,
}

impl Drainer {
    fn open(settings: &Settings, path: &mut PathBuf) -> io::Result<Self> {
        let process = process::describe(settings);
        let start = clock::moment();
        let file = claim_file(settings, &process, path)?;
        let clock = Box::new(move || clock::since(start));
        let mut drainer = Self {
            output: Output::new(Box::new(file), &process, Some(clock))?,
            start_ticks: start.ticks,
            lanes: Vec::new(),
            next_lane: 0,
            modules: Watcher::new(),
            newest_name: 0,
            next_heartbeat: 0,
        };
        drainer.flush();
        drainer.output.status().map(|()| drainer)
    }

    fn add_lane(&mut self, ring: Arc<LaneRing>, info: &LaneInfo) {
        self.lanes.push((
            ring,
            LaneEncoder::new(self.next_lane, info, &mut self.output),
        ));
        self.next_lane = self.next_lane.wrapping_add(1);
    }

    fn drain(&mut self) {
        let (output, start_ticks) = (&mut self.output, self.start_ticks);
        self.lanes.retain_mut(|(ring, encoder)| {
            let is_open = ring.drain(|entry| {
                let ticks = entry.ticks.saturating_sub(start_ticks);
                encoder.push(output, ticks, entry.tag, entry.count, |index| {
                    entry.field(index)
                });
            });
            if !is_open {
                encoder.flush(output);
            }
            is_open
        });
    }

    /// Writes what has been drained, after the modules and names that it may refer to.
    fn flush(&mut self) {
        for module in self.modules.new_modules() {
            self.output.module(&module);
        }
        let written = self.newest_name;
        for name in names::newest_first().take_while(|name| name.id > written) {
            self.output.name(name.id, &name.text);
            self.newest_name = self.newest_name.max(name.id);
        }
        let mut wrote_events = false;
        for (_, encoder) in &mut self.lanes {
            wrote_events |= encoder.flush(&mut self.output);
        }
        let now = clock::nanoseconds(libc::CLOCK_MONOTONIC);
        if wrote_events || now >= self.next_heartbeat {
            if !wrote_events {
                self.output.chunk(Label::of(content::HEARTBEAT), &[]);
            }
            self.next_heartbeat = now + HEARTBEAT_NANOSECONDS;
        }
    }
}
